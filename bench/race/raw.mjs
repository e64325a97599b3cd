// A headless Chromium tab with nothing between it and the caller: no library, no injected script, and only
// the Page domain on. It is launched with the switches by which Limbic makes the browser itself faster.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chromium, flags } from './tools.mjs';

const FEATURES = 'PaintHolding,RenderDocument,DeferRendererTasksAfterInput,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton';

export async function rawTab() {
  const profile = mkdtempSync(join(tmpdir(), 'race-')), events = new EventEmitter();
  const child = spawn(chromium, [...flags, '--headless', '--remote-debugging-pipe', '--no-startup-window', `--user-data-dir=${profile}`,
    '--allow-pre-commit-input', '--disable-back-forward-cache', `--disable-features=${FEATURES}`], { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
  let buffer = '', lastId = 0, sessionId;
  child.stdio[4].setEncoding('utf8').on('data', (chunk) => {
    const messages = (buffer + chunk).split('\0');
    buffer = messages.pop();
    for (const message of messages.map((text) => JSON.parse(text))) events.emit(message.method ?? String(message.id), message.result);
  });
  async function send(method, params) {
    child.stdio[3].write(`${JSON.stringify({ id: ++lastId, sessionId, method, params })}\0`);
    return (await once(events, String(lastId)))[0];
  }
  const { targetId } = await send('Target.createTarget', { url: 'about:blank', newWindow: true });
  ({ sessionId } = await send('Target.attachToTarget', { targetId, flatten: true }));
  await send('Emulation.setDeviceMetricsOverride', { width: 1280, height: 720, deviceScaleFactor: 1, mobile: false });
  await send('Page.enable');
  const run = async (expression) => (await send('Runtime.evaluate', { expression, awaitPromise: true, returnByValue: true })).result.value;
  return {
    send, run,
    open: (url) => Promise.all([once(events, 'Page.loadEventFired'), send('Page.navigate', { url })]),
    click: ({ x, y }) => Promise.all(['mousePressed', 'mouseReleased'].map((type) =>
      send('Input.dispatchMouseEvent', { type, x: x + 5, y: y + 5, button: 'left', clickCount: 1 }))),
    frame: () => run('new Promise(requestAnimationFrame)'),
    async close() {
      child.stdio[3].end();
      await once(child, 'exit');
      rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
