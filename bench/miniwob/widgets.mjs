// Solvers for widgets: tabs, menus, trees, dialogs, pickers, sliders, sortable lists, an editor and a terminal.
import { nearestHue } from "./colours.mjs";

const MONTHS = "January February March April May June July August September October November December".split(" ");

/** Picks the instruction's date from the calendar that a field opens. */
export async function pickDate(p, field) {
  const [month, day, year] = p.asks(/(\d+)\/(\d+)\/(\d+)/).map(Number);
  await p.open(field);
  for (;;) {
    const [name, shownYear] = p.one(undefined, /^[A-Z][a-z]+ \d{4}$/).name.split(" ");
    const ahead = (year - shownYear) * 12 + month - 1 - MONTHS.indexOf(name);
    if (!ahead) return p.click(p.one("link", String(day)));
    await p.open(p.one(undefined, ahead > 0 ? "Next" : "Prev"));
  }
}

/** Types the start of an item, and clicks the first suggestion that fits. */
export async function complete(p, field, start, fits) {
  const suggestions = (await p.type(field, start)).filter((element) => element.mark === "+" && element.name);
  await p.click(suggestions.find((element) => fits(element.name)));
}

async function chooseDate(p) {
  await pickDate(p, p.one("textbox"));
  await p.submit();
}

async function autocomplete(p) {
  const [start, end = ""] = p.quoted;
  await complete(p, p.one("textbox"), start, (name) => name.startsWith(start) && name.endsWith(end));
  await p.submit();
}

/** Opens each tab or section in turn until the link shows. */
async function findLink(p) {
  const link = () => p.all("clickable", p.quoted[0])[0];
  for (const tab of p.all("tab").filter((each) => !each.is("expanded"))) if (!link()) await p.open(tab);
  await p.click(link());
}

async function expandAndSubmit(p) {
  await p.open(p.one("tab"));
  await p.submit();
}

async function pieMenu(p) {
  await p.open(p.one("clickable", "+"));
  await p.click(p.one("clickable", p.quoted[0]));
}

/** Moves a slider with the arrow keys. Its value is the number after it. */
async function slide(p, nth, wanted) {
  const number = p.all("text", /^-?\d+$/)[nth], handle = p.seen[p.seen.indexOf(number) - 1], steps = wanted - number.name;
  for (let i = 0; i < Math.abs(steps); i++) await p.do("key", handle, { key: steps > 0 ? "ArrowRight" : "ArrowLeft" });
}

const itemsOf = (p) => p.all("listitem", /./);
const dragOnto = (p, item, other) => p.do("drag", item, { to: other.ref ?? other.name });

/** Drags the named item to the index that place gives for its present one. */
function dragItem(p, place) {
  const items = itemsOf(p), from = items.findIndex((item) => item.name === p.asks(/^Drag (\S+)/)[0]);
  return dragOnto(p, items[from], items[place(from, items.length)]);
}

