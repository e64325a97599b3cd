package e2e

import (
	"bytes"
	"crypto/rand"
	"crypto/subtle"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"limbic/bench/rig"
	"limbic/drivers/drivertest"
)

// maskSize is the period of the mask that a WebSocket client lays over its bytes, which hides nothing.
const maskSize = 4

// unmasked XORs each byte with the one a period later, which cancels any such mask.
func unmasked(data []byte) []byte {
	out := make([]byte, max(len(data)-maskSize, 0))
	subtle.XORBytes(out, data, data[len(data)-len(out):])
	return out
}

// capture is tcpdump on every interface of the relay's namespace.
type capture struct {
	file    string
	log     rig.Buffer
	process *os.Process
}

func startCapture(t *testing.T, n network) *capture {
	c := &capture{file: filepath.Join(t.TempDir(), "relay.pcap")}
	file, err := os.Create(c.file)
	must(t, err)
	cmd := n.command("tcpdump", "-i", "any", "-n", "-U", "-B", "65536", "-w", "-")
	cmd.Stdout, cmd.Stderr = file, &c.log
	c.process = drivertest.Start(t, cmd)
	must(t, file.Close())
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("tcpdump said: %s", c.log.String())
		}
	})
	drivertest.Until(t, "tcpdump to listen", func() bool { return strings.Contains(c.log.String(), "listening on") })
	return c
}

// holdsNone checks that the capture is whole, has at least size bytes, and holds none of texts.
// send must carry its argument to the relay's port as the limb would.
func (c *capture) holdsNone(t *testing.T, send func([]byte) error, size int, texts ...string) {
	t.Helper()
	// A masked marker goes last. Finding it shows that the search works, and that all before it is on disk.
	marker := []byte(rand.Text())
	masked := make([]byte, len(marker))
	subtle.XORBytes(masked, marker, bytes.Repeat([]byte{0x9c, 0x31, 0xe5, 0x7a}, len(marker)))
	must(t, send(masked))
	var seen []byte
	drivertest.Until(t, "the capture to show a marker that was sent in the clear", func() bool {
		data, err := os.ReadFile(c.file)
		must(t, err)
		seen = unmasked(data)
		return bytes.Contains(seen, unmasked(marker))
	})
	must(t, c.process.Signal(syscall.SIGTERM))
	drivertest.Until(t, "tcpdump's totals", func() bool { return strings.Contains(c.log.String(), "dropped by kernel") })
	contains(t, c.log.String(), "\n0 packets dropped by kernel")
	if len(seen) < size {
		t.Errorf("the capture has %d bytes, but at least %d went through the relay", len(seen), size)
	}
	for _, text := range texts {
		if len(text) < maskSize+6 {
			t.Fatalf("%q is so short that ciphertext may match it by chance", text)
		}
		if bytes.Contains(seen, unmasked([]byte(text))) {
			t.Errorf("the relay saw %q", text)
		}
	}
}
