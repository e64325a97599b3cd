import {
  Autocomplete, Button, Checkbox, Dialog, DialogActions, DialogTitle, FormControl, FormControlLabel, FormLabel,
  MenuItem, Radio, RadioGroup, Slider, Stack, Switch, TextField,
} from "@mui/material";
import { countries } from "./common.mjs";
import { h, mount } from "./react.mjs";

const initial = { name: "", country: null, plan: "Free", news: false, terms: false, size: "Small", volume: 30, asking: false, saved: 0 };

mount(initial, (state, set) => {
  const text = (key) => ({ value: state[key], onChange: (event) => set({ [key]: event.target.value }) });
  const box = (kind, key, label) => h(FormControlLabel, { label, control: h(kind, { checked: state[key], onChange: (_, on) => set({ [key]: on }) }) });
  const ask = (event) => { event.preventDefault(); set({ asking: true }); };
  return h(Stack, { component: "form", spacing: 2, sx: { width: 400 }, onSubmit: ask },
    h(TextField, { label: "Name", ...text("name") }),
    h(Autocomplete, { options: countries, value: state.country, onChange: (_, country) => set({ country }), renderInput: (props) => h(TextField, { ...props, label: "Country" }) }),
    h(TextField, { select: true, label: "Plan", ...text("plan") },
      ["Free", "Team", "Business", "Legacy"].map((plan) => h(MenuItem, { key: plan, value: plan, disabled: plan === "Legacy" }, plan))),
    box(Switch, "news", "Newsletter"),
    box(Checkbox, "terms", "Accept terms"),
    h(FormControl, null, h(FormLabel, { id: "size" }, "Size"), h(RadioGroup, { row: true, "aria-labelledby": "size", ...text("size") },
      ["Small", "Medium", "Large"].map((size) => h(FormControlLabel, { key: size, value: size, label: size, control: h(Radio) })))),
    h(FormLabel, { id: "volume" }, "Volume"),
    h(Slider, { "aria-labelledby": "volume", step: 5, value: state.volume, onChange: (_, volume) => set({ volume }) }),
    h(Button, { type: "submit" }, "Save"),
    h(Dialog, { open: state.asking, onClose: () => set({ asking: false }) },
      h(DialogTitle, null, "Save the changes?"),
      h(DialogActions, null,
        h(Button, { onClick: () => set({ asking: false }) }, "Cancel"),
        h(Button, { onClick: () => set({ asking: false, saved: state.saved + 1 }) }, "Confirm"))));
});
