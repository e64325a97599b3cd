package todo

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"limbic/brain/plan"
)

const clean = "# Today\n\n- [ ] Look up Zoë's invoice 🧾\n  - `browser://page/type?selector=%23no&text=A7`\n  - expect: url~invoice?no=A7\n  - `browser://page/back`\n" +
	"- [x] Old\n  - anything at all\n- [ ] go to http://127.0.0.1/next\n  - expect: text~Next page\n"

// meaning is what would run, without the lines that it is on.
func meaning(data []byte) (string, error) {
	f, err := Parse(data)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, task := range f.Pending() {
		p, err := task.Plan()
		if err != nil {
			return "", err
		}
		for _, step := range p.Steps {
			fmt.Fprintln(&out, step.Call, step.With)
		}
	}
	return out.String(), (&Queue{}).Check(f)
}

func saved() map[string]string {
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(swap("\n", "\r\n"))
		return text
	}
	return map[string]string{
		"clean": clean, "crlf": swap("\n", "\r\n"), "cr": swap("\n", "\r"), "mixed": swap("`\n", "`\r\n"), "doubled cr": swap("\n", "\r\r\n"),
		"bom": "\ufeff" + clean[9:], "utf-16le": utf16(unicode.LittleEndian), "utf-16be": utf16(unicode.BigEndian),
		"no final newline": strings.TrimSpace(clean), "trailing spaces": swap("\n", " \t \n"), "blank lines": swap("\n", "\n\n"),
		"stars": swap("- ", "* "), "pluses": swap("- ", "+ "), "numbers": swap("- [", "10. ["), "brackets": swap("  - ", "  1) "), "dots": swap("- ", "• "),
		"tabs": swap("  - ", "\t-\t"), "one space": swap("  - ", " - "), "deep": swap("  - ", "\n          - "), "no-break spaces": swap("  - ", "\u00a0\u00a0-\u00a0", "[ ]", "[\u00a0]"),
		"no space": swap("- [", "-[", "- `", "-`"), "no bullets": swap("- [", "[", "  - `", "  `", "- expect", "expect"), "capitals": swap("[x]", "[X]", "expect:", "Expect:"),
		"bold": swap("expect:", "**Expect:**"), "no backticks": swap("`", ""), "smart quotes": swap("`b", "“b", "`\n", "”\n", "~Next page", "~„Next page”"),
		"titles": swap("- `", "- Now do `", "`\n", "` (quickly)\n"), "arrows": swap("next\n", "next    ← no steps: NL → URI\n", "page\n", "page <- why\n"),
		"comments":  swap("next\n", "next <!-- urn:uriloop:task:7 --> <!-- hm -->\n") + "<!--\n- [ ] Not now\n  - `browser://page/reload`\n-->\n",
		"examples":  "```md\n- [ ] Example\n  - `browser://page/reload`\n```\n" + swap("back`\n", "back`\n    ~~~\n    - expect: text~no\n    ~~~\n"),
		"prose":     "Use `browser://page/click`.\n- milk\n- [a](b)\n" + swap("🧾\n", "🧾\n  She rang.\n  - note: see browser://page/read\n", "- [x]", "## Later\n- [x]"),
		"nested":    "- [ ] All of it\n  " + strings.ReplaceAll(clean[9:], "\n", "\n  "),
		"held back": clean + "- [!] Failed\n  - `browser://page/back`\n  - [ ] Only then\n    - `browser://page/reload`\n",
	}
}

