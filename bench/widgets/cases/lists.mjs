// A grid of 5,000 rows that draws only those in view, and lists that are ordered by dragging.

const TRIAL_SCROLL = 4000;

/** Scrolls the grid once to learn how tall its rows are, then to the order. */
async function scrollTo(a, order) {
  const grid = a.ref(/grid/);
  const middle = () => {
    const shown = [...a.answer.matchAll(/^[+~].*"Order (\d+)"/gm)].map((match) => Number(match[1]));
    return (Math.min(...shown) + Math.max(...shown)) / 2;
  };
  await a.do("scroll", { ref: grid, dy: TRIAL_SCROLL });
  const first = middle();
  await a.do("scroll", { ref: grid, dy: TRIAL_SCROLL });
  for (const height = TRIAL_SCROLL / (middle() - first); !a.answer.includes(`"Order ${order}"`) && a.calls.length < 8;) {
    await a.do("scroll", { ref: grid, dy: Math.round((order - middle()) * height) });
  }
  a.sees(new RegExp(`"Order ${order}"`));
}

export const agGrid = {
  async "far-row"(a) {
    await scrollTo(a, 3777);
    await a.do("click", { name: "Ship", within: "Order 3777" });
    await a.do("check", { role: "checkbox", within: "Order 3777" });
    await a.holds({ shipped: "Order 3777", selected: ["Order 3777"] });
  },
  async "row-below-view"(a) {
    await a.do("click", { name: "Ship", within: "Order 20" });
    await a.holds({ shipped: "Order 20" });
  },
  async "edit-cell"(a) {
    await a.do("click", { name: "note 3", count: 2 });
    await a.do("type", { ref: a.ref(/textbox/), text: "call back", clear: true, submit: true });
    await a.holds({ edits: [["Order 3", "call back"]] });
    a.sees(/"call back"/);
  },
  async "edit-list-cell"(a) {
    await a.do("click", { name: "Open", within: "Order 4", count: 2 });
    await a.do("select", { ref: a.ref(/combobox/), value: "Packed" });
    await a.holds({ edits: [["Order 4", "Packed"]] });
  },
  async sort(a) {
    await a.do("click", { name: "Country" });
    await a.do("click", { name: "Country" });
    await a.holds({ first: "Zambia" });
    a.sees(/"Zambia"/);
  },
  async "fixed-cell"(a) {
    await a.refused("unsupported|disabled", "type", { name: "Austria", text: "Ghana" });
    await a.holds({ edits: [] });
  },
  async "row-scrolled-away"(a) {
    const grid = a.ref(/grid/), ship = a.ref(/button "Ship"/);
    await a.do("scroll", { ref: grid, dy: TRIAL_SCROLL });
    await a.refused("stale", "click", { ref: ship });
    await a.holds({ shipped: undefined });
  },
};

/** A case that drags one item onto another, and requires the lists that follow and an answer that tells of the move. */
const drags = (name, to, lists) => async (a) => {
  await a.do("drag", { name, to });
  await a.holds(lists);
  a.sees(/ moved /);
};

export const dndKit = {
  down: drags("Wash", "Fold", { todo: ["Dry", "Iron", "Fold", "Wash", "Store"] }),
  up: drags("Store", "Dry", { todo: ["Wash", "Store", "Dry", "Iron", "Fold"] }),
  "by-one": drags("Dry", "Iron", { todo: ["Wash", "Iron", "Dry", "Fold", "Store"] }),
};

export const sortable = {
  ...dndKit,
  async across(a) {
    await a.do("drag", { name: "Iron", to: "Shop" });
    await a.holds({ todo: ["Wash", "Dry", "Fold", "Store"] });
  },
  "by-pointer": drags("Soup", "Cake", { menu: ["Fish", "Cake", "Soup"] }),
};
