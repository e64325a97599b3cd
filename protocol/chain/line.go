package chain

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// Lines are hashed as text, so their encoding is spelled out here instead of
// being left to encoding/json, whose escapes have changed between releases.

const (
	timeLayout  = "2006-01-02T15:04:05.000000000Z"
	usualHeader = 640 // bytes; only a hint for allocation
)

var errForm = errors.New("the line is not in the form that the journal writes")

func appendOpening(b []byte, seq uint64, t time.Time, kind string) []byte {
	b = strconv.AppendUint(append(b, `{"v":`...), Version, 10)
	b = strconv.AppendUint(appendName(b, "seq"), seq, 10)
	b = t.UTC().AppendFormat(append(appendName(b, "time"), '"'), timeLayout)
	return appendText(append(b, '"'), "kind", kind)
}

func appendName(b []byte, name string) []byte {
	return append(append(append(b, `,"`...), name...), `":`...)
}

func appendHex(b []byte, name string, value []byte) []byte {
	return append(hex.AppendEncode(append(appendName(b, name), '"'), value), '"')
}

func appendText(b []byte, name, value string) []byte {
	b = append(appendName(b, name), '"')
	for i := range len(value) {
		switch c := value[i]; {
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case c < ' ':
			b = hex.AppendEncode(append(b, `\u00`...), []byte{c})
		default:
			b = append(b, c)
		}
	}
	return append(b, '"')
}

// parser reads a line's fields in their fixed order. What is absent or
// malformed it leaves zero: callers find that out by encoding the result and
// comparing it with the line.
type parser struct{ rest []byte }

func (p *parser) opening(h *Header) error {
	if !p.skip(`{"v":`) {
		return errForm
	}
	if v := p.number(); v > Version {
		return fmt.Errorf("the line has format version %d and this program reads up to %d; upgrade Limbic", v, Version)
	}
	p.field("seq")
	h.Seq = p.number()
	h.Time, _ = time.Parse(time.RFC3339Nano, p.text("time"))
	h.Kind = p.text("kind")
	return nil
}

func (p *parser) skip(prefix string) bool {
	if len(p.rest) < len(prefix) || string(p.rest[:len(prefix)]) != prefix {
		return false
	}
	p.rest = p.rest[len(prefix):]
	return true
}

func (p *parser) field(name string) bool { return p.skip(`,"` + name + `":`) }

func (p *parser) number() (n uint64) {
	for len(p.rest) > 0 && '0' <= p.rest[0] && p.rest[0] <= '9' {
		n = n*10 + uint64(p.rest[0]-'0')
		p.rest = p.rest[1:]
	}
	return n
}

func (p *parser) text(name string) string {
	if !p.field(name) {
		return ""
	}
	for i := 1; i < len(p.rest); i++ {
		switch p.rest[i] {
		case '\\':
			i++
		case '"':
			quoted := p.rest[:i+1]
			p.rest = p.rest[i+1:]
			if bytes.IndexByte(quoted, '\\') < 0 {
				return string(quoted[1:i])
			}
			var s string
			_ = json.Unmarshal(quoted, &s)
			return s
		}
	}
	return ""
}

func (p *parser) hex(name string, dst []byte) {
	end := 1 + hex.EncodedLen(len(dst))
	if p.field(name) && len(p.rest) > end {
		_ = unhex(dst, p.rest[1:end])
		p.rest = p.rest[end+1:]
	}
}
