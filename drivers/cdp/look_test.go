package cdp

import (
	"image"
	"os"
	"regexp"
	"strings"
	"testing"

	"limbic/drivers/surface"
)

// What a tab does is tested on a real browser in package session.

const sample = `{"version":1,"width":800}` + "\n7\t2\t3\t-5\t10\t20\t30\ttextbox\ta\\tb\tc:\\\\n\\nd\t\n"

func TestDecode(t *testing.T) {
	w := &world{serial: 1}
	want := surface.Node{ID: 1<<32 | 7, Depth: 2, State: surface.Control | surface.Editable, Box: image.Rect(-5, 10, 15, 40), Role: "textbox", Name: "a\tb", Value: "c:\\n\nd"}
	for _, text := range []string{sample, `{"version":1}` + "\n"} { // the second means "as before"
		if err := w.decode(text); err != nil || len(w.nodes) != 1 || w.nodes[0] != want {
			t.Errorf("decode(%q) gave %+v, %v", text, w.nodes, err)
		}
	}
}

func TestThePageScriptHasTheSameStates(t *testing.T) {
	script, _ := pageFiles.ReadFile("page/tree.js")
	source, err := os.ReadFile("../surface/view.go")
	if err != nil {
		t.Fatal(err)
	}
	theirs := strings.Fields(strings.NewReplacer(",", " ", "_", "").Replace(regexp.MustCompile(`(?s)const \[(CONTROL.*?)\]`).FindStringSubmatch(string(script))[1]))
	_, states, _ := strings.Cut(string(source), "// The states.")
	states, _, _ = strings.Cut(states, "// Only desktops")
	ours := regexp.MustCompile(`(?m)^\t\w+`).FindAllString(states, -1)
	if got, want := strings.Join(theirs, " "), strings.Join(strings.Fields(strings.Join(ours, " ")), " "); !strings.EqualFold(got, want) {
		t.Errorf("the script has\n%s\nand package surface\n%s", got, want)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		w := &world{serial: 1}
		if w.decode(text) == nil && len(w.nodes) > strings.Count(text, "\n")+1 {
			t.Errorf("%d nodes came of %q", len(w.nodes), text)
		}
	})
}
