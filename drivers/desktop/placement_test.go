package desktop

import (
	"image"
	"testing"
)

func TestPlaceOf(t *testing.T) {
	rect := image.Rect
	for name, c := range map[string]struct {
		frame       Frame
		window      Window
		box, onto   image.Rectangle // onto is empty if the place cannot be known
		knowsPopups bool
	}{
		"it knows its place":    {Frame{Box: rect(100, 50, 400, 250)}, Window{Box: rect(100, 50, 400, 250)}, rect(110, 60, 120, 70), rect(110, 60, 120, 70), true},
		"it counts a title bar": {Frame{Box: rect(99, 28, 401, 255)}, Window{Box: rect(100, 50, 400, 250)}, rect(110, 60, 120, 70), rect(110, 60, 120, 70), true},
		"it draws at twice the size": {Frame{Box: rect(50, 25, 200, 125)}, Window{Box: rect(100, 50, 400, 250)},
			rect(55, 30, 60, 35), rect(110, 60, 120, 70), true},
		"it knows only its window": {Frame{Box: rect(0, 0, 300, 200), Relative: true}, Window{Box: rect(100, 50, 400, 250)},
			rect(10, 10, 20, 20), rect(110, 60, 120, 70), false},
		"it counts a shadow on a scaled screen": {Frame{Box: rect(0, 0, 252, 252), Content: rect(26, 23, 226, 223)}, Window{Box: rect(300, 0, 600, 300), Scale: 1.5},
			rect(26, 23, 36, 33), rect(300, 0, 315, 15), false},
		"it is of another size": {frame: Frame{Box: rect(0, 0, 77, 900)}, window: Window{Box: rect(100, 50, 400, 250)}},
		"the window has no box": {frame: Frame{Box: rect(0, 0, 300, 200)}},
	} {
		at := placeOf(c.frame, c.window)
		if at.known == c.onto.Empty() || at.absolute != c.knowsPopups || at.known && at.of(c.box, false) != c.onto {
			t.Errorf("%s: got %+v, which puts %v at %v; want %v", name, at, c.box, at.of(c.box, false), c.onto)
		}
	}
}
