// The one part that runs in the page's own world, because only there can timers,
// requests, listeners and closed shadow roots be seen. It reports to watch.js
// through events on a detached element. A hostile page can falsify these hints,
// so nothing that guards input or secrets relies on them.

/** @param {string} token names the event by which watch.js introduces itself */
function installHooks(token) {
  const { apply } = Reflect, { addEventListener: listen, dispatchEvent: dispatch } = EventTarget.prototype;
  const { setTimeout: later, CustomEvent: Notice, MouseEvent: Pointer } = window;
  const soon = scheduler.postTask.bind(scheduler);
  /** @type {Element | undefined} */
  let probe;
  /** @param {string} type @param {unknown} [detail] */
  const tell = (type, detail) => probe && apply(dispatch, probe, [new Notice(type, { detail })]);
  /** @param {any} owner @param {string} key @param {(run: any, self: any, args: any[]) => unknown} around */
  const wrap = (owner, key, around) => { if (owner?.[key]) owner[key] = new Proxy(owner[key], { apply: around }); };

  // Work is awaited only if the last input (or the load) caused it. `depth` says how
  // far the running task is from that cause: each hop adds to it, so polling loops
  // soon pass the limits, and whatever was begun earlier is infinitely far.
  const TIMER_DEPTH = 8, REQUEST_DEPTH = 12, REPLY_MS = 250, ANIMATION_MS = 700, TICK_MS = 34;
  let epoch = 0, armedAt = -Infinity, mutatedAt = -Infinity, longestTimer = 0, depth = 0, leaving = false, pending = 0;

  /** Begins one piece of work. The result is called when it ends, just before the page hears of it.
   * @param {boolean} awaited @param {number} hop */
  function begin(awaited, hop) {
    const mine = epoch, next = depth + hop;
    if (awaited && ++pending === 1) tell('busy', true);
    return (resumes = true) => {
      if (awaited && mine === epoch && --pending === 0) tell('busy', false);
      awaited = false;
      if (!resumes) return;
      depth = mine === epoch ? next : Infinity;
      if (!leaving) soon(() => { leaving = false; depth = 0; }, { priority: 'user-blocking' });
      leaving = true;
    };
  }
  for (const type of ['pointerdown', 'pointermove', 'keydown', 'beforeinput']) apply(listen, window, [type, () => { depth = 0; }, true]);

  /** @param {string} start @param {string[]} cancels @param {(ms: number) => ReturnType<typeof begin>} plan */
  function scheduled(start, cancels, plan) {
    const ends = new Map();
    wrap(window, start, (run, self, [callback, ...rest]) => {
      if (typeof callback !== 'function') return apply(run, self, [callback, ...rest]);
      const ms = Number(rest[0]) || 0;
      /** @this {unknown} @param {unknown[]} args */
      function fire(...args) {
        ends.get(id)?.();
        if (start === 'setInterval') ends.set(id, plan(ms)); else ends.delete(id);
        return apply(callback, this, args);
      }
      const id = apply(run, self, [fire, ...rest]);
      ends.set(id, plan(ms));
      return id;
    });
    for (const cancel of cancels) {
      wrap(window, cancel, (run, self, args) => { ends.get(args[0])?.(false); ends.delete(args[0]); return apply(run, self, args); });
    }
  }
  // The ticks of a scripted animation get no further from their cause while they keep changing the page.
  const tick = () => begin(depth < TIMER_DEPTH, performance.now() - armedAt < ANIMATION_MS && performance.now() - mutatedAt < 2 * TICK_MS ? 0 : 1);
  scheduled('setTimeout', ['clearTimeout', 'clearInterval'], (ms) => (ms <= TICK_MS ? tick() : begin(ms <= longestTimer && depth < TIMER_DEPTH, 4)));
  scheduled('setInterval', ['clearTimeout', 'clearInterval'], (ms) => (ms <= TICK_MS ? tick() : begin(false, REQUEST_DEPTH)));
  scheduled('requestAnimationFrame', ['cancelAnimationFrame'], tick);

  /** @param {number} hop */
  const request = (hop, answered = true) => {
    if (depth < REQUEST_DEPTH) tell('request');
    return begin(answered && depth < REQUEST_DEPTH, hop);
  };
  // The answer to a no-cors request cannot be read, so it is a beacon.
  wrap(window, 'fetch', (run, self, args) => /** @type {Promise<unknown>} */ (apply(run, self, args)).finally(request(1, args[1]?.mode !== 'no-cors')));
  for (const owner of [Response.prototype, Blob.prototype]) {
    for (const body of ['json', 'text', 'blob', 'arrayBuffer', 'formData']) {
      wrap(owner, body, (run, self, args) => /** @type {Promise<unknown>} */ (apply(run, self, args)).finally(request(0)));
    }
  }
  wrap(XMLHttpRequest.prototype, 'send', (run, self, args) => {
    const end = request(1), ended = () => { if (self.readyState === 4) end(); };
    apply(listen, self, ['readystatechange', ended]);
    try { return apply(run, self, args); } catch (error) { end(false); throw error; }
  });
  /** Calls that are usually, but not always, answered by an event.
   * @param {any} owner @param {string} key @param {string} type @param {(self: any, result: any) => EventTarget} source */
  const answered = (owner, key, type, source) => wrap(owner, key, (run, self, args) => {
    const result = apply(run, self, args);
    if (depth >= REQUEST_DEPTH) return result;
    const end = request(4);
    apply(listen, source(self, result), [type, () => end(), { once: true, capture: true, signal: AbortSignal.timeout(REPLY_MS) }]);
    later(() => end(false), REPLY_MS);
    return result;
  });
  answered(WebSocket.prototype, 'send', 'message', (socket) => socket);
  answered(Worker.prototype, 'postMessage', 'message', (worker) => worker);
  answered(IDBDatabase.prototype, 'transaction', 'complete', (_, transaction) => transaction);
  for (const key of ['readAsText', 'readAsDataURL', 'readAsArrayBuffer']) answered(FileReader.prototype, key, 'loadend', (reader) => reader);
  for (const key of ['back', 'forward', 'go']) answered(History.prototype, key, 'popstate', () => window);

  // The ways, besides animation frames, in which a script runs when the page is drawn.
  for (const [owner, key] of /** @type {const} */ ([[IntersectionObserver, 'observe'], [ResizeObserver, 'observe'], [Document, 'startViewTransition']])) {
    wrap(owner.prototype, key, (run, self, args) => { tell('draws'); return apply(run, self, args); });
  }

  const observer = new MutationObserver(() => {
    if (depth < TIMER_DEPTH) mutatedAt = performance.now();
    tell('mutation', depth < REQUEST_DEPTH);
  });
  const everything = { subtree: true, childList: true, attributes: true, characterData: true };
  /** @type {WeakRef<ShadowRoot>[]} */
  let unobserved = [], observing = false;
  wrap(Element.prototype, 'attachShadow', (run, self, args) => {
    const root = /** @type {ShadowRoot} */ (apply(run, self, args));
    if (probe) { root.append(probe); tell('root'); probe.remove(); }
    if (observing) observer.observe(root, everything); else unobserved.push(new WeakRef(root));
    return root;
  });
  // Observing starts with the first question, so that parsing a large page costs nothing extra.
  function observe() {
    for (const root of [document, ...unobserved.map((ref) => ref.deref())]) if (root) observer.observe(root, everything);
    unobserved = [];
    observing = true;
  }

  /** @type {Record<string, number>} */
  const marks = { click: 1, dblclick: 1, mousedown: 1, mouseup: 1, pointerdown: 1, contextmenu: 1, keydown: 2, keypress: 2, keyup: 3 };
  /** @param {unknown} element @param {number} detail */
  function mark(element, detail) {
    if (detail > 1 && !(element instanceof Element)) return void tell('keys'); // the window's, the document's or a shadow root's
    if (!detail || !probe || !(element instanceof Element)) return;
    // An event may not carry a node out of its shadow tree, so there it is raised on the node itself.
    const inside = element.getRootNode() instanceof ShadowRoot;
    apply(dispatch, inside ? element : probe, [new Pointer(token, { detail, relatedTarget: inside ? null : element })]);
  }
  wrap(EventTarget.prototype, 'addEventListener', (run, self, args) => { mark(self, marks[args[0]]); return apply(run, self, args); });
  for (const owner of [HTMLElement.prototype, SVGElement.prototype, Document.prototype, window]) {
    for (const [type, detail] of Object.entries(marks)) {
      const property = Object.getOwnPropertyDescriptor(owner, `on${type}`);
      wrap(property, 'set', (run, self, args) => { if (args[0]) mark(self, detail); return apply(run, self, args); });
      if (property) Object.defineProperty(owner, `on${type}`, property);
    }
  }

  apply(listen, window, [token, (/** @type {MouseEvent} */ hello) => {
    probe = /** @type {Element} */ (hello.relatedTarget);
    longestTimer = hello.detail;
    apply(listen, probe, ['observe', observe]);
    apply(listen, probe, ['arm', (/** @type {CustomEvent<number>} */ { detail }) => {
      epoch++;
      depth = pending = 0;
      longestTimer = detail;
      armedAt = performance.now();
    }]);
  }, { once: true }]);
}
