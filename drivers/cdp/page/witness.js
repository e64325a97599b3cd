// Tells the limb what a person does, for as long as the binding limbicDeed is there. Each deed
// goes with the page's rows as they are before any listener of the page's has heard of it.

const DRAG_PX = 12; // a press that travels less is a click
const BUTTONS = ['left', 'middle', 'right'];
const KEYS_IN_FIELDS = /^(Enter|Escape|ArrowUp|ArrowDown|F\d+)$/;
/** The field whose rows were sent last, and what it held then. @type {{ el?: El, held?: string }} */
let writing = {};
/** @type {{ x: number, y: number } | undefined} */
let pressedAt;

/** The innermost row that an element is a part of. @param {El} el @param {any} [event] says where in it */
function rowAround(el, event) {
  const byNode = new Map(rows.map((row) => [row.node, row]));
  const label = closestOf(el, (at) => at.localName === 'label' || Number(byNode.get(at)?.state) & CONTROL);
  if (label?.control && byNode.has(label.control)) return label.control;
  /** @param {DOMRect} box */
  const holds = (box) => event.clientX >= box.left && event.clientX <= box.right && event.clientY >= box.top && event.clientY <= box.bottom;
  const text = event && !label && rows.find((row) => row.role === 'text' && encloses(parentOf(el) ?? el, row.node) && [...rangeOf(row).getClientRects()].some(holds));
  return text?.node ?? closestOf(el, (at) => byNode.has(at));
}

/** @param {string} act @param {El} el @param {object} [more] @param {any} [event] */
function tell(act, el, more, event) {
  walk();
  const node = rowAround(el, event);
  const head = { version: 1, url: location.href, title: tidy(document.title), width: innerWidth, height: innerHeight };
  writing = {};
  /** @type {any} */ (globalThis).limbicDeed(JSON.stringify({ act, node: node ? idOf(node) : 0, ...more, top: self === top, rows: `${JSON.stringify(head)}\n${encodeRows()}` }));
}

/** Tells what a field holds. A password is not read. @param {El} el */
function tellValue(el) {
  const secret = isPassword(el), guarded = !secret && /\bcc-|one-time-code/.test(el.autocomplete ?? '');
  const deed = { secret, private: guarded, text: secret || guarded ? '' : heldBy(el).toWellFormed() };
  if (writing.el !== el) tell('write', el, deed);
  else /** @type {any} */ (globalThis).limbicDeed(JSON.stringify({ act: 'write', node: idOf(el), ...deed }));
  writing = { el, held: deed.text };
}

/** @param {any} event @param {El} el */
function tellKey(event, el) {
  const { key } = event, command = (event.ctrlKey || event.altKey || event.metaKey) && !event.getModifierState('AltGraph');
  const hold = event.altKey | event.ctrlKey << 1 | event.metaKey << 2 | event.shiftKey << 3;
  const character = [...key ?? ''].length < 2, typing = takesText(el) || el.localName === 'select';
  // With Alt alone, a Mac types a character.
  if (event.isComposing || (typing && !KEYS_IN_FIELDS.test(key) && !(character && command && (event.ctrlKey || event.metaKey)))) return;
  if (!/^(Alt|Control|Meta|Shift|Tab)/.test(key)) tell('key', el, { lines: el.localName === 'textarea' || el.isContentEditable, chord: { hold, key: character && !command && key !== ' ' ? '' : key } });
}

/** @param {any} event */
function witness(event) {
  if (!('limbicDeed' in globalThis) || !event.isTrusted) return;
  const { type, clientX: x, clientY: y } = event;
  // An event's target stops at a shadow root.
  const el = x === undefined ? focusedElement() ?? document.body : elementAt(x, y), target = plain(event.composedPath()[0]);
  if (!el) return;
  const field = target?.matches?.('input, select, textarea') ? target : el;
  if (type === 'pointerdown' && BUTTONS[event.button]) {
    pressedAt = { x, y };
    tell('click', el, { button: BUTTONS[event.button], point: { x: Math.round(x), y: Math.round(y) } }, event);
  } else if (type === 'pointerup' || type === 'drop') {
    if (pressedAt && Math.hypot(x - pressedAt.x, y - pressedAt.y) > DRAG_PX) tell('drop', el, { point: { x: Math.round(x), y: Math.round(y) } }, event);
    pressedAt = undefined;
  } else if (type === 'keydown') tellKey(event, el);
  else if (type === 'keyup') { // a mask or an editor may have written in place of the browser
    if (writing.el === el && !isPassword(el) && heldBy(el) !== writing.held) tellValue(el);
  } else if (takesText(field) && type !== 'pointerdown') {
    // Some editors cancel beforeinput, and then raise no input.
    if (type === 'input' || (writing.el !== field && field.isContentEditable)) tellValue(field);
  } else if (type !== 'input') return;
  else if (field.localName === 'select') tell('choose', field, { text: heldBy(field) });
  else if (field.type === 'file') tell('upload', field);
  else if (field.type === 'radio') tell('click', field, { button: 'left' }); // arrow keys choose one too
}

function postWitness() {
  for (const type of ['pointerdown', 'pointerup', 'drop', 'keydown', 'keyup', 'beforeinput', 'input']) window.addEventListener(type, witness, true);
}
