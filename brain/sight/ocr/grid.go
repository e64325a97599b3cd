package ocr

import (
	"image"
	"slices"
)

const gridCell = 32

// grid finds the lines near a place.
type grid map[image.Point][]*line

func cells(box image.Rectangle, yield func(image.Point) bool) {
	for y := box.Min.Y / gridCell; y <= box.Max.Y/gridCell; y++ {
		for x := box.Min.X / gridCell; x <= box.Max.X/gridCell; x++ {
			if !yield(image.Pt(x, y)) {
				return
			}
		}
	}
}

func newGrid(lines []*line) grid {
	g := grid{}
	for _, l := range lines {
		cells(l.box, func(cell image.Point) bool {
			g[cell] = append(g[cell], l)
			return true
		})
	}
	return g
}

// around yields the lines that overlap box, some of them more than once.
func (g grid) around(box image.Rectangle) func(func(*line) bool) {
	return func(yield func(*line) bool) {
		cells(box, func(cell image.Point) bool {
			return !slices.ContainsFunc(g[cell], func(l *line) bool { return l.box.Overlaps(box) && !yield(l) })
		})
	}
}
