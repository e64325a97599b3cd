package nl_test

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"limbic/brain/nl"
	"limbic/protocol/catalog"
	"limbic/protocol/uri"
	"limbic/protocol/wire"
)

type labelled struct {
	text, want string
	options    nl.Options
}

func load(t testing.TB, name string) (list []labelled) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if text, want, ok := strings.Cut(strings.TrimSpace(line), " => "); ok && line[0] != '#' {
			l := labelled{text: text, want: want}
			if rest, found := strings.CutPrefix(text, "desktop: "); found {
				l.text, l.options.Surface = rest, "desktop"
			}
			list = append(list, l)
		}
	}
	return list
}

func resolve(t *testing.T, text string, args map[string]any) catalog.Call {
	t.Helper()
	call, err := catalog.Resolve(text, args)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return call
}

func TestLabelledSentences(t *testing.T) {
	for _, name := range []string{"developed", "held-out"} {
		t.Run(name, func(t *testing.T) {
			var right, refused, wrong int
			for _, l := range load(t, name) {
				got, err := nl.Parse(l.text, l.options)
				if scheme, _, _ := strings.Cut(l.want, "?"); len(l.want) > 1 && !strings.Contains(scheme, "://") {
					l.want = "browser://" + l.want
				}
				switch {
				case l.want == "-" && wire.Is(err, wire.Unclear, wire.Negated), l.want == "!" && wire.Is(err, wire.Negated):
					right++
				case err != nil:
					refused++
					t.Errorf("refused %q: %v; want %s", l.text, err, l.want)
				case len(l.want) > 1 && reflect.DeepEqual(resolve(t, got.String(), nil), resolve(t, l.want, nil)):
					right++
				default:
					wrong++
					t.Errorf("WRONG: %q gave %s; want %s", l.text, got, l.want)
				}
			}
			t.Logf("%d right, %d refused though clear, %d wrong", right, refused, wrong)
		})
	}
}

// Whatever is added to a good sentence, it must not be done as if that had not been said.
func TestNoQualifierIsDropped(t *testing.T) {
	frames := []string{"don't @", "do not @", "never @", "nie @", "if it rains, @", "jeśli trzeba, @", "should I @", "maybe @", "I will @", "remember to @", "tomorrow @",
		"@ if needed", "@ and then go back", "@ a następnie wróć", "@ i wróć", "@, go back", "@; reload", "@\nreload", "@ tomorrow", "@ jutro", "@ at 5", "@ in 5 minutes",
		"@ za godzinę", "@ - not", "@ (not yet)", "@ unless it is late", "@ when done", "@ on Friday", "@ twice", "@ or not"}
	for _, l := range slices.Concat(load(t, "developed"), load(t, "held-out")) {
		for _, frame := range frames {
			text := strings.Replace(frame, "@", strings.TrimRight(l.text, ".!? "), 1)
			if got, err := nl.Parse(text, l.options); err == nil {
				t.Errorf("%q gave %s", text, got)
			}
		}
	}
}

func TestEveryPhraseMeansItsRow(t *testing.T) {
	fill := strings.NewReplacer("{url}", "https://example.com", "{key}", "F5", "{dy}", "5", "{name}", "tea", "{skill}", "tea")
	for _, phrasing := range catalog.Phrasebook {
		u, _ := uri.Parse(phrasing.URI)
		action, _, err := catalog.Lookup(u)
		if err != nil {
			t.Fatalf("%s is no row: %v", phrasing.URI, err)
		}
		options := nl.Options{}
		if action.Scheme == "desktop" {
			options.Surface = "desktop"
		}
		value := "5"
		if action.Resource == "timezone" {
			value = "UTC"
		}
		for _, phrase := range phrasing.Phrases {
			text := strings.ReplaceAll(fill.Replace(catalog.Plain(phrase)), "{value}", value)
			if got, err := nl.Parse(text, options); err != nil || got.URI != action.URI() {
				t.Errorf("%q gave %v, %v; want %s", text, got, err, action.URI())
			}
		}
	}
}

