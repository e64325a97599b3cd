package atspi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/godbus/dbus/v5"

	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

const (
	// These toolkits show a button pressed for a while, and only then click it.
	gtk4Lag = 250 * time.Millisecond
	qtLag   = 100 * time.Millisecond
	// chooserLag outlasts the pause after which GTK's file chooser takes in a name. Until then it ignores Enter.
	chooserLag = 250 * time.Millisecond
	// nested is how long an answer may take before the handler is suspected of running a dialog.
	nested     = 50 * time.Millisecond
	maxActions = 8
	maxOffered = 12
)

// pressing lists the actions that mean a click, the best first.
var pressing = strings.Fields("click press toggle check uncheck jump showmenu select open dodefault activate")

// Do carries out an input without the pointer or keys.
func (a *Access) Do(ctx context.Context, id surface.ID, in surface.Input) (wire.Delivered, time.Duration, error) {
	e, k, err := a.element(ctx, id)
	if err != nil {
		return wire.No, 0, err
	}
	var delivered wire.Delivered
	switch in.Kind {
	case surface.Click:
		return e.press(ctx, k)
	case surface.Focus:
		// GTK selects all of a field that gets the focus, and the next key would replace it.
		if delivered, err = e.send(ctx, e.object, "Component.GrabFocus"); err == nil && e.faces&hasEditableText != 0 && !e.has(stateMultiLine) {
			e.placeCaret(ctx, e.length)
		}
	case surface.Reveal:
		delivered, err = e.reveal(ctx)
	case surface.Choose:
		delivered, err = e.choose(ctx, in.Text)
	case surface.Append, surface.Replace:
		if delivered, err = e.write(ctx, in); k.path {
			return delivered, chooserLag, err
		}
	default:
		return wire.No, 0, errors.ErrUnsupported
	}
	return delivered, 0, err
}

// send calls a method that may run the application's handlers, and so open a modal dialog.
//
// GTK 3 then serves that connection no more until the dialog closes, so the call has one of
// its own. Qt withholds the answer for as long, so an answer to a later question counts instead.
func (e *element) send(ctx context.Context, to object, method string, args ...any) (wire.Delivered, error) {
	conn := e.peer.conn
	if conn != e.peer.bus {
		own, keep, err := dialKept(ctx, e.peer.socket)
		if err != nil {
			return wire.No, silence(ctx, e.peer.name, err)
		}
		defer func() { _ = own.Close() }()
		conn, args = own, append(args, keep...)
	}
	if !strings.HasPrefix(method, "org.") {
		method = prefix + method
	}
	sent, later := conn.Object(to.Bus, to.Path).Go(method, 0, nil, args...), make(chan *dbus.Call, 1)
	suspect := time.NewTimer(nested)
	defer suspect.Stop()
	for {
		select {
		case <-sent.Done:
			refusal, refused := sent.Err.(dbus.Error) //nolint:errorlint // godbus wraps nothing
			if refused && !strings.HasSuffix(refusal.Name, ".NoReply") || len(sent.Body) > 0 && sent.Body[0] == false {
				return wire.No, errors.ErrUnsupported
			}
			if sent.Err != nil {
				return wire.Maybe, wire.Errorf(wire.Unconfirmed, "the application %.80q ended before it answered", e.peer.name).Then("look at the screen")
			}
			return wire.Yes, nil
		case <-suspect.C:
			e.peer.conn.Object(to.Bus, rootPath).Go(prefix+"Accessible.GetRole", 0, later)
		case answer := <-later:
			if answer.Err == nil && len(sent.Done) == 0 {
				return wire.Yes, nil
			}
		case <-ctx.Done():
			return wire.Maybe, silence(ctx, e.peer.name, ctx.Err())
		}
	}
}

func (e *element) press(ctx context.Context, k known) (wire.Delivered, time.Duration, error) {
	if e.peer.socket != "" && e.peer.conn == e.peer.bus { // a dialog would then block its only connection
		return wire.No, 0, errors.ErrUnsupported
	}
	role, b := e.node().Role, newBatch(ctx)
	var count int32
	names := make([]string, maxActions)
	if e.faces&hasAction != 0 && role != "textbox" && role != "spinbutton" {
		get(b, e.peer, e.object, "Action", "NActions", &count, func() {
			for i := range min(count, maxActions) {
				call(b, e.peer, e.object, "Action.GetName", &names[i], i)
			}
		})
	}
	if err := b.wait(); err != nil {
		return wire.No, 0, silence(ctx, e.peer.name, err)
	}
	for _, wanted := range pressing {
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) })
		// To activate a row is to open it, and Qt's toggle only highlights one.
		if i < 0 || (role == "cell" || role == "option" || role == "treeitem") && (wanted == "activate" || wanted == "toggle") {
			continue
		}
		var lag time.Duration
		if e.peer.gtk4 {
			lag = gtk4Lag
		} else if e.peer.qt && wanted == "press" && role != "menuitem" {
			lag = qtLag
		}
		delivered, err := e.send(ctx, e.object, "Action.DoAction", int32(i))
		return delivered, lag, err
	}
	if role != "tab" {
		return wire.No, 0, errors.ErrUnsupported
	}
	delivered, err := e.send(ctx, k.parent, "Selection.SelectChild", int32(k.index))
	return delivered, 0, err
}

