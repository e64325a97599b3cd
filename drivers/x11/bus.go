package x11

import (
	"context"
	"time"

	"github.com/jezek/xgb/xproto"
)

// AccessibilityBus returns the address that the desktop's accessibility bus has left on the root window, if it has.
func (d *Driver) AccessibilityBus() string {
	const name = "AT_SPI_BUS"
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	address, _ := call(ctx, d, func() (string, error) { // a lost connection shows in the next call
		atom, err := xproto.InternAtom(d.conn, false, uint16(len(name)), name).Reply()
		if err != nil {
			return "", err
		}
		reply, err := xproto.GetProperty(d.conn, false, d.root, atom.Atom, xproto.AtomString, 0, maxProperty/4).Reply()
		if err != nil {
			return "", err
		}
		return string(reply.Value), nil
	})
	return address
}
