package link_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"limbic/protocol/identity"
	"limbic/protocol/link"
	"limbic/relay/forward"
)

// overflow is more than any route buffers for one stream.
const overflow = 8 << 20

// TestEveryRoute runs each case on each route, once from each end.
func TestEveryRoute(t *testing.T) {
	cases := map[string]func(t *testing.T, a, b link.Link){
		"many calls at once":           manyCalls,
		"megabytes":                    megabytes,
		"an unread stream holds none":  unreadStream,
		"the asker gives up":           askerGivesUp,
		"an early answer":              earlyAnswer,
		"an interrupted write":         interruptedWrite,
		"deadlines":                    deadlines,
		"the limit on streams":         streamLimit,
		"the reason for closing":       closeReason,
		"a long reason with an escape": longReason,
	}
	for _, route := range allRoutes {
		t.Run(string(route), func(t *testing.T) {
			t.Parallel()
			pair := func() (link.Link, link.Link) { return pipe(t) }
			if route != link.Local {
				pair = newRig(t, route).connect
			}
			for name, run := range cases {
				for _, from := range []string{"limb", "brain"} {
					t.Run(name+"/"+from, func(t *testing.T) {
						a, b := pair()
						if from == "brain" {
							a, b = b, a
						}
						if a.Route() != route || a.Err() != nil {
							t.Fatalf("route %s, error %v", a.Route(), a.Err())
						}
						defer time.AfterFunc(patience, func() { _ = a.Close("the test hung") }).Stop()
						run(t, a, b)
						_ = a.Close("")
					})
				}
			}
		})
	}
}

// streamPair returns both ends of a stream that has carried one byte.
func streamPair(t *testing.T, a, b link.Link) (link.Stream, link.Stream) {
	opened := must(a.Open(t.Context()))
	must(opened.Write([]byte{1}))
	accepted := must(b.Accept(t.Context()))
	must(io.ReadFull(accepted, make([]byte, 1)))
	return opened, accepted
}

