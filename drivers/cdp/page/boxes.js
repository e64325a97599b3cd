// Where things are drawn.

const textRange = new Range();
/** @param {Row} row a run of text */
function rangeOf(row) {
  const last = row.last?.isConnected && row.last.getRootNode() === row.node.getRootNode() ? row.last : row.node;
  textRange.setStart(row.node, 0);
  textRange.setEnd(last, last.length);
  return textRange;
}

/** What a person would point at for this element: itself, or its label if it is too small to see. @param {El} el @returns {El} */
function faceOf(el) {
  if (el.localName === 'area') return pictureOf(el);
  if (el.localName !== 'input' || !NOT_TEXT.has(el.type)) return el;
  const { width, height, right, bottom } = el.getBoundingClientRect();
  const usable = width > 2 && height > 2 && right + scrollX > 0 && bottom + scrollY > 0 && el.checkVisibility({ visibilityProperty: true });
  const wrapper = /** @type {El} */ (parentOf(el));
  if (!usable && hearsClicks.has(wrapper) && wrapper.offsetHeight && !wrapper.querySelector('a, button, input + input') && wrapper.offsetHeight < 60) return wrapper;
  return usable ? el : labelsOf(el).find((label) => label.checkVisibility()) ?? el;
}

/** Where a frame's own viewport lies. @param {El} el */
function contentBox(el) {
  const box = el.getBoundingClientRect(), style = styleOf(el), scale = box.width / el.offsetWidth || 1;
  const [left, top, right, bottom] = [style.paddingLeft, style.paddingTop, style.paddingRight, style.paddingBottom].map(parseFloat);
  return new DOMRect(box.x + (el.clientLeft + left) * scale, box.y + (el.clientTop + top) * scale,
    (el.clientWidth - left - right) * scale, (el.clientHeight - top - bottom) * scale);
}

/** Where a point of a frame's viewport is drawn, however the frame is turned. @param {El} el @param {number} across @param {number} down */
function pointInFrame(el, across, down) {
  let turn = new DOMMatrix();
  closestOf(el, (at) => {
    const { rotate, transform } = styleOf(at);
    turn = new DOMMatrix().rotate(/^\S+deg$/.test(rotate) ? parseFloat(rotate) : 0).multiply(new DOMMatrix(transform)).multiply(turn);
    return false;
  });
  const box = contentBox(el), straight = !turn.b && !turn.c && turn.a > 0 && turn.d > 0;
  const [dx, dy] = [(across - 0.5) * (straight ? box.width : el.clientWidth), (down - 0.5) * (straight ? box.height : el.clientHeight)];
  return { x: box.x + box.width / 2 + (straight ? dx : turn.a * dx + turn.c * dy), y: box.y + box.height / 2 + (straight ? dy : turn.b * dx + turn.d * dy) };
}

/** The picture that an image map's area lies on. @param {El} area @returns {El} */
const pictureOf = (area) => [...document.images].find((image) => image.useMap === `#${area.closest('map')?.name}`) ?? area;

/** @param {El} area */
function areaBox(area) {
  const { x, y, width, height } = pictureOf(area).getBoundingClientRect(), n = area.coords.split(/[\s,]+/).map(Number);
  if (n.length < 3 || !width) return new DOMRect(x, y, width, height);
  if (n.length === 3) return new DOMRect(x + n[0] - n[2], y + n[1] - n[2], 2 * n[2], 2 * n[2]);
  const [xs, ys] = [0, 1].map((odd) => n.filter((/** @type {number} */ _, /** @type {number} */ i) => i % 2 === odd));
  return new DOMRect(x + Math.min(...xs), y + Math.min(...ys), Math.max(...xs) - Math.min(...xs), Math.max(...ys) - Math.min(...ys));
}
