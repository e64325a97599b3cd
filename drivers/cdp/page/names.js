// Roles and accessible names, after the ARIA and accname specifications.

const CONTROL_ROLES = setOf('button link textbox searchbox combobox listbox checkbox radio switch slider spinbutton option '
  + 'tab menuitem menuitemcheckbox menuitemradio treeitem');
const CHECKABLE_ROLES = setOf('checkbox radio switch menuitemcheckbox menuitemradio');
const NAMED_BY_CONTENT = setOf('button link checkbox radio switch option tab menuitem menuitemcheckbox menuitemradio treeitem heading');
const STRUCTURE_ROLES = setOf('heading image dialog alertdialog alert status log tooltip progressbar meter navigation main banner '
  + 'contentinfo complementary search form region article group radiogroup toolbar menu menubar tablist tabpanel tree '
  + 'table grid treegrid row cell gridcell columnheader rowheader listitem application');

/** @type {Record<string, string | undefined>} */
const TAG_ROLES = Object.assign(Object.create(null), {
  button: 'button', summary: 'button', textarea: 'textbox', h1: 'heading', h2: 'heading', h3: 'heading', h4: 'heading', h5: 'heading',
  h6: 'heading', img: 'image', svg: 'image', canvas: 'canvas', video: 'video', audio: 'audio', iframe: 'iframe', frame: 'iframe',
  dialog: 'dialog', nav: 'navigation', main: 'main', aside: 'complementary', search: 'search', form: 'form', section: 'region',
  article: 'article', fieldset: 'group', table: 'table', tr: 'row', td: 'cell', th: 'columnheader', li: 'listitem',
  output: 'status', progress: 'progressbar', meter: 'meter', pre: 'code',
});
/** @type {Record<string, string | undefined>} */
const INPUT_ROLES = {
  button: 'button', submit: 'button', reset: 'button', image: 'button', file: 'button', checkbox: 'checkbox', radio: 'radio',
  range: 'slider', number: 'spinbutton', search: 'searchbox',
};

/** @param {El} el */
const isEditor = (el) => el.isContentEditable && !parentOf(el)?.isContentEditable;

/** The element's role, or '' if it is a bare wrapper. @param {El} el @param {string} tag */
function roleOf(el, tag) {
  const stated = el.getAttribute('role');
  for (const word of stated ? stated.toLowerCase().split(/\s+/) : []) {
    if (CONTROL_ROLES.has(word) || STRUCTURE_ROLES.has(word)) return word;
    if (word === 'img') return 'image';
    if ((word === 'presentation' || word === 'none') && el.tabIndex < 0) return '';
  }
  if (tag === 'input') return el.list && el.type !== 'range' ? 'combobox' : INPUT_ROLES[el.type] ?? 'textbox';
  if (tag === 'th' && el.scope.startsWith('row')) return 'rowheader';
  if (tag === 'object') return el.contentWindow ? 'iframe' : 'image';
  if (tag === 'select') return el.multiple || el.size > 1 ? 'listbox' : 'combobox';
  if ((tag === 'a' || tag === 'area') && (el.hasAttribute('href') || el.hasAttribute('xlink:href'))) return 'link';
  if ((tag === 'body' || el.hasAttribute('contenteditable')) && isEditor(el)) return 'textbox';
  return TAG_ROLES[tag] ?? '';
}

// Controls and icon-font glyphs carry nothing for a reader. protocol/scrub knows a secret without them too.
const UNREADABLE = /[^\P{C}\p{Cf}\p{Cn}\s]|[\u200b\u00ad\ufeff]/gu;
/** @param {string | null | undefined} text */
const tidy = (text) => (text ? text.replace(UNREADABLE, '').replace(/\s+/g, ' ').trim() : '');

/** Labels by control, for one walk: `el.labels` would search the document once for each field.
 * @type {Map<Node, Map<Element | null, El[]>>} */
const labelIndex = new Map();
/** @param {El} el @returns {El[]} */
function labelsOf(el) {
  const root = /** @type {Document} */ (el.getRootNode());
  if (!labelIndex.has(root)) labelIndex.set(root, Map.groupBy(root.querySelectorAll('label'), (label) => label.control));
  return labelIndex.get(root)?.get(el) ?? [];
}

/** @param {El} el @param {string} pseudo */
function generatedText(el, pseudo) {
  const { content } = styleOf(el, pseudo);
  if (!content.endsWith('"')) return '';
  const spoken = content.split('" / ').at(-1) ?? ''; // `content: "glyph" / "alternative"`
  return (spoken.match(/"(?:[^"\\]|\\.)*"/g) ?? []).map((part) => part.slice(1, -1).replace(/\\[\da-f]+ ?/g, ' ').replace(/\\(.)/g, '$1')).join('');
}

const UNSPOKEN_TAGS = setOf('script style noscript template desc');
/** The text that an element's content gives to a name.
 * @param {El} el @param {El} subject what is being named @param {boolean} [evenHidden]
 * @param {boolean} [labelling] it was reached by aria-labelledby, which is followed only once @returns {string} */
