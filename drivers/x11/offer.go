package x11

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"

	"limbic/protocol/wire"
)

const (
	maxPiece     = 64 << 10 // bytes in one request; longer text is pasted in pieces
	maxTransfers = 16       // such pastes at a time; the oldest is dropped
)

// transfer is a paste that goes in pieces.
type transfer struct {
	window         xproto.Window
	property, kind xproto.Atom
	rest           []byte
}

// offer is text on the clipboard.
type offer struct {
	*clipboard
	text      []byte
	transfers []*transfer
}

// WriteClipboard offers text until something else is copied or the driver ends: X itself stores no clipboard.
func (d *Driver) WriteClipboard(ctx context.Context, text string) error {
	c, err := d.withClipboard(ctx, func(c *clipboard) error {
		xproto.SetSelectionOwner(c.conn, c.window, c.selection, c.since)
		owner, err := xproto.GetSelectionOwner(c.conn, c.selection).Reply()
		if err == nil && owner.Owner != c.window {
			return wire.Errorf(wire.Busy, "another application took the clipboard at the same moment").Then("repeat")
		}
		return err
	})
	if err != nil {
		return err
	}
	d.ending.Lock()
	defer d.ending.Unlock()
	if !d.Alive() {
		c.hangUp()
		return errGone()
	}
	d.workers.Go(func() {
		defer c.hangUp()
		defer context.AfterFunc(d.life, func() { _ = c.sock.Close() })()
		(&offer{clipboard: c, text: []byte(text)}).serve()
	})
	return nil
}

// serve answers pastes until the clipboard is another's and those under way have ended.
func (o *offer) serve() {
	for owner := true; owner || len(o.transfers) > 0; {
		event, err := await(o.clipboard, func(xgb.Event) bool { return true })
		if err != nil {
			return
		}
		switch e := event.(type) {
		case xproto.SelectionRequestEvent:
			o.answer(e)
		case xproto.PropertyNotifyEvent:
			if e.State == xproto.PropertyDelete {
				o.carryOn(e.Window, e.Atom)
			}
		case xproto.SelectionClearEvent:
			owner = false
			_ = o.sock.SetDeadline(time.Now().Add(clipboardLimit))
		}
	}
	o.conn.Sync() // the server drops what a client wrote just before hanging up
}

func (o *offer) answer(e xproto.SelectionRequestEvent) {
	t := &transfer{window: e.Requestor, property: e.Property, kind: o.utf8, rest: o.text}
	if t.property == xproto.AtomNone {
		t.property = e.Target // as the oldest clients expect
	}
	words := func(kind xproto.Atom, words ...xproto.Atom) {
		value, _ := binary.Append(nil, binary.LittleEndian, words)
		xproto.ChangeProperty(o.conn, xproto.PropModeReplace, t.window, t.property, kind, 32, uint32(len(words)), value)
	}
	// STRING is Latin-1, and is offered only for text that reads the same in it.
	texts := []xproto.Atom{o.utf8, o.plain, o.anyText}
	if !slices.ContainsFunc(o.text, func(b byte) bool { return b >= 0x80 }) {
		texts = append(texts, xproto.AtomString)
	}
	if e.Target != o.anyText {
		t.kind = e.Target
	}
	switch {
	case e.Target == o.targets:
		words(xproto.AtomAtom, append(texts, o.targets, o.timestamp)...)
	case e.Target == o.timestamp:
		words(xproto.AtomInteger, xproto.Atom(o.since))
	case !slices.Contains(texts, e.Target):
		t.property = xproto.AtomNone
	case len(o.text) <= maxPiece:
		o.put(t)
	default:
		o.transfers = slices.DeleteFunc(o.transfers, func(old *transfer) bool { return old.window == t.window && old.property == t.property })
		o.transfers = append(o.transfers[max(0, len(o.transfers)+1-maxTransfers):], t)
		xproto.ChangeWindowAttributes(o.conn, t.window, xproto.CwEventMask, []uint32{xproto.EventMaskPropertyChange})
		words(o.incr, xproto.Atom(len(o.text)))
	}
	notify(o.conn, e, t.property)
}

// notify answers a request for a selection with the property that holds it, or refuses with none.
func notify(conn *xgb.Conn, e xproto.SelectionRequestEvent, property xproto.Atom) {
	answer := xproto.SelectionNotifyEvent{Time: e.Time, Requestor: e.Requestor, Selection: e.Selection, Target: e.Target, Property: property}
	xproto.SendEvent(conn, false, e.Requestor, 0, string(answer.Bytes()))
}

// put writes a transfer's next piece. An empty one ends it.
func (o *offer) put(t *transfer) (ended bool) {
	piece := t.rest[:min(len(t.rest), maxPiece)]
	t.rest = t.rest[len(piece):]
	xproto.ChangeProperty(o.conn, xproto.PropModeReplace, t.window, t.property, t.kind, 8, uint32(len(piece)), piece)
	return len(piece) == 0
}

// carryOn goes on with the transfer whose last piece was just taken.
func (o *offer) carryOn(window xproto.Window, property xproto.Atom) {
	i := slices.IndexFunc(o.transfers, func(t *transfer) bool { return t.window == window && t.property == property })
	if i >= 0 && o.put(o.transfers[i]) {
		o.transfers = slices.Delete(o.transfers, i, i+1)
	}
}
