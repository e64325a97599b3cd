// What fields hold, and the ways of writing to those that take no keystrokes.

const SET_NOT_TYPED = new Map(Object.entries({
  date: 'YYYY-MM-DD', time: 'HH:MM', 'datetime-local': 'YYYY-MM-DDTHH:MM', month: 'YYYY-MM', week: 'YYYY-Www', color: '#rrggbb', range: '',
}));
const NOT_TEXT = setOf('button submit reset image file checkbox radio hidden');

// Marks a password that we typed, for a limb that attaches after the page has been told to show it.
const MASKED = 'data-masked';
/** Fields that were ever masked, so that "show password" reveals nothing here. @type {WeakSet<El>} */
const passwords = new WeakSet();
// A page that shows a password may do so in a new field, of which only the label tells.
const PASSWORD_LABEL = /^((new|old|current|confirm|repeat|your) )?(password|passphrase|passwort|hasło|contraseña|mot de passe|senha)[:* ]*(show|hide)?$/i;
/** @param {El} el */
function isPassword(el) {
  if (el.localName !== 'input' && el.localName !== 'textarea') return false;
  if (el.type === 'password' || el.hasAttribute(MASKED) || /-password\b/.test(el.autocomplete)
    || !/^(none)?$/.test(styleOf(el).getPropertyValue('-webkit-text-security'))) passwords.add(el);
  return passwords.has(el);
}

/** @param {El} el */
const takesText = (el) => (el.localName === 'input' ? !NOT_TEXT.has(el.type) : el.localName === 'textarea' || el.isContentEditable);

/** The value itself, a password's too. @param {El} el @returns {string} */
function heldBy(el) {
  if (el.localName === 'select') return [...el.selectedOptions].map((option) => tidy(option.label)).join(', ');
  if (el.type === 'file') return [...el.files].map((file) => file.name).join(', ');
  return el.isContentEditable && el.localName !== 'input' ? el.innerText.replace(/\n+$/, '') : el.value ?? '';
}

/** One of a row of boxes that take a character each. @param {El | null} el */
const isCodeBox = (el) => el?.localName === 'input' && el.maxLength === 1;

/** What a field kept of a text, counting the boxes after it if each has one character. @param {El} el @param {number} length */
function keptBy(el, length) {
  let kept = heldBy(el);
  if (kept.length !== 1 || length < 2 || el.localName !== 'input') return kept;
  /** @type {El[]} */
  const inputs = [.../** @type {Document} */ (el.getRootNode()).querySelectorAll('input')];
  for (const box of inputs.slice(inputs.indexOf(el) + 1, inputs.indexOf(el) + length)) {
    if (box.value.length !== 1 || box.type !== el.type || box.offsetWidth !== el.offsetWidth) break;
    kept += box.value;
  }
  return kept;
}

/** The value as it may be shown. @param {El} el @param {string} role @returns {string} */
function valueOf(el, role) {
  if (takesText(el) || el.localName === 'select' || el.type === 'file') return isPassword(el) ? heldBy(el) && '•' : heldBy(el);
  if (role === 'combobox') return el.querySelector('input, [role=listbox]') ? '' : tidy(contentText(el, el));
  return el.ariaValueText ?? el.ariaValueNow ?? (role === 'progressbar' || role === 'meter' ? String(el.value ?? '') : '');
}

/** @param {El} el */
function announce(el) {
  el.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  el.dispatchEvent(new Event('change', { bubbles: true }));
}

/** Selects what typing is to replace, and says what will stand before and after the new text.
 * @param {El} el @param {'all' | 'end' | 'caret'} where */
function placeCaret(el, where) {
  const selection = /** @type {Selection} */ (getSelection()), held = heldBy(el);
  if (where === 'caret' && typeof el.selectionStart === 'number') return { lead: held.slice(0, el.selectionStart), trail: held.slice(el.selectionEnd) };
  if (where === 'caret' && !('select' in el) && selection.rangeCount && el.contains(selection.anchorNode)) {
    const chosen = selection.getRangeAt(0), lead = new Range(), trail = new Range();
    lead.selectNodeContents(el);
    trail.selectNodeContents(el);
    lead.setEnd(chosen.startContainer, chosen.startOffset);
    trail.setStart(chosen.endContainer, chosen.endOffset);
    return { lead: lead.toString(), trail: trail.toString() };
  }
  if ('select' in el) el.select(); else selection.selectAllChildren(el);
  // A mask that shows only its blanks holds nothing to append to.
  if (where === 'all' || (/__/.test(held) && !/[\p{L}\p{N}]/u.test(held))) return { lead: '', trail: '' };
  selection.modify('move', 'forward', 'documentboundary'); // unlike setSelectionRange, it serves every type of field
  return { lead: held, trail: '' };
}

/** Sets a date, time, colour or range. @param {El} el @param {string} text */
function setValue(el, text) {
  const trial = /** @type {El} */ (el.cloneNode());
  trial.value = text = el.type === 'color' ? text.trim().toLowerCase() : text.trim();
  if (el.type === 'range' ? Number(trial.value) !== Number(text) : text && (!trial.value || (el.type === 'color' && trial.value !== text))) {
    const form = SET_NOT_TYPED.get(el.type) || `a number from ${el.min || 0} to ${el.max || 100} in steps of ${el.step || 1}`;
    return { code: 'mismatch', what: `does not accept that value; it takes ${form}` };
  }
  el.value = text;
  announce(el);
  return { wanted: trial.value };
}

/** Chooses in a native list, by label before value. @param {El} el @param {string} text */
function chooseOption(el, text) {
  /** @type {HTMLOptionElement[]} */
  const options = [...el.options];
  /** @param {string} want */
  const named = (want) => options.find((o) => tidy(o.label) === tidy(want)) ?? options.find((o) => o.value === want)
    ?? options.find((o) => tidy(o.label).toLowerCase() === tidy(want).toLowerCase());
  const namesakes = options.filter((option) => tidy(option.label) === tidy(text));
  if (new Set(namesakes.map((option) => option.value)).size > 1) {
    const each = namesakes.slice(0, 8).map((o) => `${JSON.stringify(o.value.slice(0, 60))} in ${JSON.stringify(o.closest('optgroup')?.label.slice(0, 60) ?? 'the list')}`);
    return { code: 'ambiguous', what: `has several options with that label; their values are ${each.join(', ')}` };
  }
  const chosen = el.multiple && !named(text) ? text.split(',').map(named) : [named(text)];
  if (chosen.includes(undefined)) {
    const some = options.slice(0, 30).map((o) => JSON.stringify(tidy(o.label).slice(0, 60))).join(', ');
    return { code: 'not_found', what: `has no such option; it offers ${some}${options.length > 30 ? ` and ${options.length - 30} more` : ''}` };
  }
  if (chosen.some((option) => option?.matches(':disabled'))) return { code: 'disabled', what: 'has that option disabled' };
  for (const option of options) option.selected = chosen.includes(option);
  const wanted = heldBy(el);
  announce(el);
  return { wanted };
}

/** The first field that failed validation since the last input. @type {El | undefined} */
let rejected;
/** @param {any} event */
const noteInvalid = (event) => { rejected ??= event.target; };
/** Why a form was not sent. The browser focuses the field at fault, which a script's own check does not. */
function refusal() {
  const field = rejected;
  rejected = undefined;
  return field && field === focusedElement() && field.form && !field.validity.valid
    ? `${nameOf(field, '').slice(0, 40)}: ${isPassword(field) ? 'not accepted' : field.validationMessage}` : '';
}
