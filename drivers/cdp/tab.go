package cdp

import (
	"context"
	"errors"
	"strings"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

var (
	errTabClosed  = wire.Errorf(wire.NotFound, "the tab has been closed").Then("navigate to open a new one, or use tabs_list and tabs_switch")
	errTabCrashed = wire.Errorf(wire.Crashed, "the tab has crashed").Then("navigate again, which opens a new one")
)

// Tab is one page and its frames.
type Tab struct {
	b      *Browser
	id     target.ID
	serial uint64
	opener *Tab

	// Permit vets the address of each frame before anything of it is shown.
	Permit func(url string) error

	// Events change these, under b.mu.
	session      session // zero until attached
	url, title   string
	jar          Jar
	frames       map[proto.FrameID]*frame
	closing      bool
	unattended   bool // its dialogs are dismissed at once
	dead         error
	dialog       *surface.Dialog
	suggested    string          // the prompt's own answer
	calm         context.Context // ends when a dialog opens or the tab dies, since calls then go unanswered
	disturb      context.CancelCauseFunc
	verdict      string // of the page's guard, on the gesture in progress
	opening      bool   // the page has asked for a window that has not appeared yet
	openingBlank bool   // and will fill it itself
	popups       []*Tab
	picker       *picker
	drag         *dragData
	witness      *witness // set while a person is being recorded
	cast         cast
	activity
	saving

	// Only the goroutine that drives the tab uses these.
	last    *surface.View
	ready   bool  // its renderer has answered
	hung    bool  // the last look or input got no answer
	pointer point // where it rests
	typed   bool  // since it last moved, into a field that may have suggestions
	aim     aim
	written []written
}

func (b *Browser) newTab(id target.ID) *Tab {
	b.serial++
	t := &Tab{b: b, id: id, serial: b.serial, frames: map[proto.FrameID]*frame{}, last: &surface.View{HasTree: true},
		Permit: func(string) error { return nil }}
	t.calm, t.disturb = context.WithCancelCause(context.Background())
	return t
}

// ID names the tab for as long as its browser runs.
func (t *Tab) ID() string { return string(t.id) }

// Via implements surface.Surface.
func (t *Tab) Via() string { return "cdp" }

// Info returns the tab's address and title as the browser last reported them.
func (t *Tab) Info() (url, title string) {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	return t.url, t.title
}

// Opener returns the tab whose page opened this one, if any did.
func (t *Tab) Opener() *Tab { return t.opener }

// Err says why the tab can no longer be used, or is nil.
func (t *Tab) Err() error {
	if !t.b.Alive() {
		return errBrowserGone
	}
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	return t.dead
}

func (t *Tab) die(cause error) {
	if t.dead == nil {
		t.dead, t.dialog = cause, nil
		t.disturb(cause)
	}
}

// Attach starts driving the tab. It must come before any use of it as a surface.
func (t *Tab) Attach(ctx context.Context) error {
	ours := func() bool { return t.session.conn != nil || t.dead != nil }
	t.b.mu.Lock()
	attached := ours()
	t.b.mu.Unlock()
	if !attached && t.b.Attached() {
		reply, err := do(ctx, t.b.root, target.AttachToTarget, target.AttachToTargetParams{TargetID: t.id, Flatten: yes})
		if err != nil {
			return err
		}
		t.b.mu.Lock()
		t.adopt(session{t.b.root.conn, reply.SessionID})
		t.b.mu.Unlock()
	}
	if err := errors.Join(t.b.until(ctx, ours), t.Err()); err != nil || t.ready {
		return err
	}
	// A renderer crashes if it is sent to a page while it is still being set up.
	calm, stop := t.whileCalm(ctx)
	defer stop()
	calm, cancel := context.WithTimeout(calm, startTimeout)
	defer cancel()
	_, err := do(calm, t.session, runtime.Evaluate, runtime.EvaluateParams{Expression: "0"})
	if t.ready = err == nil; isRefusal(err) || wire.Is(err, wire.DialogOpen) {
		return nil
	}
	return err
}

// Release stops driving a person's tab, and leaves it as it is.
func (t *Tab) Release() {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	if t.b.Attached() && t.session.conn != nil {
		send(t.b.root, target.DetachFromTarget, target.DetachFromTargetParams{SessionID: t.session.id})
		t.session, t.frames = session{}, map[proto.FrameID]*frame{}
	}
}

// Close closes the tab, without asking its page.
func (t *Tab) Close(ctx context.Context) error {
	t.b.keepWindow(ctx, t)
	send(t.b.root, target.CloseTarget, target.CloseTargetParams{TargetID: t.id})
	return t.b.until(ctx, func() bool { return t.b.tabs[t.id] == nil })
}

// adopt sets up the tab's own session.
func (t *Tab) adopt(s session) {
	t.session = s
	if t.b.headless {
		send(s, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{
			Width: 1280, Height: 720, ScreenWidth: 1280, ScreenHeight: 720, DeviceScaleFactor: 1})
	}
	t.follow(s, proto.FrameID(t.id))
}

// follow sets up a session: the tab's, or that of a frame in another process. No
// reply is awaited, since a target that is held at its start gives none until it runs.
func (t *Tab) follow(s session, id proto.FrameID) {
	t.frame(id).session = s
	s.listen(t.b.locked(func(m *message) { t.handle(s, m) }))
	send(s, page.Enable, page.EnableParams{})
	send(s, runtime.Enable, none) // first, or a world made meanwhile lacks the binding
	send(s, runtime.AddBinding, runtime.AddBindingParams{Name: tellBinding, ExecutionContextName: t.b.token})
	send(s, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: t.b.scripts.hooks, RunImmediately: yes})
	send(s, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: t.b.scripts.page, WorldName: t.b.token, RunImmediately: yes})
	send(s, network.Enable, network.EnableParams{MaxTotalBufferSize: new(int64(1)), MaxResourceBufferSize: new(int64(1)), MaxPostDataSize: new(int64(1))})
	send(s, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	if !t.b.Attached() {
		send(s, page.SetInterceptFileChooserDialog, page.SetInterceptFileChooserDialogParams{Enabled: true})
	}
	t.listenIn(s)
	send(s, target.SetAutoAttach, target.SetAutoAttachParams{AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: yes})
	send(s, runtime.RunIfWaitingForDebugger, none)
}

