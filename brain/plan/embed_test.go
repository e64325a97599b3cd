package plan_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"limbic/brain/plan"
)

var awkward = []string{"A7", "two words", `a & b | c; <d> (e) #f *`, `it's "so"`, "$(echo no) `echo no` ${HOME} %PATH%", `C:\dir\`, `a\b`, "two\nE\nlines", "żółć 😀 */", ""}

func expanded(call, arg, text, value string) (string, error) {
	p := &plan.Plan{Steps: []plan.Step{{Call: call, With: map[string]any{arg: text}}}}
	calls, err := p.Calls(map[string]any{"v": value})
	if err != nil {
		return "", err
	}
	return calls[0].Args[arg].(string), nil
}

func TestAShellGetsTheValueOrThePlanIsRefused(t *testing.T) {
	for code, mayRefuse := range map[string]bool{
		`printf %s ${v}`: false, `printf %s "${v}"`: false, `printf %s '${v}'`: false, `: $(date +%F) ${HOME} ${v}; printf %s ${v}`: false,
		`w=${v}; printf %s "$(printf %s "$w")"`: false,
		`printf %s "$(printf %s ${v})"`:         true, "# don't\nprintf %s ${v}": true, "tr -d '\\n' <<E\n${v}\nE": true, "printf %s \"`printf %s ${v}`\"": true,
	} {
		for _, value := range awkward {
			command, err := expanded("shell://process/run", "command", code, value)
			if err != nil && mayRefuse && value != "A7" {
				continue
			}
			if out, failure := exec.Command("sh", "-c", command).Output(); err != nil || string(out) != value {
				t.Errorf("%q with %q printed %q (%v, %v)", code, value, out, err, failure)
			}
		}
	}
}

func TestAScriptGetsTheValue(t *testing.T) {
	var scripts, want []string
	for _, code := range []string{`(${v})`, `'${v}'`, `"${v}"`, "`${v}`", `'it\'s ${v}'.slice(5)`, "// don't ${v}\n${v}", `/* " ${v} */ ${v}`} {
		for _, value := range awkward {
			script, err := expanded("browser://page/eval", "expression", code, value)
			if err != nil {
				t.Fatal(err)
			}
			scripts, want = append(scripts, script), append(want, value)
		}
	}
	list, _ := json.Marshal(scripts)
	out, err := exec.Command("node", "-p", "JSON.stringify(JSON.parse(process.argv[1]).map(s => eval(s)))", string(list)).Output()
	var got []string
	if err != nil || json.Unmarshal(out, &got) != nil {
		t.Fatalf("%s (%v)", out, err)
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("%s gave %q, want %q", scripts[i], got[i], want[i])
		}
	}
}

func TestAValueStaysInItsPlace(t *testing.T) {
	const click, navigate = "browser://page/click", "browser://page/navigate"
	for _, tt := range []struct{ call, arg, text, value, want string }{
		{click, "selector", `[title="${v}"]`, `A&B"]`, `[title="A\26 B\22 \5d "]`},
		{click, "selector", `#row-${v}`, "7", `#row-7`},
		{click, "selector", `#${v}`, "7", `#\37 `},
		{click, "selector", `tr:nth-child(${v})`, "12", `tr:nth-child(12)`},
		{navigate, "url", "https://${v}.shop.test/", "eu", "https://eu.shop.test/"},
		{navigate, "url", "https://shop.test${v}", "/a/b", "https://shop.test/a/b"},
		{navigate, "url", "https://${v}.shop.test/", "other.test/", ""},
		{navigate, "url", "https://shop.test${v}", "@other.test", ""},
		{navigate, "url", "https://shop.test/a/${v}/delete", "..", ""},
		{"fs://file/read", "path", "invoices/${v}.pdf", "../keys", ""},
		{"browser://page/type", "text", "Pay ${w}", "1", ""},
	} {
		if got, err := expanded(tt.call, tt.arg, tt.text, tt.value); got != tt.want {
			t.Errorf("%s with %q is %q (%v), want %q", tt.text, tt.value, got, err, tt.want)
		}
	}
}

func TestNoCheckOrArgumentIsLost(t *testing.T) {
	for text, want := range map[string]string{
		`{"call": "browser://page/read", "expect": "text~Paid"}`:                                                 `no key "expect"`,
		`[{"call": "browser://page/type?text=a", "submit": true}]`:                                               `no key "submit"`,
		`[{"call": "browser://page/click?name=Pay", "if": "due"}]`:                                               `no key "if"`,
		`{"steps": [` + click + `], "expect_result": {"found": true}}`:                                           "beside its steps",
		`{"call": "browser://page/read", "expect_result": {"equals": {}}}`:                                       "equals cannot",
		`{"call": "browser://page/read", "expect_result": {"ok": null}}`:                                         "ok cannot",
		`{"call": "browser://page/wait_for", "with": {"expect": "!text~No ${x}"}}`:                               "names no variable",
		`{"vars": {"v": ""}, "steps": [{"call": "browser://page/read", "expect_result": {"contains": "${v}"}}]}`: "no text",
	} {
		l := &limb{}
		if result := run(t, l, text, plan.Options{}); result.OK() || !strings.Contains(result.Error.Message, want) || l.sent != nil {
			t.Errorf("%s: %v after %q, want %s", text, result.Error, l.sent, want)
		}
	}
	if result := run(t, &limb{}, `{"call": "browser://page/type?text=Pay ${x}"}`, plan.Options{}); result.Fields["left_as_text"] != "${x}" {
		t.Errorf("%+v does not say what was left as text", result)
	}
}
