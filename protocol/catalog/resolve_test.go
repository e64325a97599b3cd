package catalog

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"limbic/protocol/wire"
)

func resolve(t testing.TB, text string) Call {
	t.Helper()
	call, err := Resolve(text, nil)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return call
}

func asJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func TestSpellingsOfOneAction(t *testing.T) {
	for text, target := range map[string]string{
		"browser://page/click":                "",
		"browser://page/command/click":        "",
		"browser://chrome/page/click":         "",
		"browser://laptop/page/click":         "laptop",
		"browser://laptop/page/command/click": "laptop",
		"browser://lab.vnc/page/click":        "lab.vnc",
	} {
		if call := resolve(t, text+"?ref=e1"); call.Action.URI() != "browser://page/click" || call.Target != target {
			t.Errorf("%s is %s on %q, want a click on %q", text, call.Action.URI(), call.Target, target)
		}
	}
}

func TestArgumentsTakeTheirTypes(t *testing.T) {
	for text, want := range map[string]string{
		"key?key=ctrl+l":                                  `{"key":"ctrl+l"}`,
		"type?text= 007 &clear&submit=No":                 `{"clear":true,"submit":false,"text":" 007 "}`,
		"type?text=":                                      `{"text":""}`,
		`type?text=["a"]`:                                 `{"text":"[\"a\"]"}`,
		"click?x=12.5&y=0&button=RIGHT":                   `{"button":"right","x":13,"y":0}`,
		"click?name=a&within=e3&timeout=2":                `{"name":"a","timeout":"2s","within":{"ref":"e3"}}`,
		"click?name=a&within=#cart&timeout=1500":          `{"name":"a","timeout":"1.5s","within":{"selector":"#cart"}}`,
		"drag?ref=e1&to=3, 4":                             `{"ref":"e1","to":{"x":3,"y":4}}`,
		"drag?ref=e1&to=Done":                             `{"ref":"e1","to":{"name":"Done"}}`,
		"screenshot?region=0,0,10,20":                     `{"region":[0,0,10,20]}`,
		`wait_for?expect=Text~a&expect=["! url~b~c"]`:     `{"expect":["text~a","!url~b~c"]}`,
		`fill_form?fields={"ref":"e1","value":1e400}`:     `{"fields":[{"ref":"e1","value":"1e400"}]}`,
		`batch?steps=[{"action":"tabs_list","url":null}]`: `{"steps":[{"action":"tabs_list"}]}`,
	} {
		if got := asJSON(resolve(t, "browser://page/"+text).Args); got != want {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

func TestRefusalsNameTheWayOut(t *testing.T) {
	for text, want := range map[string]string{
		"browser://page/clcik":                            "did you mean browser://page/click?",
		"browser://click":                                 "did you mean browser://page/click?",
		"browser://a/b/page/click":                        "there is no action",
		"browser://page/teleport":                         "browser:// has navigate",
		"browser://":                                      "browser:// has navigate",
		"https://example.com":                             "browser://page/navigate",
		"browser://page/click?nmae=Save":                  "did you mean name?",
		"browser://page/navigate?url=http://a/?b=1&zzz=2": "%26",
		"browser://page/navigate":                         "needs url",
		"browser://page/click":                            "needs a target",
		"browser://page/type?text=a&name=":                "needs a target",
		"browser://page/click?name=a&name=b":              "given twice",
		"browser://page/click?x=1":                        "give both",
		"browser://page/click?ref=e1&selector=a":          "two locators",
		"browser://page/click?ref=Save":                   "use name",
		"browser://page/click?ref=e1&count=4":             "from 1 to 3",
		"browser://page/click?x=NaN&y=1":                  "a number",
		"browser://page/click?ref=e1&timeout=-1":          "such as 500ms",
		"browser://page/click?ref=e1&timeout=1h":          "up to 10m",
		"browser://page/screenshot?region=1,2,0,4":        "x,y,width,height",
		"browser://page/wait_for?expect=[]":               "expect",
		"browser://page/wait_for?expect=Saved":            "text~X",
		"browser://page/secret?ref=e1&env=hunter2":        "not the secret itself",
		"browser://page/secret?ref=e1&env=HOME":           SecretPrefix,
		"browser://page/attach?ref=e1&artifact=../key":    "brain artifact put",
		"browser://page/batch?steps=[]":                   "is empty",
		`browser://page/batch?steps=[{"text":"hunter2"`:   "JSON list",
		`browser://page/batch?steps=[{"action":"batch"}]`: "cannot hold a batch",
		`browser://page/batch?steps=[{"action":"back"},{"action":"type","text":["hunter2"]}]`:                    "step 2: text",
		`browser://page/fill_form?fields=[{"value":"hunter2"}]`:                                                  "field 1: a field needs a target",
		"browser://page/click?name=a&within=" + strings.Repeat(`{"name":"a","within":`, 9) + `"a"` + "}}}}}}}}}": "nested more than",
	} {
		_, err := Resolve(text, nil)
		if !wire.Is(err, wire.BadRequest, wire.TooLarge) || wire.AsError(err).Next == "" || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestEveryTextIsBoundedAndUTF8(t *testing.T) {
	for _, text := range []string{"\xff", strings.Repeat("a", wire.MaxText+1)} {
		for _, args := range []map[string]any{
			{"text": text},
			{"text": "a", "expect": "text~" + text},
			{"text": "a", "expect": []any{"text~" + text}},
			{"text": "a", "name": "a", "within": text},
			{"text": "a", "name": "a", "within": `{"name":"` + text + `"}`},
		} {
			if _, err := Resolve("browser://page/type", args); !wire.Is(err, wire.BadRequest, wire.TooLarge) {
				t.Errorf("%.30q gave %v", args, err)
			}
		}
	}
}

func TestEveryRowIsSound(t *testing.T) {
	for _, action := range Actions {
		call := resolve(t, action.URI()+"?"+action.Example)
		named, _ := Named(action.Scheme, action.Name())
		if call.Action != action || named != action || action.Help == "" {
			t.Errorf("%s shares its name, or has no help", action.URI())
		}
		checkRebinds(t, call)
		seen := map[string]bool{}
		for _, arg := range action.Args {
			if seen[arg.Name] || arg.Help == "" {
				t.Errorf("%s declares %s twice, or with no help", action.URI(), arg.Name)
			}
			seen[arg.Name] = true
		}
		if CheckLimbName(action.Resource) == nil {
			t.Errorf("a limb may be called %s", action.Resource)
		}
	}
}

func TestLimbNames(t *testing.T) {
	for name, want := range map[string]bool{"laptop": true, "box-7_a": true, "all": false, "local": false, "chrome": false, "command": false,
		"": false, "Laptop": false, "a.b": false, "a,b": false, "a\n": false, "tag:a": false, strings.Repeat("a", 64): false} {
		if err := CheckLimbName(name); (err == nil) != want {
			t.Errorf("%q gave %v", name, err)
		}
	}
}

func TestABatchsStepsTimeoutsAndValues(t *testing.T) {
	secret := `{"action":"secret","ref":"e1","env":"LIMBIC_SECRET_A"}`
	call := resolve(t, `browser://page/batch?timeout=7s&steps=[`+secret+`,{"action":"type","text":"LIMBIC_SECRET_B","timeout":1},`+secret+`]`)
	if steps := call.Steps(); steps[0].Timeout() != 7*time.Second || steps[1].Timeout() != time.Second {
		t.Errorf("the steps are %v", steps)
	}
	if got := call.Values(Secret); !slices.Equal(got, []string{"LIMBIC_SECRET_A"}) || call.Values(Artifact) != nil {
		t.Errorf("the secrets are %q, and the artifacts %q", got, call.Values(Artifact))
	}
}
