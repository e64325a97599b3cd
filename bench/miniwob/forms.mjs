// Solvers for buttons, fields, tables and text.

const FIELD = /^(textbox|spinbutton)$/;
const FAR = 10_000; // pixels: past the end of any text

const clickQuoted = (p) => p.click(p.one(/^(button|clickable)$/, p.quoted[0]));
const clickNamedButton = (p) => p.click(p.one("button", p.asks(/button (\w+)/)[0]));
const enterQuoted = (p) => p.answer(p.quoted[0]);
const fill = (p, pairs) => p.do("fill_form", null, { fields: pairs.map(([field, value]) => ({ ref: field.ref, value })) });
const tableOf = (p) => Object.fromEntries(p.all("row").map((row) => row.strings));

/** Text above a field may be shown as a line of its own, or only as the field's name. */
const textShown = (p) => p.one(/^(text|textbox)$/, /./).name;

async function checkNamed(p) {
  const names = p.asks(/^Select (.*) and click Submit/)[0];
  for (const name of names === "nothing" ? [] : names.split(", ")) await p.do("check", p.one(/^(checkbox|radio)$/, name));
  await p.submit();
}

async function copyText(p) {
  const fields = p.all("textbox"), nth = p.task.match(/\d/)?.[0] ?? 1;
  await p.do("key", fields.filter((field) => field.value)[nth - 1], { key: "ctrl+a" });
  await p.do("key", null, { key: "ctrl+c" });
  await p.do("key", fields.find((field) => !field.value), { key: "ctrl+v" });
  await p.submit();
}

async function searchMovies(p) {
  const [genre, director, year] = p.asks(/for (.*) movies directed by (.*) from year (\d+)/);
  await fill(p, [[p.one("textbox", /genre/i), genre], [p.one("textbox", /director/i), director], [p.one("textbox", /year|date/i), year]]);
  await p.click(p.all(/^(button|clickable)$/).at(-1));
}

async function highlight(p) {
  const nth = p.task.match(/\d/)?.[0] ?? 1;
  await p.click(p.all("text")[nth - 1], { count: 3 });
  await p.submit();
}

