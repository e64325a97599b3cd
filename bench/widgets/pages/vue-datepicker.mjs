import { VueDatePicker } from "@vuepic/vue-datepicker";
import "@vuepic/vue-datepicker/dist/main.css";
import { isWeekend } from "./common.mjs";
import { mount } from "./vue.mjs";

mount({ day: "2024-03-12" }, { VueDatePicker }, { isWeekend }, `
  <div style="width: 300px"><label for="day">Delivery</label>
    <VueDatePicker v-model="state.day" model-type="yyyy-MM-dd" :input-attrs="{ id: 'day', clearable: true }"
      :time-config="{ enableTimePicker: false }" :disabled-dates="isWeekend" /></div>`);
