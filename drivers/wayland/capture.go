//go:build linux

package wayland

import (
	"context"
	"encoding/binary"
	"image"
	"image/draw"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"limbic/protocol/wire"
)

const captureTries = 3 // an output that changes while it is copied spoils a try

// format has the bytes in a pixel, and where the top eight bits of each colour begin.
type format struct{ bytes, red, green, blue int }

// formats is indexed by wl_shm's codes, which but for the first two are four letters.
var formats = func() map[uint32]format {
	known := map[uint32]format{0: {4, 16, 8, 0}, 1: {4, 16, 8, 0}}
	for code, f := range map[string]format{
		"XB24": {4, 0, 8, 16}, "AB24": {4, 0, 8, 16}, "RX24": {4, 24, 16, 8}, "RA24": {4, 24, 16, 8},
		"BX24": {4, 8, 16, 24}, "BA24": {4, 8, 16, 24}, "RG24": {3, 16, 8, 0}, "BG24": {3, 0, 8, 16},
		"XR30": {4, 22, 12, 2}, "AR30": {4, 22, 12, 2}, "XB30": {4, 2, 12, 22}, "AB30": {4, 2, 12, 22},
	} {
		known[binary.LittleEndian.Uint32([]byte(code))] = f
	}
	return known
}()

// Capture returns the pixels of a region. What lies on no output, or on one that is off, is black.
func (d *Driver) Capture(ctx context.Context, region image.Rectangle) (*image.RGBA, error) {
	return call(ctx, d, func() (*image.RGBA, error) {
		for try := 1; ; try++ {
			if pixels, err := d.capture(ctx, region, try == captureTries); pixels != nil || err != nil {
				return pixels, err
			}
			if try == captureTries {
				return nil, wire.Errorf(wire.NoDisplay, "the compositor gave no picture of the screen, which may be switched off").
					Then("wake the screen by moving the pointer, then repeat")
			}
		}
	})
}

// capture returns nil if another try may do better. The last try makes do with some of the outputs.
func (d *Driver) capture(ctx context.Context, region image.Rectangle, last bool) (*image.RGBA, error) {
	s, err := d.screen(ctx)
	if err != nil {
		return nil, err
	}
	if whole, _ := s.bounds(); region.Empty() || !region.In(whole) {
		return nil, wire.Errorf(wire.BadRequest, "cannot capture %v from a screen of %dx%d", region, whole.Dx(), whole.Dy()).
			Then("give a region that lies on the screen")
	}
	panes := slices.DeleteFunc(slices.Clone(s), func(p pane) bool { return !p.pixels.Overlaps(region) })
	var outputs []*output
	for _, p := range panes {
		outputs = append(outputs, p.output)
	}
	frames, err := d.snap(ctx, outputs, false)
	defer d.drop(frames)
	if err != nil || !slices.Equal(s, arrange(d.outputs)) {
		return nil, err
	}
	pixels, missed := image.NewRGBA(region), 0
	if len(panes) != 1 || !region.In(panes[0].pixels) {
		draw.Draw(pixels, region, image.Black, image.Point{}, draw.Src)
	}
	for i, p := range slices.Backward(panes) {
		if f := frames[i]; !f.ready || f.into.size != p.mode {
			missed++
		} else if err := p.read(pixels, f); err != nil {
			return nil, err
		}
	}
	if missed > 0 && (!last || missed == len(panes)) {
		return nil, nil
	}
	pixels.Rect = region.Sub(region.Min)
	return pixels, nil
}

func (p pane) read(into *image.RGBA, f *frame) error {
	data, err := unix.Mmap(int(f.into.file.Fd()), 0, f.into.bytes(), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return os.NewSyscallError("mmap", err)
	}
	defer func() { _ = unix.Munmap(data) }()
	return p.paint(into, data, f.into.shape, f.inverted)
}

// paint copies the pane's share of an image, whose bounds are on the screen, from a frame.
func (p pane) paint(into *image.RGBA, data []byte, s shape, inverted bool) error {
	f, known := formats[s.format]
	if !known || s.stride < s.size.X*f.bytes {
		return wire.Errorf(wire.Unsupported, "the compositor gives its pixels in format %#x, which the limb cannot read", s.format).
			Then("set the output to 8 or 10 bits for each colour")
	}
	// The offsets in data of the pane's corner, of a step to the right, and of a step down.
	corner, right, down := 0, f.bytes, s.stride
	if inverted {
		corner, down = (s.size.Y-1)*down, -down
	}
	if p.swap {
		right, down = down, right
	}
	if p.mirrorX {
		corner, right = corner+(p.pixels.Dx()-1)*right, -right
	}
	if p.mirrorY {
		corner, down = corner+(p.pixels.Dy()-1)*down, -down
	}
	area := into.Rect.Intersect(p.pixels)
	for y := area.Min.Y; y < area.Max.Y; y++ {
		from := corner + (area.Min.X-p.pixels.Min.X)*right + (y-p.pixels.Min.Y)*down
		f.convert(into.Pix[into.PixOffset(area.Min.X, y):][:4*area.Dx()], data, from, right)
	}
	return nil
}

func (f format) convert(row, data []byte, from, step int) {
	red, green, blue := f.red&31, f.green&31, f.blue&31
	for ; len(row) >= 4; row, from = row[4:], from+step {
		var v uint32
		if f.bytes == 4 {
			v = binary.LittleEndian.Uint32(data[from:])
		} else {
			v = uint32(data[from]) | uint32(data[from+1])<<8 | uint32(data[from+2])<<16
		}
		binary.LittleEndian.PutUint32(row, v>>red&0xff|v>>green&0xff<<8|v>>blue&0xff<<16|0xff<<24)
	}
}
