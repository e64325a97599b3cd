package demo

import (
	_ "embed" // for the page
	"html/template"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"
)

//go:embed site.html
var page string

const (
	maxOrder    = 64 << 10 // bytes
	readTimeout = 10 * time.Second
)

// site is a shop on loopback that remembers what it was sent.
type site struct {
	url    string
	server http.Server
	served sync.WaitGroup

	mu     sync.Mutex
	orders []url.Values
}

func openSite() (*site, error) {
	view, err := template.New("site").Parse(page)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &site{url: "http://" + listener.Addr().String() + "/"}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		_ = view.Execute(w, nil) // only a browser that has gone makes it fail
	})
	mux.HandleFunc("POST /order", func(w http.ResponseWriter, r *http.Request) {
		if err := r.ParseForm(); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		s.mu.Lock()
		s.orders = append(s.orders, r.PostForm)
		s.mu.Unlock()
		_ = view.Execute(w, r.PostForm)
	})
	s.server.Handler, s.server.ReadTimeout = http.MaxBytesHandler(mux, maxOrder), readTimeout
	s.served.Go(func() { _ = s.server.Serve(listener) }) // it ends with Close
	return s, nil
}

func (s *site) received() []url.Values {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.orders)
}

func (s *site) Close() error {
	defer s.served.Wait()
	return s.server.Close()
}