func TestAFileMeansTheSameHoweverItWasSaved(t *testing.T) {
	const want = "browser://page/type?selector=%23no&text=A7 map[expect:[url~invoice?no=A7]]\nbrowser://page/back map[]\n" +
		"browser://page/navigate map[expect:[text~Next page] url:http://127.0.0.1/next]\n"
	for name, text := range saved() {
		if got, err := meaning([]byte(text)); got != want || err != nil {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
		keepsItsBytes(t, []byte(text))
	}
}

func TestNothingIsSilentlyIgnored(t *testing.T) {
	const task, back = "- [ ] A\n", "  - `browser://page/back`\n"
	for text, want := range map[string]string{
		task + "- `browser://page/back`\n":                          "line 2: this step or expectation belongs to no task",
		task + back + "\nexpect: text~a\n":                          "line 4: this step or expectation belongs to no task",
		task + back + "\x1b[32m- [ ] B\x1b[0m\n":                    "line 3: this task is in a quotation",
		task + back + "  - click Save\n":                            "line 3: this item is neither",
		task + back + "  - expct: text~a\n":                         "line 3: this looks like an expectation",
		task + back + "  - expect: Saved\n":                         "line 3: cannot read an expect",
		task + back + "  - expect: text~a, url~b\n":                 "line 3: this expectation has more",
		task + back + "  - expect: text~a\n    and more\n":          "line 4: this may be the rest",
		task + back + "  then `browser://page/reload`\n":            "line 3: this has a URI",
		task + "  - `browser://page/back` expect: text~a\n":         "line 2: this item has more",
		task + "  - `browser://page/back`, `browser://page/back`\n": "line 2: this item has more",
		task + "  - `browser://page/type?text=a\n":                  "line 2: the backticks are not",
		task + "  - `browser://page/type?text=a`&submit=true\n":     "line 2: a part of the URI",
		task + "  - browser://page/type?text=a (the name)\n":        "line 2: this URI has a space",
		task + "  - `browser://page/clik`\n":                        "line 2: there is no action",
		task + "  - `browser://page/click?nam=a`\n":                 "line 2, step 1: click has no argument",
		task + "  - `browser://page/navigate?url=${base}`\n":        "line 2, step 1: ${base} names no",
		task + "  - [ ] B\n  " + back + back:                        "line 4: this comes after a task",
		"- [ ] Try `browser://page/reload`\n" + back:                "line 1: this task has a URI",
		"- [] A\n":                                                     "line 1: [] is not a mark",
		"\r\n- [-] A\r\n":                                              "line 2: [-] is not a mark",
		"> - [ ] A\n":                                                  "line 1: this task is in a quotation",
		"Like so:\n\n    - [ ] A\n":                                    "line 3: this task is indented so far",
		"```\n" + task + back:                                          "line 1: this code fence is never closed",
		"<!--\n" + task + back:                                         "line 1: this comment is never closed",
		"- [ ] A <!-- off\n" + back + "-->\n":                          "line 1: a comment starts",
		"<details>\n```\n" + task + back + "```\n":                     "line 2: Markdown does not take this",
		task + "  - `browser://page/type?text=Zo\xeb`\n":               "line 2 is not UTF-8",
		"- [ ] don't click Save\n":                                     "line 1: the sentence is negated",
		"- [ ] Do not run `browser://page/back`\n":                     "line 1: the sentence is negated",
		"- [ ] click Save\n  but not before Monday\n":                  "line 1: the sentence is",
		"- [ ] Never do these\n  - [ ] click Save\n":                   "line 1: the sentence is negated",
		"- [ ] sort out the accounts\n  - expect: text~All sorted out": "line 1: the sentence is not",
	} {
		if got, err := meaning([]byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gave %q, %v; want %s", text, got, err, want)
		}
	}
}

// keepsItsBytes marks each task of a file that parses, and takes the mark and the id out again by hand.
func keepsItsBytes(t *testing.T, data []byte) {
	f, err := Parse(data)
	if err != nil {
		if !regexp.MustCompile(`^line \d+`).MatchString(err.Error()) {
			t.Fatalf("%q names no line: %v", data, err)
		}
		return
	}
	all, _ := Parse(data) // gets every mark in turn
	for i, task := range f.Tasks {
		_, _ = task.Plan()
		if again, err := Parse(all.set(all.Tasks[i], Failed, fmt.Sprint("n", i/2))); err != nil || !slices.EqualFunc(all.Tasks, again.Tasks, func(a, b *Task) bool {
			return a.mark == b.mark && a.id == b.id && a.Mark == b.Mark && a.ID == b.ID && a.copied == b.copied && a.words == b.words
		}) {
			t.Fatalf("%q, marked up to task %d, is not what a new reading gives: %v", data, i, err)
		}
		alone, _ := Parse(data)
		marked := alone.set(alone.Tasks[i], Failed, "n3w")
		again, err := Parse(marked)
		if err != nil || len(again.Tasks) != len(f.Tasks) {
			t.Fatalf("%q is another file once marked: %q, %v", data, marked, err)
		}
		if now := again.Tasks[i]; now.Mark != Failed || now.ID != "n3w" || now.words != task.words {
			t.Fatalf("%q has %+v once marked", data, now)
		}
		if task.ID != "" || task.mark[1]-task.mark[0] > 1 || bytes.Contains(data, []byte("n3w")) {
			continue
		}
		comment := f.encode(" <!-- urn:limbic:task:n3w -->")[len(f.encode("")):]
		differ := 0
		rest := bytes.Replace(marked, comment, nil, 1)
		for n := 0; n < len(data) && len(rest) == len(data); n++ {
			if rest[n] != data[n] {
				differ++
			}
		}
		if len(rest) != len(data) || differ > 1 {
			t.Fatalf("%q became %q", data, marked)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range saved() {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) < plan.MaxSize {
			keepsItsBytes(t, data)
		}
	})
}
