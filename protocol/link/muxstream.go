package link

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// longAgo, as a deadline, wakes whoever waits on a yamux stream.
var longAgo = time.Unix(1, 0)

// muxStream gives a yamux stream the behaviour of a QUIC stream.
type muxStream struct {
	link   *muxLink
	id     uint32
	ctx    context.Context
	cancel context.CancelFunc

	mu              sync.Mutex
	raw             *yamux.Stream // set before the stream is handed out
	readBy, writeBy time.Time
	writing         bool // a Write is under way
	cut             bool // a Write was interrupted
	closed          bool
	peerClosed      bool
	peerCut         bool
}

func (s *muxStream) attach(raw *yamux.Stream) { s.update(func() { s.raw = raw }) }

// update changes the stream's state, and wakes a Read or Write that must now fail.
func (s *muxStream) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	if s.closed || s.peerCut {
		s.readBy = longAgo
	}
	if s.ctx.Err() != nil {
		s.writeBy = longAgo
	}
	if s.raw != nil {
		_ = s.raw.SetReadDeadline(s.readBy) // these never fail
		_ = s.raw.SetWriteDeadline(s.writeBy)
	}
}

// obstacle says why the stream cannot be read, or written, at this moment.
func (s *muxStream) obstacle(write bool) error {
	if err := s.link.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	over, deadline := s.closed || s.peerCut, s.readBy
	if write {
		over, deadline = s.ctx.Err() != nil, s.writeBy
	}
	if over {
		return ErrStreamClosed
	}
	if !deadline.IsZero() && !time.Now().Before(deadline) {
		return os.ErrDeadlineExceeded
	}
	return nil
}

func (s *muxStream) explain(err error, write bool) error {
	if obstacle := s.obstacle(write); obstacle != nil {
		return obstacle
	}
	switch {
	case s.link.session.IsClosed(): // yamux reports this as io.EOF
		return s.link.broken()
	case err == io.EOF:
		return err
	case errors.Is(err, yamux.ErrTimeout):
		return os.ErrDeadlineExceeded
	case errors.Is(err, yamux.ErrConnectionReset), errors.Is(err, yamux.ErrStreamClosed):
		return ErrStreamClosed
	}
	return s.link.broken()
}

func (s *muxStream) Read(p []byte) (int, error) {
	if err := s.obstacle(false); err != nil {
		return 0, err
	}
	n, err := s.raw.Read(p)
	if err != nil {
		err = s.explain(err, false)
	}
	return n, err
}

func (s *muxStream) Write(p []byte) (done int, err error) {
	s.setWriting(true)
	defer s.setWriting(false)
	for done < len(p) {
		if err := s.obstacle(true); err != nil {
			return done, err
		}
		n, err := s.raw.Write(p[done:min(done+muxChunk, len(p))])
		if done += n; err != nil {
			return done, s.explain(err, true)
		}
	}
	return done, nil
}

func (s *muxStream) setWriting(writing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writing = writing
}

func (s *muxStream) CloseWrite() error {
	var whole bool
	s.update(func() {
		if s.ctx.Err() == nil {
			whole, s.cut = !s.writing, s.writing
		}
		s.cancel()
	})
	if whole {
		return s.raw.Close()
	}
	return nil
}

func (s *muxStream) Close() error {
	err := s.CloseWrite()
	var again, last, cut bool
	s.update(func() { again, last, cut, s.closed = s.closed, s.peerClosed, s.cut, true })
	if again {
		return nil
	}
	kind := byte(controlStop)
	if cut {
		kind = controlAbort
	}
	s.link.send(kind, s.id, "")
	if last {
		s.release()
	}
	return err
}

func (s *muxStream) closedByPeer(cut bool) {
	var last bool
	s.update(func() {
		last = s.closed && !s.peerClosed
		s.peerClosed, s.peerCut = true, cut
		s.cancel()
	})
	if last {
		s.release()
	}
}

// release runs once both ends have closed the stream. Only now may an
// interrupted stream send its FIN, which would otherwise read as a clean end.
func (s *muxStream) release() {
	_ = s.raw.Close() // never fails
	s.link.forget(s.id)
}

func (s *muxStream) Context() context.Context { return s.ctx }

func (s *muxStream) SetDeadline(t time.Time) error {
	s.update(func() { s.readBy, s.writeBy = t, t })
	return nil
}

func (s *muxStream) SetReadDeadline(t time.Time) error {
	s.update(func() { s.readBy = t })
	return nil
}

func (s *muxStream) SetWriteDeadline(t time.Time) error {
	s.update(func() { s.writeBy = t })
	return nil
}
