import Sortable from "sortablejs";
import { chores, markup, report } from "./common.mjs";

const list = (id, title, names) => `<section><h2>${title}</h2><ul id="${id}">${names.map((name) => `<li data-id="${name}">${name}</li>`).join("")}</ul></section>`;
const find = markup(`<style>section { float: left; width: 260px } li { margin: 4px; padding: 12px; border: 1px solid; list-style: none }</style>
  ${list("todo", "To do", chores)}${list("done", "Done", ["Shop"])}${list("menu", "Menu", ["Soup", "Fish", "Cake"])}`);

// The first two use the browser's own drag and drop, and the third follows the pointer.
for (const [id, options] of Object.entries({ todo: { group: "chores" }, done: { group: "chores" }, menu: { forceFallback: true } })) {
  const tell = () => report({ [id]: sortable.toArray() });
  const sortable = Sortable.create(find(`#${id}`), { animation: 150, onSort: tell, ...options });
  tell();
}
