// Solvers for swatches, whose colour the observation gives as #rrggbb.

const NAMED = {
  aqua: "00ffff", black: "000000", blue: "0000ff", cyan: "00ffff", gold: "ffd700", gray: "808080", green: "008000", grey: "808080",
  lime: "00ff00", magenta: "ff00ff", maroon: "800000", navy: "000080", olive: "808000", orange: "ffa500", pink: "ffc0cb", purple: "800080",
  red: "ff0000", silver: "c0c0c0", teal: "008080", white: "ffffff", yellow: "ffff00",
};

const colourOf = (element) => element.line.match(/#([\da-f]{6})\b/)?.[1];

/** A colour's angle on the wheel, in radians; NaN for a grey. */
function hueOf(colour) {
  const [r, g, b] = Buffer.from(colour, "hex");
  return r === g && g === b ? NaN : Math.atan2(Math.sqrt(3) * (g - b), 2 * r - g - b);
}

/** From 1 for the same hue down to -1 for the opposite. */
const likeness = (swatch, name) => Math.cos(hueOf(colourOf(swatch)) - hueOf(NAMED[name]));

export const nearestHue = (elements, name) => elements.filter((element) => colourOf(element) && likeness(element, name) > 0)
  .sort((a, b) => likeness(b, name) - likeness(a, name))[0];

export default {
  "click-color"(p) {
    // The instruction names the colour, or holds a sample of it.
    const swatches = p.all("clickable"), name = p.task.match(/the (\w+) colored/)?.[1], wanted = name ? NAMED[name] : colourOf(swatches.shift());
    return p.click(swatches.find((swatch) => colourOf(swatch) === wanted));
  },
  async "click-shades"(p) {
    const [name] = p.asks(/shades of (\w+)/);
    for (const swatch of p.all("clickable")) if (likeness(swatch, name) > 0) await p.click(swatch);
    await p.submit();
  },
  "use-colorwheel": (p) => p.answer(NAMED[p.asks(/^Select (\w+)/)[0]]),
};