export default {
  "click-test": (p) => p.click(p.one("button")),
  "click-test-2": clickNamedButton,
  "click-test-transfer": clickNamedButton,
  "click-button": clickQuoted,
  "click-link": clickQuoted,
  "unicode-test": clickQuoted,
  "click-option": checkNamed,
  "click-checkboxes": checkNamed,
  "click-checkboxes-large": checkNamed,
  "click-checkboxes-transfer": checkNamed,
  "copy-paste": copyText,
  "copy-paste-2": copyText,
  "enter-text": enterQuoted,
  "enter-text-dynamic": enterQuoted,
  "enter-text-2": (p) => p.answer(p.task.includes("upper case") ? p.quoted[0].toUpperCase() : p.quoted[0].toLowerCase()),
  "focus-text": (p) => p.do("focus", p.one("textbox")),
  "focus-text-2": (p) => p.do("focus", p.all("textbox")[p.asks(/(\d)/)[0] - 1]),
  "highlight-text": highlight,
  "highlight-text-2": highlight,
  "multi-layouts": searchMovies,
  "multi-orderings": searchMovies,
  "read-table": (p) => p.answer(tableOf(p)[p.asks(/value of (.*) into/)[0]]),
  "text-transform": (p) => p.answer(textShown(p)),
  "find-word": (p) => p.answer(textShown(p).split(" ").at(p.task.includes("last word") ? -1 : p.asks(/(\d+)/)[0] - 1).replace(/\W/g, "")),

  async "click-button-sequence"(p) {
    for (const name of p.asks(/button (\w+), then click button (\w+)/)) await p.click(p.one("button", name));
  },
  "click-widget"(p) {
    const [widget] = p.quoted;
    if (!widget.startsWith("text")) return p.click(p.one(widget));
    return p.click(p.all("textbox").find((field) => field.is("multiline") === (widget === "textarea")));
  },
  async "choose-list"(p) {
    await p.do("select", p.one("combobox"), { value: p.asks(/^Select (.*) from the list/)[0] });
    await p.submit();
  },
  async "click-scroll-list"(p) {
    await p.do("select", p.one("listbox"), { value: p.asks(/^Select (.*) from the scroll list/)[0] });
    await p.submit();
  },
  "enter-date"(p) {
    const [month, day, year] = p.asks(/(\d+)\/(\d+)\/(\d+)/);
    return p.answer(`${year}-${month}-${day}`);
  },
  "enter-time"(p) {
    const [hour, minute, half] = p.asks(/(\d+):(\d+) (AM|PM)/);
    return p.answer(`${String(hour % 12 + (half === "PM" ? 12 : 0)).padStart(2, "0")}:${minute}`);
  },
  async "enter-password"(p) {
    for (const field of p.all("textbox")) await p.type(field, p.quoted[0]);
    await p.submit();
  },
  async "login-user"(p) {
    await fill(p, [[p.one("textbox", "Username"), p.quoted[0]], [p.one("textbox", "Password"), p.quoted[1]]]);
    await p.submit("Login");
  },
  async "login-user-popup"(p) {
    for (const [i, field] of p.all("textbox").entries()) {
      const [cancel] = p.all("button", "Cancel", await p.click(field));
      if (cancel) await p.click(cancel);
      await p.type(field, p.quoted[i]);
    }
    await p.submit("OK");
  },
  async "form-sequence-2"(p) {
    const [radio, text, field] = p.asks(/the (\d)\w+ radio.*"(.*)" into the (\d)/);
    await p.do("check", p.all("radio")[radio - 1]);
    await p.type(p.all("textbox")[field - 1], text);
    await p.submit();
  },
  async "read-table-2"(p) {
    await fill(p, p.all("textbox").map((field) => [field, tableOf(p)[field.name]]));
    await p.submit();
  },
  async "scroll-text"(p) {
    await p.look();
    const [text, field] = p.all("textbox");
    await p.type(field, text.value.trim().split(" ").at(p.task.includes("last word") ? -1 : 0).replace(/\W/g, ""));
    await p.submit();
  },
  async "scroll-text-2"(p) {
    await p.do("scroll", p.one("textbox"), { dy: p.task.includes("bottom") ? FAR : -FAR });
    await p.submit();
  },
  async "sign-agreement"(p) {
    const [name, button = "Cancel"] = p.quoted;
    if (name) {
      await p.do("scroll", p.one("textbox"), { dy: FAR });
      await p.type(p.one("textbox", "Name"), name);
    }
    await p.submit(button);
  },
  "simple-arithmetic"(p) {
    const [a, operator, b] = textShown(p).split(" ");
    return p.answer({ "+": +a + +b, "-": a - b, x: a * b }[operator]);
  },
  "simple-algebra"(p) {
    const [a, operator, b, , sum] = textShown(p).split(" ");
    if (operator === "+") return p.answer(sum - (a === "x" ? b : a));
    return p.answer(a === "x" ? +sum + +b : a - sum);
  },
  async "guess-number"(p) {
    let [low, high] = p.asks(/(\d+)-(\d+)/).map(Number);
    while (low <= high) {
      const guess = (low + high) >> 1;
      await p.type(p.one(FIELD), guess);
      const hint = (await p.submit()).find((line) => line.mark !== "-" && /higher|lower/.test(line.name))?.name;
      if (!hint) return;
      if (hint.includes("higher")) low = guess + 1;
      else high = guess - 1;
    }
  },
  async "generate-number"(p) {
    const [rule, bound] = p.asks(/(less|greater|odd|even)(?: than (\d+))?/);
    const good = { less: (n) => n < bound, greater: (n) => n > bound, odd: (n) => n % 2 === 1, even: (n) => n % 2 === 0 }[rule];
    do await p.open(p.one("button", "Generate"));
    while (!good(Number(p.one("text").name)));
    await p.submit();
  },
  async "odd-or-even"(p) {
    for (const [i, number] of p.all("text").entries()) await p.click(p.all("button", number.name % 2 ? "Odd" : "Even")[i]);
    await p.submit();
  },
  async "ascending-numbers"(p) {
    // The first click puts a blank square in the place of each other number.
    const [first, ...rest] = p.all("clickable").sort((a, b) => a.name - b.name), places = p.all("clickable").filter((each) => each !== first);
    await p.open(first);
    for (const number of rest) await p.click(p.all("clickable")[places.indexOf(number)]);
  },
  // The points have no labels: this leans on their ids, which are shown as the clue to a nameless control.
  "grid-coordinate": (p) => p.click(p.all("clickable").find((point) => point.is(p.asks(/\((.*)\)/)[0]))),
  "identify-shape"(p) {
    const figure = p.one("clickable"), shape = Object.entries({ rect: "Rectangle", circle: "Circle", polygon: "Triangle" }).find(([tag]) => figure.is(tag));
    return p.submit(shape?.[1] ?? (/\d/.test(figure.name) ? "Number" : "Letter"));
  },
  async "find-greatest"(p) {
    const cards = () => p.all("clickable"), numbers = [];
    for (const i of cards().keys()) {
      await p.open(cards()[i]);
      numbers.push(Number(cards()[i].name));
    }
    await p.click(cards()[numbers.indexOf(Math.max(...numbers))]);
    await p.submit();
  },
};
