package session_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
)

// prelude starts every page. Reports go as beacons, which the limb neither waits for nor takes for an effect.
const prelude = `<!doctype html><html lang="en"><meta charset="utf-8"><link rel="icon" href="data:,"><script>
const $ = (selector, root = document) => root.querySelector(selector), hits = {}, me = Math.random().toString(36);
let sent = 0;
const truth = (facts) => { navigator.sendBeacon('{{here}}/truth', JSON.stringify({ from: me, order: Date.now() * 1000 + sent++ % 1000, facts })); };
const hit = (name) => truth({ [name]: hits[name] = (hits[name] ?? 0) + 1 });
const onPoke = (change) => fetch('poke', { mode: 'no-cors' }).then(() => { change(); navigator.sendBeacon('poked'); });
</script>
`

// site serves one test's pages under two host names, which Chromium puts in separate
// processes, and records what the pages say has happened. In a page or a step,
// {{here}} is the site and {{other}} is the same under its other name.
type site struct {
	here, other string
	pages       map[string]string
	poke, poked chan struct{}
	release     chan struct{} // closed to answer every request for hold

	mu      sync.Mutex
	reports []report
	changed chan struct{}
}

type report struct {
	From  string
	Order int64
	Facts map[string]any
}

func serve(t testing.TB, pages map[string]string) *site {
	s := &site{pages: pages, poke: make(chan struct{}), poked: make(chan struct{}, 1), release: make(chan struct{}), changed: make(chan struct{})}
	server := httptest.NewUnstartedServer(s)
	s.here = "http://" + server.Listener.Addr().String()
	s.other = strings.Replace(s.here, "127.0.0.1", "localhost", 1)
	server.Start()
	t.Cleanup(func() { _ = server.Config.Close() })
	return s
}

func (s *site) expand(text string) string {
	return strings.NewReplacer("{{here}}", s.here, "{{other}}", s.other).Replace(text)
}

// ServeHTTP answers any path after ms milliseconds, with the given status, cookie and
// redirect (to), and as a download if it has a name to save it as.
func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, query := r.URL.Path[1:], r.URL.Query()
	if ms, _ := strconv.Atoi(query.Get("ms")); ms > 0 && !arrives(r.Context().Done(), time.After(time.Duration(ms)*time.Millisecond)) {
		return
	}
	if query.Has("release") {
		close(s.release)
	}
	if query.Has("hold") && !arrives(r.Context().Done(), s.release) {
		return
	}
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Type", "text/html; charset=utf-8")
	if query.Has("save") {
		header.Set("Content-Type", "application/octet-stream")
		header.Set("Content-Disposition", fmt.Sprintf("attachment; filename=%q", query.Get("save")))
	}
	if query.Has("to") {
		http.Redirect(w, r, query.Get("to"), http.StatusFound)
		return
	}
	if status, _ := strconv.Atoi(query.Get("status")); status != 0 {
		w.WriteHeader(status)
	}
	switch page, ok := s.pages[name]; {
	case ok:
		fmt.Fprint(w, s.expand(prelude+page))
	case name == "say":
		times, _ := strconv.Atoi(query.Get("times"))
		fmt.Fprint(w, strings.Repeat(query.Get("text"), max(times, 1)))
	case name == "truth":
		s.record(r.Body)
	case name == "poke":
		arrives(r.Context().Done(), s.poke)
	case name == "poked":
		s.poked <- struct{}{}
	case name == "echo":
		echo(w, r)
	case name == "cut": // promises more than it sends
		header.Set("Content-Length", "100000")
		fmt.Fprint(w, strings.Repeat("x", 5000))
	case name == "drip": // begins, and never ends
		fmt.Fprint(w, strings.Repeat("x", 5000))
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	case name == "drop":
		panic(http.ErrAbortHandler)
	default:
		http.NotFound(w, r)
	}
}

func arrives[T, U any](stop <-chan T, event <-chan U) bool {
	select {
	case <-event:
		return true
	case <-stop:
		return false
	}
}

// echo answers each message on a WebSocket as a server a little way off would.
func echo(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	for {
		kind, data, err := socket.Read(r.Context())
		if err != nil || !arrives(r.Context().Done(), time.After(80*time.Millisecond)) || socket.Write(r.Context(), kind, data) != nil {
			return
		}
	}
}

func (s *site) record(body io.Reader) {
	var r report
	if json.NewDecoder(body).Decode(&r) != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reports = append(s.reports, r)
	slices.SortStableFunc(s.reports, func(a, b report) int { return cmp.Compare(a.Order, b.Order) })
	close(s.changed)
	s.changed = make(chan struct{})
}

// await waits until the facts reported are exactly want, and one document's reports are all in. It returns the facts.
func (s *site) await(want, from string, sent int) string {
	deadline := time.After(3 * time.Second)
	for {
		facts, missing := map[string]any{}, sent
		s.mu.Lock()
		for _, r := range s.reports {
			if maps.Copy(facts, r.Facts); r.From == from {
				missing--
			}
		}
		changed := s.changed
		s.mu.Unlock()
		got, _ := json.Marshal(facts) // they came from JSON
		if string(got) == want && missing <= 0 || !arrives(deadline, changed) {
			return string(got)
		}
	}
}
