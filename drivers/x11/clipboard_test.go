//go:build linux

package x11_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"limbic/drivers/drivertest"
	"limbic/protocol/wire"
)

func (r *rig) paste(target string) string {
	out, _ := r.Command("xclip", "-selection", "clipboard", "-o", "-t", target).Output()
	return string(out)
}

// copy has xclip offer data, and returns once it does.
func (r *rig) copy(target, data string) *os.Process {
	check(r.t, r.driver.WriteClipboard(r.ctx(), ""))
	file := filepath.Join(r.t.TempDir(), "data")
	check(r.t, os.WriteFile(file, []byte(data), 0o600))
	owner := drivertest.Start(r.t, r.Command("xclip", "-selection", "clipboard", "-quiet", "-t", target, file))
	drivertest.Until(r.t, "xclip to copy", func() bool { return r.paste(target) == data })
	return owner
}

func (r *rig) reads(want string) {
	r.t.Helper()
	if got, err := r.driver.ReadClipboard(r.ctx()); got != want || err != nil {
		r.t.Fatalf("read %d bytes, %.40q, want %d, %.40q: %v", len(got), got, len(want), want, err)
	}
}

func TestReadingTheClipboard(t *testing.T) {
	t.Parallel()
	r := newRig(t, drivertest.Options{})
	r.reads("")
	r.copy("STRING", "Gr\xf6\xdfe")
	r.reads("Größe")
	r.copy("image/png", "\x89PNG")
	r.reads("")
	most := strings.Repeat("0123456789abcdé", wire.MaxText/16)
	r.copy("UTF8_STRING", most)
	r.reads(most)

	r.copy("UTF8_STRING", most+most+most)
	if _, err := r.driver.ReadClipboard(r.ctx()); !wire.Is(err, wire.TooLarge) {
		t.Errorf("too much text: %v", err)
	}
	if r.paste("UTF8_STRING") != most+most+most {
		t.Error("the owner no longer serves others")
	}
}

func TestWritingTheClipboard(t *testing.T) {
	t.Parallel()
	r := newRig(t, drivertest.Options{})
	for _, text := range []string{strings.Repeat("é", wire.MaxText/2), "世界", "plain"} {
		check(t, r.driver.WriteClipboard(r.ctx(), text))
		for _, target := range []string{"UTF8_STRING", "text/plain;charset=utf-8"} {
			if got := r.paste(target); got != text || !strings.Contains(r.paste("TARGETS"), target) {
				t.Errorf("as %s, pasted %d bytes of %d", target, len(got), len(text))
			}
		}
		if latin1 := r.paste("STRING"); (latin1 == text) != (text == "plain") || r.paste("image/png") != "" {
			t.Errorf("as Latin-1, pasted %.20q", latin1)
		}
	}
	check(t, r.driver.Close())
	if got := r.paste("UTF8_STRING"); got != "" || r.driver.WriteClipboard(r.ctx(), "late") == nil {
		t.Errorf("a closed driver offers %q", got)
	}
}

func TestHungClipboardOwnerCostsOneDeadline(t *testing.T) {
	t.Parallel()
	r := newRig(t, drivertest.Options{})
	thaw := freeze(t, r.copy("UTF8_STRING", "old"))
	if _, err := r.driver.ReadClipboard(within(t, 50*time.Millisecond)); !wire.Is(err, wire.Timeout) || !r.driver.Alive() {
		t.Fatalf("%v; alive %v", err, r.driver.Alive())
	}
	check(t, r.driver.WriteClipboard(r.ctx(), "new"))
	thaw()
	r.reads("new")
}
