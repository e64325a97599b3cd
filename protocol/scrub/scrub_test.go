package scrub

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"limbic/protocol/wire"
)

func inJSON(text string) string {
	data, _ := json.Marshal(text)
	return string(data[1 : len(data)-1])
}

func unquoted(quote func(string) string) func(string) string {
	return func(text string) string { return quote(text)[1 : len(quote(text))-1] }
}

var spellings = map[string]func(string) string{
	"plain": strings.Clone, "query": url.QueryEscape, "path": url.PathEscape, "html": html.EscapeString, "json": inJSON,
	"go": unquoted(strconv.Quote), "ascii": unquoted(strconv.QuoteToASCII),
}

func TestEverySpellingIsStruck(t *testing.T) {
	for _, secret := range []string{`p@ss "wörd"*<&>'+/`, `\back\n%41&amp;😀`, "Tr0ub4dor"} {
		set := New("another one", secret)
		check := func(how, spelled string) {
			if got := set.Strike("a=" + spelled + ";z"); got != "a=•;z" {
				t.Errorf("%q as %s, %q, gave %q", secret, how, spelled, got)
			}
		}
		for name, spell := range spellings {
			check(name, spell(secret))
			check(name+" twice", spell(spell(secret)))
			check(name+" in json", inJSON(spell(secret)))
			check(name+" of capitals", spell(strings.ToUpper(secret)))
		}
		check("json in a query", url.QueryEscape(inJSON(secret)))
		check("hex", hex.EncodeToString([]byte(secret)))
		check("base64 in a query", url.QueryEscape(base64.RawStdEncoding.EncodeToString([]byte(secret))))
		for _, user := range []string{"a:", "ad:", "ada:"} {
			login := base64.StdEncoding.EncodeToString([]byte(user + secret + "!"))
			if got := set.Strike(login); utf8.RuneCountInString(got) > 12 {
				t.Errorf("%q in %s gave %s", secret, login, got)
			}
		}
	}
}

func TestWhatIsStruckAndWhatIsLeft(t *testing.T) {
	set := New("1234", "admin", "abc", "correct-horse-battery", "battery-staple", "4111111111111111", "password")
	for text, want := range map[string]string{
		"pin 1234, e1234 12345 x%201234":   "pin •, e1234 12345 x%20•",
		"admin administrator abc Password": "• administrator abc Password",
		"correct-horse-battery-staple!":    "•!",
		"correct-ho… corr… correct-horse":  "•… corr… correct-horse",
		"4111 1111 1111 1111":              "•",
	} {
		if got := set.Strike(text); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestASecretIsStruckWithoutWhatCannotBeSeen(t *testing.T) {
	for secret, shown := range map[string]string{
		"\ufeffquince-77": "quince-77", "quin\u00adce\u200b-77": "QUINCE-77", "quin\u200bce\u200d-77": "quince\u200d-77", "quince\u200e-77": "quince-77",
		"quince\n-77": "quince-77", "quince \ue000 77": "quince 77", "quince\u0301-77": "quinc\u00e9-77", "quinc\u00e9-77": "quince\u0301-77",
		"4111\u200b1111 1111 1111": "4111-1111-1111-1111",
	} {
		if got := New(secret).Strike("a " + shown + " z"); got != "a • z" {
			t.Errorf("%+q, shown as %+q, gave %+q", secret, shown, got)
		}
	}
}

func TestEveryPartOfAResultIsStruck(t *testing.T) {
	const s = "sesame-77"
	shared := &wire.Error{Message: s, Next: s}
	part := func() wire.Result {
		return wire.Result{URL: s, Title: s, Seen: s, Note: s, Error: shared, Typed: []string{s}, Artifacts: []wire.Artifact{{Name: s}},
			Held: &wire.Held{What: s, Values: []string{s}}, Hits: []wire.Hit{{Locator: map[string]any{"name": s}, Choice: s, Window: s}},
			Fields: map[string]any{"value": json.RawMessage(`{"` + s + `":["` + s + `",7]}`)}}
	}
	result := part()
	result.Steps = []wire.Result{part()}
	New(s).Result(&result)
	if data, _ := json.Marshal(result); strings.Contains(string(data), "sesame") || !strings.Contains(string(data), `{"•":["•",7]}`) || shared.Message != s {
		t.Errorf("got %s, and the shared error %v", data, shared)
	}
}

func FuzzStrike(f *testing.F) {
	f.Add(`p"ss\wörd&1`, `%25\u00&#x;\\`)
	f.Fuzz(func(t *testing.T, secret, around string) {
		set := New(secret)
		if len(secret) < distinct || len(secret) > 64 || strings.Contains(secret, wire.Mask) || !utf8.ValidString(secret+" "+around) {
			set.Strike(around)
		} else if got := set.Strike(around + secret + around); strings.Contains(got, secret) {
			t.Errorf("%q is still in %q", secret, got)
		}
	})
}

func BenchmarkPageAgainstAThousandSecrets(b *testing.B) {
	var secrets []string
	for i := range 1000 {
		secrets = append(secrets, base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%x", uint64(i+1)*0x9e3779b97f4a7c15)))
	}
	set, page := New(secrets...), strings.Repeat("e12 link \"Terms & conditions of sale\" /legal?from=cart%20page\n", 128)
	b.SetBytes(int64(len(page)))
	for b.Loop() {
		set.Strike(page)
	}
}
