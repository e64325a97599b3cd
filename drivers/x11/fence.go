package x11

import (
	"context"
	"slices"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"
)

const (
	// strangerLimit is how long to wait for a window that may have no way to answer.
	strangerLimit = time.Second
	goneCheck     = 20 * time.Millisecond // how often a fence looks whether its window has closed
	maxAnswers    = 64                    // queued for a fence; the oldest is dropped
)

// passage is how a fence ended.
type passage int

const (
	unanswered passage = iota
	answered
	windowClosed
)

// fence waits until the application has handled every event sent to it so far.
//
// An application looks a key up when it handles it, in the keymap as it is by
// then. Seeing it fetch the keymap proves nothing, since Xlib fetches again as
// soon as a notice reaches its queue, ahead of the keys that wait there. So the
// fence queues a message behind the keys, which the application answers in turn:
// _NET_WM_PING, or for Xt programs such as xterm, which lack it, the opening of
// an Editres exchange that is then declined.
func (d *Driver) fence(ctx context.Context, to receiver) (passage, error) {
	const editresVersion = 5
	d.fences++
	var giveUp <-chan time.Time
	switch {
	case to.grabbed:
		giveUp = time.After(strangerLimit)
	case d.pings(to.window):
		d.send(to.window, to.window, d.atoms.protocols, uint32(d.atoms.ping), d.fences, uint32(to.window))
	default:
		xproto.SetSelectionOwner(d.conn, d.own, d.atoms.fence, xproto.TimeCurrentTime)
		d.send(to.window, to.window, d.atoms.editres, d.fences, uint32(d.atoms.fence), 0, editresVersion)
		if d.answers != to.window {
			giveUp = time.After(strangerLimit)
		}
	}
	check := time.NewTicker(goneCheck)
	defer check.Stop()
	for {
		select {
		case event := <-d.fenced:
			if d.isAnswer(event, to.window) {
				d.answers = to.window
				return answered, nil
			}
		case <-check.C:
			if to.window == 0 {
				continue
			}
			if _, err := xproto.GetWindowAttributes(d.conn, to.window).Reply(); err != nil && len(d.fenced) == 0 {
				return windowClosed, unlessGone(err)
			}
		case <-giveUp:
			return unanswered, nil
		case <-ctx.Done():
			return unanswered, ctx.Err()
		}
	}
}

func (d *Driver) pings(window xproto.Window) bool {
	return d.ask(window, d.atoms.protocols).lists(d.atoms.ping)
}

// isAnswer recognises the latest fence by its number, which comes back as a timestamp.
func (d *Driver) isAnswer(event xgb.Event, window xproto.Window) bool {
	switch e := event.(type) {
	case xproto.ClientMessageEvent:
		return e.Type == d.atoms.protocols && slices.Equal(e.Data.Data32[:3], []uint32{uint32(d.atoms.ping), d.fences, uint32(window)})
	case xproto.SelectionRequestEvent:
		notify(d.conn, e, xproto.AtomNone)
		return uint32(e.Time) == d.fences && e.Requestor == window
	}
	return false
}

// queue keeps an event for fence without blocking. Only pump calls it.
func (d *Driver) queue(event xgb.Event) {
	if len(d.fenced) == maxAnswers {
		select {
		case <-d.fenced:
		default:
		}
	}
	d.fenced <- event
}
