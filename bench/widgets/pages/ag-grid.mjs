import { AllCommunityModule, createGrid } from "ag-grid-community";
import { markup, orders, report } from "./common.mjs";

const find = markup('<h1>Orders</h1><div id="grid" style="height: 520px"></div>');
const edits = [];

function shipButton({ data }) {
  const button = find("#grid").ownerDocument.createElement("button");
  button.append("Ship");
  button.addEventListener("click", () => report({ shipped: data.order }));
  return button;
}

report({ edits, selected: [] });
createGrid(find("#grid"), {
  rowData: orders,
  rowSelection: { mode: "multiRow" },
  columnDefs: [
    { field: "order", filter: true },
    { field: "country" },
    { field: "note", editable: true },
    { field: "state", editable: true, cellEditor: "agSelectCellEditor", cellEditorParams: { values: ["Open", "Packed", "Lost"] } },
    { headerName: "Action", cellRenderer: shipButton },
  ],
  onCellValueChanged({ data, newValue }) { edits.push([data.order, newValue]); report({ edits }); },
  onSelectionChanged: ({ api }) => report({ selected: api.getSelectedRows().map((row) => row.order) }),
  onSortChanged: ({ api }) => report({ first: api.getDisplayedRowAtIndex(0).data.country }),
}, { modules: [AllCommunityModule] });
