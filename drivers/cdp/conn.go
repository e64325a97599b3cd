// Package cdp drives Chrome, Chromium, Edge and Electron by the DevTools protocol.
//
// A Browser is launched or attached to, and each of its Tabs is a surface.Surface.
// The work that needs the DOM is done by the scripts in page/, which run in an
// isolated world of every frame; this package joins the frames into one tree,
// sends real input, and follows navigations, dialogs and downloads.
//
// Which session may use which tab, and which addresses are allowed, is for the limb to decide.
package cdp

import (
	"bufio"
	"bytes"
	"context"
	"os"
	"sync"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/target"
	"github.com/coder/websocket"

	"limbic/protocol/wire"
)

const (
	maxMessage   = 512 << 20
	writeTimeout = 10 * time.Second // a browser that reads nothing for this long is given up
)

// transport carries whole protocol messages.
type transport interface {
	read() ([]byte, error)
	write([]byte) error
	close()
}

// pipes is the transport of a launched browser: messages that end in a zero byte.
type pipes struct {
	in, out *os.File
	buffer  *bufio.Reader
}

func (p *pipes) read() ([]byte, error) {
	data, err := p.buffer.ReadBytes(0)
	return bytes.TrimSuffix(data, []byte{0}), err
}

func (p *pipes) write(data []byte) error {
	_ = p.out.SetWriteDeadline(time.Now().Add(writeTimeout)) // Windows pipes have none
	_, err := p.out.Write(append(data, 0))
	return err
}

func (p *pipes) close() { _, _ = p.out.Close(), p.in.Close() }

type socket struct{ *websocket.Conn }

func (s socket) read() ([]byte, error) {
	_, data, err := s.Read(context.Background())
	return data, err
}

func (s socket) write(data []byte) error {
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	return s.Write(ctx, websocket.MessageText, data)
}

func (s socket) close() { _ = s.CloseNow() }

type message struct {
	ID      int64            `json:"id"`
	Session target.SessionID `json:"sessionId"`
	Method  string           `json:"method"`
	Params  jsonv2.Value     `json:"params"`
	Result  jsonv2.Value     `json:"result"`
	Error   *refusal         `json:"error"`
}

// refusal is the browser's own error, most often about a document that has just gone.
type refusal struct {
	Message string `json:"message"`
}

func (r *refusal) Error() string { return "the browser said: " + r.Message }

// Pages may hold half of a surrogate pair, which strict JSON refuses.
var lenient = jsonv2.AllowInvalidUTF8(true)

var errBrowserGone = wire.Errorf(wire.Crashed, "the browser has ended or crashed").Then("navigate again, which starts or reconnects it")

// conn routes replies and events. Unlike chromedp's, it lets commands be sent in
// order without waiting, and it reaches the targets that attach by themselves.
type conn struct {
	transport
	done chan struct{}

	writing sync.Mutex
	mu      sync.Mutex
	lastID  int64
	calls   map[int64]call
	// handlers run on the reading goroutine, in the order of events: they must not wait for a reply.
	handlers map[target.SessionID]func(*message)
}

type call struct {
	session target.SessionID
	reply   chan *message
}

func newConn(t transport) *conn {
	return &conn{transport: t, done: make(chan struct{}), calls: map[int64]call{}, handlers: map[target.SessionID]func(*message){}}
}

// run reads until the transport ends.
func (c *conn) run() {
	defer close(c.done)
	defer c.close()
	for {
		data, err := c.read()
		if err != nil {
			return
		}
		m := new(message)
		if jsonv2.Unmarshal(data, m, lenient) != nil {
			continue
		}
		c.mu.Lock()
		waiting, handle := c.calls[m.ID], c.handlers[m.Session]
		delete(c.calls, m.ID)
		c.mu.Unlock()
		if waiting.reply != nil {
			waiting.reply <- m
		} else if handle != nil && m.Method != "" {
			handle(m)
		}
	}
}

// session is the connection as one target sees it. The zero ID is the browser's own.
type session struct {
	*conn
	id target.SessionID
}

func (s session) listen(handle func(*message)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[s.id] = handle
}

// end fails the calls that a detached target will never answer.
func (s session) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.handlers, s.id)
	for id, waiting := range s.calls {
		if waiting.session == s.id {
			waiting.reply <- &message{Error: &refusal{"the target has gone"}}
			delete(s.calls, id)
		}
	}
}

// pending is a command that was sent. Nobody has to wait for it.
type pending[R any] struct {
	reply chan *message
	done  chan struct{}
}

func send[P, R any](s session, command proto.Command[P, R], params P) pending[R] {
	p := pending[R]{make(chan *message, 1), s.done}
	s.mu.Lock()
	s.lastID++
	id := s.lastID
	s.calls[id] = call{s.id, p.reply}
	s.mu.Unlock()
	data, err := jsonv2.Marshal(struct {
		ID      int64            `json:"id"`
		Session target.SessionID `json:"sessionId,omitempty"`
		Method  string           `json:"method"`
		Params  P                `json:"params"`
	}{id, s.id, command.Method, params}, lenient)
	if err == nil {
		s.writing.Lock()
		err = s.write(data)
		s.writing.Unlock()
	}
	if err != nil {
		s.close()
	}
	return p
}

func (p pending[R]) wait(ctx context.Context) (result R, err error) {
	select {
	case m := <-p.reply:
		if m.Error != nil {
			return result, m.Error
		}
		return result, jsonv2.Unmarshal(m.Result, &result, lenient)
	case <-p.done:
		return result, errBrowserGone
	case <-ctx.Done():
		return result, context.Cause(ctx)
	}
}

func do[P, R any](ctx context.Context, s session, command proto.Command[P, R], params P) (R, error) {
	return send(s, command, params).wait(ctx)
}

// on calls handle if m is that event.
func on[E any](m *message, event proto.Event[E], handle func(*E)) {
	if m.Method != event.Method {
		return
	}
	if e := new(E); jsonv2.Unmarshal(m.Params, e, lenient) == nil {
		handle(e)
	}
}

var (
	yes  = new(true)
	none proto.Empty
)
