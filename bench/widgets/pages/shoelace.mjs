import "@shoelace-style/shoelace/dist/themes/light.css";
import "@shoelace-style/shoelace/dist/shoelace.js";
import { countries, markup, report, toppings } from "./common.mjs";

const each = (tag, names) => names.map((name) => `<${tag} value="${name}" ${name === "Legacy" ? "disabled" : ""}>${name}</${tag}>`).join("");
const find = markup(`
  <form style="display: grid; gap: 12px; width: 400px">
    <sl-input name="name" label="Name"></sl-input>
    <sl-select name="country" label="Country">${each("sl-option", countries)}</sl-select>
    <sl-select name="plan" label="Plan" value="Free">${each("sl-option", ["Free", "Team", "Business", "Legacy"])}</sl-select>
    <sl-select name="toppings" label="Toppings" multiple>${each("sl-option", toppings)}</sl-select>
    <sl-switch name="news">Newsletter</sl-switch>
    <sl-checkbox name="terms">Accept terms</sl-checkbox>
    <sl-radio-group name="size" label="Size" value="Small">${each("sl-radio", ["Small", "Medium", "Large"])}</sl-radio-group>
    <sl-range name="volume" label="Volume" step="5" value="30"></sl-range>
    <sl-button type="submit">Save</sl-button>
  </form>
  <sl-dialog label="Save the changes?">
    <sl-button slot="footer" id="cancel">Cancel</sl-button>
    <sl-button slot="footer" id="confirm">Confirm</sl-button>
  </sl-dialog>`);

const form = find("form"), dialog = find("sl-dialog");
let saved = 0;
report({ name: "", country: null, plan: "Free", toppings: [], news: false, terms: false, size: "Small", volume: 30, asking: false, saved });
form.addEventListener("sl-input", ({ target }) => report({ [target.name]: target.checked ?? target.value }));
form.addEventListener("submit", (event) => { event.preventDefault(); dialog.show(); });
dialog.addEventListener("sl-show", () => report({ asking: true }));
dialog.addEventListener("sl-hide", () => report({ asking: false }));
find("#cancel").addEventListener("click", () => dialog.hide());
find("#confirm").addEventListener("click", () => { report({ saved: ++saved }); dialog.hide(); });
