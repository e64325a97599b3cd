// What the pages share. truth() comes from the server's page head.
/* global document, truth */

/** Tells the harness what the application now holds. */
export const report = (facts) => truth(facts);

/** Adds markup to the page, and returns a finder for its parts. */
export function markup(html) {
  document.body.insertAdjacentHTML("beforeend", html);
  return (selector) => document.querySelector(selector);
}

/** The lines of an editor's text, whether paragraphs or line breaks divide them. */
export const linesOf = (text) => text.split("\n").filter(Boolean);

export const isoDay = (date) => date && new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
export const isWeekend = (date) => date.getDay() % 6 === 0;

const regions = new Intl.DisplayNames("en", { type: "region" });
export const countries = "AR AU AT BE BR CA CL CN DK EG EE FI FR DE GH GR GN GW IN ID IE IT JP KE MX NL NE NG NO PE PL PT ES SE CH TH UG UY VN ZM"
  .split(" ").map((code) => regions.of(code));
export const toppings = ["Basil", "Capers", "Garlic", "Olives", "Onion"];
export const chores = ["Wash", "Dry", "Iron", "Fold", "Store"];
export const orders = Array.from({ length: 5000 }, (_, i) => ({ order: `Order ${i + 1}`, country: countries[i % countries.length], note: `note ${i + 1}`, state: "Open" }));
