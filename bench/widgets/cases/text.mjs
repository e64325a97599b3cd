// Rich-text editors, which start with the paragraph "Draft", and masked fields.

const EDITOR = { role: "textbox" };

/** bold is the name of the editor's button for it. */
export const editor = (bold) => ({
  async append(a) {
    await a.do("type", { ...EDITOR, text: " two, café 日本" });
    await a.holds({ html: "<p>Draft two, café 日本</p>" });
  },
  async paragraphs(a) {
    await a.do("fill_form", { fields: [{ ...EDITOR, value: "Dear Ada,\nThank you." }] });
    await a.holds({ lines: ["Dear Ada,", "Thank you."] });
  },
  async "long-paragraphs"(a) {
    const line = "All work and no play. ".repeat(10).trim();
    await a.do("type", { ...EDITOR, text: `${line}\n${line}`, clear: true });
    await a.holds({ lines: [line, line] });
  },
  async "enter-key"(a) {
    await a.do("type", { ...EDITOR, text: ":" });
    await a.do("key", { key: "Enter" });
    await a.do("type", { text: "Thank you." });
    await a.holds({ html: "<p>Draft:</p><p>Thank you.</p>" });
  },
  async clear(a) {
    await a.do("type", { ...EDITOR, text: "", clear: true });
    await a.holds({ html: "<p></p>" });
  },
  async long(a) {
    const text = "All work and no play. ".repeat(40).trim();
    await a.do("type", { ...EDITOR, text, clear: true });
    await a.holds({ html: `<p>${text}</p>` });
  },
  async "bold-all"(a) {
    await a.do("key", { ...EDITOR, key: "ctrl+a" });
    await a.do("click", { name: bold });
    await a.holds({ html: "<p><strong>Draft</strong></p>" });
    a.sees(/^\[status: ok\]/);
  },
  async "bold-next"(a) {
    await a.do("type", { ...EDITOR, text: "Pay ", clear: true });
    await a.do("click", { name: bold });
    await a.do("type", { text: "now" });
    await a.holds({ html: "<p>Pay <strong>now</strong></p>" });
  },
});

export const imask = {
  async fill(a) {
    const values = { Phone: "4155550123", Card: "4242424242424242", Amount: "1250.5", Born: "10.12.1985" };
    await a.do("fill_form", { fields: Object.entries(values).map(([name, value]) => ({ name, value })) });
    await a.holds({ phone: values.Phone, card: values.Card, amount: "1250.5", born: values.Born });
  },
  async formatted(a) {
    await a.do("type", { name: "Phone", text: "+1 (415) 555-0123" });
    await a.holds({ phone: "4155550123" });
    await a.do("type", { name: "Phone", text: "212-555-0199", clear: true });
    await a.holds({ phone: "2125550199" });
  },
  async "over-blanks"(a) {
    await a.do("type", { name: "Card", text: "4242 4242 4242 4242" });
    await a.holds({ card: "4242424242424242" });
  },
  async rejected(a) {
    await a.refused("mismatch", "type", { name: "Phone", text: "415555012345" });
    await a.refused("mismatch", "type", { name: "Amount", text: "12.345" });
    await a.refused("mismatch", "type", { name: "Born", text: "45.13.1985", clear: true });
  },
};
