// An MCP client on the official SDK. Its arguments are the server's command.
// It prints the tools, then answers each line of stdin, a tool call, with a line.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const transport = new StdioClientTransport({ command, args, env: process.env });
const client = new Client({ name: "e2e", version: "1" });
await client.connect(transport);
console.log(JSON.stringify({ server: transport.pid, ...(await client.listTools()) }));

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await client.callTool(JSON.parse(line))));
}
await client.close();
