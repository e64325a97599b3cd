// Times the browser cases under bench run and under Playwright Test, in turn. README.md has the method.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { availableParallelism, loadavg, tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

const LIMIT_MS = 300_000; // for one run of either tool
const USAGE = 'usage: node bench/playwright/race.mjs [--rounds 5] [--parallel 1,2] [--flow demo-complex] [--json]';
const BENCH = resolve(process.env.LIMBIC_BENCH || 'bin/bench');
const PEER = resolve(process.env.PLAYWRIGHT_DIR || join(tmpdir(), 'limbic-playwright'));
const CHROMIUM = process.env.PATH.split(delimiter).map((dir) => join(dir, 'chromium')).find(fs.existsSync);

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const installed = (name) => join(PEER, 'node_modules/@playwright/test', name);
const readJSON = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));
const version = readJSON(here('package.json')).dependencies['@playwright/test'];
const flows = [...fs.readFileSync(here('demo.spec.mjs'), 'utf8').matchAll(/^test\('([\w-]+)'/gm)].map((match) => match[1]);

function readOptions() {
  const { values } = parseArgs({ options: {
    rounds: { type: 'string', default: '5' },
    parallel: { type: 'string', default: `1,${Math.min(availableParallelism(), flows.length)}` },
    flow: { type: 'string', default: 'demo-complex' },
    json: { type: 'boolean' },
  } });
  const rounds = Number(values.rounds), parallel = [...new Set(values.parallel.split(',').map(Number))];
  if (![rounds, ...parallel].every((n) => Number.isInteger(n) && n > 0)) throw new Error(USAGE);
  if (!flows.includes(values.flow)) throw new Error(`no flow "${values.flow}"; there are: ${flows.join(', ')}`);
  return { ...values, rounds, parallel };
}

// The tests are copied beside Playwright, where their import of it resolves.
function install() {
  if (!fs.existsSync(BENCH)) throw new Error(`${BENCH} is missing: run make build, or set LIMBIC_BENCH`);
  if (!CHROMIUM) throw new Error('chromium is not on PATH');
  fs.mkdirSync(PEER, { recursive: true });
  if (!fs.existsSync(installed('package.json')) || readJSON(installed('package.json')).version !== version) {
    execFileSync('npm', ['install', '--prefix', PEER, '--ignore-scripts', '--no-audit', '--no-fund', '--save-exact', `@playwright/test@${version}`],
      { stdio: ['ignore', 2, 2] });
  }
  for (const name of ['demo.spec.mjs', 'playwright.config.mjs']) fs.copyFileSync(here(name), join(PEER, name));
}

// Each tool gives the command that runs a race and leaves out/junit.xml in dir.
const tools = {
  limbic: ({ names, parallel }, url, dir) => ({
    command: [BENCH, 'run', ...names, '--url', url, '--parallel', parallel, '--out', join(dir, 'out')],
    env: { LIMBIC_HOME: join(dir, 'home'), LIMBIC_BROWSER: CHROMIUM, LIMBIC_HEADLESS: 'true' },
  }),
  playwright: ({ names, parallel }, url, dir) => ({
    command: [process.execPath, installed('cli.js'), 'test', '--grep', names.join('|'), '--workers', parallel, '--reporter', 'dot,junit', '--output', join(dir, 'kept')],
    env: { BASE_URL: url, CHROMIUM, PLAYWRIGHT_JUNIT_OUTPUT_FILE: join(dir, 'out/junit.xml') },
  }),
};

// The caller's own settings of Limbic would make the two runs differ.
const plainEnv = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('LIMBIC_')));

// Returns the seconds from a tool's start to its exit, if it passed every flow.
function time(tool, race, url) {
  const dir = fs.mkdtempSync(join(tmpdir(), 'limbic-race-'));
  try {
    const { command: [program, ...args], env } = tools[tool](race, url, dir);
    const began = performance.now();
    const ran = spawnSync(program, args.map(String), { cwd: PEER, env: { ...plainEnv, ...env }, encoding: 'utf8', timeout: LIMIT_MS });
    const seconds = (performance.now() - began) / 1000;
    const report = ran.status === 0 ? fs.readFileSync(join(dir, 'out/junit.xml'), 'utf8') : '';
    if (report.match(/<testcase\b/g)?.length !== race.names.length || /<(failure|error|skipped)\b/.test(report)) {
      throw new Error(`${tool} did not pass ${race.names.join(', ')}\n${ran.error ?? ''}${ran.stdout}${ran.stderr}`);
    }
    return seconds;
  } finally {
    fs.rmSync(dir, { recursive: true, force: true });
  }
}

function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function measure(options, url) {
  const races = [...options.parallel.map((parallel) => ({ names: flows, parallel })), { names: [options.flow], parallel: 1 }]
    .map((race) => ({ ...race, limbic: [], playwright: [] }));
  const order = Object.keys(tools);
  for (const tool of order) time(tool, races.at(-1), url); // fills the disk's cache, and Playwright's of compiled tests
  for (let round = 1; round <= options.rounds; round++, order.reverse()) {
    console.error(`round ${round} of ${options.rounds}`);
    for (const race of races) for (const tool of order) race[tool].push(time(tool, race, url));
  }
  return races.map((race) => ({ ...race, ratio: median(race.playwright) / median(race.limbic) }));
}

function print(result) {
  const spread = (times) => `${median(times).toFixed(2)} (${Math.min(...times).toFixed(2)} to ${Math.max(...times).toFixed(2)})`;
  console.log(`Seconds: median (range) of ${result.rounds}. ${result.cores} cores, load ${result.load.toFixed(1)} at the start. ${result.browser}\n`);
  console.log(`| Flows | At a time | bench run | Playwright Test ${version} | Ratio |\n| --- | --- | --- | --- | --- |`);
  for (const { names, parallel, limbic, playwright, ratio } of result.races) {
    console.log(`| ${names.length > 1 ? `all ${names.length}` : names[0]} | ${parallel} | ${spread(limbic)} | ${spread(playwright)} | ${ratio.toFixed(2)} |`);
  }
}

let site;
try {
  const options = readOptions(), [load] = loadavg();
  install();
  site = spawn(BENCH, ['site', '--listen', '127.0.0.1:0'], { env: plainEnv, stdio: ['ignore', 'pipe', 'inherit'] });
  const [line] = await Promise.race([once(createInterface({ input: site.stdout }), 'line'), once(site, 'exit')]);
  const url = /^ready (\S+)/.exec(line)?.[1];
  if (!url) throw new Error('bench site did not start');
  const browser = execFileSync(CHROMIUM, ['--version'], { encoding: 'utf8', stdio: 'pipe' }).trim();
  const result = { rounds: options.rounds, cores: availableParallelism(), load, browser, playwright: version, races: measure(options, url) };
  if (options.json) console.log(JSON.stringify(result)); else print(result);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  site?.kill();
}