func (t *Tab) handle(s session, m *message) {
	on(m, target.AttachedToTarget, func(e *target.EventAttachedToTarget) {
		child := session{s.conn, e.SessionID}
		if e.TargetInfo.Type == "iframe" {
			t.follow(child, proto.FrameID(e.TargetInfo.TargetID))
			if parent := e.TargetInfo.ParentFrameID; parent != "" {
				t.frame(proto.FrameID(e.TargetInfo.TargetID)).parent = parent
			}
			return
		}
		go func() { // a service worker that is let go of before it has answered never starts
			ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
			defer cancel()
			_, _ = do(ctx, child, runtime.RunIfWaitingForDebugger, none) // or it has gone
			send(s, target.DetachFromTarget, target.DetachFromTargetParams{SessionID: e.SessionID})
		}()
	})
	on(m, target.DetachedFromTarget, func(e *target.EventDetachedFromTarget) {
		gone := session{s.conn, e.SessionID}
		gone.end()
		t.forgetWorlds(gone)
	})
	on(m, inspector.TargetCrashed, func(*inspector.EventTargetCrashed) {
		if t.forgetWorlds(s); s == t.session {
			t.die(errTabCrashed)
		}
	})
	on(m, page.JavascriptDialogOpening, func(e *page.EventJavascriptDialogOpening) {
		if t.unattended {
			send(s, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: e.Type == "beforeunload"})
			return
		}
		t.dialog = &surface.Dialog{Kind: string(e.Type), Message: e.Message}
		t.suggested = e.DefaultPrompt
		t.disturb(t.blocked())
	})
	on(m, page.JavascriptDialogClosed, func(*page.EventJavascriptDialogClosed) {
		if t.dialog != nil {
			t.dialog = nil
			t.calm, t.disturb = context.WithCancelCause(context.Background())
		}
	})
	on(m, page.WindowOpen, func(e *page.EventWindowOpen) {
		t.opening, t.openingBlank = len(t.popups) == 0, e.URL == "" || e.URL == "about:blank"
	})
	on(m, runtime.BindingCalled, func(e *runtime.EventBindingCalled) {
		if address, ok := strings.CutPrefix(e.Payload, "download "); e.Name == tellBinding && ok {
			t.expectDownload(shorten(address))
		} else if e.Name == tellBinding {
			t.verdict = e.Payload
		}
	})
	t.handleWitness(s, m)
	t.handleFrames(s, m)
	t.handleActivity(m)
	t.handleInput(s, m)
	t.handleCast(s, m)
}

func (t *Tab) blocked() error {
	return wire.Errorf(wire.DialogOpen, "the page's %s dialog is open: %.200q", t.dialog.Kind, t.dialog.Message).
		Then("answer it with dialog accept=true or accept=false")
}

// whileCalm derives a context that also ends, with the reason, when the tab stops answering.
func (t *Tab) whileCalm(ctx context.Context) (context.Context, func()) {
	t.b.mu.Lock()
	calm := t.calm
	t.b.mu.Unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	if calm.Err() != nil {
		cancel(context.Cause(calm))
	}
	stop := context.AfterFunc(calm, func() { cancel(context.Cause(calm)) })
	return ctx, func() { stop(); cancel(nil) }
}

// Popups returns the tabs that this one has opened since the last call.
func (t *Tab) Popups() []*Tab {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	popups := t.popups
	t.popups = nil
	return popups
}

// popupPatience is how long a result waits for a window that the page asked for, which the browser may block.
const popupPatience = 500 * time.Millisecond

func isRefusal(err error) bool {
	_, ok := errors.AsType[*refusal](err)
	return ok
}
