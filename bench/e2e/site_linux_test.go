package e2e

import (
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"sync"
	"testing"
)

var pages = map[string]string{
	"/": `<title>Registration</title><form method=post action=/record>
		<label>Full name <input name=name></label>
		<label>Country <select name=country><option>Chile<option>Ghana</select></label>
		<label><input type=checkbox name=news> Newsletter</label>
		<button>Register</button></form>`,
	"/record": `<p>Registration received`,
	"/noise":  `<body style="margin:0;overflow:hidden"><img src=/noise.png style="display:block">`,
	// It notes every press anywhere, even on a disabled control, and Report sends the list.
	"/buttons": `<form method=post action=/record><input type=hidden name=presses>
		<div style="position:relative"><button type=button id=covered>Under</button>
		<div id=cover role=dialog aria-label=Cookies style="position:absolute;inset:0;background:white">Cookies</div></div>
		<button type=button id=disabled disabled>Off</button> <button id=report>Report</button></form>
		<script>for (const kind of ["pointerdown", "click"])
			addEventListener(kind, e => document.forms[0].presses.value += kind + ":" + e.target.id + " ", true)</script>`,
}

// noise fills a viewport and does not compress.
var noise = sync.OnceValue(func() *image.RGBA {
	picture := image.NewRGBA(image.Rect(0, 0, 1280, 720))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix) // never fails
	for alpha := 3; alpha < len(picture.Pix); alpha += 4 {
		picture.Pix[alpha] = 0xff
	}
	return picture
})

// site serves pages, and keeps the forms that are posted to it.
type site struct {
	url   string
	forms chan url.Values
}

func serveSite(t *testing.T, n network) site {
	var l net.Listener
	must(t, n.enter(func() (err error) { l, err = net.Listen("tcp", anyPort); return err }))
	s := site{"http://" + l.Addr().String(), make(chan url.Values, 16)}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/noise.png" {
			_ = (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(w, noise()) // the comparison shows a failure
			return
		}
		if r.Method == http.MethodPost && r.ParseForm() == nil {
			s.forms <- r.PostForm
		}
		fmt.Fprint(w, "<!doctype html><meta charset=utf-8>", pages[r.URL.Path])
	})}
	go func() { _ = server.Serve(l) }() // until Close
	t.Cleanup(func() { _ = server.Close() })
	return s
}

// received fails unless exactly one form has been posted, with these values.
func (s site) received(t *testing.T, want url.Values) {
	t.Helper()
	if len(s.forms) != 1 {
		t.Fatalf("the site received %d forms, want 1", len(s.forms))
	}
	if got := <-s.forms; got.Encode() != want.Encode() {
		t.Errorf("the site received %q, want %q", got, want)
	}
}
