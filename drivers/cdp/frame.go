package cdp

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"limbic/drivers/surface"
)

//go:embed page/*.js
var pageFiles embed.FS

// tellBinding is how our script speaks unasked, even if the document ends right after: of an input's verdict, or of a download.
const tellBinding = "limbicTell"

type scripts struct{ hooks, page string }

func loadScripts(token string) scripts {
	join := func(names ...string) string {
		var source strings.Builder
		for _, name := range names {
			data, _ := pageFiles.ReadFile("page/" + name + ".js") // embedded
			source.Write(data)
		}
		return source.String()
	}
	return scripts{
		hooks: fmt.Sprintf("(() => {'use strict';%s\ninstallHooks(%q)})()", join("hooks"), token),
		// A tab's first document may be given the scripts twice, and may pass its window on to the next.
		page: fmt.Sprintf("if (self.%[2]s?.document !== document) self.%[2]s = (() => {'use strict';%[1]s\nreturn install(%[2]q)})()",
			join("dom", "watch", "names", "fields", "tree", "boxes", "aim", "uses", "witness", "secret", "calls"), token),
	}
}

// frame outlives the documents that load in it. b.mu guards it.
type frame struct {
	id, parent proto.FrameID
	session    session
	world      *world // nil between documents
	loader     proto.LoaderID
	url        string
	// requested is when its page last asked to navigate, until loading begins. It is
	// then loading until its load event, and leaving until the new document commits.
	requested        time.Time
	loading, leaving bool
	owner            surface.ID // its iframe element; zero until asked
}

// world is our isolated world in one document.
type world struct {
	serial  uint64 // the high half of its nodes' IDs
	session session
	api     string // the global name of page/calls.js
	id      runtime.ExecutionContextID
	unique  string

	// The last look at it, kept by the goroutine that drives the tab.
	head  head
	nodes []surface.Node
}

func (b *Browser) newWorld(s session, id runtime.ExecutionContextID, unique string) *world {
	b.serial++
	return &world{serial: b.serial, session: s, api: b.token, id: id, unique: unique}
}

func (w *world) document() string { return fmt.Sprint(w.api, w.serial) }

func (w *world) global(local uint32) surface.ID {
	if local == 0 {
		return 0
	}
	return surface.ID(w.serial<<32 | uint64(local))
}

func (w *world) holds(id surface.ID) bool { return w != nil && uint64(id)>>32 == w.serial }

func (t *Tab) frame(id proto.FrameID) *frame {
	if t.frames[id] == nil {
		t.frames[id] = &frame{id: id}
	}
	return t.frames[id]
}

func (t *Tab) top() *frame {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	return t.frame(proto.FrameID(t.id))
}

func (t *Tab) forgetWorlds(s session) {
	for _, f := range t.frames {
		if f.world != nil && f.world.session == s {
			f.world = nil
		}
	}
}

// dropChildren forgets the frames inside one that has gone or has a new document.
func (t *Tab) dropChildren(parent proto.FrameID) {
	for id, f := range t.frames {
		if f.parent == parent {
			delete(t.frames, id)
			t.dropChildren(id)
		}
	}
}

func (t *Tab) handleFrames(s session, m *message) {
	known := func(id proto.FrameID, change func(*frame)) {
		if f := t.frames[id]; f != nil {
			change(f)
		}
	}
	on(m, page.FrameAttached, func(e *page.EventFrameAttached) {
		f := t.frame(e.FrameID)
		f.parent, f.session = e.ParentFrameID, s
	})
	on(m, page.FrameDetached, func(e *page.EventFrameDetached) {
		if e.Reason != "swap" { // which only moves it to another process
			delete(t.frames, e.FrameID)
			t.dropChildren(e.FrameID)
		}
	})
	on(m, page.FrameRequestedNavigation, func(e *page.EventFrameRequestedNavigation) {
		if e.Disposition == "currentTab" {
			known(e.FrameID, func(f *frame) { f.requested, t.navigated = time.Now(), true })
		} else if e.Disposition != "download" {
			t.opening, t.openingBlank = len(t.popups) == 0, false
		}
	})
	on(m, page.FrameStartedLoading, func(e *page.EventFrameStartedLoading) {
		known(e.FrameID, func(f *frame) { f.requested, f.loading, f.leaving, t.stirred = time.Time{}, true, true, true })
	})
	on(m, page.FrameStoppedLoading, func(e *page.EventFrameStoppedLoading) {
		known(e.FrameID, func(f *frame) { f.loading, f.leaving = false, false })
	})
	on(m, page.NavigatedWithinDocument, func(e *page.EventNavigatedWithinDocument) {
		known(e.FrameID, func(f *frame) { f.requested, f.leaving = time.Time{}, false })
	})
	on(m, page.FrameNavigated, func(e *page.EventFrameNavigated) {
		f := t.frame(e.Frame.ID)
		f.parent, f.session, f.loader, f.requested, f.leaving = e.Frame.ParentID, s, e.Frame.LoaderID, time.Time{}, false
		f.url, t.coming = e.Frame.URL, comingDownload{}
		if e.Type != "BackForwardCacheRestore" {
			t.dropChildren(f.id)
			if old := f.world; old != nil && old.session == s { // the window was passed on
				f.world = t.b.newWorld(s, old.id, old.unique)
			}
		}
		if f.parent == "" {
			t.unreachable = e.Frame.UnreachableURL
			clear(t.loads)
		}
	})
	on(m, runtime.ExecutionContextCreated, func(e *runtime.EventExecutionContextCreated) {
		var about struct {
			FrameID proto.FrameID `json:"frameId"`
		}
		if e.Context.Name == t.b.token && jsonv2.Unmarshal(e.Context.AuxData, &about) == nil {
			f := t.frame(about.FrameID)
			f.session, f.world = s, t.b.newWorld(s, e.Context.ID, e.Context.UniqueID)
		}
	})
	on(m, runtime.ExecutionContextDestroyed, func(e *runtime.EventExecutionContextDestroyed) {
		for _, f := range t.frames {
			if f.world != nil && f.world.unique == e.ExecutionContextUniqueID {
				f.world = nil
			}
		}
	})
	on(m, runtime.ExecutionContextsCleared, func(*runtime.EventExecutionContextsCleared) { t.forgetWorlds(s) })
}

