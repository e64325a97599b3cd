// Mounts a React page whose whole state is reported.
import { createElement, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { markup, report } from "./common.mjs";

export const h = createElement;

/** view gets the state and a function that merges changes into it. */
export function mount(initial, view) {
  function App() {
    const [state, setState] = useState(initial);
    useEffect(() => void report(state), [state]);
    return view(state, (change) => setState((old) => ({ ...old, ...change })));
  }
  createRoot(markup("<main></main>")("main")).render(h(App));
}

export const labelled = (id, label, field) => h("div", { style: { margin: 16, width: 360 } }, h("label", { htmlFor: id }, label), h("div", null, field));
