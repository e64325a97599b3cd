//go:build linux

package wayland

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"limbic/protocol/wire"
)

const (
	pasteLimit = 5 * time.Second // for an application to give or take the text
	maxPastes  = 16              // under way at once; more get no text
)

// textTypes are the names of UTF-8 text, the best first.
var textTypes = []string{"text/plain;charset=utf-8", "UTF8_STRING", "text/plain"}

type clipboard struct {
	control, device object
	selection       object              // the offer that the clipboard holds
	offers          map[object][]string // each one's textTypes
	pastes          map[*os.File]bool
}

func (d *Driver) followClipboard() {
	if d.control = d.bind(ifaceClipboard, 1, nil); d.control == 0 {
		return
	}
	d.offers, d.pastes = map[object][]string{}, map[*os.File]bool{}
	d.device = d.create(func(e *event) {
		switch e.opcode {
		case onOffer:
			offer := e.object()
			d.offers[offer] = nil
			d.adopt(offer, func(e *event) {
				if kind := e.string(); slices.Contains(textTypes, kind) && !slices.Contains(d.offers[offer], kind) {
					d.offers[offer] = append(d.offers[offer], kind)
				}
			})
		case onSelection:
			d.selection = e.object()
			for offer := range d.offers {
				if offer != d.selection {
					delete(d.offers, offer)
					d.discard(offer, offerDestroy)
				}
			}
		}
	})
	d.send(d.control, clipboardGetDevice, d.device, d.seat)
}

func errNoClipboard() error {
	return wire.Errorf(wire.Unsupported, "the compositor does not share its clipboard: it lacks %s", ifaceClipboard).Then("type the text, or read it from the screen")
}

// ReadClipboard returns the clipboard's text.
func (d *Driver) ReadClipboard(ctx context.Context) (string, error) {
	return call(ctx, d, func() (string, error) {
		if d.control == 0 {
			return "", errNoClipboard()
		}
		if err := d.sync(ctx); err != nil {
			return "", err
		}
		best := slices.IndexFunc(textTypes, func(kind string) bool { return slices.Contains(d.offers[d.selection], kind) })
		if best < 0 {
			return "", nil
		}
		from, to, err := os.Pipe()
		if err != nil {
			return "", err
		}
		defer func() { _ = from.Close() }()
		defer context.AfterFunc(ctx, func() { _ = from.Close() })()
		d.sendFile(to, d.selection, offerReceive, textTypes[best])
		_ = to.Close()
		_ = from.SetDeadline(time.Now().Add(pasteLimit))
		var text []byte
		d.unlocked(func() { text, err = io.ReadAll(io.LimitReader(from, wire.MaxText+1)) })
		switch {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case errors.Is(err, os.ErrDeadlineExceeded):
			return "", wire.Errorf(wire.Timeout, "the application that holds the clipboard did not give its text").Then("check that it is not frozen, then repeat")
		case err != nil:
			return "", err
		case len(text) > wire.MaxText:
			return "", wire.Errorf(wire.TooLarge, "the clipboard holds more than %d bytes of text", wire.MaxText).Then("copy less at a time")
		}
		// A compositor that has died closes the pipe too.
		return strings.ToValidUTF8(string(text), "\uFFFD"), d.sync(ctx)
	})
}

// WriteClipboard offers text until something else is copied, or the driver is closed.
func (d *Driver) WriteClipboard(ctx context.Context, text string) error {
	_, err := call(ctx, d, func() (any, error) {
		if d.control == 0 {
			return nil, errNoClipboard()
		}
		var source object
		cancelled := false
		source = d.create(func(e *event) {
			switch {
			case e.opcode == onSend:
				if pipe := d.file(e); pipe != nil {
					d.paste(pipe, text)
				}
			case e.opcode == onCancelled && !cancelled:
				cancelled = true
				d.send(source, sourceDestroy)
			}
		})
		d.send(d.control, clipboardCreateSource, source)
		for _, kind := range textTypes {
			d.send(source, sourceOffer, kind)
		}
		d.send(d.device, deviceSetSelection, source)
		return nil, d.sync(ctx)
	})
	return err
}

func (d *Driver) paste(pipe *os.File, text string) {
	if len(d.pastes) == maxPastes {
		_ = pipe.Close()
		return
	}
	d.pastes[pipe] = true
	d.workers.Go(func() {
		_ = pipe.SetDeadline(time.Now().Add(pasteLimit))
		_, _ = pipe.WriteString(text) // the reader may leave when it likes
		_ = pipe.Close()
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.pastes, pipe)
	})
}
