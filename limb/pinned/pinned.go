// Package pinned runs the catalogue's rows that stand for a shared verb with its
// method pinned, such as ui:// and guard://, and the runtime:// rows in which a
// limb describes itself.
//
// It touches no screen. Which call a row stands for is for package catalog to
// say; here that call's answer is put into the row's own fields.
package pinned

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"limbic/limb/probe"
	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

// Handles reports whether Do runs the action.
func Handles(action *catalog.Action) bool { return action.Pin != nil }

// Limb is what the runtime:// rows need to know of the limb that they describe.
type Limb struct{ Probe probe.Config }

// Do runs a call whose action it Handles. inner runs a browser:// or desktop:// call in the command's session.
func (l Limb) Do(ctx context.Context, cmd wire.Command, call catalog.Call, inner func(context.Context, catalog.Call) wire.Result) wire.Result {
	began := time.Now()
	r := &run{Limb: l, ctx: ctx, cmd: cmd, call: call, inner: inner, Result: wire.Result{Status: wire.OK, Delivered: wire.No}}
	var err error
	if r.shared, err = call.Shared(); err == nil {
		err = rows[call.Action.URI()](r)
	}
	if err != nil {
		r.Fail(err)
	}
	if wire.Is(err, wire.Unsupported) && r.shared.Args["via"] == "tree" { // the verb's advice is to drop an argument that these rows lack
		r.Error = wire.Errorf(wire.Unsupported, "%s", r.Error.Message).Then("use %s, which takes any method that works", r.shared.Action.URI())
	}
	r.TookMS = float64(time.Since(began).Microseconds()) / 1000
	return r.Result
}

// run is one call in progress.
type run struct {
	wire.Result
	Limb
	ctx          context.Context
	cmd          wire.Command
	call, shared catalog.Call
	inner        func(context.Context, catalog.Call) wire.Result
}

var rows map[string]func(*run) error

func init() { // a guard's check is one of them
	rows = map[string]func(*run) error{
		"ui://tree/snapshot": (*run).snapshot, "ui://element/find": (*run).find,
		"ui://element/focus": (*run).focus, "ui://element/press": (*run).press,
		"input://keyboard/type": (*run).typeKeys, "input://keyboard/hotkey": (*run).hotkey, "input://pointer/click": (*run).click,
		"view://screen/text": (*run).text, "view://screenshot/capture": (*run).capture, "vision://screen/parse": (*run).parse,
		"browser://element/fill": (*run).fill, "kvm://input/task_run": (*run).task, "guard://batch/run": (*run).guard,
		"runtime://capabilities/list": (*run).capabilities, "runtime://capability/explain": (*run).explain,
		"runtime://platform/profile": (*run).profile, "runtime://platform/list": (*run).profiles,
		"runtime://health/check": (*run).health, "runtime://method/route": (*run).route,
	}
}

// act makes the call that the row stands for, and takes its result for the row's own.
func (r *run) act() error {
	if r.Result = r.inner(r.ctx, r.shared); r.Error != nil {
		return r.Error
	}
	return nil
}

func (r *run) arg(name string) string {
	text, _ := r.call.Args[name].(string)
	return text
}

// shown gives the arguments as a result may repeat them. A result is recorded, so
// what was typed is masked unless it is known to have gone into an ordinary field.
func (r *run) shown() map[string]any {
	return r.call.Redacted(func(text string) string {
		if slices.Contains(r.Typed, text) {
			return text
		}
		return wire.Mask
	})
}

func (r *run) focus() error {
	err := r.act()
	if err == nil {
		r.Set("focused", r.arg("element_id"))
	}
	return err
}

func (r *run) press() error {
	err := r.act()
	if id := r.arg("element_id"); err == nil {
		r.Set("pressed", id)
		// Only afterwards: a look counts as the caller's, and would let a ref pass whose element has changed its meaning.
		r.Set("element", r.first(func(e element) bool { return e.ID == id }))
	}
	return err
}

func (r *run) typeKeys() error {
	err := r.act()
	if err == nil {
		r.Set("typed", r.shown()["text"])
		r.Set("focused", nil)
		if focus := r.first(func(e element) bool { return slices.Contains(e.States, "focused") }); focus != nil {
			r.Set("focused", focus.ID)
		}
	}
	return err
}

func (r *run) hotkey() error {
	err := r.act()
	if err == nil {
		chord := r.shown()["keys"].(string) // validated
		last := strings.LastIndexByte(chord[:len(chord)-1], '+') + 1
		held := strings.Fields(strings.ReplaceAll(chord[:last], "+", " "))
		r.Set("keys", append(held, cmp.Or(strings.TrimSpace(chord[last:]), chord[last:])))
	}
	return err
}

func (r *run) click() error {
	err := r.act()
	if err == nil {
		r.Set("x", r.call.Args["x"])
		r.Set("y", r.call.Args["y"])
		r.Set("button", cmp.Or(r.arg("button"), "left"))
	}
	return err
}

func (r *run) fill() error {
	err := r.act()
	r.Set("selector", r.arg("selector"))
	r.Set("filled", err == nil)
	return err
}

func (r *run) capture() error {
	err := r.act()
	if err == nil {
		r.Set("source", r.Via)
		if emit := r.arg("emit"); emit != "" && len(r.Artifacts) > 0 {
			r.Artifacts[0].Name = path.Base(emit)
		}
	}
	return err
}
