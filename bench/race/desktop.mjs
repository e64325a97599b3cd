// drivers/desk/desk x11 -- node bench/race/desktop.mjs [--tools limbic,cua] [--json]
// Times the tools in turn on gtk3-widget-factory and prints medians. Exits 1 if limbic gives a wrong answer.
import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { connect } from './mcp.mjs';
import { BRAIN, PEERS } from './tools.mjs';

const CUA = '@trycua/cua-driver@0.37.0', TEXT = 'abcdefghi '.repeat(10), ROUNDS = 5;
const { values: options } = parseArgs({ options: { tools: { type: 'string', default: 'limbic,cua' }, json: { type: 'boolean' } } });
const names = options.tools.split(',');
Object.assign(process.env, { DO_NOT_TRACK: '1', CUA_TELEMETRY: '0', CUA_TELEMETRY_ENABLED: 'false',
  CUA_DRIVER_RS_TELEMETRY_ENABLED: 'false', CUA_DRIVER_RS_UPDATE_CHECK: 'false' });

// `shows` says whether a click's answer tells a model the toggle's new state.
const adapters = {
  async limbic() {
    const env = { ...process.env, LIMBIC_HOME: join(process.env.DESK_DIR, 'limbic') };
    const mcp = await connect(BRAIN, ['mcp'], { env });
    const call = (action, args) => mcp.call('computer', { action, ...args });
    let ref;
    return {
      screenshot: () => call('screenshot'),
      async tree() {
        const result = await call('analyze', { limit: 0 });
        ref = result.text.split('\n').find((l) => l.includes('"togglebutton"') && !l.includes('disabled'))?.match(/\be\d+\b/)[0];
        return result;
      },
      toggle: () => call('click', { ref }),
      shows: (text, on) => text.split('\n').some((l) => l.startsWith(`~ ${ref} `) && /\b(pressed|checked)\b/.test(l) === on),
      focus: (point) => call('click', point),
      type: () => call('type', { text: TEXT }),
      async stop() { await mcp.close(); execFileSync(BRAIN, ['stop'], { env }); },
    };
  },
  async cua() {
    const home = join(PEERS, 'cua'), entry = join(home, 'entry.mjs');
    if (!fs.existsSync(entry)) {
      execFileSync('npm', ['install', '--prefix', home, '--ignore-scripts', '--no-audit', '--no-fund', CUA], { stdio: ['ignore', 2, 2] });
      fs.writeFileSync(entry, "export * from '@trycua/cua-driver';");
    }
    const driver = (await import(entry)).CuaDriver.create(undefined);
    const call = async (name, args) => {
      const result = await driver.callTool(name, JSON.stringify(args));
      return { ...result, ok: !result.isError, image: result.images?.[0] };
    };
    const [{ pid, window_id }] = JSON.parse((await call('list_windows', {})).structuredJson).windows, window = { pid, window_id };
    let element_token;
    return {
      screenshot: () => call('get_desktop_state', {}),
      async tree() {
        const result = await call('get_window_state', { ...window, include_screenshot: false });
        element_token = `${JSON.parse(result.structuredJson).snapshot_id}:${result.text.match(/\[(\d+)\] toggle button "togglebutton"/)[1]}`;
        return result;
      },
      toggle: () => call('run_steps', { ...window, steps: [{ tool: 'click', args: { element_token } }], observe: {} }),
      shows: (text) => text.includes('togglebutton'),
      focus: (point) => call('click', { scope: 'desktop', ...point }),
      type: () => call('type_text', { ...window, text: TEXT }),
      stop: () => driver.shutdown(),
    };
  },
};

if (!process.env.DESK_DIR || names.some((name) => !adapters[name])) {
  console.error(`usage: drivers/desk/desk x11 -- node bench/race/desktop.mjs [--tools ${Object.keys(adapters)}] [--json]`);
  process.exit(2);
}

// What the application itself holds, asked off the clock and through neither tool.
const judge = (...args) => JSON.parse(execFileSync('/usr/bin/python3', [fileURLToPath(new URL('factory.py', import.meta.url)), ...args], { timeout: 60_000 }));

const samples = {};
async function measure(label, name, round, act, right) {
  const began = performance.now(), result = await act(), ms = performance.now() - began;
  const ok = Boolean(result.ok && right(result));
  if (!ok) console.error(`${name}, ${label}: wrong answer: ${result.text.slice(0, 300)}`);
  if (!ok && name === 'limbic') process.exitCode = 1;
  if (round) ((samples[label] ??= {})[name] ??= []).push({ ms: Math.round(ms), bytes: Buffer.byteLength(result.text), ok });
}

spawn('gtk3-widget-factory', { stdio: 'ignore' }).unref(); // the desktop ends it
judge();
const tools = {};
try {
  for (const name of names) tools[name] = await adapters[name]();
  for (let round = 0; round <= ROUNDS; round++) { // round 0 warms up
    for (const [name, tool] of Object.entries(tools)) {
      const { on, field } = judge('clear');
      await measure('screenshot', name, round, tool.screenshot, ({ image }) => image);
      await measure('tree', name, round, tool.tree, ({ text }) => text.includes('togglebutton'));
      await measure('click + see', name, round, tool.toggle, ({ text }) => judge().on !== on && tool.shows(text, !on));
      await tool.focus(field);
      await measure('type 100', name, round, tool.type, () => judge().text === TEXT);
    }
  }
} finally { for (const tool of Object.values(tools)) await tool.stop(); }

for (const row of Object.values(samples)) {
  for (const name of names) {
    const { ms, bytes } = row[name].toSorted((a, b) => a.ms - b.ms)[ROUNDS >> 1];
    row[name] = { ms, bytes, wrong: row[name].filter((sample) => !sample.ok).length };
  }
}
if (options.json) console.log(JSON.stringify(samples));
else console.table(Object.entries(samples).flatMap(([measure, row]) => names.map((tool) => ({ measure, tool, ...row[tool] }))));