func wantErr(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func manyCalls(t *testing.T, a, b link.Link) {
	go echo(b)
	var wg sync.WaitGroup
	for i := range 2 * link.MaxStreams {
		wg.Go(func() { checkEcho(t, a, fmt.Append(nil, "call ", i)) })
	}
	wg.Wait()
	if a.Route() != link.Local && a.RTT() <= 0 {
		t.Errorf("RTT is %v", a.RTT())
	}
}

func megabytes(t *testing.T, a, b link.Link) {
	go echo(b)
	data := make([]byte, 3<<20)
	must(rand.Read(data))
	checkEcho(t, a, data)
}

func unreadStream(t *testing.T, a, b link.Link) {
	stuck, _ := streamPair(t, a, b)
	_ = stuck.SetWriteDeadline(time.Now().Add(200 * time.Millisecond))
	_, err := stuck.Write(make([]byte, overflow))
	wantErr(t, "a write that nobody reads", err, os.ErrDeadlineExceeded)
	go echo(b)
	checkEcho(t, a, []byte("past the stuck one"))
}

func askerGivesUp(t *testing.T, a, b link.Link) {
	asker, worker := streamPair(t, a, b)
	must(asker.Write([]byte("left unread")))
	wantErr(t, "CloseWrite", asker.CloseWrite(), nil)
	wantErr(t, "the context before Close", worker.Context().Err(), nil)
	read := make(chan error)
	go func() { _, err := asker.Read(make([]byte, 1)); read <- err }()
	wantErr(t, "Close", asker.Close(), nil)
	wantErr(t, "the asker's read", await(t, "the read", read), link.ErrStreamClosed)
	await(t, "the worker's context", worker.Context().Done())
	_, err := worker.Write([]byte("late"))
	wantErr(t, "the worker's write", err, link.ErrStreamClosed)
	wantErr(t, "the link", a.Err(), nil)
}

func earlyAnswer(t *testing.T, a, b link.Link) {
	asker, worker := streamPair(t, a, b)
	must(worker.Write([]byte("too large")))
	wantErr(t, "Close", worker.Close(), nil)
	_, err := asker.Write(make([]byte, overflow))
	wantErr(t, "the unwanted write", err, link.ErrStreamClosed)
	wantErr(t, "CloseWrite", asker.CloseWrite(), nil)
	if got, err := io.ReadAll(asker); string(got) != "too large" || err != nil {
		t.Errorf("the answer is %q, %v", got, err)
	}
}

func interruptedWrite(t *testing.T, a, b link.Link) {
	writer, reader := streamPair(t, a, b)
	wrote := make(chan error)
	go func() { _, err := writer.Write(make([]byte, overflow)); wrote <- err }()
	must(reader.Read(make([]byte, 1)))
	_ = writer.Close()
	wantErr(t, "the write", await(t, "the write", wrote), link.ErrStreamClosed)
	_, err := io.ReadAll(reader)
	wantErr(t, "reading what was cut", err, link.ErrStreamClosed)
}

func deadlines(t *testing.T, a, b link.Link) {
	s, other := streamPair(t, a, b)
	_ = s.SetDeadline(time.Now().Add(10 * time.Millisecond))
	_, err := s.Read(make([]byte, 1))
	wantErr(t, "Read", err, os.ErrDeadlineExceeded)
	_, err = s.Write([]byte{1})
	wantErr(t, "Write", err, os.ErrDeadlineExceeded)
	_ = s.SetDeadline(time.Time{})
	must(other.Write([]byte{1}))
	_, err = s.Read(make([]byte, 1))
	wantErr(t, "Read with the deadline lifted", err, nil)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = a.Accept(ctx)
	wantErr(t, "Accept", err, context.Canceled)
}

func streamLimit(t *testing.T, a, b link.Link) {
	var opened, accepted link.Stream
	for range link.MaxStreams {
		opened, accepted = streamPair(t, a, b)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := a.Open(ctx)
	wantErr(t, "one stream too many", err, context.DeadlineExceeded)
	_, _ = opened.Close(), accepted.Close()
	_, err = a.Open(t.Context())
	wantErr(t, "Open after a Close", err, nil)
}

func closeReason(t *testing.T, a, b link.Link) {
	_, s := streamPair(t, a, b)
	_ = a.Close("revoked")
	_, readErr := s.Read(make([]byte, 1))
	await(t, "Done", b.Done())
	await(t, "the stream's context", s.Context().Done())
	_, writeErr := s.Write([]byte{1})
	_, openErr := b.Open(t.Context())
	_, acceptErr := b.Accept(t.Context())
	for i, err := range []error{a.Err(), b.Err(), readErr, writeErr, openErr, acceptErr} {
		if got, ok := errors.AsType[*link.ClosedError](err); !ok || *got != (link.ClosedError{Reason: "revoked", Remote: i > 0}) {
			t.Errorf("error %d is %v", i, err)
		}
	}
}

func longReason(t *testing.T, a, b link.Link) {
	_ = a.Close("\x1b" + strings.Repeat("é", link.MaxReason))
	await(t, "Done", b.Done())
	want := " " + strings.Repeat("é", link.MaxReason/2-1)
	if got, ok := errors.AsType[*link.ClosedError](b.Err()); !ok || got.Reason != want {
		t.Errorf("got %q", b.Err())
	}
}

// benchPair is like rig.connect, with no wiretap on the path.
func benchPair(b *testing.B, route link.Route) (limb, brain link.Link) {
	if route == link.Local {
		return pipe(b)
	}
	config := link.ListenConfig{Key: identity.NewKey(), Addr: anyPort}
	if route != link.QUIC {
		relay := must(forward.Start(forward.Config{Key: identity.NewKey(), Listen: anyPort}))
		b.Cleanup(func() { _ = relay.Close() })
		config.Addr, config.Relay = "", relay.Link()
	}
	l := listen(b, config)
	limb = must(link.DialOnly(b.Context(), route, identity.NewKey(), config.Key.Public(), l.Routes()))
	b.Cleanup(func() { _ = limb.Close("") })
	return limb, must(l.Accept(b.Context()))
}

// BenchmarkCall opens a stream, sends a request, and reads it back to the end.
func BenchmarkCall(b *testing.B) {
	for _, size := range []int{200, 4 << 20} {
		for _, route := range allRoutes {
			b.Run(fmt.Sprintf("%s/%dB", route, size), func(b *testing.B) {
				limb, brain := benchPair(b, route)
				go echo(limb)
				request := make([]byte, size)
				b.SetBytes(2 * int64(size))
				for b.Loop() {
					must(call(b.Context(), brain, request))
				}
			})
		}
	}
}
