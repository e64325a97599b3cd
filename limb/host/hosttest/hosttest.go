// Package hosttest stands in for a limb's screens, so that tests of the path
// above them can count effects.
package hosttest

import (
	"context"
	"maps"
	"slices"
	"sync"

	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

// Handler answers a call in place of a screen.
type Handler func(context.Context, wire.Command) wire.Result

// Sessions is a host.Sessions that records what it is asked.
type Sessions struct {
	Ended chan string // gets the name of each session that is ended

	mu       sync.Mutex
	handler  Handler
	commands []wire.Command
	open     map[string]bool
}

// New returns Sessions that answer every call with ok.
func New() *Sessions {
	return &Sessions{Ended: make(chan string, 64), open: map[string]bool{}}
}

// OK is the result of an input that arrived.
func OK() wire.Result { return wire.Result{Status: wire.OK, Delivered: wire.Yes} }

// Handle sets what answers the calls from now on. With nil they are ok.
func (s *Sessions) Handle(handler Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = handler
}

// Hold makes each call report on started, then wait until release is called or
// it is cancelled.
func (s *Sessions) Hold() (started <-chan struct{}, release func()) {
	begun, released := make(chan struct{}, 1024), make(chan struct{})
	s.Handle(func(ctx context.Context, _ wire.Command) wire.Result {
		begun <- struct{}{}
		select {
		case <-released:
			return OK()
		case <-ctx.Done():
			return wire.Failure(ctx.Err(), wire.Yes)
		}
	})
	return begun, sync.OnceFunc(func() { close(released) })
}

// Commands returns every command that got this far.
func (s *Sessions) Commands() []wire.Command {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.commands)
}

// Do implements host.Sessions.
func (s *Sessions) Do(ctx context.Context, cmd wire.Command, _ catalog.Call, _ catalog.Grants) wire.Result {
	s.mu.Lock()
	s.commands, s.open[cmd.Session] = append(s.commands, cmd), true
	handler := s.handler
	s.mu.Unlock()
	if handler == nil {
		return OK()
	}
	return handler(ctx, cmd)
}

// End implements host.Sessions.
func (s *Sessions) End(name string) {
	s.mu.Lock()
	delete(s.open, name)
	s.mu.Unlock()
	s.Ended <- name
}

// Names implements host.Sessions.
func (s *Sessions) Names() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.open))
}
