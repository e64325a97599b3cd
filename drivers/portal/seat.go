package portal

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"
)

const (
	seatLimit = 3 * time.Second // for the compositor to send its keymap
	maxKeymap = 1 << 20         // bytes
)

// The objects of the short talk with the compositor, in the order of their making.
const (
	wlDisplay = iota + 1
	wlRegistry
	wlSeat
	wlKeyboard
)

// readKeymap asks the compositor for the keymap that it gives to applications.
func readKeymap(ctx context.Context, getenv func(string) string) ([]byte, error) {
	path := cmp.Or(getenv("WAYLAND_DISPLAY"), "wayland-0")
	if !filepath.IsAbs(path) {
		path = filepath.Join(getenv("XDG_RUNTIME_DIR"), path)
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, seatLimit)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	var files []*os.File
	defer func() {
		for _, f := range files {
			_ = f.Close()
		}
	}()
	var talk seatTalk
	out, in := message(wlDisplay, 1, words(wlRegistry)), make([]byte, 4096) // get_registry
	for talk.size == 0 {
		if _, err := conn.Write(out); err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		n, more, err := receive(conn, in)
		if files = append(files, more...); err != nil || n == 0 {
			return nil, cmp.Or(ctx.Err(), err, io.EOF)
		}
		if out, err = talk.hear(in[:n]); err != nil {
			return nil, err
		}
	}
	if len(files) == 0 || talk.size > maxKeymap {
		return nil, errors.New("the compositor sent no keymap of a usable size")
	}
	return io.ReadAll(io.NewSectionReader(files[0], 0, int64(talk.size)))
}

// seatTalk follows Wayland's events as far as the first seat's keymap.
type seatTalk struct {
	pending        []byte
	seat, keyboard bool   // was asked for
	size           uint32 // of the keymap, once it has come
}

// hear takes bytes from the compositor, and returns the requests that answer them.
func (t *seatTalk) hear(data []byte) (out []byte, err error) {
	const hasKeyboard, xkbText = 2, 1
	word := binary.NativeEndian.Uint32
	for t.pending = append(t.pending, data...); len(t.pending) >= 8; {
		object, opcode, length := word(t.pending), word(t.pending[4:])&0xffff, int(word(t.pending[4:])>>16)
		if length < 8 || object == wlDisplay && opcode == 0 {
			return nil, errors.New("the compositor reported an error")
		}
		if length > len(t.pending) {
			break
		}
		body := t.pending[8:length]
		t.pending = t.pending[length:]
		switch {
		case opcode != 0 || len(body) < 4:
		case object == wlRegistry && !t.seat && len(body) == 20 && bytes.HasPrefix(body[8:], []byte("wl_seat\x00")):
			t.seat = true
			out = append(out, message(wlRegistry, 0, append(bytes.Clone(body[:16]), words(1, wlSeat)...))...) // bind
		case object == wlSeat && !t.keyboard && word(body)&hasKeyboard != 0:
			t.keyboard = true
			out = append(out, message(wlSeat, 1, words(wlKeyboard))...) // get_keyboard
		case object == wlKeyboard && len(body) == 8 && word(body) == xkbText:
			t.size = word(body[4:])
		}
	}
	return out, nil
}

func message(object, opcode uint32, body []byte) []byte {
	return append(words(object, uint32(8+len(body))<<16|opcode), body...)
}

func words(values ...uint32) (out []byte) {
	for _, value := range values {
		out = binary.NativeEndian.AppendUint32(out, value)
	}
	return out
}
