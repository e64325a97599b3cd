package rfb

import (
	"bytes"
	"compress/zlib"
	"context"
	"strings"
	"unicode"

	"limbic/protocol/wire"
)

const (
	// maxCut is the most bytes that are sent as one text. TigerVNC ignores more, and says nothing.
	maxCut = 256 << 10
	// maxPasted is the most that are read. A line's end counts twice in them.
	maxPasted = 2*wire.MaxText + 1
)

// The flags of the extended clipboard: a format, and the actions.
const (
	clipText    uint32 = 1 << 0
	clipCaps    uint32 = 1 << 24
	clipRequest uint32 = 1 << 25
	clipNotify  uint32 = 1 << 27
	clipProvide uint32 = 1 << 28
)

// clip is what is known of the server's clipboard.
type clip struct {
	caps uint32 // the server's flags; zero if it has only Latin-1
	held holding
	text string
}

type holding int

const (
	unknown   holding = iota // servers tell only of what is copied while a client is connected
	announced                // text has to be asked for
	theirs
	ours // the server asks for text when an application pastes
	tooLarge
)

func (d *Driver) hold(held holding, text string) {
	if len(text) > wire.MaxText {
		held, text = tooLarge, ""
	}
	d.note(func(s *state) { s.clip.held, s.clip.text = held, text })
}

func extended(flags uint32, payload []byte) []byte {
	return pack(msgCutText, [3]byte{}, -int32(4+len(payload)), flags, payload)
}

// extendedText is text as the extended clipboard carries it.
func extendedText(text string) []byte { return []byte(strings.ReplaceAll(text, "\n", "\r\n") + "\x00") }

func provide(text string) []byte {
	var packed bytes.Buffer
	data, z := extendedText(text), zlib.NewWriter(&packed)
	_, _ = z.Write(pack(uint32(len(data)), data)) // a buffer takes every write
	_ = z.Flush()
	return extended(clipProvide|clipText, packed.Bytes())
}

func (d *Driver) readCutText(r *reader) {
	r.skip(3)
	length := int64(int32(r.u32()))
	if size := max(length, -length); size > maxPasted {
		r.skip(size)
		d.hold(tooLarge, "")
		return
	}
	var body bytes.Buffer
	switch r.copy(&body, max(length, -length)); {
	case r.err != nil:
	case length >= 0:
		var text strings.Builder
		for _, latin := range body.Bytes() {
			text.WriteRune(rune(latin))
		}
		d.hold(theirs, text.String())
	default:
		if err := d.readExtended(&reader{from: &body}); err != nil {
			r.fail("a bad clipboard message (%v)", err)
		}
	}
}

func (d *Driver) readExtended(r *reader) error {
	flags, now := r.u32(), d.now().clip
	switch {
	case flags&clipCaps != 0:
		d.note(func(s *state) { s.clip.caps = flags })
		// With a limit of zero, the server sends what a person copies only when it is asked to.
		d.send(extended(clipCaps|clipText|clipRequest|clipNotify|clipProvide, pack(uint32(0))))
	case flags&clipRequest != 0 && now.held == ours:
		d.send(provide(now.text))
	case flags&clipNotify != 0 && flags&clipText != 0:
		d.hold(announced, "")
	case flags&clipNotify != 0 && now.held != ours: // a server also says "nothing" of the text that ours replaced
		d.hold(theirs, "")
	case flags&clipProvide != 0 && flags&clipText != 0:
		z := &reader{}
		z.from, z.err = zlib.NewReader(r.from)
		if size := z.u32(); size > maxPasted {
			d.hold(tooLarge, "")
		} else if data := z.take(int(size)); z.err == nil {
			text, _, _ := strings.Cut(string(data), "\x00")
			d.hold(theirs, strings.ToValidUTF8(strings.ReplaceAll(text, "\r\n", "\n"), "\uFFFD"))
		}
		return z.err
	}
	return r.err
}

// ReadClipboard returns the text that was last copied since the connection was made.
func (d *Driver) ReadClipboard(ctx context.Context) (string, error) {
	_, err := d.ready(ctx)
	if err == nil {
		err = d.barrier(ctx)
	}
	now := d.now()
	if err == nil && now.clip.held == announced {
		d.send(extended(clipRequest|clipText, nil))
		now, err = d.await(ctx, func(s state) bool { return s.clip.held != announced })
	}
	switch {
	case err != nil:
		return "", err
	case now.clip.held == unknown:
		return "", wire.Errorf(wire.NotFound, "the VNC server has told of nothing that was copied since the limb connected").
			Then("copy the text again; if that does not help, the server does not share its clipboard")
	case now.clip.held == tooLarge:
		return "", wire.Errorf(wire.TooLarge, "the clipboard holds more than %d bytes", wire.MaxText).Then("copy less at a time")
	}
	return now.clip.text, nil
}

// WriteClipboard offers text to the desktop's applications, for as long as the connection lasts.
func (d *Driver) WriteClipboard(ctx context.Context, text string) error {
	now, err := d.ready(ctx)
	if err != nil {
		return err
	}
	var message []byte
	switch caps := now.clip.caps; {
	case strings.ContainsAny(text, "\r\x00"):
		return wire.Errorf(wire.Unsupported, "VNC's clipboard cannot carry a carriage return or a NUL").Then(`end each line with \n alone`)
	case len(extendedText(text)) > maxCut:
		return wire.Errorf(wire.TooLarge, "a VNC server takes at most %d bytes for its clipboard", maxCut).Then("paste the text in parts")
	// x11vnc claims all of the extension but notices, and drops the text that comes by it.
	case caps&clipText == 0 || caps&clipNotify == 0:
		var latin []byte
		for _, r := range text {
			if latin = append(latin, byte(r)); r > unicode.MaxLatin1 {
				return wire.Errorf(wire.Unsupported, "this VNC server's clipboard carries only Latin-1, and the text has other characters").
					Then("type the text, or use a server with the extended clipboard, such as TigerVNC")
			}
		}
		message = pack(msgCutText, [3]byte{}, uint32(len(latin)), latin)
	default:
		message = extended(clipNotify|clipText, nil)
	}
	// Word of an earlier copy that is still on its way must not pass for a later one.
	if err := d.barrier(ctx); err != nil {
		return err
	}
	d.hold(ours, text)
	_, err = d.deliver(ctx, message)
	return err
}
