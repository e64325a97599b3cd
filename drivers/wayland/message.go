//go:build linux

package wayland

import (
	"encoding/binary"
	"errors"
	"image"
	"strings"
)

const (
	headerSize = 8
	maxMessage = 1 << 16 // the header has 16 bits for the size
)

var (
	order        = binary.NativeEndian
	errMalformed = errors.New("it sent a malformed message")
)

// object is the number by which both ends know an object. Zero is none.
type object uint32

// appendRequest encodes a request whose arguments are objects, integers and strings.
func appendRequest(b []byte, to object, opcode int, args ...any) []byte {
	start := len(b)
	b = order.AppendUint32(order.AppendUint32(b, uint32(to)), 0)
	for _, arg := range args {
		switch v := arg.(type) {
		case object:
			b = order.AppendUint32(b, uint32(v))
		case uint32:
			b = order.AppendUint32(b, v)
		case int:
			b = order.AppendUint32(b, uint32(v))
		case string:
			b = append(order.AppendUint32(b, uint32(len(v)+1)), v...)
			b = append(b, make([]byte, 4-len(v)%4)...)
		default:
			panic("wayland: an argument has no encoding")
		}
	}
	order.PutUint32(b[start+4:], uint32(len(b)-start)<<16|uint32(opcode))
	return b
}

// event is a message from the compositor. Its methods take the next argument;
// past the end they return zero, and set malformed.
type event struct {
	from      object
	opcode    int
	args      []byte
	malformed bool
}

// cutEvent takes an event from the start of b. It returns nil until all of one is there.
func cutEvent(b []byte) (e *event, rest []byte, err error) {
	if len(b) < headerSize {
		return nil, b, nil
	}
	word := order.Uint32(b[4:])
	switch size := int(word >> 16); {
	case size < headerSize || size%4 != 0:
		return nil, b, errMalformed
	case size > len(b):
		return nil, b, nil
	default:
		return &event{from: object(order.Uint32(b)), opcode: int(word & 0xffff), args: b[headerSize:size]}, b[size:], nil
	}
}

func (e *event) uint() uint32 {
	if len(e.args) < 4 {
		e.malformed = true
		return 0
	}
	v := order.Uint32(e.args)
	e.args = e.args[4:]
	return v
}

func (e *event) int() int           { return int(int32(e.uint())) }
func (e *event) object() object     { return object(e.uint()) }
func (e *event) point() image.Point { return image.Pt(e.int(), e.int()) }

func (e *event) array() []byte {
	size := e.uint()
	padded := (uint64(size) + 3) &^ 3
	if padded > uint64(len(e.args)) {
		e.malformed = true
		return nil
	}
	v := e.args[:size]
	e.args = e.args[padded:]
	return v
}

func (e *event) string() string {
	text, _, _ := strings.Cut(string(e.array()), "\x00")
	return strings.ToValidUTF8(text, "\uFFFD")
}
