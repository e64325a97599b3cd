// Searchable lists, and one form that is built on three libraries.

const fields = (values) => Object.entries(values).map(([name, value]) => ({ name, value }));

const countryList = {
  async select(a) {
    await a.do("select", { name: "Country", value: "Uruguay" });
    await a.holds({ country: "Uruguay" });
    a.sees(/combobox "Country" = "Uruguay"/);
  },
  async "select-again"(a) {
    for (const country of ["Nigeria", "Niger", "Niger", "Guinea"]) {
      await a.do("select", { name: "Country", value: country });
      await a.holds({ country });
    }
  },
  async "no-such-option"(a) {
    await a.refused("not_found", "select", { name: "Country", value: "Atlantis" });
    await a.holds({ country: null });
    await a.do("select", { name: "Country", value: "Ghana" });
    await a.holds({ country: "Ghana" });
  },
  async "fill-list"(a) {
    await a.do("fill_form", { fields: fields({ Country: "Ghana" }) });
    await a.holds({ country: "Ghana" });
  },
  async "fill-no-such-option"(a) {
    await a.refused("not_found|mismatch", "fill_form", { fields: fields({ Country: "Atlantis" }) });
    await a.holds({ country: null });
  },
};

async function several(a) {
  for (const value of ["Capers", "Onion", "Onion"]) await a.do("select", { name: "Toppings", value });
  await a.holds({ toppings: ["Capers", "Onion"] });
}

export const reactSelect = {
  ...countryList,
  several,
  async "from-server"(a) {
    await a.do("select", { name: "Origin", value: "Kenya" });
    await a.holds({ origin: "Kenya", country: null });
  },
  async "disabled-option"(a) {
    await a.refused("disabled", "select", { name: "Country", value: "Peru" });
    await a.holds({ country: null });
  },
};

const form = {
  ...countryList,
  async "fill-all"(a) {
    await a.do("fill_form", {
      fields: fields({ Name: "Ada", Country: "Ghana", Plan: "Team", Newsletter: true, "Accept terms": true, Size: "Large", Volume: "65" }),
      submit: true,
    });
    await a.holds({ name: "Ada", country: "Ghana", plan: "Team", news: true, terms: true, size: "Large", volume: 65, asking: true });
    await a.do("click", { name: "Confirm" });
    await a.holds({ saved: 1, asking: false });
  },
  async "plain-list"(a) {
    await a.do("select", { name: "Plan", value: "Business" });
    await a.holds({ plan: "Business" });
    a.sees(/combobox "Plan" = "Business"/);
  },
  async "disabled-option"(a) {
    await a.refused("disabled", "select", { name: "Plan", value: "Legacy" });
    await a.holds({ plan: "Free" });
    await a.do("check", { name: "Accept terms" });
    await a.holds({ terms: true, plan: "Free" });
  },
  async boxes(a) {
    for (const name of ["Newsletter", "Accept terms", "Accept terms", "Medium"]) await a.do("check", { name });
    await a.holds({ news: true, terms: true, size: "Medium" });
    await a.do("check", { name: "Newsletter", checked: false });
    await a.do("select", { name: "Size", value: "Large" });
    await a.holds({ news: false, size: "Large" });
  },
  async slider(a) {
    await a.do("fill_form", { fields: fields({ Volume: "65" }) });
    await a.holds({ volume: 65 });
    await a.refused("mismatch", "fill_form", { fields: fields({ Volume: "150" }) });
  },
  async "behind-dialog"(a) {
    const terms = a.ref(/checkbox "Accept terms"/);
    await a.do("click", { name: "Save" });
    a.sees(/button "Cancel"\n.*button "Confirm"/i);
    await a.refused("covered", "check", { ref: terms });
    await a.refused("covered", "type", { name: "Name", text: "Ada" });
    await a.refused("covered|not_found", "fill_form", { fields: fields({ Volume: "65" }) });
    await a.holds({ asking: true, terms: false, name: "", volume: 30 });
    await a.do("click", { name: "Cancel" });
    await a.do("check", { ref: terms });
    await a.holds({ asking: false, saved: 0, terms: true });
  },
};

export const mui = form;
export const shoelace = {
  ...form,
  several,
  async "fill-several"(a) {
    await a.do("fill_form", { fields: fields({ Toppings: "Garlic", "Accept terms": true }) });
    await a.holds({ toppings: ["Garlic"], terms: true });
  },
};
export const elementPlus = {
  ...form,
  async "virtual-list"(a) {
    await a.do("select", { name: "Room", value: "Room 120" });
    await a.holds({ room: 120 });
  },
};