export default {
  "choose-date": chooseDate,
  "choose-date-easy": chooseDate,
  "choose-date-medium": chooseDate,
  "choose-date-nodelay": chooseDate,
  "use-autocomplete": autocomplete,
  "use-autocomplete-nodelay": autocomplete,
  "click-collapsible": expandAndSubmit,
  "click-collapsible-nodelay": expandAndSubmit,
  "click-collapsible-2": findLink,
  "click-collapsible-2-nodelay": findLink,
  "click-tab": (p) => p.click(p.one("tab", p.asks(/(Tab #\d+)/)[0])),
  "click-tab-2": findLink,
  "click-tab-2-easy": findLink,
  // Here the episode ends on the second tab, which is empty.
  "click-tab-2-medium": (p) => p.click(p.all("clickable", p.quoted[0])[0] ?? p.all("tab")[1]),
  "click-tab-2-hard": findLink,
  "click-pie": pieMenu,
  "click-dialog": (p) => p.submit("Close"),
  "click-dialog-2": (p) => p.submit(p.quoted[0] === "x" ? "Close" : p.quoted[0]),

  async "click-menu"(p) {
    const path = p.asks(/^Select (.*)/)[0].split(">"), last = path.pop();
    for (const name of path) {
      await p.do("hover", p.one("menuitem", name));
      await p.look();
    }
    await p.click(p.one("menuitem", last));
  },
  async "navigate-tree"(p) {
    const wanted = () => p.all(undefined, p.quoted[0])[0];
    while (!wanted()) await p.open(p.seen.find((element) => element.line.includes("expandable-hitarea")));
    await p.click(wanted());
  },
  async "form-sequence-3"(p) {
    await p.do("select", p.one("clickable"), { value: p.asks(/^Choose (.*) from the dropdown/)[0] });
    await p.submit(p.quoted[0]);
  },
  async "use-slider"(p) {
    await slide(p, 0, p.asks(/(-?\d+)/)[0]);
    await p.submit();
  },
  async "use-slider-2"(p) {
    for (const [i, wanted] of p.asks(/\[(.*)\]/)[0].split(",").entries()) await slide(p, i, wanted);
    await p.submit();
  },
  async "form-sequence"(p) {
    const [wanted, nth] = p.asks(/(-?\d+) with the slider, click the (\d)/);
    await slide(p, 0, wanted);
    await p.do("check", p.all("checkbox")[nth - 1]);
    await p.submit();
  },
  async "use-spinner"(p) {
    const steps = p.asks(/(-?\d+)/)[0] - p.one("spinbutton").value, [up, down] = p.all("button");
    for (let i = 0; i < Math.abs(steps); i++) await p.click(steps > 0 ? up : down);
    await p.submit();
  },
  async "drag-box"(p) {
    await dragOnto(p, p.one("clickable", "s"), p.one("clickable", "L"));
    await p.submit();
  },
  "drag-items": (p) => dragItem(p, (from, count) => {
    const [where] = p.asks(/ (up|down|top|bottom|\d)/);
    return { up: from - 1, down: from + 1, top: 0, bottom: count - 1 }[where] ?? where - 1;
  }),
  "drag-items-grid": (p) => dragItem(p, (from, count) => {
    const side = Math.sqrt(count), [step, row, column] = p.asks(/(\w+) by one|to the (\w+) ?(\w*)/);
    if (step) return from + { up: -side, down: side, left: -1, right: 1 }[step];
    return ["top", "center", "bottom"].indexOf(row) * side + ["left", "center", "right"].indexOf(column || "center");
  }),
  async "drag-sort-numbers"(p) {
    for (const [i, number] of itemsOf(p).map((item) => item.name).sort((a, b) => a - b).entries()) {
      const items = itemsOf(p);
      if (items[i].name === number) continue;
      await dragOnto(p, items.findLast((item) => item.name === number), items[i]);
      await p.look();
    }
    await p.submit();
  },
  async terminal(p) {
    const extension = p.task.match(/extension (\.\S+)/)?.[1];
    const run = (text) => p.do("type", p.one("textbox"), { text, submit: true });
    const listing = (await run("ls")).find((line) => line.mark === "+" && !line.name.includes("$"));
    await run(`rm ${listing.name.split(" ").find((file) => (extension ? file.endsWith(extension) : !file.includes(".")))}`);
  },
  async "text-editor"(p) {
    const [word, what, how] = p.asks(/(?:the text (\S+)|everything) the (style|color) (\w+)/), editor = p.one("textbox");
    const press = async (key, times = 1) => {
      for (let i = 0; i < times; i++) await p.do("key", editor, { key });
    };
    await press(word ? "ctrl+Home" : "ctrl+a");
    if (word) {
      await press("ArrowRight", ` ${editor.value} `.indexOf(` ${word} `));
      await press("shift+ArrowRight", word.length);
    }
    if (what === "style") await p.click(p.icons({ italics: "italic", underlined: "underline" }[how] ?? how, p.all("button"))[0]);
    else await p.click(nearestHue(await p.open(p.one("clickable")), how));
    await p.submit();
  },
};
