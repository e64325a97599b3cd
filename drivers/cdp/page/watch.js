// Knows when the page has come to rest.

// The longest timers that count as work. Typing allows for a slow debounce; after a
// click, a long timer is more likely to take a message away than to bring one.
const TIMER_MS = 500, DEBOUNCE_MS = 1000, LOAD_TIMER_MS = 300;
const LONGEST_ANIMATION_MS = 600;
const LOAD_MS = 1000; // how long after parsing a page's pictures are waited for
const FRAME_DEADLINE_MS = 50; // hidden and off-screen frames get no animation frames

/** @type {WeakSet<EventTarget>} */
const hearsClicks = new WeakSet(), hearsKeys = new WeakSet(), hearsReleases = new WeakSet();
const probe = document.createElementNS('http://www.w3.org/1999/xhtml', 'i');
const activity = {
  busy: false, // the hooks know of unfinished work
  stirs: 0, // counts mutations and scrolling caused by the input
  changes: 0, // counts all mutations and scrolling
  draws: document.readyState !== 'loading', // some script runs when the page is drawn; assumed if the hooks came late
  late: document.readyState !== 'loading', // the hooks missed the listeners added so far
  keys: document.readyState !== 'loading', // something above all elements listens for keys; assumed likewise
  stirred: false, armed: true, armedAt: -Infinity, restedAt: 0,
  /** @type {Set<() => void>} */
  waiters: new Set(),
};

/** @param {boolean} caused */
function noteChange(caused) {
  activity.changes++;
  if (caused) { activity.stirs++; activity.stirred = true; }
  for (const wake of activity.waiters) wake();
}
const noteScroll = () => noteChange(performance.now() - activity.armedAt < LONGEST_ANIMATION_MS);

const noteLoad = () => noteChange(false); // of an image or a style sheet

/** @param {string} token */
function meetHooks(token) {
  /** @param {any} event */
  const marked = (event) => [hearsClicks, hearsKeys, hearsReleases][event.detail - 1].add(plain(event.relatedTarget ?? event.target));
  probe.addEventListener(token, marked);
  probe.addEventListener('root', () => {
    const root = /** @type {ShadowRoot} */ (probe.getRootNode());
    closedRoots.set(root.host, root);
    root.addEventListener(token, marked, true);
  });
  probe.addEventListener('mutation', (/** @type {any} */ event) => noteChange(event.detail));
  probe.addEventListener('draws', () => { activity.draws = true; });
  probe.addEventListener('keys', () => { activity.keys = true; });
  probe.addEventListener('request', () => { activity.stirred = true; });
  probe.addEventListener('busy', (/** @type {any} */ event) => {
    activity.busy = event.detail;
    for (const wake of activity.waiters) wake();
  });
  // The browser says nothing of a link with `download` until its server has answered.
  const self = /** @type {any} */ (globalThis);
  self.navigation?.addEventListener('navigate', (/** @type {any} */ event) => event.downloadRequest === null || self.limbicTell(`download ${event.destination.url.slice(0, 1000)}`));
  window.dispatchEvent(new MouseEvent(token, { relatedTarget: probe, detail: LOAD_TIMER_MS }));
}

function observe() {
  probe.dispatchEvent(new CustomEvent('observe'));
  window.addEventListener('scroll', noteScroll, { capture: true, passive: true });
  document.addEventListener('load', noteLoad, true);
}

/** Starts a list of pending work, unless the last input's list is still open. @param {number} timerMs */
function arm(timerMs) {
  observe();
  const fresh = !activity.armed || activity.armedAt < 0;
  if (fresh) {
    activity.busy = activity.stirred = false;
    probe.dispatchEvent(new CustomEvent('arm', { detail: timerMs }));
  }
  activity.armed = true;
  activity.armedAt = performance.now();
}

/** Resolves when `start` calls back, or at the deadline. @param {number} ms @param {(done: () => void) => unknown} start */
const atMost = (ms, start) => new Promise((resolve) => {
  const timer = setTimeout(resolve, ms);
  start(() => { clearTimeout(timer); resolve(undefined); });
});
const nextFrame = () => atMost(FRAME_DEADLINE_MS, (done) => requestAnimationFrame(done));
// A background task runs only when no other is queued, so this outlasts a framework's sliced rendering.
const idleTurn = () => atMost(FRAME_DEADLINE_MS, (done) => scheduler.postTask(done, { priority: 'background' }));

/** @param {() => boolean} holds @param {number} ms */
async function whenActivity(holds, ms) {
  let wake = () => {};
  await atMost(ms, (done) => { activity.waiters.add(wake = () => { if (holds()) done(); }); wake(); });
  activity.waiters.delete(wake);
}

const PAINT_ONLY = /color|shadow|outline|background|fill|stroke|filter|decoration|^(offset|computedOffset|easing|composite)$/i;
/** The running animations that may move, show or hide something. */
const motions = () => [document, ...shadowRoots].flatMap((root) => root.getAnimations()).filter(({ playState, effect }) => playState === 'running'
  && effect instanceof KeyframeEffect && effect.target && !effect.pseudoElement
  && (effect.target.textContent || styleOf(effect.target).pointerEvents !== 'none') // not a mere ripple
  && effect.getKeyframes().some((frame) => Object.keys(frame).some((key) => !PAINT_ONLY.test(key))));
/** @param {Animation} animation */
const lengthOf = (animation) => Number(animation.effect?.getComputedTiming().endTime);

const parsed = () => new Promise((resolve) => {
  if (document.readyState === 'loading') document.addEventListener('DOMContentLoaded', () => resolve(undefined)); else resolve(undefined);
});

/** Waits until the listed work has ended and a turn has passed without a change.
 * @param {number} limit ms @param {() => boolean} needsFrame whether drawing the page may set off more */
async function rest(limit, needsFrame) {
  const end = performance.now() + limit;
  for (let left = limit; left > 0; left = end - performance.now()) {
    const [{ domInteractive = 0 } = {}] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType('navigation'));
    const loading = document.readyState === 'loading' ? left : document.readyState === 'interactive' ? domInteractive + LOAD_MS - performance.now() : 0;
    if (loading >= 1 && activity.armedAt < 0) {
      await atMost(Math.min(left, loading), (done) => document.addEventListener('readystatechange', done, { once: true }));
      continue;
    }
    observe();
    if (activity.busy) await whenActivity(() => !activity.busy, left);
    const before = activity.stirs;
    if (activity.draws || activity.armedAt < 0 || needsFrame()) await nextFrame();
    await idleTurn();
    const brief = motions().filter((motion) => lengthOf(motion) <= LONGEST_ANIMATION_MS);
    if (brief.length) await atMost(end - performance.now(), (done) => Promise.allSettled(brief.map((motion) => motion.finished)).then(done));
    else if (!activity.busy && activity.stirs === before) { activity.armed = false; activity.restedAt = activity.changes; return true; }
  }
  return activity.armed = false;
}
