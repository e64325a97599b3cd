package catalog

var systemRows []*Action
