package rfb

import (
	"encoding/binary"
	"fmt"
	"image"
	"io"
	"strings"
	"unicode"
)

const maxString = 1024 // bytes kept of a name or a reason

var order = binary.BigEndian

// reader reads a peer's fields. After the first failure it gives zeros, and err says why.
type reader struct {
	from    io.Reader
	err     error
	scratch []byte
}

func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("it sent "+format, args...)
	}
}

func (r *reader) fill(b []byte) {
	if r.err == nil {
		_, r.err = io.ReadFull(r.from, b)
	}
	if r.err != nil {
		clear(b)
	}
}

// take returns bytes that are good until the next read. The caller has bounded n.
func (r *reader) take(n int) []byte {
	if n > len(r.scratch) {
		r.scratch = make([]byte, n)
	}
	r.fill(r.scratch[:n])
	return r.scratch[:n]
}

// copy passes n bytes on as they come, so that a length alone costs no memory.
func (r *reader) copy(to io.Writer, n int64) {
	if r.err == nil {
		_, r.err = io.CopyN(to, r.from, n)
	}
}

func (r *reader) skip(n int64) { r.copy(io.Discard, n) }
func (r *reader) u8() int      { return int(r.take(1)[0]) }
func (r *reader) u16() int     { return int(order.Uint16(r.take(2))) }
func (r *reader) u32() uint32  { return order.Uint32(r.take(4)) }

func (r *reader) point() image.Point { return image.Pt(r.u16(), r.u16()) }

// text reads a string after its length, and makes it fit to show.
func (r *reader) text() string {
	length := int64(r.u32())
	text := string(r.take(int(min(length, maxString))))
	r.skip(max(length-maxString, 0))
	return strings.Map(func(c rune) rune {
		if unicode.IsPrint(c) {
			return c
		}
		return -1
	}, text)
}

// pack lays fields of fixed size end to end.
func pack(fields ...any) (message []byte) {
	for _, field := range fields {
		var err error
		if message, err = binary.Append(message, order, field); err != nil {
			panic(err) // a field's type is wrong
		}
	}
	return message
}