function contentText(el, subject, evenHidden, labelling) {
  let text = generatedText(el, '::before');
  const owned = el.getAttribute('aria-owns')?.split(/\s+/).map((id) => plain(document.getElementById(id))).filter((other) => other && !encloses(other, el) && !encloses(el, other));
  for (const child of [...childrenOf(el), ...el === subject ? owned ?? [] : []]) {
    if (child.nodeType === Node.TEXT_NODE) text += styleOf(el).textTransform === 'uppercase' ? child.data.toUpperCase() : child.data;
    if (child.nodeType !== Node.ELEMENT_NODE || child === subject || UNSPOKEN_TAGS.has(child.localName)) continue;
    const { display, visibility } = styleOf(child), role = roleOf(child, child.localName);
    if (!evenHidden && (display === 'none' || visibility !== 'visible' || child.ariaHidden === 'true')) continue;
    if (role === 'group' || role === 'listbox' && !child.options || role === 'menu' || role === 'tree') continue; // an item is not named by its sub-items
    const own = /^(input|select|textarea)$/.test(child.localName) && role !== 'button' ? valueOf(child, role) : child.localName === 'img' && !role ? '' : statedName(child, subject, !labelling);
    const part = own || (child.localName === 'select' ? '' : contentText(child, subject, evenHidden, labelling)) || child.title || '';
    text += own || owned?.includes(child) || child.localName === 'br' || (display !== 'inline' && display !== 'contents') ? ` ${part} ` : part;
  }
  return text + generatedText(el, '::after');
}

/** @type {Record<string, string | undefined>} */
const CAPTIONS = Object.assign(Object.create(null), { fieldset: 'legend', table: 'caption', svg: 'title' });
/** @type {Record<string, string | undefined>} */
const BUTTON_TEXTS = { submit: 'Submit', reset: 'Reset', image: 'Submit', file: 'Choose File' };

/** A name given by attributes, a label or a caption. @param {El} el @param {El} subject @param {boolean} follow @returns {string} */
function statedName(el, subject, follow) {
  const tag = el.localName;
  if (follow && el.hasAttribute('aria-labelledby')) {
    const named = tidy(/** @type {El[]} */ (el.ariaLabelledByElements ?? []).map(plain).map((source) => source.ariaLabel || source.alt
      || (source.localName === 'input' ? valueOf(source, 'textbox') : contentText(source, subject, !source.checkVisibility(), true))).join(' '));
    if (named) return named;
  }
  const label = tidy(el.getAttribute('aria-label'))
    || (el === subject && 'labels' in el && tidy(labelsOf(el).map((source) => source.ariaLabel || contentText(source, el)).join(' ')));
  if (label) return label;
  if (tag === 'img' || tag === 'area') return tidy(el.alt);
  if (tag === 'input' && INPUT_ROLES[el.type] === 'button') return tidy(el.alt || (el.type !== 'file' && el.value) || BUTTON_TEXTS[el.type]);
  const caption = CAPTIONS[tag] && el.querySelector(`:scope > ${CAPTIONS[tag]}`);
  return caption ? tidy(tag === 'svg' ? caption.textContent : contentText(/** @type {El} */ (caption), el, !caption.checkVisibility(), true)) : '';
}

/** @param {El} el @param {string} role */
function nameOf(el, role) {
  return statedName(el, el, true) || (NAMED_BY_CONTENT.has(role) && tidy(contentText(el, el)))
    || tidy(el.getAttribute('title') || el.getAttribute('placeholder') || el.getAttribute('aria-placeholder'));
}

/** How many elements have a class, for one walk. @type {Map<string, number>} */
const classCounts = new Map();
/** @param {string} word */
function commonness(word) {
  if (!classCounts.has(word)) classCounts.set(word, document.getElementsByClassName(word).length);
  return Number(classCounts.get(word));
}

/** @param {string} colour as computed */
const hexOf = (colour) => colour.match(/^rgb\((\d+), (\d+), (\d+)\)$/)?.slice(1).reduce((hex, part) => hex + Number(part).toString(16).padStart(2, '0'), '#');

/** What a nameless control's markup suggests that it is for: its id, its rarest classes, its picture, its colour. @param {El} el */
function clueTo(el) {
  const icon = /** @type {El} */ (el.querySelector('img, svg, i, [class*=icon]') ?? el);
  const file = (icon.getAttribute('src') ?? icon.querySelector('use')?.getAttribute('href') ?? '').match(/^(?!data:).*?([\w-]+)(\.\w+)?(\?.*)?$/)?.[1];
  const classes = [...new Set([...el.classList, ...icon.classList])].filter((word) => !/[:[]|^(css|sc|jss)-|hover|focus/.test(word));
  const telling = classes.filter((word) => !classes.some((other) => other.startsWith(`${word}-`))).sort((a, b) => commonness(a) - commonness(b));
  const shape = el instanceof SVGGeometryElement, style = styleOf(el);
  const colour = shape ? hexOf(style.fill) : !el.firstElementChild && !('form' in el) && hexOf(style.backgroundColor);
  const words = [icon.getAttribute('data-icon'), el.getAttribute('name') || (/^[_:«]r/.test(el.id) ? '' : el.id), file, ...telling.slice(0, 2), shape && el.localName, colour];
  return tidy([...new Set(words)].filter(Boolean).map((word) => String(word).replace(/^.*?[-_]+(?=.{1,28}$)/, (front) => (String(word).length > 30 ? '' : front)).slice(0, 30)).join(' '));
}
