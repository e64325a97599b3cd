// Mounts a Vue page whose whole state is reported.
import { createApp, reactive, watch } from "vue";
import { markup, report } from "./common.mjs";

/** The template sees the state as `state`, and each of `values` by its name. */
export function mount(initial, components, values, template) {
  const state = reactive(initial);
  watch(state, () => report(state), { immediate: true });
  createApp({ components, template, setup: () => ({ state, ...values }) }).mount(markup("<main></main>")("main"));
}
