package catalog

var pinnedRows []*Action
