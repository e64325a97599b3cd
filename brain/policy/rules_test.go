package policy

import (
	"strings"
	"testing"

	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

const head = "version: 1\nrules:\n"

func TestJudge(t *testing.T) {
	const (
		click = "browser://page/click?name=Go"
		batch = `browser://page/batch?steps=[{"action":"hover","name":"A"},{"action":"click","name":"B"}]`
		press = "ui://element/press?element_id=e1"
		shell = "shell://process/run?command=ls"
	)
	for _, tt := range []struct{ rules, want, calls string }{
		{"- deny: {actions: click}", "deny", click + " " + batch + " " + press + ` input://pointer/click?x=1&y=1 desktop://pointer/down kvm://chrome/input/task_run?steps=[{"op":"click","x":1,"y":1}] guard://batch/run?steps=[{"op":"click","x":1,"y":1}]`},
		{"- deny: {actions: desktop://screen/type}", "deny", "desktop://keyboard/type?text=a input://keyboard/type?text=a"},
		{"- deny: {actions: [ui://*]}", "deny", press},
		{"- deny: {actions: [ui://*]}", "limb", "desktop://screen/click?name=Go"},
		{"- deny: {limbs: tag:prod}", "deny", click + " " + shell},
		{"- deny: {limbs: lab}", "deny", click},
		{"- deny: {limbs: [tag:test, lab.other, local]}", "pass", click},
		{"- deny: all", "pass", "chat://message/post?text=a"},
		{"- deny: {actions: proc://*}", "deny", "proc://limbic/invoices"},
		{"- allow: {actions: [click, hover]}\n- deny: all", "limb", click + " " + batch + " " + press},
		{"- allow: {actions: [batch, hover]}\n- deny: all", "deny", batch},
		{"- allow: {origins: https://a.test}\n- deny: all", "limb", click},
		{"- allow: {origins: https://a.test}\n- deny: all", "deny", shell},
		{"- deny: {risks: pay}", "limb", click},
		{"- ask: all", "ask", shell},
		{"- ask: all", "limb", click},
	} {
		rules, err := parseFile([]byte(head + tt.rules))
		if err != nil {
			t.Fatalf("%s: %v", tt.rules, err)
		}
		for text := range strings.FieldsSeq(tt.calls) {
			call, err := catalog.Resolve(text, nil)
			if err != nil {
				t.Fatal(err)
			}
			got := "pass"
			switch ruling, err := rules.Judge(WorkOf(call), "lab.vm", []string{"prod"}); {
			case wire.Is(err, wire.Denied):
				got = "deny"
			case ruling.Ask > 0:
				got = "ask"
			case ruling.Rules != nil:
				got = "limb"
			}
			if got != tt.want {
				t.Errorf("%q on %s: %s, want %s", tt.rules, text, got, tt.want)
			}
		}
	}
}

func TestARuleOnAPinnedRowReachesItsVerb(t *testing.T) {
	rules, _ := parseFile([]byte(head + "- deny: {actions: ui://*, applications: xterm}"))
	call, _ := catalog.Resolve("ui://element/press?element_id=e1", nil)
	ruling, err := rules.Judge(WorkOf(call), "local", nil)
	if verdict, _ := (wire.Command{Rules: ruling.Rules}).Decide("desktop://screen/click", "xterm", ""); verdict != wire.Deny || err != nil {
		t.Errorf("got %s, %v", verdict, err)
	}
}

var broken = map[string]string{
	"":                     "empty",
	"rules: []":            "line 1: the file has no version",
	"version: 2\nnew: 1":   "line 1: the version is \"2\"",
	"version: 1\nrule: []": "did you mean rules?",
	head + "- dney: all":   `line 3: there is no key "dney"; did you mean deny?`,
	head + "- deny:\n    origin: https://a.test":        "line 4: there is no key \"origin\"; did you mean origins?",
	head + "- allow:\n  limbs: lab":                     "line 4",
	head + "- allow:":                                   "does not say what it is about",
	head + "- allow: {origins: []}":                     "has 0 items",
	head + "- allow: {origins: }":                       "empty",
	head + "- deny: {origins: bank.test}":               "not an origin",
	head + "- deny: {origins: https://a.test/pay}":      "no path",
	head + "- deny: {actions: clik}":                    "did you mean click?",
	head + "- deny: {actions: shel://*}":                "did you mean shell://*?",
	head + "- deny: {actions: browser://a/page/click}":  "name a limb under limbs",
	head + "- deny: {risks: pai}":                       "did you mean pay?",
	head + "- deny: {limbs: Lab}":                       "cannot name a limb",
	head + "- deny: {limbs: [tag: a]}":                  "no space",
	head + "- deny:\n  origins: a.test":                 "indent it",
	head + "- deny: {origins: }":                        "is empty",
	head + "- deny: {limbs: a, limbs: b}":               "twice",
	head + "- deny: {actions: shell://*, risks: pay}":   "could never fit",
	head + "- ask: {actions: proc://*}":                 "cannot apply",
	head + "- deny:\n\tlimbs: a":                        "line 4",
	head + "- allow: all\n---\n" + head + "- deny: all": "second document",
}

func TestFaultsAreNamed(t *testing.T) {
	for text, want := range broken {
		if rules, err := parseFile([]byte(text)); !wire.Is(err, wire.BadRequest) || !strings.Contains(err.Error(), want) || rules != nil {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
}

func FuzzParseFile(f *testing.F) {
	for text := range broken {
		f.Add(text)
	}
	f.Add(head + "- deny: &a {actions: [click, '*://*/type'], limbs: [a, tag:b], risks: pay}\n- ask: *a")
	f.Fuzz(func(t *testing.T, text string) {
		if rules, err := parseFile([]byte(text)); err != nil && (rules != nil || wire.AsError(err).Next == "") {
			t.Errorf("got %v, %v", rules, err)
		}
	})
}
