package x11

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/jezek/xgb/xproto"
)

// The server undoes nothing when a client dies: keys and buttons stay down, and the
// keymap stays changed. So while input is under way, a driver keeps a ledger in a property
// of the root window, for the next driver to put things right by. It also owns a selection
// of the same name, which the server does take from the dead.
const (
	ledgerPrefix  = "_LIMBIC_LEDGER_"
	ledgerVersion = 1
)

// ledger is what a driver has yet to undo.
type ledger struct {
	busy     bool // input is on its way, of which a dying client's last write may be played in part
	button   byte
	keys     stroke
	borrowed []xproto.Keycode
}

// encode returns nil if there is nothing to undo.
func (l ledger) encode() []byte {
	if !l.busy && l.button == 0 && len(l.keys)+len(l.borrowed) == 0 {
		return nil
	}
	out := []byte{ledgerVersion, l.button, byte(len(l.keys))}
	for _, code := range slices.Concat(l.keys, l.borrowed) {
		out = append(out, byte(code))
	}
	return out
}

func parseLedger(b []byte) (l ledger, ok bool) {
	if len(b) < 3 || b[0] != ledgerVersion || len(b)-3 < int(b[2]) {
		return l, false
	}
	codes := make([]xproto.Keycode, len(b)-3)
	for i, code := range b[3:] {
		codes[i] = xproto.Keycode(code)
	}
	return ledger{busy: true, button: b[1], keys: codes[:b[2]], borrowed: codes[b[2]:]}, true
}

// publish writes the ledger down if it has changed.
func (d *Driver) publish() {
	switch now := d.owed.encode(); {
	case bytes.Equal(now, d.published):
	case now == nil:
		xproto.DeleteProperty(d.conn, d.root, d.ledgerName)
		d.published = nil
	default:
		xproto.ChangeProperty(d.conn, xproto.PropModeReplace, d.root, d.ledgerName, xproto.AtomInteger, 8, uint32(len(now)), now)
		d.published = now
	}
}

// openLedger recovers first, since a dead driver may have had this one's window id.
func (d *Driver) openLedger() error {
	if err := d.recover(); err != nil {
		return err
	}
	err := intern(d.conn, map[*xproto.Atom]string{&d.ledgerName: fmt.Sprintf("%s%X", ledgerPrefix, d.own)})
	xproto.SetSelectionOwner(d.conn, d.own, d.ledgerName, xproto.TimeCurrentTime)
	return err
}

// ledgers returns those of the living drivers, and takes away those of the dead.
func (d *Driver) ledgers() (living, dead []ledger, err error) {
	list, err := xproto.ListProperties(d.conn, d.root).Reply()
	if err != nil {
		return nil, nil, err
	}
	names := make([]xproto.GetAtomNameCookie, len(list.Atoms))
	for i, atom := range list.Atoms {
		names[i] = xproto.GetAtomName(d.conn, atom)
	}
	for i, atom := range list.Atoms {
		if name, err := names[i].Reply(); err != nil || !strings.HasPrefix(name.Name, ledgerPrefix) {
			continue
		}
		owner, err := xproto.GetSelectionOwner(d.conn, atom).Reply()
		if err != nil {
			return nil, nil, err
		}
		switch l, ok := parseLedger(d.ask(d.root, atom).reply().Value); {
		case ok && owner.Owner != 0:
			living = append(living, l)
		case ok:
			dead = append(dead, l)
			xproto.DeleteProperty(d.conn, d.root, atom)
		}
	}
	return living, dead, nil
}

// recover undoes what dead drivers left, apart from what a living one is using.
func (d *Driver) recover() error {
	living, dead, err := d.ledgers()
	if len(dead) == 0 {
		return err
	}
	down, err := xproto.QueryKeymap(d.conn).Reply()
	if err != nil {
		return err
	}
	for i := range 8 * len(down.Keys) {
		code := xproto.Keycode(i)
		if down.Keys[i/8]>>(i%8)&1 != 0 && !slices.ContainsFunc(living, func(l ledger) bool { return slices.Contains(l.keys, code) }) {
			d.fake(xproto.KeyRelease, byte(code))
		}
	}
	for button := byte(1); button <= wheelRight; button++ {
		if !slices.ContainsFunc(living, func(l ledger) bool { return l.button == button }) {
			d.fake(xproto.ButtonRelease, button) // which no application sees if it is up
		}
	}
	d.selectXTEST()
	m, err := d.keymap()
	if err != nil {
		return err
	}
	changed := false
	for i, k := range m.keys {
		lists := func(l ledger) bool { return slices.Contains(l.borrowed, k.code) }
		// A key of another shape belongs to a layout that was loaded since.
		if k.looksBorrowed() && slices.ContainsFunc(dead, lists) && !slices.ContainsFunc(living, lists) {
			m.keys[i], changed = key{code: k.code}, true
		}
	}
	if !changed {
		return nil
	}
	return d.setKeys(m.keys)
}