func (e *element) set(ctx context.Context, number float64) (wire.Delivered, error) {
	return e.send(ctx, e.object, "org.freedesktop.DBus.Properties.Set", prefix+"Value", "CurrentValue", dbus.MakeVariant(number))
}

func (e *element) write(ctx context.Context, in surface.Input) (wire.Delivered, error) {
	// A number that is only written into its field does not count until the focus leaves.
	if role := roles[e.role]; e.faces&hasValue != 0 && (role == "slider" || role == "spinbutton") {
		if in.Kind == surface.Append {
			in.Text = e.text + in.Text
		}
		number, err := strconv.ParseFloat(strings.TrimSpace(in.Text), 64)
		if err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
			return e.set(ctx, number)
		} else if role == "slider" {
			return wire.No, &surface.Obstacle{Code: wire.Mismatch, What: "takes a number"}
		}
		return wire.No, errors.ErrUnsupported
	}
	if e.faces&hasEditableText == 0 || strings.ContainsRune(in.Text, 0) {
		return wire.No, errors.ErrUnsupported
	}
	// GTK counts a text's length in bytes and offsets in characters. Qt counts UTF-16 units, and pads a shorter text with garbage.
	length, end := int32(len(in.Text)), int32(utf8.RuneCountInString(in.Text))
	if e.peer.qt {
		length = int32(len(utf16.Encode([]rune(in.Text))))
		end = length
	}
	method, args := "EditableText.SetTextContents", []any{in.Text}
	if in.Kind == surface.Append && e.length > 0 {
		method, args, end = "EditableText.InsertText", []any{e.length, in.Text, length}, e.length+end
	}
	delivered, err := e.send(ctx, e.object, method, args...)
	if err == nil { // later keys go on where the text ends, as after typing
		e.placeCaret(ctx, end)
	}
	return delivered, err
}

func (e *element) placeCaret(ctx context.Context, offset int32) {
	b := newBatch(ctx)
	b.ask(e.peer.conn, e.object, prefix+"Text.SetCaretOffset", nil, offset)
	_ = b.wait() // the input before it has gone in either way
}

// choose selects an option of a closed list.
func (e *element) choose(ctx context.Context, value string) (wire.Delivered, error) {
	w := &walk{batch: newBatch(ctx)}
	if err := w.descend(e, func(*element) bool { return true }); err != nil {
		return wire.No, silence(ctx, e.peer.name, err)
	}
	i := slices.IndexFunc(e.children, func(child *element) bool { return child.role == roleMenu })
	if i < 0 {
		return wire.No, errors.ErrUnsupported
	}
	list := e.children[i]
	var names []string
	var matches []*element
	for _, option := range list.children {
		if names = append(names, strconv.Quote(option.name)); strings.EqualFold(strings.TrimSpace(option.name), strings.TrimSpace(value)) {
			matches = append(matches, option)
		}
	}
	if exact := slices.DeleteFunc(slices.Clone(matches), func(option *element) bool { return option.name != value }); len(exact) > 0 {
		matches = exact
	}
	switch {
	case len(matches) == 0:
		return wire.No, &surface.Obstacle{Code: wire.Mismatch,
			What: fmt.Sprintf("has no such option among its %d: %.400s", len(names), strings.Join(names[:min(len(names), maxOffered)], ", "))}
	case len(matches) > 1:
		return wire.No, &surface.Obstacle{Code: wire.Ambiguous, What: "has several options of that name", Next: "click it, and then one of them"}
	case !matches[0].has(stateSensitive):
		return wire.No, &surface.Obstacle{Code: wire.Mismatch, What: "has that option disabled"}
	case e.faces&hasSelection == 0 || list.faces&hasAction != 0: // a browser's list, which selects without telling the page
		delivered, _, err := matches[0].press(ctx, known{})
		return delivered, err
	}
	return e.send(ctx, e.object, "Selection.SelectChild", int32(matches[0].index))
}
