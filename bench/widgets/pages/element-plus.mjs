import {
  ElButton, ElCheckbox, ElDatePicker, ElDialog, ElForm, ElFormItem, ElInput, ElOption, ElRadio, ElRadioGroup, ElSelect, ElSelectV2, ElSlider, ElSwitch,
} from "element-plus";
import "element-plus/dist/index.css";
import { countries, isWeekend } from "./common.mjs";
import { mount } from "./vue.mjs";

const initial = { name: "", country: null, plan: "Free", room: null, day: "2024-03-12", news: false, terms: false, size: "Small", volume: 30, asking: false, saved: 0 };
const components = { ElButton, ElCheckbox, ElDatePicker, ElDialog, ElForm, ElFormItem, ElInput, ElOption, ElRadio, ElRadioGroup, ElSelect, ElSelectV2, ElSlider, ElSwitch };
const rooms = Array.from({ length: 200 }, (_, i) => ({ value: i + 1, label: `Room ${i + 1}` }));

mount(initial, components, { countries, rooms, isWeekend }, `
  <el-form label-width="120px" style="width: 480px" @submit.prevent="state.asking = true">
    <el-form-item label="Name"><el-input v-model="state.name" /></el-form-item>
    <el-form-item label="Country"><el-select v-model="state.country" filterable>
      <el-option v-for="name in countries" :key="name" :value="name" /></el-select></el-form-item>
    <el-form-item label="Plan"><el-select v-model="state.plan">
      <el-option v-for="name in ['Free', 'Team', 'Business', 'Legacy']" :key="name" :value="name" :disabled="name === 'Legacy'" /></el-select></el-form-item>
    <el-form-item label="Room"><el-select-v2 v-model="state.room" :options="rooms" /></el-form-item>
    <el-form-item label="Delivery"><el-date-picker v-model="state.day" value-format="YYYY-MM-DD" :disabled-date="isWeekend" /></el-form-item>
    <el-form-item label="Newsletter"><el-switch v-model="state.news" /></el-form-item>
    <el-form-item><el-checkbox v-model="state.terms">Accept terms</el-checkbox></el-form-item>
    <el-form-item label="Size"><el-radio-group v-model="state.size">
      <el-radio v-for="size in ['Small', 'Medium', 'Large']" :key="size" :value="size">{{ size }}</el-radio></el-radio-group></el-form-item>
    <el-form-item label="Volume"><el-slider v-model="state.volume" :step="5" /></el-form-item>
    <el-button native-type="submit">Save</el-button>
  </el-form>
  <el-dialog v-model="state.asking" title="Save the changes?">
    <el-button @click="state.asking = false">Cancel</el-button>
    <el-button @click="state.asking = false; state.saved++">Confirm</el-button>
  </el-dialog>`);
