import { Button } from "@mui/material";
import { DataGrid } from "@mui/x-data-grid";
import { useMemo } from "react";
import { orders } from "./common.mjs";
import { h, mount } from "./react.mjs";

const rows = orders.map((order) => ({ id: order.order, ...order }));

mount({ edits: [], selected: [] }, (state, set) => h("div", { style: { height: 560 } }, h(DataGrid, {
  rows,
  checkboxSelection: true,
  disableRowSelectionOnClick: true,
  columns: useMemo(() => [
    { field: "order", headerName: "Order", width: 160 },
    { field: "country", headerName: "Country", width: 160 },
    { field: "note", headerName: "Note", width: 160, editable: true },
    { field: "state", headerName: "State", width: 160, editable: true, type: "singleSelect", valueOptions: ["Open", "Packed", "Lost"] },
    { field: "action", headerName: "Action", renderCell: ({ id }) => h(Button, { onClick: () => set({ shipped: id }) }, "Ship") },
  ], []),
  onRowSelectionModelChange: ({ ids }) => set({ selected: [...ids] }),
  processRowUpdate(row, old) {
    set({ edits: [...state.edits, [row.id, row.note === old.note ? row.state : row.note]] });
    return row;
  },
})));
