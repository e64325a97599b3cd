// The cases, by page. Each starts on a fresh page, whose observation is the agent's last answer.
import * as dates from "./cases/dates.mjs";
import * as forms from "./cases/forms.mjs";
import * as lists from "./cases/lists.mjs";
import * as text from "./cases/text.mjs";

export const pages = {
  "react-datepicker": dates.reactDatepicker,
  "vue-datepicker": dates.vueDatepicker,
  "react-select": forms.reactSelect,
  mui: forms.mui,
  "element-plus": { ...forms.elementPlus, ...dates.elementPlus },
  shoelace: forms.shoelace,
  quill: text.editor("bold"),
  tiptap: text.editor("Bold"),
  lexical: text.editor("Bold"),
  imask: text.imask,
  "ag-grid": lists.agGrid,
  "mui-grid": lists.muiGrid,
  sortable: lists.sortable,
  "dnd-kit": lists.dndKit,
};
