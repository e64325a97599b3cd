package rfb

import (
	"bytes"
	"image"
	"slices"

	"limbic/protocol/tiles"
)

// pixel is red, green, blue and alpha.
type pixel [4]byte

const opaque = 0xff

// frame is our copy of the server's screen. A pixel that has not come yet is transparent.
type frame struct {
	size    image.Point
	pixels  *image.RGBA     // nil while nobody looks; what comes then is dropped
	changed image.Rectangle // where put made a difference
}

func fits(size image.Point) bool {
	return size.X > 0 && size.Y > 0 && size.X <= tiles.MaxPixels/size.Y
}

func (f *frame) bounds() image.Rectangle { return image.Rectangle{Max: f.size} }

// put writes a row of pixels that lies within the bounds.
func (f *frame) put(x, y int, row []byte) {
	if f.pixels == nil {
		return
	}
	old := f.pixels.Pix[f.pixels.PixOffset(x, y):][:len(row)]
	if bytes.Equal(old, row) {
		return
	}
	// Servers send more than what changed, and settling needs to know just that.
	first, last := 0, len(row)-1
	for old[first] == row[first] {
		first++
	}
	for old[last] == row[last] {
		last--
	}
	f.changed = f.changed.Union(image.Rect(x+first/4, y, x+last/4+1, y+1))
	copy(old, row)
}

// move copies pixels from a place of the same size, which may overlap the area.
func (f *frame) move(area image.Rectangle, from image.Point) {
	if f.pixels == nil {
		return
	}
	for i := range area.Dy() {
		if from.Y < area.Min.Y {
			i = area.Dy() - 1 - i
		}
		f.put(area.Min.X, area.Min.Y+i, f.pixels.Pix[f.pixels.PixOffset(from.X, from.Y+i):][:4*area.Dx()])
	}
}

func (f *frame) fill(area image.Rectangle, colour pixel) {
	row := slices.Repeat(colour[:], area.Dx())
	for y := area.Min.Y; y < area.Max.Y; y++ {
		f.put(area.Min.X, y, row)
	}
}

// paint writes the rows that next makes, for as long as r can be read.
func (f *frame) paint(area image.Rectangle, r *reader, next func(row []byte)) {
	row := make([]byte, 4*area.Dx())
	for y := area.Min.Y; y < area.Max.Y; y++ {
		if next(row); r.err != nil {
			return
		}
		f.put(area.Min.X, y, row)
	}
}
