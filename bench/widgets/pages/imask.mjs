import IMask from "imask";
import { markup, report } from "./common.mjs";

const masks = {
  Phone: { mask: "+1 (000) 000-0000" },
  Card: { mask: "0000 0000 0000 0000", lazy: false },
  Amount: { mask: Number, scale: 2, radix: ".", thousandsSeparator: ",", padFractionalZeros: true },
  Born: { mask: Date, lazy: false },
};
for (const [name, options] of Object.entries(masks)) {
  const mask = IMask(markup(`<p><label>${name} <input id="${name}"></label></p>`)(`#${name}`), options);
  mask.on("accept", () => report({ [name.toLowerCase()]: mask.unmaskedValue }));
}
