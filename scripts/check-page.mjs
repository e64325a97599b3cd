// Type-checks the page scripts as the browser runs them: joined in one function,
// where they share their top-level names and may shadow the window's.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";

const folder = process.argv[2] ?? "drivers/cdp/page";
const files = readdirSync(folder).sort().map((name) => join(folder, name));

let source = "(function () {\n";
const starts = [];
for (const file of files.filter((name) => name.endsWith(".js"))) {
  starts.push({ file, offset: source.length });
  source += readFileSync(file, "utf8") + "\n";
}
source += "})();\n";

const joined = "joined-page-scripts.js";
const options = {
  allowJs: true,
  checkJs: true,
  strict: true,
  noEmit: true,
  skipDefaultLibCheck: true,
  target: ts.ScriptTarget.ESNext,
  lib: ["lib.esnext.d.ts", "lib.dom.d.ts"],
  types: [],
};
const host = ts.createCompilerHost(options);
host.readFile = (name) => (name === joined ? source : ts.sys.readFile(name));
const program = ts.createProgram([joined, ...files.filter((name) => name.endsWith(".d.ts"))], options, host);

const partAt = (start) => starts.findLast(({ offset }) => offset <= start);

function place({ file, start }) {
  const part = file?.fileName === joined && partAt(start);
  if (!part) return file?.fileName ?? folder;
  const lines = source.slice(part.offset, start).split("\n");
  return `${part.file}:${lines.length}:${lines.at(-1).length + 1}`;
}

// The driver chooses the order of the files, so a name that another file declares
// is not used too early just because that file sorts later here.
const usedBeforeDeclared = 2448;
const problems = ts.getPreEmitDiagnostics(program);
const acrossFiles = problems
  .filter((p) => p.code === usedBeforeDeclared && partAt(p.start) !== partAt(p.relatedInformation[0].start))
  .map((p) => p.start);

for (const problem of problems.filter((p) => !acrossFiles.includes(p.start))) {
  console.error(`${place(problem)}: TS${problem.code} ${ts.flattenDiagnosticMessageText(problem.messageText, "\n")}`);
  process.exitCode = 1;
}
