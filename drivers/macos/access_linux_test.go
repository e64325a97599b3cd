package macos

import (
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"

	"limbic/drivers/desktop"
	"limbic/drivers/drivertest"
	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

var somewhere = image.Rect(20, 30, 60, 40)

func field(title, value string, more ...any) *widget {
	w := part("AXTextField", title, somewhere, append(more, "AXValue", value)...)
	w.settable = []string{"AXValue", "AXFocused", "AXSelectedTextRange"}
	return w
}

func pressable(w *widget, answer axError) *widget {
	w.actions = map[string]func() axError{"AXPress": func() axError { w.values["presses"] = w.values.number("presses") + 1; return answer }}
	return w
}

func (m *mac) frame() surface.ID {
	frames, err := m.access.Frames(m.t.Context(), 7)
	must(m.t, err)
	return frames[0].ID
}

func (m *mac) tree() []surface.Node {
	nodes, err := m.access.Tree(m.t.Context(), m.frame())
	must(m.t, err)
	return nodes
}

func named(t *testing.T, nodes []surface.Node, name string) surface.Node {
	t.Helper()
	i := slices.IndexFunc(nodes, func(n surface.Node) bool { return n.Name == name })
	if i < 0 {
		t.Fatalf("there is no %q in %s", name, outline(nodes))
	}
	return nodes[i]
}

func outline(nodes []surface.Node) string {
	var lines []string
	for _, n := range nodes {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(strings.Repeat(">", n.Depth), n.Role, " ", n.Name, " ", n.Value)))
	}
	return strings.Join(lines, "|")
}

func stale(err error) bool {
	obstacle, ok := errors.AsType[*surface.Obstacle](err)
	return ok && obstacle.Code == wire.Stale
}

func TestATreeSaysWhatTheWindowShows(t *testing.T) {
	label, save := part("AXStaticText", "", somewhere, "AXValue", "Name:"), part("AXButton", "Save", somewhere, "AXEnabled", false)
	secret := field("Password", "hunter2", "AXSubrole", "AXSecureTextField", "AXNumberOfCharacters", 7, "AXChildren", []*widget{part("AXStaticText", "hunter2", somewhere)})
	rows := slices.Repeat([]*widget{part("AXRow", "far", somewhere)}, 500)
	m := newMac(t, part("AXButton", "close", somewhere, "AXSubrole", "AXCloseButton"), part("AXGroup", "", somewhere, "AXChildren", []*widget{
		field("", "Ada 😀", "AXTitleUIElement", label), secret, part("AXCheckBox", "Bold", somewhere, "AXValue", 1), save, {failure: -25202},
		part("AXTable", "Files", somewhere, "AXChildren", rows, "AXVisibleRows", []*widget{part("AXRow", "near", somewhere)}),
		part("AXGroup", "Sure?", somewhere, "AXSubrole", "AXApplicationAlertDialog"),
		part("AXScrollArea", "", somewhere, "AXChildren", []*widget{part("AXLink", "More", somewhere.Add(image.Pt(0, 30)))})}))
	nodes := m.tree()
	if got, want := outline(nodes), "textbox Name Ada 😀|textbox Password "+wire.Mask+"|checkbox Bold|button Save|table Files|>row near|dialog Sure?|link More"; got != want {
		t.Fatalf("the tree is\n%s, want\n%s", got, want)
	}
	for name, state := range map[string]surface.State{"Name": surface.Editable, "Password": surface.Password, "Bold": surface.Checked, "Save": surface.Disabled, "More": surface.Offscreen} {
		if n := named(t, nodes, name); !n.State.Has(state) {
			t.Errorf("%+v lacks the state %b", n, state)
		}
	}
	if box := named(t, nodes, "Save").Box; box != image.Rect(140, 80, 220, 100) || len(save.asked) != 1 {
		t.Errorf("the button is at %v, and was asked %q", box, save.asked)
	}
	if n, err := m.access.Inspect(t.Context(), named(t, nodes, "Password").ID); n.Value != strings.Repeat(wire.Mask, 7) {
		t.Errorf("the password is %+v: %v", n, err)
	}
	if again := m.tree(); !slices.Equal(again, nodes) {
		t.Errorf("a second look gives %+v", again)
	}
}

