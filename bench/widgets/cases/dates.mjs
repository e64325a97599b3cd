// Date pickers. Each starts on 12 March 2024 and does not allow weekends.

const START = { day: "2024-03-12" }, FIELD = { name: "Delivery" };

export const reactDatepicker = {
  async pick(a) {
    await a.do("click", FIELD);
    a.sees(/March 12th, 2024".* selected/);
    await a.do("click", { name: "Next Month" });
    await a.do("click", { name: "April 17th, 2024" });
    await a.holds({ day: "2024-04-17" });
    a.sees(/= "04\/17\/2024"/);
  },
  async type(a) {
    await a.do("type", { ...FIELD, text: "07/04/2025", clear: true });
    await a.holds({ day: "2025-07-04" });
  },
  async "disabled-day"(a) {
    await a.do("click", FIELD);
    await a.refused("disabled", "click", { name: "March 16th, 2024" });
    await a.holds(START);
  },
  async "disabled-day-typed"(a) {
    await a.refused("mismatch", "fill_form", { fields: [{ ...FIELD, value: "03/16/2024" }] });
  },
};

export const vueDatepicker = {
  async pick(a) {
    await a.do("click", { role: "combobox" });
    await a.do("click", { name: "Next month" });
    await a.do("click", { name: "April 17th, 2024" });
    await a.do("click", { name: "Select" });
    await a.holds({ day: "2024-04-17" });
    a.sees(/= "04\/17\/2024"/);
  },
  async "pick-year"(a) {
    await a.do("click", { role: "combobox" });
    await a.do("select", { ref: a.ref(/button "2024/), value: "1999" });
    await a.do("click", { name: "March 17th, 1999" });
    await a.do("click", { name: "Select" });
    await a.holds({ day: "1999-03-17" });
  },
  async "disabled-day"(a) {
    await a.do("click", { role: "combobox" });
    await a.refused("disabled", "click", { name: "March 16th, 2024" });
    await a.holds(START);
  },
  async "takes-no-text"(a) {
    await a.refused("mismatch|disabled", "type", { role: "combobox", text: "07/04/2025", clear: true });
    await a.holds(START);
  },
};

export const elementPlus = {
  async "pick-day"(a) {
    await a.do("click", FIELD);
    await a.do("click", { name: "Next Month" });
    await a.do("click", { name: "17" });
    await a.holds({ day: "2024-04-17" });
  },
  async "fill-day"(a) {
    await a.do("fill_form", { fields: [{ ...FIELD, value: "2025-07-04" }] });
    await a.holds({ day: "2025-07-04" });
  },
  async "disabled-day"(a) {
    await a.do("click", FIELD);
    await a.refused("disabled", "click", { name: "16" });
    await a.holds(START);
  },
  async "disabled-day-typed"(a) {
    await a.refused("mismatch", "fill_form", { fields: [{ ...FIELD, value: "2024-03-16" }, { name: "Name", value: "Ada" }] });
    await a.holds(START);
  },
};
