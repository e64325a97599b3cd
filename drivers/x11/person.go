package x11

import (
	"encoding/binary"
	"errors"

	"github.com/jezek/xgb"
)

// The input extension, which xgb lacks.
const (
	xinput         = "XInputExtension"
	xiSelectEvents = 46
	xiQueryVersion = 47
	// rawEvents are a key's and a button's press and release, motion, and the start of a touch.
	rawEvents = 1<<13 | 1<<14 | 1<<15 | 1<<16 | 1<<17 | 1<<22
)

// useXInput asks for version 2.2, in which raw events arrive during grabs too.
func (d *Driver) useXInput() error {
	reply, err := d.request(xinput, xiQueryVersion, []byte{2, 0, 2, 0}, true).Reply()
	if err == nil && xgb.Get16(reply[8:]) == 2 && xgb.Get16(reply[10:]) < 2 {
		return errors.New("its server does not speak version 2.2 of " + xinput)
	}
	return err
}

// WatchPerson has seen called for all input that is not this driver's, that of other XTEST clients too.
func (d *Driver) WatchPerson(seen func()) {
	d.seen.Store(&seen)
	d.selectRaw(rawEvents)
}

func (d *Driver) selectRaw(events uint32) {
	body := binary.LittleEndian.AppendUint32(nil, uint32(d.root))
	body = append(body, 1, 0, 0, 0, 0, 0, 1, 0) // one mask, for all devices, of one word
	d.request(xinput, xiSelectEvents, binary.LittleEndian.AppendUint32(body, events), false)
}

// notice judges a raw event. All XTEST clients share one device, but the server plays our input
// while it carries out the request, so the first event to bear that request's number is ours.
// The master device's copy is ignored: it comes late while a window manager holds a click back.
func (d *Driver) notice(event extensionEvent) {
	sequence, device, source := xgb.Get16(event[2:]), xgb.Get16(event[10:]), xgb.Get16(event[20:])
	if device != source || d.sock.mark(sequence, false) {
		return
	}
	if seen := d.seen.Load(); seen != nil {
		(*seen)()
	}
}
