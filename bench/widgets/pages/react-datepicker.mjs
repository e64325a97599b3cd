import DatePicker from "react-datepicker";
import "react-datepicker/dist/react-datepicker.css";
import { isoDay, isWeekend } from "./common.mjs";
import { h, labelled, mount } from "./react.mjs";

mount({ day: "2024-03-12" }, ({ day }, set) => labelled("day", "Delivery", h(DatePicker, {
  id: "day", selected: day && new Date(`${day}T00:00`), filterDate: (date) => !isWeekend(date), onChange: (date) => set({ day: isoDay(date) }),
})));
