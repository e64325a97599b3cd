package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"limbic/brain/approval"
	"limbic/brain/bus"
	"limbic/brain/daemon"
	"limbic/protocol/wire"
)

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`

// token is a credential's holder, who makes requests.
type token struct {
	Holder
	t        *testing.T
	sessions *Sessions
	revoke   context.CancelFunc
}

func (k token) send(method, target, body string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequestWithContext(k.t.Context(), method, target, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	k.sessions.Serve(w, r, k.Holder)
	return w
}

func (k token) open() string {
	return k.send("POST", "/mcp", initialize).Header().Get("Mcp-Session-Id")
}

func (k token) call(id, uri string) *httptest.ResponseRecorder {
	return k.send("POST", "/mcp", fmt.Sprintf(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"uri_execute","arguments":{"uri":%q}}}`, uri), "Mcp-Session-Id", id)
}

func (k token) stateless(target, client, tool, args string) string {
	return k.send("POST", target, fmt.Sprintf(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":{
		"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":{"name":%q,"version":"1"}}}}`, tool, args, client),
		"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", tool).Body.String()
}

func (k token) visits() []*visit {
	k.sessions.mu.Lock()
	defer k.sessions.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(k.sessions.open)), func(v *visit) bool { return v.at.credential != k.Life })
}

func (k token) expect(w *httptest.ResponseRecorder, status int, words string) {
	k.t.Helper()
	if w.Code != status || !strings.Contains(w.Body.String(), words) {
		k.t.Errorf("got %d %.300s, want %d with %q", w.Code, w.Body, status, words)
	}
}

func TestSessionsOverHTTP(t *testing.T) {
	screen := httptest.NewServer(nil) // only its name is used
	defer screen.Close()
	b, err := daemon.Open(t.Context(), t.TempDir(), daemon.Settings{daemon.Grants: "shell", daemon.VNC: "vm=vnc://" + screen.Listener.Addr().String()}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	sessions := NewSessions(t.Context(), b)
	mint := func(t *testing.T) token {
		life, revoke := context.WithCancel(t.Context())
		return token{Holder{Caller: bus.Caller{Name: "token:same"}, Life: life}, t, sessions, revoke}
	}
	const ping, ok = "runtime://link/ping", "[status: ok]"

	t.Run("a session is its credential's, until it is deleted", func(t *testing.T) {
		mine, other := mint(t), mint(t)
		id := mine.open()
		other.expect(other.call(id, ping), http.StatusNotFound, "initialize")
		other.expect(other.send("DELETE", "/mcp", "", "Mcp-Session-Id", id), http.StatusNotFound, "")
		mine.expect(mine.call(id, ping), http.StatusOK, ok)
		mine.expect(mine.send("DELETE", "/mcp", "", "Mcp-Session-Id", id), http.StatusOK, "")
		mine.expect(mine.call(id, ping), http.StatusNotFound, "")
	})

	t.Run("bad requests", func(t *testing.T) {
		k := mint(t)
		k.expect(k.call("", ping), http.StatusBadRequest, "initialize")
		k.expect(k.send("POST", "/mcp", "{"), http.StatusBadRequest, "not JSON")
		k.expect(k.send("POST", "/mcp", strings.Repeat(" ", 5<<20)), http.StatusRequestEntityTooLarge, "artifacts")
		k.expect(k.send("POST", "/mcp?tools=all", initialize), http.StatusBadRequest, "tools=full")
		k.expect(k.send("GET", "/mcp", ""), http.StatusMethodNotAllowed, "POST")
		if n := len(k.visits()); n != 0 {
			t.Errorf("they opened %d sessions", n)
		}
	})

	t.Run("the long list", func(t *testing.T) {
		k := mint(t)
		id := k.send("POST", "/mcp?tools=full", initialize).Header().Get("Mcp-Session-Id")
		k.expect(k.send("POST", "/mcp", `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`, "Mcp-Session-Id", id), http.StatusOK, "browser_page_click")
	})

	t.Run("only an unused session makes way", func(t *testing.T) {
		k := mint(t)
		unused := k.open()
		for range MaxHeldSessions {
			k.expect(k.call(k.open(), "no such action"), http.StatusOK, "bad_request")
		}
		k.expect(k.call(unused, ping), http.StatusNotFound, "")
		k.expect(k.send("POST", "/mcp", initialize), http.StatusTooManyRequests, "close a client")
	})

	t.Run("idleness ends a session", func(t *testing.T) {
		k := mint(t)
		id := k.open()
		v := k.visits()[0]
		sessions.expire(v)
		k.expect(k.call(id, ping), http.StatusOK, ok)
		v.left = time.Now().Add(-MaxIdle)
		sessions.expire(v)
		<-v.ended
		k.expect(k.call(id, ping), http.StatusNotFound, "")
	})

	// Each of these stops a long command once the journal has its intent.
	for name, stop := range map[string]func(token, string){
		"cancelling": func(k token, id string) {
			k.send("POST", "/mcp", `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}`, "Mcp-Session-Id", id)
		},
		"deleting": func(k token, id string) { k.send("DELETE", "/mcp", "", "Mcp-Session-Id", id) },
		"revoking": func(k token, _ string) { k.revoke() },
	} {
		t.Run(name+" stops the work", func(t *testing.T) {
			k, after := mint(t), b.Journal.Head().Last
			id, answer := k.open(), make(chan *httptest.ResponseRecorder)
			go func() { answer <- k.call(id, "shell://process/run?command=sleep%203600&timeout=1m") }()
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			defer cancel()
			var last []byte
			for record, err := range b.Journal.Follow(ctx, after) {
				if err != nil {
					t.Fatalf("after %s: %v; the answer: %s", last, err, (<-answer).Body)
				}
				if last, _ = json.Marshal(record); record.Kind == "command" {
					stop(k, id)
				} else if record.Kind == "result" {
					break
				}
			}
			if got := (<-answer).Body.String(); strings.Contains(got, ok) || !strings.Contains(string(last), "cancelled") {
				t.Errorf("the client got %s, and the journal %s", got, last)
			}
		})
	}

	t.Run("stateless clients keep their jobs, and are told apart", func(t *testing.T) {
		k, other := mint(t), mint(t)
		k.stateless("/mcp", "a", "limbs", "{}")
		js := k.visits()[0].session.jobs
		j := &job{done: make(chan struct{}), answer: render(nil, wire.Result{Status: wire.OK})}
		close(j.done)
		wait := fmt.Sprintf(`{"uri":"%s?id=%s"}`, waitURI, js.park(j))
		if got := k.stateless("/mcp", "a", "uri_execute", wait); !strings.Contains(got, ok) {
			t.Errorf("the same client got %s", got)
		}
		for _, got := range []string{k.stateless("/mcp", "b", "uri_execute", wait), k.stateless("/mcp?session=2", "a", "uri_execute", wait), other.stateless("/mcp", "a", "uri_execute", wait)} {
			if !strings.Contains(got, "there is no job") {
				t.Errorf("another client got %s", got)
			}
		}
	})

	t.Run("a stateless client's limb outlasts its session", func(t *testing.T) {
		k := mint(t)
		k.stateless("/mcp", "c", "limbs", `{"use":"local.vm"}`)
		v := k.visits()[0]
		v.end()
		<-v.ended
		if got := k.stateless("/mcp", "c", "uri_execute", `{"uri":"`+ping+`"}`); !strings.Contains(got, "local.vm") {
			t.Errorf("the next command gave %s", got)
		}
		k.stateless("/mcp", "c", "limbs", `{"use":"local"}`)
		if got := k.stateless("/mcp", "c", "uri_execute", `{"uri":"`+ping+`"}`); !strings.Contains(got, ok) || strings.Contains(got, "local.vm") {
			t.Errorf("back on the built-in limb, it gave %s", got)
		}
	})

	t.Run("only an owner decides", func(t *testing.T) {
		if _, err := (inside{Brain: b}).Decide(t.Context(), approval.Decision{ID: "a", Approve: true}); !wire.Is(err, wire.Denied) {
			t.Errorf("got %v", err)
		}
	})
}