// worldPatience is how long a frame may be without our world before we ask for one.
const worldPatience = 30 * time.Millisecond

// enter returns the frame's world, once it has one other than stale.
func (t *Tab) enter(ctx context.Context, f *frame, stale *world) (*world, error) {
	var w *world
	var s session
	for !t.b.within(ctx, worldPatience, func() bool { w, s = f.world, f.session; return w != nil && w != stale }) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if w != nil {
			break // it was not stale after all
		}
		// A document that has run no script has no worlds yet. Making ours runs our scripts in it.
		if _, err := do(ctx, s, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: f.id, WorldName: t.b.token}); err != nil && !isRefusal(err) {
			return nil, err
		}
	}
	return w, nil
}

// evaluate starts one of the calls in page/calls.js.
func (w *world) evaluate(byValue bool, name string, args ...any) pending[runtime.EvaluateResult] {
	list, _ := json.Marshal(args) // plain values
	if args == nil {
		list = []byte("[]")
	}
	return send(w.session, runtime.Evaluate, runtime.EvaluateParams{
		Expression: w.api + "." + name + "(..." + string(list) + ")", UniqueContextID: w.unique, AwaitPromise: yes, ReturnByValue: &byValue})
}

// ask makes a call in the page and decodes its answer. A refusal means that the document has gone.
func ask[R any](ctx context.Context, w *world, name string, args ...any) (answer R, err error) {
	reply, err := w.evaluate(true, name, args...).wait(ctx)
	switch {
	case err != nil:
	case reply.ExceptionDetails != nil:
		err = fmt.Errorf("the page script failed in %s: %s", name, describeException(reply.ExceptionDetails))
	case reply.Result.Value != nil:
		err = jsonv2.Unmarshal(reply.Result.Value, &answer, lenient)
	}
	return answer, err
}

func describeException(details *runtime.ExceptionDetails) string {
	if details.Exception != nil {
		return describeObject(details.Exception)
	}
	return details.Text
}

// frameIn finds the frame that an iframe element shows.
func (t *Tab) frameIn(ctx context.Context, parent *frame, w *world, element surface.ID) *frame {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	owned := func() *frame {
		for _, f := range t.frames {
			if f.owner == element {
				return f
			}
		}
		return nil
	}
	if f := owned(); f != nil {
		return f
	}
	t.b.mu.Unlock()
	id := frameOf(ctx, w, element)
	t.b.mu.Lock()
	if id == "" {
		return nil
	}
	f := t.frame(id)
	if f.parent, f.owner = parent.id, element; f.session.conn == nil {
		f.session = w.session
	}
	return f
}

func frameOf(ctx context.Context, w *world, element surface.ID) proto.FrameID {
	handle, err := w.evaluate(false, "element", uint32(element)).wait(ctx)
	if err != nil || handle.Result.ObjectID == "" {
		return ""
	}
	defer send(w.session, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: handle.Result.ObjectID})
	described, err := do(ctx, w.session, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: handle.Result.ObjectID})
	if err != nil {
		return ""
	}
	return described.Node.FrameID
}

// chainTo lists the frames from the one that holds a node up to the top.
func (t *Tab) chainTo(id surface.ID) []hop {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	var chain []hop
	for found := true; found; {
		found = false
		for _, f := range t.frames {
			if f.world.holds(id) {
				if chain = append(chain, hop{f, f.world, id}); f.id == proto.FrameID(t.id) {
					return chain
				}
				id, found = f.owner, true
				break
			}
		}
	}
	return nil
}

// hop is a node in its frame: the target, or an iframe on the way to it.
type hop struct {
	frame *frame
	world *world
	node  surface.ID
}
