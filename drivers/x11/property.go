package x11

import (
	"errors"
	"slices"
	"strings"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"
)

const maxProperty = 4096 // bytes read of a title, a class or a list of windows

type atoms struct {
	name, pid, kind, dock, backdrop, shadow, state, states, hidden, workspace xproto.Atom // of a window
	manager, active, stacking, shownWorkspace                                 xproto.Atom // of the root
	protocols, ping, dismiss, editres, fence                                  xproto.Atom // of messages
}

func (a *atoms) names() map[*xproto.Atom]string {
	return map[*xproto.Atom]string{
		&a.name: "_NET_WM_NAME", &a.pid: "_NET_WM_PID", &a.kind: "_NET_WM_WINDOW_TYPE", &a.dock: "_NET_WM_WINDOW_TYPE_DOCK",
		&a.backdrop: "_NET_WM_WINDOW_TYPE_DESKTOP", &a.shadow: "_GTK_FRAME_EXTENTS", &a.state: "WM_STATE",
		&a.states: "_NET_WM_STATE", &a.hidden: "_NET_WM_STATE_HIDDEN", &a.workspace: "_NET_WM_DESKTOP",
		&a.manager: "_NET_SUPPORTING_WM_CHECK", &a.active: "_NET_ACTIVE_WINDOW", &a.stacking: "_NET_CLIENT_LIST_STACKING",
		&a.shownWorkspace: "_NET_CURRENT_DESKTOP", &a.protocols: "WM_PROTOCOLS", &a.ping: "_NET_WM_PING",
		&a.dismiss: "WM_DELETE_WINDOW", &a.editres: "Editres", &a.fence: "_LIMBIC_FENCE",
	}
}

func intern(conn *xgb.Conn, names map[*xproto.Atom]string) error {
	asked := map[*xproto.Atom]xproto.InternAtomCookie{}
	for atom, name := range names {
		asked[atom] = xproto.InternAtom(conn, false, uint16(len(name)), name)
	}
	for atom, cookie := range asked {
		reply, err := cookie.Reply()
		if err != nil {
			return err
		}
		*atom = reply.Atom
	}
	return nil
}

// unlessGone drops the server's complaint about a window that closed while it was being asked about.
func unlessGone(err error) error {
	if _, ok := errors.AsType[xgb.Error](err); ok {
		return nil
	}
	return err
}

// property is one that has been asked for, and can be read once. It reads as
// empty if there is none. A lost connection shows in the next request.
type property xproto.GetPropertyCookie

func (d *Driver) ask(window xproto.Window, name xproto.Atom) property {
	return property(xproto.GetProperty(d.conn, false, window, name, xproto.AtomAny, 0, maxProperty/4))
}

func (p property) reply() xproto.GetPropertyReply {
	reply, err := xproto.GetPropertyCookie(p).Reply()
	if err != nil {
		return xproto.GetPropertyReply{}
	}
	return *reply
}

func (p property) exists() bool { return p.reply().Type != xproto.AtomNone }

func (p property) words() (words []uint32) {
	for value := p.reply().Value; len(value) >= 4; value = value[4:] {
		words = append(words, xgb.Get32(value))
	}
	return words
}

// word returns the first word, or otherwise.
func (p property) word(otherwise uint32) uint32 { return append(p.words(), otherwise)[0] }

func (p property) lists(atoms ...xproto.Atom) bool {
	return slices.ContainsFunc(p.words(), func(word uint32) bool { return slices.Contains(atoms, xproto.Atom(word)) })
}

func (p property) text() string {
	reply := p.reply()
	return decode(reply.Type, reply.Value)
}

// decode reads Latin-1 if the type says so, and otherwise UTF-8.
func decode(kind xproto.Atom, value []byte) string {
	if kind != xproto.AtomString {
		return strings.ToValidUTF8(string(value), "\uFFFD")
	}
	runes := make([]rune, len(value))
	for i, b := range value {
		runes[i] = rune(b)
	}
	return string(runes)
}