func TestQuotedTextIsExact(t *testing.T) {
	for _, marks := range []string{`""`, "''", "„”", "„“", `„"`, "“”", "””", "‘’", "‚’", "«»", "»«", "‹›", "「」", "``"} {
		for _, text := range []string{"", " a  b ", "nie klikaj, and then?", "on laptop", "please", "a+b&c=d#e%20", "two\nlines", "e\u0301 🙂", `C:\new`, "${x}"} {
			pair := []rune(marks)
			got, err := nl.Parse("type "+string(pair[0])+text+string(pair[1])+".", nl.Options{})
			if err != nil || got.URI != "browser://page/type" || resolve(t, got.String(), nil).Args["text"] != text {
				t.Errorf("%q in %s gave %v, %v", text, marks, got, err)
			}
		}
	}
}

func TestLimbs(t *testing.T) {
	for text, want := range map[string]string{
		"click Save on kitchen":                "browser://kitchen/page/click?name=Save",
		"click Save on attic":                  "",
		"click Save on the machine attic":      "browser://attic/page/click?name=Save",
		"on laptop click Save on the desktop":  "desktop://laptop/screen/click?name=Save",
		"on laptop click Save on kitchen":      "",
		"kliknij Zapisz na pulpicie na macu":   "desktop://mac/screen/click?name=Zapisz",
		"click on kitchen":                     "browser://page/click?name=kitchen",
		"lock the screen on all":               "",
		"\ufeffprzewin\u0301\u00a0w do\u0301ł": "browser://page/scroll?dy=600",
	} {
		if got, _ := nl.Parse(text, nl.Options{Limbs: []string{"kitchen", "mac"}}); got.String() != want {
			t.Errorf("%q gave %q; want %q", text, got, want)
		}
	}
}

func TestRefusalHintsAndKeepsQuiet(t *testing.T) {
	_, err := nl.Parse("type hunter2 somewhere", nl.Options{})
	if r := wire.Failure(err, wire.No); r.Status != wire.NeedsHuman || !strings.Contains(r.Error.Next, `type "{text}"`) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %s: %v", r.Status, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, l := range load(f, "developed") {
		f.Add(l.text, l.options.Surface != "")
	}
	quotes := regexp.MustCompile("[\"'„“”‘’‚«»‹「`]")
	negated := regexp.MustCompile(`(?i)(^| )(not|never|nigdy|if|then)( |$)`)
	f.Fuzz(func(t *testing.T, text string, onDesktop bool) {
		got, err := nl.Parse(text, nl.Options{Surface: map[bool]string{true: "desktop"}[onDesktop]})
		if err != nil {
			if !wire.Is(err, wire.Negated, wire.Unclear, wire.BadRequest, wire.TooLarge) || wire.AsError(err).Next == "" {
				t.Fatalf("%q: %v", text, err)
			}
			return
		}
		if !reflect.DeepEqual(resolve(t, got.String(), nil), resolve(t, got.URI, got.Args)) {
			t.Fatalf("%s does not say %v", got, got.Args)
		}
		guarded := strings.HasPrefix(got.URI, "shell:") || strings.HasPrefix(got.URI, "fs:") || strings.HasSuffix(got.URI, "window/close")
		if !quotes.MatchString(text) && (guarded || negated.MatchString(text)) {
			t.Fatalf("%q gave %s", text, got)
		}
	})
}

// BenchmarkParse shows that the time for each byte does not grow with the text.
func BenchmarkParse(b *testing.B) {
	for _, c := range []struct{ name, text string }{
		{"sentence", "Please click the Save button on laptop."},
		{"word-10kB", "press " + strings.Repeat("ctrl+", 2_000)}, {"word-100kB", "press " + strings.Repeat("ctrl+", 20_000)},
		{"quotes-10kB", "type " + strings.Repeat("'a", 5_000)}, {"quotes-100kB", "type " + strings.Repeat("'a", 50_000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(c.text)))
			for b.Loop() {
				_, _ = nl.Parse(c.text, nl.Options{})
			}
		})
	}
}
