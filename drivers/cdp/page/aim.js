// Makes a target ready for input, and checks again when the input arrives.

/** @typedef {{ code?: string, what?: string, node?: number, x?: number, y?: number, into?: number } & Record<string, unknown>} Outcome */

const PATIENCE_MS = 1500; // after this, a target that never stops moving is tried anyway, under the guard
const GUARD_MS = 5000; // a guard that nobody took down must not swallow a person's input

/** Whether input at `hit` works on `el`, and not on another control that lies inside it. @param {El | null} hit @param {El} el */
function reaches(hit, el) {
  const face = faceOf(el);
  const first = closestOf(hit, (at) => at === el || at === face || at.control === el || (at.localName !== 'label' && CONTROL_ROLES.has(roleOf(at, at.localName))));
  if (first === el || first === face || first?.control === el) return true;
  // A list's chosen value is often drawn over its field, inside the box that both are in.
  if (!first && el.role === 'combobox') {
    const box = closestOf(el, (at) => encloses(at, hit));
    if (box && box.offsetHeight < 120 && box.querySelectorAll('input:not([aria-hidden=true], [type=hidden]), [role=combobox]').length <= 1) return true;
  }
  // Text slotted into a component is hit as its host.
  if (hit && shadowOf(hit) && encloses(hit, el) && el.querySelector('slot')) return true;
  // A wrapper stands for the one control in it, as an option does for its checkbox and a combobox for its field.
  return !!first && encloses(el, first) && (takesText(first) || tidy(el.ariaLabel ?? el.innerText) === tidy(first.ariaLabel ?? first.innerText)
    || (first.type === 'checkbox' && /option|item|checkbox|switch/.test(el.role ?? '')));
}

