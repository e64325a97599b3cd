package catalog

// SuiteURI runs a suite of cases.
const SuiteURI = "scenario://suite/run"

var scenarioRows = inBrain("scenario", "suite",
	Action{Verb: "run", Example: "names=demo-search,demo-form&timeout=30s",
		Help: "Run cases, each isolated, with three reports as artifacts: total, passed, failed, skipped",
		Args: []Arg{
			{Name: "names", Type: Words, Help: "built-in cases, or globs of them (demo-*)"},
			{Name: "timeout", Type: Duration, Help: "for each case (1m)"},
			{Name: "url", Type: String, Help: "the site under test, which a plan has as ${base}"},
			{Name: "cases", Type: Object, Typed: true, Help: `plans of your own: {"cases": [{"name": ..., "plan": ...}]}`},
			{Name: "vars", Type: Object, Typed: true, Help: "the values of their variables"},
			{Name: "limbs", Type: String, Help: "run every case on each of A,B or tag:T or all"},
			{Name: "spread", Type: Boolean, Help: "run each case once, on whichever of those limbs is free"},
			{Name: "parallel", Type: Integer, Min: 1, Max: 64, Help: "cases at a time on one limb (4)"},
			{Name: "baseline", Type: Artifact, Help: "an earlier report.json; a regression against it fails"},
			{Name: "slower", Type: String, Help: "how many times slower than the baseline is a regression (5; 0 for never)"},
			{Name: "break", Type: String, Help: "a way to break the demo site, to see a case fail"},
		}},
	Action{Verb: "list", Query: true, Help: "List the built-in cases: cases"},
	Action{Verb: "show", Query: true, Example: "name=demo-form", Help: "Get a built-in case: name, summary, plan",
		Args: []Arg{{Name: "name", Type: String, Required: true, Help: "as scenario://suite/list has it"}}},
)
