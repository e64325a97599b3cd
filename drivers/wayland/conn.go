//go:build linux

package wayland

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"limbic/protocol/wire"
)

const (
	display     object = 1
	firstRemote object = 0xff000000 // the compositor numbers its own objects from here

	maxFiles    = 256              // received and not yet claimed by an event
	answerLimit = 10 * time.Second // for the compositor to answer
	writeLimit  = 2 * time.Second  // for it to make room; one that takes longer is hung, and is disconnected
	recheck     = 2 * time.Millisecond
)

// conn is a Wayland connection. One lock guards it and everything that its
// handlers touch. Its methods need the lock, and let go of it only while they wait.
type conn struct {
	sock *net.UnixConn
	done chan struct{} // closed when pump has ended

	mu       sync.Mutex
	handlers map[object]func(*event)
	last     object
	free     []object
	out      []byte
	files    []int
	stirred  chan struct{} // closed, and replaced, after each batch of events
	failure  error         // why the connection ended
}

func newConn(sock *net.UnixConn) *conn {
	c := &conn{sock: sock, done: make(chan struct{}), last: display, stirred: make(chan struct{})}
	c.handlers = map[object]func(*event){display: func(e *event) {
		switch id := e.object(); e.opcode {
		case onError:
			c.fail(fmt.Errorf("it refused a request with error %d, %.200q", e.uint(), e.string()))
		case onDeleteID:
			if _, known := c.handlers[id]; known && id > display && id < firstRemote {
				delete(c.handlers, id)
				c.free = append(c.free, id)
			}
		}
	}}
	return c
}

// create numbers a new object, which the next request must name. The handler may be nil.
func (c *conn) create(handler func(*event)) (id object) {
	if n := len(c.free); n > 0 {
		id, c.free = c.free[n-1], c.free[:n-1]
	} else {
		c.last++
		id = c.last
	}
	c.handlers[id] = handler
	return id
}

// adopt takes on an object that the compositor made.
func (c *conn) adopt(id object, handler func(*event)) {
	if id < firstRemote {
		c.fail(errMalformed)
		return
	}
	c.handlers[id] = handler
}

// discard destroys an adopted object.
func (c *conn) discard(id object, destroy int) {
	c.send(id, destroy)
	delete(c.handlers, id)
}

// send queues a request until the next wait or flush.
func (c *conn) send(to object, opcode int, args ...any) {
	c.out = appendRequest(c.out, to, opcode, args...)
}

// sendFile sends a request that carries a file, which the caller may then close.
func (c *conn) sendFile(file *os.File, to object, opcode int, args ...any) {
	c.flush()
	c.send(to, opcode, args...)
	c.write(unix.UnixRights(int(file.Fd())))
}

func (c *conn) flush() { c.write(nil) }

func (c *conn) write(rights []byte) {
	out := c.out
	for c.out = nil; len(out) > 0 && c.failure == nil; rights = nil {
		_ = c.sock.SetWriteDeadline(time.Now().Add(writeLimit))
		n, _, err := c.sock.WriteMsgUnix(out, rights, nil)
		if err != nil {
			c.fail(err)
			return
		}
		out = out[n:]
	}
}

// file takes the file that came with an event, or returns nil.
func (c *conn) file(e *event) *os.File {
	if len(c.files) == 0 {
		e.malformed = true
		return nil
	}
	fd := c.files[0]
	c.files = c.files[1:]
	_ = unix.SetNonblock(fd, true) // so that a pipe honours deadlines
	return os.NewFile(uintptr(fd), "wayland")
}

func (c *conn) fail(cause error) {
	if c.failure == nil {
		c.failure = errGone(cause)
		_ = c.sock.Close()
	}
}

func errGone(cause error) error {
	return wire.Errorf(wire.Crashed, "the compositor went away (%v)", cause).Then("check that the desktop is running, then repeat")
}

func errSilent() error {
	return wire.Errorf(wire.Timeout, "the compositor did not answer").Then("check that the desktop is not frozen, then repeat")
}

// pump handles events until the connection ends.
func (c *conn) pump() {
	in, control := make([]byte, 0, maxMessage), make([]byte, unix.CmsgSpace(4*maxFiles))
	for alive := true; alive; {
		n, controlSize, _, _, err := c.sock.ReadMsgUnix(in[len(in):cap(in)], control)
		c.mu.Lock()
		if err != nil || n == 0 {
			c.fail(errors.New("the connection was closed"))
		} else {
			c.keepFiles(control[:controlSize])
			in = in[:copy(in[:cap(in)], c.dispatch(in[:len(in)+n]))]
			c.flush()
		}
		if alive = c.failure == nil; !alive {
			for _, fd := range c.files {
				_ = unix.Close(fd)
			}
			close(c.done)
		}
		close(c.stirred)
		c.stirred = make(chan struct{})
		c.mu.Unlock()
	}
}

func (c *conn) keepFiles(control []byte) {
	messages, _ := unix.ParseSocketControlMessage(control) // a file that is lost fails its event
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message)
		c.files = append(c.files, fds...)
	}
	if len(c.files) > maxFiles {
		c.fail(errMalformed)
	}
}

// dispatch handles the whole events in b, and returns the rest.
func (c *conn) dispatch(b []byte) []byte {
	for c.failure == nil {
		e, rest, err := cutEvent(b)
		if err != nil {
			c.fail(err)
		}
		if b = rest; e == nil {
			break
		}
		if handler := c.handlers[e.from]; handler != nil {
			handler(e)
		}
		if e.malformed {
			c.fail(errMalformed)
		}
	}
	return b
}

// unlocked runs work that waits for something other than an event.
func (c *conn) unlocked(work func()) {
	c.flush()
	c.mu.Unlock()
	defer c.mu.Lock()
	work()
}

// await returns once events have made a condition hold.
func (c *conn) await(ctx context.Context, holds func() bool) error {
	limit := time.NewTimer(answerLimit)
	defer limit.Stop()
	for !holds() {
		stirred, err := c.stirred, c.failure
		if err == nil {
			c.unlocked(func() {
				select {
				case <-stirred:
				case <-limit.C:
					err = errSilent()
				case <-ctx.Done():
					err = ctx.Err()
				}
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// after has then called once the compositor has carried out every request so far.
func (c *conn) after(then func()) {
	c.send(display, displaySync, c.create(func(*event) { then() }))
}

// sync returns at that moment.
func (c *conn) sync(ctx context.Context) error {
	passed := false
	c.after(func() { passed = true })
	return c.await(ctx, func() bool { return passed })
}

func (c *conn) pause(ctx context.Context, span time.Duration) error {
	c.unlocked(func() {
		select {
		case <-time.After(span):
		case <-c.done:
		case <-ctx.Done():
		}
	})
	if c.failure != nil {
		return c.failure
	}
	return ctx.Err()
}

// until reports whether a condition that no event announces came to hold within limit.
func (c *conn) until(ctx context.Context, limit time.Duration, holds func() (bool, error)) (bool, error) {
	for deadline := time.Now().Add(limit); ; {
		if ok, err := holds(); ok || err != nil || time.Now().After(deadline) {
			return ok, err
		}
		if err := c.pause(ctx, recheck); err != nil {
			return false, err
		}
	}
}

// memoryFile makes a file of size bytes to share with the compositor.
func memoryFile(size int) (*os.File, error) {
	fd, err := unix.MemfdCreate("limbic", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "limbic")
	if err := file.Truncate(int64(size)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
