// Grids of 5,000 rows that draw only those in view, and lists that are ordered by dragging.

const TRIAL_SCROLL = 1500, SCROLLER = /.*scrollable/;

/** Scrolls the grid twice to learn how tall its rows are, then to the order. */
async function scrollTo(a, order) {
  const ref = a.ref(SCROLLER);
  const middle = () => {
    const shown = [...a.answer.matchAll(/^[+~].*"Order (\d+)"/gm)].map((match) => Number(match[1]));
    return (Math.min(...shown) + Math.max(...shown)) / 2;
  };
  await a.do("scroll", { ref, dy: TRIAL_SCROLL });
  const first = middle();
  await a.do("scroll", { ref, dy: TRIAL_SCROLL });
  for (const height = TRIAL_SCROLL / (middle() - first); !a.answer.includes(`"Order ${order}"`) && a.calls.length < 8;) {
    await a.do("scroll", { ref, dy: Math.round((order - middle()) * height) });
  }
  a.sees(new RegExp(`"Order ${order}"`));
}

async function shipsFarRow(a, number) {
  const order = `Order ${number}`;
  await scrollTo(a, number);
  await a.do("click", { name: "Ship", within: order });
  await a.do("check", { role: "checkbox", within: order });
  await a.holds({ shipped: order, selected: [order] });
}

const grid = {
  async "edit-cell"(a) {
    await a.do("click", { name: "note 3", count: 2 });
    await a.do("type", { ref: a.ref(/textbox/), text: "call back", clear: true, submit: true });
    await a.holds({ edits: [["Order 3", "call back"]] });
    a.sees(/"call back"/);
  },
  async "edit-list-cell"(a) {
    await a.do("click", { name: "Open", within: "Order 4", count: 2 });
    await a.do("select", { ref: a.ref(/combobox/), value: "Packed" });
    await a.do("click", { name: "Order 1" }); // a grid may keep the editor open until it is left
    await a.holds({ edits: [["Order 4", "Packed"]] });
  },
  async "fixed-cell"(a) {
    await a.refused("unsupported|disabled", "type", { name: "Austria", text: "Ghana" });
    await a.holds({ edits: [] });
  },
  async "row-scrolled-away"(a) {
    const ref = a.ref(SCROLLER), ship = a.ref(/button "Ship"/);
    await a.do("scroll", { ref, dy: TRIAL_SCROLL });
    await a.refused("stale", "click", { ref: ship });
    await a.holds({ shipped: undefined });
  },
};

export const agGrid = {
  ...grid,
  "far-row": (a) => shipsFarRow(a, 3777),
  async "row-below-view"(a) {
    await a.do("click", { name: "Ship", within: "Order 20" });
    await a.holds({ shipped: "Order 20" });
  },
  async sort(a) {
    await a.do("click", { name: "Country" });
    await a.do("click", { name: "Country" });
    await a.holds({ first: "Zambia" });
    a.sees(/"Zambia"/);
  },
};

// This grid has pages of 100 rows.
export const muiGrid = {
  ...grid,
  async "far-row"(a) {
    await a.do("click", { name: "Go to next page" });
    await a.do("analyze");
    await shipsFarRow(a, 188);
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
    a.sees(/"Iron" moved/);
  },
  "by-pointer": drags("Soup", "Cake", { menu: ["Fish", "Cake", "Soup"] }),
};
