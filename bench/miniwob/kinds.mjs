// Which task kinds have a solver, and why the others have none.
import apps from "./apps.mjs";
import colours from "./colours.mjs";
import forms from "./forms.mjs";
import widgets from "./widgets.mjs";

export const solvers = { ...forms, ...widgets, ...apps, ...colours };

/** The kinds that need a screenshot or coordinates. */
export const impossible = {
  "bisect-angle": "geometry: a point in a drawing",
  "chase-circle": "geometry: follow a moving shape",
  "circle-center": "geometry: a point in a drawing",
  "click-menu-2": "pixels: half of the instructions name the item by an icon",
  "click-shape": "pixels: sizes, and the colours of letters",
  "count-shape": "pixels: sizes, and the colours of letters",
  "count-sides": "pixels: a shape on a canvas",
  "daily-calendar": "geometry: only its position tells when an event is",
  "drag-circle": "geometry: a direction, with nothing to drop on",
  "drag-cube": "geometry: which face is in front",
  "drag-shapes": "geometry: the box to drop in is only a drawn outline",
  "drag-shapes-2": "geometry: the boxes to drop in are only drawn outlines",
  "drag-single-shape": "geometry: a direction, with nothing to drop on",
  "draw-circle": "geometry: a freehand path",
  "draw-line": "geometry: a line through a drawn point",
  "find-midpoint": "geometry: a point in a drawing",
  "hot-cold": "geometry: a point in a blank area",
  "hover-shape": "colours: drawn squares that are not controls",
  "number-checkboxes": "pixels: the pattern to copy is an image",
  "resize-textarea": "geometry: the grip in a field's corner",
  "right-angle": "geometry: a point in a drawing",
  "use-colorwheel-2": "colours: the sample is not a control",
  "visual-addition": "pixels: count drawn blocks",
};

/** What a script would need for the kinds that are left. */
export const unwritten = {
  "button-delay": "a timed pause",
  "click-checkboxes-soft": "a thesaurus",
  "click-pie-nodelay": "a way to click the preselected item, which is redrawn under the pointer; Limbic reports the miss",
  "email-inbox-forward-nl": "an understanding of free wording",
  "email-inbox-forward-nl-turk": "an understanding of free wording",
  "email-inbox-nl-turk": "an understanding of free wording",
  "moving-items": "play in real time",
  "simon-says": "to watch flashes in real time",
  "stock-market": "to click within a tenth of a second of a price",
  "tic-tac-toe": "luck: the opponent can force a draw",
};
