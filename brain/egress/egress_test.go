package egress

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"limbic/protocol/reach"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestListMatches(t *testing.T) {
	list := must(Parse([]string{"Shop.test.", "*.cdn.test", "api.test:8443", "bücher.test", "10.1.0.0/16", "[fd00::5]:81", "::ffff:10.9.9.9"}))
	for target, want := range map[string]bool{
		"shop.test:443": true, "shop.test:80": true, "shop.test:22": false, "www.shop.test:443": false, "myshop.test:443": false,
		"a.b.cdn.test:443": true, "cdn.test:443": false, "evilcdn.test:443": false, "api.test:8443": true, "api.test:443": false,
		"xn--bcher-kva.test:443": true, "10.1.2.3:80": true, "10.2.2.3:80": false, "[::ffff:10.1.2.3]:80": true,
		"[fd00::5]:81": true, "[fd00::5]:80": false, "10.9.9.9:443": true,
	} {
		host, text, _ := net.SplitHostPort(target)
		port, _ := reach.ParsePort(text)
		addr, _ := netip.ParseAddrPort(target)
		if got := list.HasName(host, port) || list.HasAddr(addr); got != want {
			t.Errorf("%s is listed: %v", target, got)
		}
	}
	for _, bad := range []string{"", "https://shop.test", "shop.test/path", "shop.test:0", "shop.test:99999", "a.*.test", "*shop.test", "a..test", "127.1", "fe80::1%eth0", "a b"} {
		if _, err := Parse([]string{bad}); err == nil {
			t.Errorf("%q was taken", bad)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"*", "*.a.test:1", "[::1]:80", "10.0.0.0/8", "[", ":"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		if list, err := Parse([]string{entry}); err == nil && !strings.Contains(entry, "*") && list.HasName("other-"+ascii(entry), 443) {
			t.Errorf("%q allows another name", entry)
		}
	})
}

func serve(t *testing.T, allow ...string) (*Proxy, string) {
	p, listener := New(must(Parse(allow))), must(net.Listen("tcp", "127.0.0.1:0"))
	done := make(chan error)
	go func() { done <- p.Serve(t.Context(), listener, nil) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return p, listener.Addr().String()
}

func TestProxyJudgesNameAndAddress(t *testing.T) {
	var connections atomic.Int32
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) }))
	site.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	site.Start()
	defer site.Close()
	_, port, _ := net.SplitHostPort(site.Listener.Addr().String())
	for _, c := range []struct {
		allow, host string
		want        bool
	}{
		{"", "127.0.0.1", false},
		{"127.0.0.1", "127.0.0.1", false}, // another port
		{"127.0.0.1:PORT", "127.0.0.1", true},
		{"127.0.0.1:PORT", "localhost", false},
		{"localhost:PORT", "localhost", true},
		{"*:PORT", "localhost", false}, // an allowed name that leads to loopback
		{"*:PORT", "127.0.0.1", false},
		{"*:PORT 127.0.0.0/8:PORT", "localhost", true},
	} {
		p, addr := serve(t, strings.Fields(strings.ReplaceAll(c.allow, "PORT", port))...)
		target, before := c.host+":"+port, connections.Load()
		client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: addr}), DisableKeepAlives: true}}
		reply := must(client.Get("http://" + target + "/a?b;c"))
		plain := string(must(io.ReadAll(reply.Body)))
		_ = reply.Body.Close()

		conn := must(net.Dial("tcp", addr))
		defer func() { _ = conn.Close() }()
		must(fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: x\r\n\r\nGET /a?b;c HTTP/1.1\r\nHost: x\r\n\r\n", target))
		reader := bufio.NewReader(conn)
		if reply = must(http.ReadResponse(reader, &http.Request{Method: http.MethodConnect})); reply.StatusCode == http.StatusOK {
			reply = must(http.ReadResponse(reader, nil))
		}
		tunnelled := string(must(io.ReadAll(reply.Body)))

		counts, text := p.Total().Allowed, "/a?b;c"
		if !c.want {
			counts, text = p.Total().Refused, "may not reach "+target
		}
		if !strings.Contains(plain, text) || !strings.Contains(tunnelled, text) || counts[target] != 2 || c.want != (connections.Load() > before) {
			t.Errorf("with %q, %s gave %q and %q, counted as %v", c.allow, target, plain, tunnelled, p.Total())
		}
	}
}

func TestLendEnds(t *testing.T) {
	p, addr := New(nil), netip.MustParseAddrPort("127.0.0.1:8080")
	undo := p.Lend(addr)
	lent := p.hasAddr(addr)
	if undo(); !lent || p.hasAddr(addr) {
		t.Errorf("allowed while lent: %v, and afterwards: %v", lent, p.hasAddr(addr))
	}
}

func TestCountsAreBoundedAndReportedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var counter tally
		reports := make(chan Counts, 4)
		ctx, cancel := context.WithCancel(t.Context())
		for i := range MaxHosts + 5 {
			counter.count(fmt.Sprint(i), false)
		}
		go func() { counter.Report(ctx, func(c Counts) { reports <- c }); close(reports) }()
		if first := <-reports; len(first.Refused) != MaxHosts+1 || first.Refused[Others] != 5 {
			t.Errorf("the first report is %v", first)
		}
		<-time.After(5 * reportEvery)
		counter.count("a", true)
		cancel()
		if last := <-reports; !maps.Equal(last.Allowed, map[string]int{"a": 1}) || last.Refused != nil {
			t.Errorf("the last report is %v", last)
		}
		if more, ok := <-reports; ok {
			t.Errorf("then came %v", more)
		}
	})
}

func TestABodyGoesOnAfterTheAnswerHasBegun(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_, _ = control.EnableFullDuplex(), control.Flush()
		_, _ = io.Copy(w, r.Body)
	}))
	defer site.Close()
	_, address := serve(t, site.Listener.Addr().String())
	conn := must(net.Dial("tcp", address))
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
	must(fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: site\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n", site.URL))
	answer := must(http.ReadResponse(bufio.NewReader(conn), nil))
	defer func() { _ = answer.Body.Close() }()
	must(io.WriteString(conn, "3\r\ntwo\r\n0\r\n\r\n"))
	if got := must(io.ReadAll(answer.Body)); string(got) != "onetwo" {
		t.Errorf("the site got %q", got)
	}
}
