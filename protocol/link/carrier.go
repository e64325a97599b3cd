package link

import (
	"io"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// maxUnsent is how many bytes may wait in a carrier before Write blocks.
const maxUnsent = 64 << 10

// carrier is the connection under yamux. It hangs up on a silent peer, and it
// gathers yamux's many small writes, each of which would otherwise be a TLS
// record, a WebSocket message and a trip through the relay.
type carrier struct {
	conn     io.ReadWriteCloser
	watchdog *time.Timer
	reads    *atomic.Uint64

	mu       sync.Mutex
	room     sync.Cond
	unsent   []byte
	flushing bool
	closed   bool
}

func newCarrier(conn io.ReadWriteCloser, reads *atomic.Uint64, onSilence func()) *carrier {
	c := &carrier{conn: conn, reads: reads}
	c.room.L = &c.mu
	c.watchdog = time.AfterFunc(idleTimeout, func() {
		onSilence()
		_ = conn.Close()
	})
	return c
}

func (c *carrier) Read(p []byte) (int, error) {
	n, err := c.conn.Read(p)
	if err == nil {
		c.reads.Add(1)
		c.watchdog.Reset(idleTimeout)
	}
	return n, err
}

func (c *carrier) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.unsent) >= maxUnsent && !c.closed {
		c.room.Wait()
	}
	if c.closed {
		return 0, net.ErrClosed
	}
	c.unsent = append(c.unsent, p...)
	if !c.flushing {
		c.flushing = true
		go c.flush()
	}
	return len(p), nil
}

// flush ends when nothing is left, so that an idle link holds no buffer.
func (c *carrier) flush() {
	for {
		runtime.Gosched() // lets a frame's body catch up with its header
		c.mu.Lock()
		batch := c.unsent
		c.unsent, c.flushing = nil, len(batch) > 0
		c.room.Broadcast()
		c.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		if _, err := c.conn.Write(batch); err != nil {
			c.stopWriting() // the reader finds the break itself, after any last words
			return
		}
	}
}

func (c *carrier) stopWriting() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.room.Broadcast()
}

func (c *carrier) Close() error {
	c.watchdog.Stop()
	c.stopWriting()
	return c.conn.Close()
}
