package cdp

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/browser"
	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"limbic/protocol/wire"
)

// Browser is a running browser: one that Launch started, or a person's own.
type Browser struct {
	root     session
	token    string // names our isolated world and its events
	scripts  scripts
	scratch  string // where a launched browser downloads to; empty if attached
	headless bool
	ended    chan struct{} // closed once a launched browser's processes are gone
	log      string        // set before ended closes

	// mu guards the rest, and all that events change in tabs and frames.
	mu        sync.Mutex
	changed   chan struct{} // closed and replaced at each event
	tabs      map[target.ID]*Tab
	downloads map[string]*Download
	jars      map[Jar]bool // those that NewJar made
	spare     *Tab         // see keepWindow
	serial    uint64       // numbers tabs and documents
}

func newBrowser(t transport, scratch string, headless bool) *Browser {
	b := &Browser{root: session{conn: newConn(t)}, token: "l" + rand.Text()[:12], scratch: scratch, headless: headless,
		ended: make(chan struct{}), changed: make(chan struct{}), tabs: map[target.ID]*Tab{}, downloads: map[string]*Download{}, jars: map[Jar]bool{}}
	b.scripts = loadScripts(b.token)
	b.root.listen(b.locked(b.handle))
	go b.root.run()
	return b
}

// Attached reports whether the browser is somebody else's.
func (b *Browser) Attached() bool { return b.scratch == "" }

// Headless reports whether it was launched with no window.
func (b *Browser) Headless() bool { return b.headless }

func (b *Browser) start(ctx context.Context) error {
	pages := target.Filter{{Type: "page"}, {Type: "webview"}}
	if !b.Attached() {
		// Held at its start, a popup gets our scripts before it runs its own.
		send(b.root, target.SetAutoAttach, target.SetAutoAttachParams{AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: yes, Filter: pages})
	}
	b.followDownloads("")
	_, err := do(ctx, b.root, target.SetDiscoverTargets, target.SetDiscoverTargetsParams{Discover: true, Filter: pages})
	return err
}

// locked makes an event handler that holds b.mu, and wakes those who wait in until.
func (b *Browser) locked(handle func(*message)) func(*message) {
	return func(m *message) {
		b.mu.Lock()
		defer b.mu.Unlock()
		handle(m)
		close(b.changed)
		b.changed = make(chan struct{})
	}
}

