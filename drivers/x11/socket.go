package x11

import (
	"bufio"
	"net"
	"sync/atomic"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"
)

const (
	genericEvent = 35 // the one kind of event that may be longer than 32 bytes
	syncOpcode   = 43 // GetInputFocus, which xgb may send and wait for at any time
)

// socket does what xgb cannot. xgb reads in one goroutine. It writes one request at a time,
// and has finished when the call that made it returns, so the fields need no lock.
type socket struct {
	net.Conn
	// greeting replaces xgb's, which takes its cookie from the process's environment.
	greeting []byte
	// Requests with inputOpcode wait in held for the next other request, and all
	// wait while corked is set. A press and its release thus leave in one write.
	inputOpcode byte
	corked      bool
	held        []byte
	// rights is a file descriptor that goes with the next write.
	rights []byte

	sequence uint16                      // of the last request
	faked    [1 << 16 / 32]atomic.Uint32 // a bit for each sequence number, set if that request was input

	in         *bufio.Reader
	greeted    bool
	left, skip int // bytes of the present message to pass on, and then to drop
}

func (s *socket) Write(request []byte) (int, error) {
	if s.greeting != nil {
		s.held, s.greeting = s.greeting, nil
	} else {
		s.sequence++
		input := request[0] == s.inputOpcode
		s.mark(s.sequence, input)
		if s.held = append(s.held, request...); input || s.corked && request[0] != syncOpcode {
			return len(request), nil
		}
	}
	out, rights := s.held, s.rights
	s.held, s.rights = s.held[:0], nil
	if local, ok := s.Conn.(*net.UnixConn); ok && rights != nil {
		n, _, err := local.WriteMsgUnix(out, rights, nil)
		if err != nil {
			return 0, err
		}
		out = out[n:]
	}
	_, err := s.Conn.Write(out)
	return len(request), err
}

// mark notes whether a request is input, and returns what was noted before.
func (s *socket) mark(sequence uint16, input bool) bool {
	word, bit := &s.faked[sequence/32], uint32(1)<<(sequence%32)
	if input {
		return word.Or(bit)&bit != 0
	}
	return word.And(^bit)&bit != 0
}

// Read cuts long events down to the 32 bytes that xgb takes every event to have.
func (s *socket) Read(p []byte) (int, error) {
	const reply = 1
	if s.left == 0 {
		if _, err := s.in.Discard(s.skip); err != nil {
			return 0, err
		}
		head, err := s.in.Peek(8)
		if err != nil {
			return 0, err
		}
		s.left, s.skip = 32, 0
		switch more := 4 * int(xgb.Get32(head[4:])); {
		case !s.greeted:
			s.greeted, s.left = true, 8+4*int(xgb.Get16(head[6:]))
		case head[0] == reply:
			s.left += more
		case head[0] == genericEvent:
			s.skip = more
		}
	}
	n, err := s.in.Read(p[:min(len(p), s.left)])
	s.left -= n
	return n, err
}

// together sends the requests that ask makes in one write. ask must wait for no reply.
func (d *Driver) together(ask func()) {
	d.sock.corked = true
	ask()
	d.sock.corked = false
	xproto.NoOperation(d.conn)
}
