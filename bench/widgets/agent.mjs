// All that a case has: the browser tool's ordinary verbs, their answers, and the application's own report to judge by.
import { isDeepStrictEqual } from "node:util";
import { until } from "../race/site.mjs";

const BARRED = ["selector", "x", "y"];
const REPORT_WAIT_MS = 1500;

export class Agent {
  #mcp;
  #visit;
  /** Each call so far: { args, text, ms }. */
  calls = [];

  constructor(mcp, visit) {
    this.#mcp = mcp;
    this.#visit = visit;
  }

  get answer() {
    return this.calls.at(-1).text;
  }

  async #send(action, args) {
    if (["eval", "screenshot"].includes(action) || BARRED.some((key) => key in args)) throw new Error(`a case may not use ${action} in this way`);
    const start = performance.now(), { ok, text } = await this.#mcp.call("browser", { action, ...args });
    this.calls.push({ args: { action, ...args }, text, ms: performance.now() - start });
    return ok;
  }

  /** Runs an action that must succeed. */
  async do(action, args = {}) {
    if (!await this.#send(action, args)) throw new Error(`${action}: ${this.answer.split("\n")[0]}`);
  }

  /** Runs an action that must fail with one of the codes, given as "a|b". */
  async refused(codes, action, args) {
    const ok = await this.#send(action, { timeout: "500ms", ...args }), [status] = this.answer.split("\n");
    if (ok) throw new Error(`false success: ${action} ${JSON.stringify(args)} should be ${codes}`);
    if (!new RegExp(` (${codes}): `).test(status)) throw new Error(`${action} should be ${codes}: ${status}`);
  }

  /** Requires that the last answer matches the pattern, and returns the match. */
  sees(pattern) {
    const match = this.answer.match(pattern);
    if (!match) throw new Error(`the answer to ${this.calls.at(-1).args.action} does not show ${pattern}`);
    return match;
  }

  /** The ref on the first line of the last answer that goes on like the pattern, in any case. */
  ref(pattern) {
    return this.sees(new RegExp(`^[+~]? *(e\\d+) ${pattern.source}`, "im"))[1];
  }

  /** Requires that the application reports these facts. */
  async holds(facts) {
    const wrong = () => Object.entries(facts).filter(([key, value]) => !isDeepStrictEqual(this.#visit.truth()[key], value));
    if (await until(() => wrong().length === 0, REPORT_WAIT_MS)) return;
    throw new Error(wrong().map(([key, value]) => `the application has ${key} ${JSON.stringify(this.#visit.truth()[key])}, not ${JSON.stringify(value)}`).join("; "));
  }
}
