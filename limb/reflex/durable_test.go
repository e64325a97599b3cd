package reflex

import (
	"encoding/json"
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"

	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

// sketch makes a tree of lines such as "  button Save", each on a line of its own on the screen. A * marks the target, and a ~ a clue.
func sketch(lines string) (t *tree, target int) {
	view := &surface.View{HasTree: true}
	for i, line := range strings.Split(lines, "\n") {
		line, marked := strings.CutSuffix(line, "*")
		if marked {
			target = i
		}
		role, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		node := surface.Node{ID: surface.ID(i + 1), Depth: len(line) - len(strings.TrimLeft(line, " ")), Role: role, Name: name, Box: image.Rect(0, 20*i, 90, 20*i+20)}
		if role == "button" || role == "link" || role == "clickable" {
			node.State = surface.Control
		}
		if clue, ok := strings.CutPrefix(name, "~"); ok {
			node.Name, node.Hint, node.State = "", clue, node.State|surface.Clue
		}
		view.Nodes = append(view.Nodes, node)
	}
	return newTree(view, nil), target
}

// finds runs a durable locator as a replay would, after its trip through JSON.
func finds(t testing.TB, in *tree, loc Locator) []int {
	var sent Locator
	data, _ := json.Marshal(loc.args(&Secrets{}))
	if err := json.Unmarshal(data, &sent); err != nil {
		t.Fatal(err)
	}
	screen := NewSession(&Secrets{}, 0).NewScreen(nil)
	screen.adopt(in.View, 0)
	_, list, _ := (&Step{screen: screen}).search(sent, nil) // a missing within is no match
	return list
}

func TestADurableLocatorFindsItsElementOrNothing(t *testing.T) {
	for _, tt := range []struct{ name, taught, changed, gone string }{
		{"a longer name", "button Delete*\nbutton Delete all", "button Delete all\nbutton delete*", "button Delete all\nlink Delete"},
		{"the only row", "row\n cell Invoice 104\n button Pay*",
			"row\n cell Invoice 1041\n button Pay\nrow\n cell Invoice 104\n button Pay*", "row\n cell Invoice 104 B\n button Pay\nrow\n cell Invoice 9\n cell Invoice 104\n button Pay"},
		{"numbered rows", "row\n cell 1\n cell Ada\n button Pay\nrow\n cell 2\n cell Bo\n button Pay*",
			"row\n cell 1\n cell Bo\n button Pay*\nrow\n cell 2\n cell Ada\n button Pay", "row\n cell 1\n cell Ada\n button Pay\nrow\n cell 2\n cell Bob\n button Pay"},
		{"a shared first cell", "row\n cell Open\n cell Ada\n button Pay*\nrow\n cell Open\n cell Bo\n button Pay",
			"row\n cell Open\n cell Bo\n button Pay\nrow\n cell Late\n cell Ada\n button Pay*", "row\n cell Open\n cell Bo\n button Pay"},
		{"a row's own link", "row\n cell 7\n link Ada*\n cell Unpaid", "row\n cell 8\n link Ada*\n cell Paid", "row\n cell 7\n link Adam\n cell Unpaid"},
		{"a dialog", "dialog Rename\n button OK*", "button OK\ndialog Rename\n button OK*", "dialog Delete all\n button OK"},
		{"a section", "heading Billing\nbutton Edit\nheading Shipping\nbutton Edit*", "heading Shipping\nbutton Edit*\nheading Billing\nbutton Edit", "heading Billing\nbutton Edit"},
		{"no name", "item\n text Tea\n button*\nitem\n text Jam\n button", "item\n text Jam\n button\nitem\n text Tea\n button Buy\n button*", "item\n text Tea\n button Buy"},
		{"a state first", "row\n cell Shipped\n cell Ada\n button Undo\nrow\n cell Pending\n cell Bo\n button Undo*",
			"row\n cell Pending\n cell Cy\n button Undo\nrow\n cell Pending\n cell Bo\n button Undo*", "row\n cell Pending\n cell Cy\n button Undo"},
		{"a date and a price first", "row\n cell 2 Jan 2027\n cell $7.00\n link Edit\n cell Bo\n button Undo*",
			"row\n cell 3 Jan 2027\n cell $8.00\n link Edit\n cell Bo\n button Undo*", "row\n cell 2 Jan 2027\n cell $7.00\n link Edit\n cell Cy\n button Undo"},
		{"a column of kinds", "row\n cell Fruit\n cell Fig\n button Buy\nrow\n cell Fruit\n cell Plum\n button Buy\nrow\n cell Drink\n cell Tea\n button Buy*",
			"row\n cell Drink\n cell Gin\n button Buy\nrow\n cell Drink\n cell Tea\n button Buy*", "row\n cell Drink\n cell Gin\n button Buy"},
		{"a customer before the number", "row\n cell Ada\n cell Order 104\n button Pay*",
			"row\n cell Ada\n cell Order 105\n button Pay\nrow\n cell Ada\n cell Order 104\n button Pay*", "row\n cell Ada\n cell Order 105\n button Pay"},
		{"icons", "item\n text Tea\n button ~fa-pen\n button ~fa-solid fa-box*\n button ~fa-trash",
			"item\n text Tea\n button ~x7 fa-box*\n button ~fa-trash", "item\n text Tea\n button ~fa-pen\n button ~fa-solid fa-box-open"},
		{"a counter", "navigation\n listitem\n  link Inbox (3)*", "navigation\n listitem\n  link Inbox*", "navigation\n listitem\n  link Inbox old (3)"},
		{"no counter", "link Report (3)*", "link Report (2)\nlink Report (3)*", "link Report (2)"},
		{"two tables", "table Due\n row\n  cell Ada\n  button Pay*\ntable Old\n row\n  cell Ada\n  button Pay",
			"table Old\n row\n  cell Ada\n  button Pay\ntable Due\n row\n  cell Ada\n  button Pay*", "table Due\n row\n  cell Bo\n  button Pay\ntable Old\n row\n  cell Ada\n  button Pay"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			taught, i := sketch(tt.taught)
			loc, sure := taught.durable(i)
			changed, want := sketch(tt.changed)
			gone, _ := sketch(tt.gone)
			if first, again, none := finds(t, taught, loc), finds(t, changed, loc), finds(t, gone, loc); !sure || !slices.Equal(first, []int{i}) || !slices.Equal(again, []int{want}) || len(none) > 0 {
				t.Errorf("%v (sure: %v) finds %v, %v and %v; want %d, %d and none", loc.args(&Secrets{}), sure, first, again, none, i, want)
			}
		})
	}
}