func TestElementsGoStaleAndAreReleased(t *testing.T) {
	button := pressable(part("AXButton", "OK", somewhere), 0)
	m, ctx := newMac(t, button), t.Context()
	frame, id := m.frame(), m.tree()[0].ID
	m.change(func() { button.failure = -25204 })
	_, err := m.access.Tree(ctx, frame)
	refused(t, err, wire.Timeout, "did not answer")
	m.change(func() { button.failure = -25202 })
	if delivered, _, err := m.access.Do(ctx, id, surface.Input{Kind: surface.Click}); delivered != wire.No || !stale(err) {
		t.Errorf("a click on what has gone: delivered %s: %v", delivered, err)
	}
	if m.tree(); len(m.access.known) != 1 {
		t.Errorf("%d elements are kept for an empty window", len(m.access.known))
	}
	m.change(func() { button.failure, button.values["AXChildren"] = 0, []*widget{button} }) // a circle
	m.tree()
	m.change(func() { m.running = nil })
	if frames, err := m.access.Frames(ctx, 0); frames != nil || err != nil || len(m.access.known)+len(m.access.hashed)+len(m.access.woken) > 0 {
		t.Errorf("once the application has ended, %v are kept: %v", m.access.known, err)
	}
	if _, err := m.access.Inspect(ctx, frame); !stale(err) {
		t.Errorf("its window gives %v", err)
	}
}

func TestDirectInputIsJudgedByWhatTheApplicationDid(t *testing.T) {
	name := field("Name", "Ada 😀")
	ok, slider := pressable(part("AXButton", "OK", somewhere), 0), field("Level", "", "AXRole", "AXSlider")
	m := newMac(t, name, ok, slider, pressable(part("AXButton", "Edit", somewhere), -25205), part("AXButton", "Inert", somewhere),
		pressable(part("AXButton", "Slow", somewhere), -25204), pressable(part("AXButton", "Off", somewhere, "AXEnabled", false), 0))
	nodes, click := m.tree(), surface.Input{Kind: surface.Click}
	for _, each := range []struct {
		name string
		in   surface.Input
		want string
	}{
		{"Name", surface.Input{Kind: surface.Append, Text: "x"}, "no unsupported"}, {"Name", surface.Input{Kind: surface.Focus}, "yes <nil>"}, {"OK", click, "yes <nil>"},
		{"Level", surface.Input{Kind: surface.Replace, Text: "0.5"}, "yes <nil>"}, {"Level", surface.Input{Kind: surface.Replace, Text: "NaN"}, "takes a number"},
		{"Edit", click, "unknown the application may"}, {"Inert", click, "no unsupported"},
		{"Slow", click, "unknown the application may"}, {"Off", click, "no disabled"},
	} {
		delivered, _, err := m.access.Do(t.Context(), named(t, nodes, each.name).ID, each.in)
		if got := fmt.Sprintf("%s %v", delivered, err); !strings.Contains(got, each.want) {
			t.Errorf("%s: %s, want %s", each.name, got, each.want)
		}
	}
	if name.text("AXValue") != "Ada 😀" || name.values["AXSelectedTextRange"] != (cfRange{6, 0}) || ok.values["presses"] != 1.0 || slider.values["AXValue"] != 0.5 {
		t.Errorf("the application has %v, %v and %v", name.values, ok.values, slider.values)
	}
}

