package catalog

var scenarioRows []*Action