func TestARowIsNeverKnownByItsPosition(t *testing.T) {
	twins, i := sketch("row\n cell 1\n cell Tea\n button Remove\nrow\n cell 2\n cell Tea\n button Remove*")
	if loc, sure := twins.durable(i); sure || len(finds(t, twins, loc)) != 2 {
		t.Errorf("got %v, want one that is ambiguous", loc.args(&Secrets{}))
	}
}

func TestALessonKeepsNothingConfidential(t *testing.T) {
	for _, label := range []string{"Password", "API token", "CVV", "Verification code"} {
		page, _ := sketch("item\n textbox " + label + "\n button Show")
		page.Nodes[1].State, page.Nodes[1].Value = surface.Control|surface.Editable, "hunter2"
		lesson := NewSession(&Secrets{}, 0).NewLesson(false, "")
		lesson.Learn(surface.Deed{Act: surface.Wrote, View: page.View, Node: 2, Text: "hunter2"})
		lesson.Learn(surface.Deed{Act: surface.Clicked, View: page.View, Node: 3, Button: "left"})
		if steps := lesson.Steps(0); len(steps) != 2 || steps[0].Ask == "" || strings.Contains(fmt.Sprint(steps), "hunter2") {
			t.Errorf("%s: %v", label, steps)
		}
	}
}

func TestKeysInADesktopsOpenListAreNoSteps(t *testing.T) {
	page, _ := sketch("combobox Country")
	page.Nodes[0].State = surface.Control
	lesson := NewSession(&Secrets{}, 0).NewLesson(true, "")
	for _, key := range []string{"Escape", "ArrowDown"} {
		lesson.Learn(surface.Deed{Act: surface.Clicked, View: page.View, Node: 1, Button: "left"})
		lesson.Learn(surface.Deed{Act: surface.Struck, View: page.View, Chord: wire.Chord{Key: key}})
	}
	lesson.Learn(surface.Deed{Act: surface.Chose, View: page.View, Node: 1, Text: "Ghana"})
	if lesson.End(); lesson.Len() != 1 || lesson.Steps(0)[0].Action != "select" {
		t.Errorf("got %v", lesson.Steps(0))
	}
}

func TestACheckLeavesOutWhatWillDiffer(t *testing.T) {
	for _, tt := range []struct{ url, title, nodes, want string }{
		{"http://a/orders/8812/done?t=5", "Shop", "text x", "url~/orders/"},
		{"http://a/aXbYcZdd", "Shop", "text x", ""},
		{"http://a/#/inbox", "Shop", "text x", "url~/#/inbox"},
		{"http://a/", "(3) Inbox", "text x", "title~Inbox"},
		{"http://a/", "Shop", "status Saved on Monday at 10:15", "text~Saved on"},
		{"http://a/", "Shop", "status Order 7 placed", "text~Order"},
		{"http://a/", "Shop", "status Thanks, Ada King", "text~Thanks"},
		{"http://a/", "Shop", "status Saving…", ""},
		{"http://a/", "Shop", "status 4 items", ""},
		{"http://a/", "Shop", "dialog Confirm", "element~dialog Confirm"},
	} {
		before, _ := sketch("status 3 items")
		after, _ := sketch(tt.nodes)
		before.URL, before.Title, after.URL, after.Title = "http://a/", "Shop", tt.url, tt.title
		if got := after.check(before, []string{"Ada King"}, false); got != tt.want {
			t.Errorf("%+v: got %q", tt, got)
		}
	}
}

func BenchmarkDurable(b *testing.B) {
	for _, rows := range []int{20, 1000} {
		var lines []string
		for n := range rows {
			lines = append(lines, fmt.Sprintf("row\n cell Invoice %d\n cell Open\n link Edit\n button Pay*", n))
		}
		page, i := sketch(strings.Join(lines, "\n"))
		b.Run(fmt.Sprint(rows, " rows"), func(b *testing.B) {
			for b.Loop() {
				page.durable(i)
			}
		})
	}
}
