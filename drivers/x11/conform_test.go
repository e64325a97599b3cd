//go:build linux

package x11_test

import (
	"testing"

	"limbic/drivers/drivertest"
)

func TestConform(t *testing.T) {
	t.Parallel()
	for _, scale := range []string{"GDK_SCALE=1", "GDK_SCALE=2"} {
		t.Run(scale, func(t *testing.T) {
			d := drivertest.Desk(t, "x11")
			drivertest.Conform(t, d, connect(t, d), scale)
		})
	}
}