func TestMenusAndShortcuts(t *testing.T) {
	trash := pressable(part("AXMenuItem", "Move to Trash", image.Rectangle{}, "AXMenuItemCmdChar", "\b", "AXMenuItemCmdModifiers", 2), 0)
	menu, send := part("AXMenu", "", image.Rectangle{}, "AXChildren", []*widget{part("AXMenuItem", "", image.Rectangle{}), trash}), part("AXButton", "Send", somewhere)
	m, ctx := newMac(t, send), t.Context()
	m.change(func() {
		m.app.values["AXMenuBar"] = part("AXMenuBar", "", somewhere, "AXChildren", []*widget{part("AXMenuBarItem", "File", somewhere, "AXChildren", []*widget{menu})})
		m.window.values["AXDefaultButton"], send.values["AXWindow"] = send, m.window
	})
	nodes := m.tree()
	items, err := m.access.Menus(ctx, m.frame())
	if got := outline(nodes) + " and " + outline(items); got != "menubar|>menuitem File|button Send and menuitem File|>menuitem Move to Trash" {
		t.Fatalf("there are %s: %v", got, err)
	}
	if keys, err := m.access.Shortcut(ctx, items[1].ID); keys != (surface.Shortcut{Keys: ";;meta+alt+Backspace"}) {
		t.Errorf("the item has %+v: %v", keys, err)
	}
	if keys, err := m.access.Shortcut(ctx, nodes[2].ID); keys != (surface.Shortcut{Default: true, Keys: ";;Enter"}) {
		t.Errorf("the button has %+v: %v", keys, err)
	}
	if _, _, err := m.access.Do(ctx, items[1].ID, surface.Input{Kind: surface.Click}); trash.values["presses"] != 1.0 {
		t.Errorf("the closed menu's item was not chosen: %v", err)
	}
	m.change(func() { menu.values["AXSize"] = cgSize{50, 50} })
	if nodes = m.tree(); !named(t, nodes, "File").State.Has(surface.Expanded) || named(t, nodes, "Move to Trash").ID != items[1].ID {
		t.Errorf("with the menu open, the tree is %+v", nodes)
	}
	m.change(func() { m.app.values["AXFocusedWindow"] = &widget{} })
	if items, err := m.access.Menus(ctx, m.frame()); items != nil || err != nil {
		t.Errorf("a window that the menus would not act on is offered %v: %v", items, err)
	}
}

func TestAMenuItemsMarkIsItsState(t *testing.T) {
	nodes := newMac(t, part("AXMenuItem", "Ruler", somewhere, "AXMenuItemMarkChar", "✓"), part("AXMenuItem", "Bold", somewhere, "AXMenuItemMarkChar", "-"), part("AXMenuItem", "Zoom", somewhere)).tree()
	for name, want := range map[string]surface.State{"Ruler": surface.Checkable | surface.Checked, "Bold": surface.Checkable | surface.Mixed, "Zoom": 0} {
		if got := named(t, nodes, name).State & (surface.Checkable | surface.Checked | surface.Mixed); got != want {
			t.Errorf("%s has the state %b, want %b", name, got, want)
		}
	}
}

func TestElectronIsAskedOnceAndWaitedFor(t *testing.T) {
	m, requests := newMac(t), 0
	m.change(func() {
		m.app.settable, m.app.written = []string{"AXManualAccessibility"}, func(string, any) { requests++ }
	})
	frame := m.frame()
	var nodes []surface.Node
	done := make(chan error)
	m.change(func() { m.window.asked = nil })
	go func() {
		var err error
		nodes, err = m.access.Tree(t.Context(), frame)
		done <- err
	}()
	drivertest.Until(t, "a first look", func() (looked bool) {
		m.change(func() {
			if looked = m.window.asked != nil; looked {
				m.window.values["AXChildren"] = []*widget{part("AXWebArea", "Chat", somewhere)}
			}
		})
		return looked
	})
	must(t, <-done)
	if m.tree(); outline(nodes) != "document Chat" || requests != 1 {
		t.Errorf("after %d requests the tree is %s", requests, outline(nodes))
	}
}

func TestAScreenWorksAWindowByTreeAndByKeys(t *testing.T) {
	body := field("Body", "old", "AXRole", "AXTextArea")
	m, ctx := newMac(t, body), t.Context()
	screen := desktop.New(m.driver, m.access).NewScreen()
	defer screen.Close()
	screen.Begin(nil)
	defer screen.End()
	screen.Steer(surface.Course{Need: surface.Elements})
	view, err := screen.Look(ctx)
	must(t, err)
	n := named(t, view.Nodes, "Body")
	spot, err := screen.Prepare(ctx, surface.Target{Node: n.ID}, surface.Replace)
	if n.Box != image.Rect(140, 80, 220, 100) || spot.Origin != "Editor" || !spot.Plain || err != nil {
		t.Fatalf("the field is %+v at %+v: %v", n, spot, err)
	}
	_, err = screen.Deliver(ctx, surface.Input{Kind: surface.Replace, Text: "é\n"})
	if sent := m.sent(); sent != "+37/10 +0/10 -0/10 -37 +0é -0é +24 -24" || err != nil || !body.is("AXFocused") {
		t.Errorf("sent %q: %v", sent, err)
	}
}