/** Names what lies over the target: its dialog if it has one. @param {El | null} hit @returns {Outcome} */
function coveredBy(hit) {
  const dialogs = rows.filter((row) => /dialog$|^listbox$|^menu$/.test(row.role) && !(row.state & BACKGROUND));
  const layer = closestOf(hit, (el) => /fixed|sticky|absolute/.test(styleOf(el).position)) ?? hit;
  const row = dialogs.findLast(({ node }) => encloses(node, hit)) ?? dialogs.findLast(({ node, role }) => role.endsWith('dialog') && layer && encloses(parentOf(layer), node))
    ?? rowOf(/** @type {Node} */ (closestOf(hit, (el) => ids.has(el) && encloses(layer, el))));
  const text = tidy(layer?.innerText).slice(0, 60);
  return { code: 'covered', node: row && idOf(row.node), what: layer ? `<${layer.localName}${layer.id && `#${layer.id}`}>${text && ` ${JSON.stringify(text)}`}` : 'the edge of the window' };
}

/** @param {Row} row @returns {DOMRect[]} the pieces in which it is drawn */
function piecesOf(row) {
  const run = row.role === 'text' ? row : row.text?.role === 'text' && row.text.node.isConnected && !CONTROL_ROLES.has(row.role) && row.text;
  if (row.node.localName === 'area') return [areaBox(row.node)];
  let pieces = [...(run ? rangeOf(run) : faceOf(row.node)).getClientRects()].filter((box) => box.width && box.height);
  if (!pieces.length && !run) { // display: contents, or an inline around floats
    textRange.selectNodeContents(real(row.node));
    pieces = [...textRange.getClientRects()].filter((box) => box.width && box.height);
  }
  return pieces;
}

/** Finds a point in the viewport at which input reaches the row. @param {Row} row @param {El} el @returns {Outcome} */
function pointOn(row, el) {
  /** @type {El | null} */
  let cover = null;
  const label = faceOf(el) === el && NOT_TEXT.has(el.type) ? labelsOf(el).flatMap((source) => [...source.getClientRects()]) : [];
  const pieces = [...piecesOf(row).slice(0, 4), ...label];
  if (!pieces.length) return { code: 'not_found', what: 'has no size on the page' };
  for (const [across, down] of [[0.5, 0.5], [0.15, 0.5], [0.85, 0.5], [0.5, 0.15], [0.5, 0.85], [0.03, 0.5]]) {
    for (const box of pieces) {
      const left = Math.max(box.left, 0), top = Math.max(box.top, 0), right = Math.min(box.right, innerWidth), bottom = Math.min(box.bottom, innerHeight);
      if (left >= right || top >= bottom) continue;
      const x = Math.floor(left + (right - left) * across), y = Math.floor(top + (bottom - top) * down), hit = elementAt(x, y);
      if (reaches(hit, el)) return { x, y };
      cover ??= hit;
    }
  }
  return cover && encloses(el, cover) ? { code: 'covered', what: 'a control inside it', node: ids.get(cover) } : coveredBy(cover);
}

/** Scrolls until a point on the row is free, trying each alignment to get out from under sticky bars.
 * @param {Row} row @param {El} el @returns {Promise<Outcome>} */
async function reach(row, el) {
  let spot = pointOn(row, el);
  const face = faceOf(el), { top } = face.getBoundingClientRect();
  for (const block of /** @type {const} */ (['nearest', 'center', 'end', 'start'])) {
    if (spot.code !== 'covered') break;
    face.scrollIntoView({ block, inline: 'nearest', behavior: 'instant' });
    spot = pointOn(row, el);
  }
  if (spot.code) {
    if (face.getBoundingClientRect().top !== top && top >= 0 && top < innerHeight) scrollBy({ top: face.getBoundingClientRect().top - top, behavior: 'instant' });
    return spot;
  }
  if (face.getBoundingClientRect().top === top) return spot;
  await nextFrame(); // the page may answer a scroll by drawing rows anew
  await idleTurn();
  return unchanged(row) ? pointOn(row, el) : { code: 'stale' };
}

/** Whether the row still stands for what the last walk saw. @param {Row} row */
function unchanged(row) {
  if (!row.node.isConnected) return false;
  if (row.role === 'text' || row.text) return (row.text ?? row).node.isConnected && (row.text?.role === 'image' || row.name.includes(tidy((row.text ?? row).node.data)));
  labelIndex.clear();
  return !CONTROL_ROLES.has(row.role) || nameOf(row.node, row.role) === row.name;
}

/** @type {WeakMap<El, number>} */
const movingSince = new WeakMap();
/** Costs nothing unless something has changed since the page came to rest. @param {El} el */
async function holdsStill(el) {
  const carried = motions().filter(({ effect }) => encloses(/** @type {KeyframeEffect} */ (effect).target, el));
  let still = !carried.length && (activity.armed || activity.changes === activity.restedAt);
  if (!still) {
    await nextFrame();
    const before = el.getBoundingClientRect();
    await nextFrame();
    const after = el.getBoundingClientRect();
    still = Math.abs(before.x - after.x) + Math.abs(before.y - after.y) + Math.abs(before.width - after.width) + Math.abs(before.height - after.height) < 0.5;
  }
  if (!still && !movingSince.has(el)) movingSince.set(el, performance.now());
  if (!still && performance.now() - Number(movingSince.get(el)) < PATIENCE_MS) return false;
  movingSince.delete(el);
  return true;
}

/** @param {El} el */
const isDisabled = (el) => (styleOf(el).cursor === 'not-allowed' && !takesText(el)) || !!closestOf(el, (at) => (at.localName !== 'fieldset' && at.matches(':disabled')) || at.ariaDisabled === 'true'
  || (at.localName === 'label' && at.control?.matches(':disabled')));

// The guard judges the first event of a gesture. If it is about to reach the wrong
// element, the page hears none of the gesture, and the limb may safely try again.
/** @type {{ el: El | null, by: 'pointer' | 'keys' | 'text', until: number, verdict?: string, box?: DOMRect, label?: string } | undefined} */
let guard;
/** Whether the last click's target slid from under the pointer between the press and the release. */
let slipped = false;
const POINTER_EVENTS = setOf('pointerdown mousedown pointerup mouseup click auxclick dblclick contextmenu');
const KEY_EVENTS = setOf('keydown keypress beforeinput textInput keyup');

/** Whether an element that did not get the release was waiting for a click. Many act on the press
 * alone, as a menu's button or an option does, and are then covered or gone.
 * @param {El} el @param {El | null} hit what got the release */
function lostClick(el, hit) {
  const ordinary = el.matches('button, a[href], input, summary') && !el.matches('[role], [aria-haspopup], [aria-expanded]') && !takesText(el);
  if (el.checkVisibility()) return ordinary || JSON.stringify(el.getBoundingClientRect()) !== JSON.stringify(guard?.box);
  return ordinary && !!closestOf(hit, (twin) => twin.localName === el.localName && twin.textContent === el.textContent);
}

/** @param {any} event */
function judge(event) {
  if (!guard || !event.isTrusted || performance.now() > guard.until) return;
  const { el, by } = guard;
  if (!(by === 'pointer' ? POINTER_EVENTS : KEY_EVENTS).has(event.type)) return;
  const right = () => el && (by === 'pointer' ? reaches(elementAt(event.clientX, event.clientY), el) : (focusedElement() ?? document.body) === el);
  // The first click of two may turn a button into another, which nobody has judged.
  const label = () => (el && closestOf(el, (at) => at.matches(PRESSABLE)))?.textContent?.replace(/\d/g, '');
  if (el && event.type === 'pointerdown') {
    guard.box = el.getBoundingClientRect();
    guard.label ??= label();
  }
  if (!guard.verdict) {
    /** @type {any} */ (globalThis).limbicTell(guard.verdict = el && right() && (by !== 'pointer' || !isDisabled(el)) ? 'hit' : 'missed');
  } else if (el && guard.verdict === 'hit' && by === 'pointer') {
    const target = plain(event.composedPath()[0]);
    if (event.type === 'pointerdown' && (!right() || label() !== guard.label)) { // the second of a double click
      guard.verdict = 'missed';
      slipped = true;
    } else if (event.type === 'mousedown' && target !== el && target !== faceOf(el) && !shadowOf(target) && encloses(target, el) && el.role !== 'combobox') {
      slipped = true; // the pointer's arrival redrew what was under it, so the press goes to an ancestor
    } else if (event.type === 'pointerup' && !right()) {
      slipped ||= lostClick(el, elementAt(event.clientX, event.clientY));
    }
  }
  // The rest of a text must not spill into another field if the page moves the focus.
  if (guard.verdict === 'hit' && (by !== 'text' || event.type === 'keyup' || right() || (el && isCodeBox(el) && isCodeBox(focusedElement())))) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

function postGuard() {
  for (const type of [...POINTER_EVENTS, ...KEY_EVENTS]) window.addEventListener(type, judge, true);
}

/** @param {El | null} el null if nothing in this frame is meant @param {string} kind */
function expectInput(el, kind) {
  const typing = kind === 'append' || kind === 'replace';
  slipped = false;
  postGuard(); // again, because document.open() removes a window's listeners
  guard = { el, by: typing ? 'text' : kind === 'press' ? 'keys' : 'pointer', until: /^(click|drag|press)$/.test(kind) || typing ? performance.now() + GUARD_MS : 0 };
  arm(typing ? DEBOUNCE_MS : TIMER_MS);
}
