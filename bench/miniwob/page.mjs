// All that a solver has: the browser tool's ordinary verbs, and its answers parsed into elements.

const VERBS = new Set(["analyze", "click", "hover", "focus", "type", "key", "select", "check", "scroll", "drag", "fill_form", "wait_for"]);
const LOCATORS_BARRED = ["selector", "x", "y"];
const QUOTED = /"(?:[^"\\]|\\.)*"/g;

function unquote(quoted) {
  try {
    return JSON.parse(quoted);
  } catch {
    return quoted.slice(1, -1);
  }
}

/** Turns each line of an answer into { mark, depth, ref, role, name, value, strings, line, is(word) }. */
function parse(answer) {
  const body = answer.match(/<untrusted>\n([^]*)\n<\/untrusted>/)?.[1] ?? "";
  return body.split("\n").filter(Boolean).map((line) => {
    const [, mark, indent, ref, role, rest] = line.match(/^(?:([-+~]) )?( *)(?:(e\d+) )?([a-z]*) ?(.*)$/);
    const strings = (rest.match(QUOTED) ?? []).map(unquote), words = rest.replace(QUOTED, "").split(/[ ()]/);
    const value = rest.match(/(?:^| )= ("(?:[^"\\]|\\.)*")/)?.[1];
    return {
      mark, ref, strings, line, depth: indent.length, role: role || "text",
      name: rest.startsWith('"') ? strings[0] : "", value: value ? unquote(value) : "", is: (word) => words.includes(word),
    };
  });
}

const fits = (text, wanted) => wanted === undefined || (wanted instanceof RegExp ? wanted.test(text) : text === wanted);

export class Page {
  #call;
  /** The elements of the last whole observation. */
  seen;
  /** The instruction, which is the first text on the page. */
  task;
  /** Set by a solver that had to guess, because the instruction fits several things and the page accepts one. */
  guessed = "";

  /** call sends arguments to the browser tool and gives its text; first is the answer to navigate. */
  constructor(call, first) {
    this.#call = call;
    this.seen = parse(first);
    this.task = this.seen[0]?.name ?? "";
  }

  /** The instruction's parts that are in quotation marks. */
  get quoted() {
    return [...this.task.matchAll(/"([^"]*)"/g)].map((match) => match[1]);
  }

  /** The groups of a pattern in the instruction. */
  asks(pattern) {
    const match = this.task.match(pattern);
    if (!match) throw new Error(`the instruction does not match ${pattern}: ${this.task}`);
    return match.slice(1);
  }

  /** Runs a verb, on an element if one is given, and returns the elements of its answer. */
  async do(action, element, args = {}) {
    if (!VERBS.has(action) || LOCATORS_BARRED.some((key) => key in args)) throw new Error(`a solver may not use ${action} in this way`);
    if (element && !element.ref && !element.name) throw new Error(`nothing to aim at in: ${element.line}`);
    const locator = element && (element.ref ? { ref: element.ref } : { name: element.name });
    return parse(await this.#call({ action, ...locator, ...args }));
  }

  async look() {
    return (this.seen = await this.do("analyze", null, { limit: 0 }));
  }

  /** The elements below the instruction with this role and name, each a string or a pattern. */
  all(role, name, among = this.seen.slice(1)) {
    return among.filter((element) => fits(element.role, role) && fits(element.name, name));
  }

  one(role, name, among) {
    const [element] = this.all(role, name, among);
    if (!element) throw new Error(`no ${role ?? "element"} ${name ?? ""} is shown`);
    return element;
  }

  /** The controls that are named like this, or are nameless and described like this. */
  icons(word, among = this.seen) {
    return among.filter((element) => element.ref && new RegExp(`\\b${word}\\b`, "i").test(element.line));
  }

  after(element) {
    return this.seen.slice(this.seen.indexOf(element) + 1);
  }

  inside(element) {
    const rest = this.after(element), end = rest.findIndex((other) => other.depth <= element.depth);
    return end < 0 ? rest : rest.slice(0, end);
  }

  /** If the answer says that the target moved under the click, clicks once more, as it advises. */
  async click(element, args) {
    if (!element) throw new Error("what should be clicked is not shown");
    try {
      return await this.do("click", element, args);
    } catch (error) {
      if (!/ moving: .*\(delivered: yes\)/.test(error.message)) throw error;
      return this.do("click", element, args);
    }
  }

  /** Clicks, then looks at the whole page. */
  async open(element) {
    await this.click(element);
    return this.look();
  }

  type(element, text, args) {
    return this.do("type", element, { text: String(text), clear: true, ...args });
  }

  submit(name = /^submit$/i) {
    return this.click(this.one("button", name));
  }

  /** Types into the only field, and submits. */
  async answer(text) {
    await this.type(this.one(/^(textbox|spinbutton)$/), text);
    await this.submit();
  }
}
