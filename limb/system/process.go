package system

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode/utf8"

	"limbic/protocol/wire"
)

const (
	lingerWithin = 500 * time.Millisecond // for the output to end, once the process has
	tidyWithin   = time.Second            // between asking a process to end and killing it
	maxLingering = 64                     // pipes that are still emptied for children in the background
)

// capture keeps the start and the end of a stream of any length.
type capture struct {
	mu         sync.Mutex
	keep       int // bytes at each end
	head, tail []byte
	total      int64
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total += int64(len(p))
	n := min(len(p), c.keep-len(c.head))
	c.head = append(c.head, p[:n]...)
	if c.tail = append(c.tail, p[n:]...); len(c.tail) > 2*c.keep {
		c.tail = c.tail[:copy(c.tail, c.tail[len(c.tail)-c.keep:])]
	}
	return len(p), nil
}

// take returns what has come, and keeps nothing from then on.
func (c *capture) take() output {
	c.mu.Lock()
	defer c.mu.Unlock()
	out := output{append(c.head, c.tail...), c.total}
	c.keep, c.head, c.tail = 0, nil, nil
	return out
}

// output is a stream of total bytes, which may lack its middle.
type output struct {
	ends  []byte
	total int64
}

// within returns room bytes of it, which must be no more than were kept, and counts the rest.
func (o output) within(room int) (text string, cut int64) {
	if o.total <= int64(room) {
		return string(o.ends), 0
	}
	head, tail := wholeRunes(o.ends[:room/2]), o.ends[len(o.ends)-room/2:]
	for i := 1; i < utf8.UTFMax && len(tail) > 0 && !utf8.RuneStart(tail[0]); i++ {
		tail = tail[1:]
	}
	cut = o.total - int64(len(head)+len(tail))
	return fmt.Sprintf("%s\n[%d bytes cut]\n%s", head, cut, tail), cut
}

// wholeRunes drops a last character that was cut in two.
func wholeRunes(text []byte) []byte {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) && !utf8.FullRune(text[i:]) {
			return text[:i]
		}
	}
	return text
}

func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// ended is a process that has run.
type ended struct {
	*os.ProcessState
	stdout, stderr output
	lingers        bool // a child of it still holds the output
}

var lingering = make(chan struct{}, maxLingering)

// tap is a pipe from a child. Its goroutine ends when the last writer does.
type tap struct {
	capture
	r, w *os.File
	done chan struct{}
}

func newTap(keep int) (t *tap, err error) {
	t = &tap{capture: capture{keep: keep}, done: make(chan struct{})}
	if t.r, t.w, err = os.Pipe(); err != nil {
		return nil, err
	}
	go func() {
		defer close(t.done)
		_, _ = io.Copy(&t.capture, t.r) // either way there is no more
		_ = t.r.Close()
	}()
	return t, nil
}

// finish reports whether the pipe outlives the deadline. It is then still emptied,
// because a server that was started with & would die of its next line of log.
func (t *tap) finish(deadline time.Time) (lingers bool) {
	select {
	case <-t.done:
	case <-time.After(time.Until(deadline)):
	}
	select {
	case <-t.done:
		return false
	default:
	}
	select {
	case lingering <- struct{}{}:
		go func() { <-t.done; <-lingering }()
	default:
		_ = t.r.Close() // only read
	}
	return true
}

// run runs cmd until it exits, or until the job must stop: then all of its group is
// ended, and the error says why. The process is nil only if it never started.
func (j *job) run(cmd *exec.Cmd, keep int) (*ended, error) {
	if err := j.stopped(); err != nil {
		return nil, err
	}
	stdout, err := newTap(keep)
	if err != nil {
		return nil, err
	}
	stderr, err := newTap(keep)
	if err != nil {
		return nil, errors.Join(err, stdout.w.Close())
	}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout.w, stderr.w, lingerWithin
	exited, err := start(cmd)
	_, _ = stdout.w.Close(), stderr.w.Close() // the child has its own
	if err != nil {
		return nil, err
	}
	select {
	case <-exited:
	case <-j.ctx.Done():
		err = j.stopped()
		endGroup(cmd.Process, false)
		select {
		case <-exited:
		case <-time.After(tidyWithin):
		}
		endGroup(cmd.Process, true)
	}
	e := &ended{}
	select {
	case <-exited:
		e.ProcessState = cmd.ProcessState
	case <-time.After(tidyWithin): // it belongs to another user now, or is stuck in the kernel
		err = wire.Errorf(wire.AsError(err).Code, "it had to stop, but process %d would not end", cmd.Process.Pid).Then("end it on that machine")
	}
	deadline := time.Now().Add(lingerWithin)
	e.lingers = stdout.finish(deadline)
	e.lingers = stderr.finish(deadline) || e.lingers
	e.stdout, e.stderr = stdout.take(), stderr.take()
	return e, err
}

// start starts cmd apart from the limb's terminal, and reaps it. The channel gives how it ended, and is then closed.
func start(cmd *exec.Cmd) (<-chan error, error) {
	detach(cmd)
	switch err := cmd.Start(); {
	case errors.Is(err, syscall.E2BIG):
		return nil, wire.Errorf(wire.TooLarge, "the command line is longer than the system allows").Then("pass long text as stdin, or in a file")
	case errors.Is(err, syscall.EINVAL):
		return nil, wire.Errorf(wire.BadRequest, "a command line cannot hold a NUL character").Then("leave it out")
	case err != nil:
		return nil, wire.Errorf(wire.Unsupported, "it would not start: %.300v", err).Then("check that it is installed, and that the limb's user may run it there")
	}
	exited := make(chan error, 1)
	go func() {
		exited <- cmd.Wait()
		close(exited)
	}()
	return exited, nil
}
