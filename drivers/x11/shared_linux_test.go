package x11

import (
	"bytes"
	"image"
	"testing"

	"limbic/drivers/drivertest"
)

// Capture falls back silently, so only this shows that shared memory works.
func TestSharedMemoryGivesTheSamePixels(t *testing.T) {
	server := drivertest.X11(t, drivertest.Options{ServerArgs: []string{"-retro"}})
	d, err := Open(server.Display, server.XAuthority)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = d.Close() }()
	region := image.Rect(3, 5, 104, 60)
	plain, err := d.capturePlain(region)
	if err != nil || !bytes.Contains(plain, []byte{0xff}) {
		t.Fatalf("no pattern on the screen: %v", err)
	}
	for range 2 {
		if shared, err := d.captureShared(region, len(plain)); err != nil || !bytes.Equal(shared, plain) {
			t.Fatalf("the pixels differ: %v", err)
		}
	}
}
