import { closestCenter, DndContext, PointerSensor, useSensor, useSensors } from "@dnd-kit/core";
import { arrayMove, SortableContext, useSortable, verticalListSortingStrategy } from "@dnd-kit/sortable";
import { CSS } from "@dnd-kit/utilities";
import { chores } from "./common.mjs";
import { h, mount } from "./react.mjs";

function Item({ id }) {
  const { attributes, listeners, setNodeRef, transform, transition } = useSortable({ id });
  const style = { width: 240, margin: 4, padding: 12, border: "1px solid", transform: CSS.Transform.toString(transform), transition };
  return h("div", { ref: setNodeRef, style, ...attributes, ...listeners }, id);
}

mount({ todo: chores }, ({ todo }, set) => h(DndContext, {
  sensors: useSensors(useSensor(PointerSensor, { activationConstraint: { distance: 8 } })),
  collisionDetection: closestCenter,
  onDragEnd: ({ active, over }) => over && set({ todo: arrayMove(todo, todo.indexOf(active.id), todo.indexOf(over.id)) }),
}, h(SortableContext, { items: todo, strategy: verticalListSortingStrategy }, todo.map((id) => h(Item, { key: id, id })))));
