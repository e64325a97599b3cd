package uri

import (
	"net/url"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"limbic/protocol/wire"
)

func TestParse(t *testing.T) {
	click := []string{"page", "click"}
	for text, want := range map[string]URI{
		"browser://page/click":                         {"browser", click, nil},
		" Browser://page//click/ \n":                   {"browser", click, nil},
		"browser://page/click?":                        {"browser", click, nil},
		"browser://lab.vnc/page/command/click":         {"browser", []string{"lab.vnc", "page", "command", "click"}, nil},
		"browser://page/click?key=ctrl+l":              {"browser", click, []Arg{{"key", "ctrl+l"}}},
		"browser://page/click?selector=#save":          {"browser", click, []Arg{{"selector", "#save"}}},
		"browser://page/click?name=Zażółć 日本 ":         {"browser", click, []Arg{{"name", "Zażółć 日本 "}}},
		"browser://page/click?name=a%20%26%2B%25%0A":   {"browser", click, []Arg{{"name", "a &+%\n"}}},
		"browser://page/click?name=%2520":              {"browser", click, []Arg{{"name", "%20"}}},
		"browser://page/click?url=http://a/b?c=d;e#f":  {"browser", click, []Arg{{"url", "http://a/b?c=d;e#f"}}},
		"browser://page/click?clear&&text=":            {"browser", click, []Arg{{"clear", "true"}, {"text", ""}}},
		"browser://page/click?expect=url~b&expect=!a~": {"browser", click, []Arg{{"expect", "url~b"}, {"expect", "!a~"}}},
	} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Parse(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestParseRefusesWithoutQuotingValues(t *testing.T) {
	for text, want := range map[string]wire.Code{
		"":                          wire.BadRequest,
		"page/type?text=hunter2":    wire.BadRequest,
		"://page/type":              wire.BadRequest,
		"type?url=http://hunter2":   wire.BadRequest,
		"a://b/c?text=hunter2%":     wire.BadRequest,
		"a://b/c?text=hunter2%ff&a": wire.BadRequest,
		"a://b/%zz":                 wire.BadRequest,
		"\xff://b/c":                wire.BadRequest,
		"a://b/c?text=" + strings.Repeat("a", wire.MaxText): wire.TooLarge,
	} {
		if _, err := Parse(text); !wire.Is(err, want) || wire.AsError(err).Next == "" || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Parse(%.40q) gave %v, want %s with a next step", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("browser://laptop/page/type?text=a%26b+c&clear")
	f.Add("a://%2F/?=&%3D")
	f.Fuzz(func(t *testing.T, text string) {
		escape := func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }
		u, err := Parse(text)
		if err != nil {
			if !wire.Is(err, wire.BadRequest, wire.TooLarge) {
				t.Fatal(err)
			}
			return
		}
		written := u.Scheme + "://"
		for _, segment := range u.Segments {
			written += escape(segment) + "/"
		}
		written += "?"
		for _, arg := range u.Args {
			written += escape(arg.Name) + "=" + escape(arg.Value) + "&"
		}
		if again, err := Parse(written); len(written) <= wire.MaxText && (err != nil || !reflect.DeepEqual(again, u) || !utf8.ValidString(written)) {
			t.Fatalf("%q is %q, but written out as %q it is %q, %v", text, u, written, again, err)
		}
	})
}
