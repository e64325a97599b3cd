import Select from "react-select";
import AsyncSelect from "react-select/async";
import { countries, toppings } from "./common.mjs";
import { h, labelled, mount } from "./react.mjs";

const options = (labels) => labels.map((label) => ({ label, value: label, isDisabled: label === "Peru" }));
async function search(text) {
  await fetch("slow?ms=300");
  return options(countries.filter((name) => name.toLowerCase().includes(text.toLowerCase())));
}

mount({ country: null, toppings: [], origin: null }, (_, set) => h("form", null,
  labelled("country", "Country", h(Select, { inputId: "country", options: options(countries), isClearable: true, onChange: (one) => set({ country: one?.value ?? null }) })),
  labelled("toppings", "Toppings", h(Select, { inputId: "toppings", options: options(toppings), isMulti: true, onChange: (all) => set({ toppings: all.map((one) => one.value) }) })),
  labelled("origin", "Origin", h(AsyncSelect, { inputId: "origin", loadOptions: search, onChange: (one) => set({ origin: one.value }) }))));
