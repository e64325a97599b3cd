package cdp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"limbic/drivers/surface"
)

const (
	// startPatience is how long a navigation that a page asked for may take to begin: it may be cancelled in silence.
	startPatience = 300 * time.Millisecond
	// downloadPatience is how long the browser may take to announce the download that a navigation turned into.
	downloadPatience = time.Second
	// lookGrace is how long past its limit a settling page may take to describe itself.
	lookGrace = 10 * time.Second
)

// watch starts the list of pending work that only the browser knows of, unless one is open.
func (t *Tab) watch() {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	if !t.watching {
		t.watching, t.stirred = true, false
		clear(t.loads)
		t.setDownloadsAside()
		for _, f := range t.frames {
			f.loading = f.loading && f.leaving
		}
	}
}

// leaving reports whether the top frame is on its way to another document.
func (t *Tab) leaving() bool {
	for _, f := range t.frames {
		if string(f.id) == string(t.id) {
			return f.leaving || time.Since(f.requested) < startPatience
		}
	}
	return false
}

// busy reports whether a navigation, a script, a style sheet or a download is under way.
func (t *Tab) busy() bool {
	for _, f := range t.frames {
		if f.leaving && f.loading || f.loading && f.parent != "" || time.Since(f.requested) < startPatience {
			return true
		}
	}
	for _, d := range t.downloads {
		if !d.ended {
			return true
		}
	}
	return len(t.loads) > 0 || t.watching && t.coming.url != "" || time.Now().Before(t.coming.due)
}

// awaitPopups gives the windows that the page has asked for the time to appear and say what they are.
func (t *Tab) awaitPopups(ctx context.Context, end time.Time) {
	var popups []*Tab
	t.b.within(ctx, popupPatience, func() bool {
		if popups = slices.Clone(t.popups); t.openingBlank {
			popups = nil
		}
		return !t.opening
	})
	ctx, cancel := context.WithDeadline(ctx, end)
	defer cancel()
	for _, popup := range popups {
		calm, stop := popup.whileCalm(ctx)
		var ours bool
		arrived := func() bool {
			ours = popup.session.conn != nil // all that we hear of a person's tab is its address and title
			return !slices.Contains(t.popups, popup) || popup.url != "" && popup.url != "about:blank" && (ours || !strings.HasSuffix(popup.url, popup.title))
		}
		if t.b.until(calm, arrived) == nil && ours {
			_ = popup.parsed(calm) // it may turn into a download, or close
		}
		stop()
	}
}

// waitWhile waits for events to end a state that the clock may end too.
func (t *Tab) waitWhile(ctx context.Context, end time.Time, state func() bool) (waited, over bool) {
	for ctx.Err() == nil && t.b.Alive() {
		left := time.Until(end)
		if t.b.within(ctx, min(left, startPatience), func() bool { still := state(); waited = waited || still; return !still }) {
			return waited, true
		}
		if left <= startPatience {
			break
		}
	}
	return waited, false
}

// Settle implements surface.Surface.
func (t *Tab) Settle(ctx context.Context, limit time.Duration) (*surface.View, error) {
	ctx, stop := t.whileCalm(ctx)
	defer stop()
	end := time.Now().Add(limit)
	view, err := t.settle(ctx, end)
	if err == nil {
		t.awaitPopups(ctx, end)
	}
	t.b.mu.Lock()
	if err == nil {
		view.Stirred = view.Stirred || t.stirred || len(t.popups) > 0 || t.picker != nil
	}
	if err == nil && t.unreachable != "" && t.aim.chain != nil && view.Document != t.last.Document {
		err = loadFailure(t.unreachable, "it cannot be reached")
	}
	t.watching, t.opening = false, false
	t.b.mu.Unlock()
	return t.finish(view, err)
}

var errStillLeaving = errors.New("the next page has not answered yet")

func (t *Tab) settle(ctx context.Context, end time.Time) (*surface.View, error) {
	// The browser holds back every call to a page that is navigating, so one made then would outlast the limit.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	overdue := time.AfterFunc(time.Until(end), func() {
		if t.b.within(ctx, lookGrace, t.leaving) {
			cancel(errStillLeaving)
		}
	})
	defer overdue.Stop()
	left := func() int64 { return max(time.Until(end).Milliseconds(), 0) }

	var found []settled // by earlier rounds, and by the frame that got the input
	for {
		if chain := t.aim.chain; len(chain) > 1 { // the input went to a frame inside the page
			w := chain[0].world
			if text, err := ask[string](ctx, w, "settle", left(), w.head.Version); err == nil && w.decode(text) == nil {
				found = append(found, w.head.settled)
			}
		}
		view, err := t.view(ctx, func(w *world) (string, error) { return ask[string](ctx, w, "settle", left(), w.head.Version) }, "")
		if errors.Is(err, errStillLeaving) {
			last := *t.last
			last.Pending, last.Stirred, last.Slipped, last.Refusal = true, true, false, ""
			return &last, nil
		} else if err != nil {
			return nil, err
		}
		waited, over := t.waitWhile(ctx, end, t.busy)
		if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, errStillLeaving) {
			return nil, cause
		}
		if over && (waited || !t.current(view)) && left() > 0 {
			found = append(found, settled{Stirred: view.Stirred, Slipped: view.Slipped, Refusal: view.Refusal})
			continue
		}
		for _, part := range append(found, settled{Pending: waited}) {
			part.addTo(view)
		}
		return view, nil
	}
}

// current reports whether the view is still of the tab's document.
func (t *Tab) current(view *surface.View) bool {
	top := t.top()
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	return top.world != nil && top.world.document() == view.Document
}