// until waits for events to make holds true. It calls holds with b.mu held.
func (b *Browser) until(ctx context.Context, holds func() bool) error {
	for {
		b.mu.Lock()
		done, changed := holds(), b.changed
		b.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-b.root.done:
			return errBrowserGone
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// within is until with a limit of its own.
func (b *Browser) within(ctx context.Context, limit time.Duration, holds func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return b.until(ctx, holds) == nil
}

func (b *Browser) handle(m *message) {
	on(m, target.TargetCreated, func(e *target.EventTargetCreated) { b.tab(e.TargetInfo) })
	on(m, target.TargetInfoChanged, func(e *target.EventTargetInfoChanged) {
		if b.tabs[e.TargetInfo.TargetID] != nil {
			b.tab(e.TargetInfo)
		}
	})
	on(m, target.AttachedToTarget, func(e *target.EventAttachedToTarget) {
		if tab := b.tab(e.TargetInfo); !b.Attached() {
			tab.adopt(session{b.root.conn, e.SessionID})
		}
	})
	on(m, target.DetachedFromTarget, func(e *target.EventDetachedFromTarget) { session{b.root.conn, e.SessionID}.end() })
	on(m, target.TargetDestroyed, func(e *target.EventTargetDestroyed) {
		if tab := b.tabs[e.TargetID]; tab != nil {
			tab.die(errTabClosed)
			delete(b.tabs, e.TargetID)
		}
	})
	b.handleDownload(m)
}

// tab records what the browser says of a target.
func (b *Browser) tab(info *target.Info) *Tab {
	tab := b.tabs[info.TargetID]
	if tab == nil {
		tab = b.newTab(info.TargetID)
		b.tabs[info.TargetID] = tab
		tab.opener = b.tabs[info.OpenerID]
		for _, other := range b.tabs { // a middle click's tab names no opener; those that Open makes are blank
			if tab.opener == nil && other.opening && info.URL != "about:blank" {
				tab.opener = other
			}
		}
		if tab.opener != nil && tab.opener.session.conn != nil {
			tab.opener.popups = append(tab.opener.popups, tab)
			tab.opener.opening = false
		}
	}
	tab.url, tab.title, tab.jar = info.URL, info.Title, Jar(info.BrowserContextID)
	b.enlist(tab)
	return tab
}

// AwaitTab waits until pick chooses among the open tabs, which it gets oldest first, or ctx ends.
// It must call no method of theirs but Opener.
func (b *Browser) AwaitTab(ctx context.Context, pick func(tabs []*Tab, address func(*Tab) string) *Tab) (found *Tab) {
	_ = b.until(ctx, func() bool { // or none is found
		found = pick(b.inOrder(), func(t *Tab) string { return t.url })
		return found != nil
	})
	return found
}

func (b *Browser) inOrder() []*Tab {
	return slices.SortedFunc(maps.Values(b.tabs), func(x, y *Tab) int { return cmp.Compare(x.serial, y.serial) })
}

// Tabs lists the open tabs, oldest first, without attaching to any.
func (b *Browser) Tabs(ctx context.Context) ([]*Tab, error) {
	// Titles change without an event.
	list, err := do(ctx, b.root, target.GetTargets, target.GetTargetsParams{})
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, info := range list.TargetInfos {
		if b.tabs[info.TargetID] != nil {
			b.tab(info)
		}
	}
	return slices.DeleteFunc(b.inOrder(), func(t *Tab) bool { return t == b.spare || strings.HasPrefix(t.url, "devtools:") }), err
}

// Open makes a blank tab, in a private jar or with none in the profile itself. In a
// person's browser it opens behind theirs.
func (b *Browser) Open(ctx context.Context, jar Jar) (*Tab, error) {
	b.mu.Lock()
	spare := b.spare
	if jar == "" {
		b.spare = nil
	}
	usable := jar == "" && spare != nil && spare.dead == nil && spare.url == "about:blank"
	b.mu.Unlock()
	if usable {
		return spare, nil
	}
	params := target.CreateTargetParams{URL: "about:blank", BrowserContextID: proto.BrowserContextID(jar)}
	if b.Attached() {
		params.Background = yes
	}
	if !b.Attached() || jar != "" {
		params.NewWindow = yes // only a window's front tab is drawn
	}
	created, err := do(ctx, b.root, target.CreateTarget, params)
	if isRefusal(err) {
		return nil, wire.Errorf(wire.Unsupported, "cannot open a tab: %v", err).Then("use tabs_list and tabs_switch to work in a window that it has")
	} else if err != nil {
		return nil, err
	}
	var tab *Tab
	if err := b.until(ctx, func() bool { tab = b.tabs[created.TargetID]; return tab != nil }); err != nil {
		return nil, err
	}
	return tab, nil
}

// keepWindow opens a blank tab, for the next session, if the one that is about to close is
// the profile's last: the browser forgets its session cookies with its last window.
func (b *Browser) keepWindow(ctx context.Context, closing *Tab) {
	b.mu.Lock()
	closing.closing = true
	last := !b.Attached() && !b.jars[closing.jar]
	for _, tab := range b.tabs {
		last = last && (tab.closing || tab.jar != closing.jar)
	}
	b.mu.Unlock()
	if !last {
		return
	}
	if spare, err := b.Open(ctx, ""); err == nil {
		b.mu.Lock()
		b.spare = spare
		b.mu.Unlock()
	}
}

// Alive reports whether the browser still answers to this connection.
func (b *Browser) Alive() bool {
	select {
	case <-b.root.done:
		return false
	default:
		return true
	}
}

// Close ends a launched browser and waits for it. A person's is only let go of.
func (b *Browser) Close() {
	if !b.Attached() {
		send(b.root, browser.Close, none)
		select {
		case <-b.root.done:
		case <-time.After(exitTimeout):
		}
	}
	b.root.close()
	<-b.ended
}
