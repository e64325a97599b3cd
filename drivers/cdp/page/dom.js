// The document as it is rendered: through shadow roots and slots. This file and the others beside
// it, all but hooks.js, share one scope in an isolated world, where the page cannot reach them.

/** @typedef {HTMLElement & Record<string, any>} El */

/** @param {string} words */
const setOf = (words) => new Set(words.split(' '));

// A form's fields hide its properties, even here: with <input name=title>, form.title is that
// input. So every element is taken through `plain`, which gives a form a stand-in that is immune.
/** @type {WeakMap<object, any>} */
const standIns = new WeakMap(), forms = new WeakMap();
/** @param {any} node @returns {any} */
function plain(node) {
  if (!(node instanceof HTMLFormElement)) return node;
  if (!standIns.has(node)) {
    standIns.set(node, new Proxy({}, { get(_, key) {
      const value = Reflect.get(HTMLFormElement.prototype, key, node);
      return typeof value === 'function' ? value.bind(node) : value;
    } }));
    forms.set(standIns.get(node), node);
  }
  return standIns.get(node);
}
/** The node itself, for the browser's own functions. @param {any} node */
const real = (node) => forms.get(node) ?? node;
/** @param {Element} el @param {string} [pseudo] */
const styleOf = (el, pseudo) => getComputedStyle(real(el), pseudo);

/** Shadow roots that `shadowRoot` may not give. @type {WeakMap<Node, ShadowRoot>} */
const closedRoots = new WeakMap();
/** @param {Node} node */
const shadowOf = (node) => /** @type {Element} */ (node).shadowRoot ?? closedRoots.get(node);

/** @param {El} el @returns {any[]} */
function childrenOf(el) {
  const assigned = el.localName === 'slot' ? el.assignedNodes() : [];
  if (assigned.length) return assigned.map(plain);
  const children = [];
  for (let child = plain((shadowOf(el) ?? el).firstChild); child; child = plain(child.nextSibling)) children.push(child);
  return children;
}

/** @param {any} node @returns {El | null} */
function parentOf(node) {
  const parent = node.parentNode, closed = parent && closedRoots.get(parent);
  const slot = node.assignedSlot ?? (closed && [...closed.querySelectorAll('slot')].find((s) => s.assignedNodes().includes(real(node))));
  return plain(slot ?? (parent instanceof ShadowRoot ? parent.host : node.parentElement));
}

/** The nearest of a node and its ancestors that passes. @param {any} node @param {(el: El) => unknown} test @returns {El | null} */
function closestOf(node, test) {
  let el = plain(node)?.nodeType === Node.TEXT_NODE ? parentOf(node) : plain(node);
  while (el && !test(el)) el = parentOf(el);
  return el;
}

/** Whether `outer` is the node or lies around it. @param {any} outer @param {any} node */
const encloses = (outer, node) => !!closestOf(node, (el) => el === plain(outer));

/** @returns {El | null} */
function focusedElement() {
  let el = plain(document.activeElement);
  while (el && shadowOf(el)?.activeElement) el = plain(shadowOf(el)?.activeElement);
  return el;
}

/** @param {number} x @param {number} y @returns {El | null} */
function elementAt(x, y) {
  let el = plain(document.elementFromPoint(x, y));
  for (let inner; el && (inner = plain(shadowOf(el)?.elementFromPoint(x, y))) && inner !== el;) el = inner;
  return el;
}
