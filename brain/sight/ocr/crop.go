package ocr

import (
	"image"
	"slices"
)

// solid is the strength, out of 255, from which a pixel of a crop counts as ink.
const solid = 80

// inkOf returns how far each pixel of box is from paper, the farthest being 255.
func (s *scene) inkOf(box image.Rectangle, paper colour) *image.Gray {
	ink := image.NewGray(box)
	for y, i := box.Min.Y, 0; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x, i = x+1, i+1 {
			if contrast := s.at(x, y).contrast(paper); contrast > 2*smoothStep {
				ink.Pix[i] = uint8(contrast)
			}
		}
	}
	stretch(ink)
	return ink
}

func stretch(ink *image.Gray) {
	if len(ink.Pix) == 0 {
		return
	}
	if most := int(slices.Max(ink.Pix)); most > 0 && most < 255 {
		for i, v := range ink.Pix {
			ink.Pix[i] = uint8(int(v) * 255 / most)
		}
	}
}

func strength(ink *image.Gray, x, y int) int { return int(ink.GrayAt(x, y).Y) }

// extent is the box around the ink of at least some strength, leaving out the columns from skip0 up to skip1.
func extent(ink *image.Gray, least uint8, skip0, skip1 int) (box image.Rectangle) {
	for y := ink.Rect.Min.Y; y < ink.Rect.Max.Y; y++ {
		first, last := -1, -1
		for i, v := range ink.Pix[ink.PixOffset(ink.Rect.Min.X, y):][:ink.Rect.Dx()] {
			if x := ink.Rect.Min.X + i; v >= least && (x < skip0 || x >= skip1) {
				if last = x; first < 0 {
					first = x
				}
			}
		}
		if first >= 0 {
			box = box.Union(image.Rect(first, y, last+1, y+1))
		}
	}
	return box
}

// unbroken reports whether no faint column parts the ink, as one does between letters.
func unbroken(ink *image.Gray) bool {
	box := ink.Rect
	margin := max(2, min(box.Dx(), box.Dy())/5)
	for x := box.Min.X + margin; x < box.Max.X-margin; x++ {
		most := 0
		for y := box.Min.Y; y < box.Max.Y; y++ {
			most = max(most, strength(ink, x, y))
		}
		if most < solid {
			return false
		}
	}
	return true
}

// clean prepares the line's ink for reading, and reports whether any is left.
func (s *scene) clean(l *line) bool {
	ink := s.inkOf(l.box, l.paper)
	s.eraseShadow(ink, l.paper)
	if l.caret = eraseCaret(ink) && l.box.Dy() >= minControlHeight; l.caret {
		l.contrast = l.contrast * int(slices.Max(ink.Pix)) / 255 // the caret is no fainter beside a hint
	}
	eraseUnderlines(ink)
	box := extent(ink, solid/2, 0, 0)
	if box.Empty() {
		return false
	}
	l.box, l.ink = box, image.NewGray(image.Rectangle{Max: box.Size()})
	for y := range box.Dy() {
		copy(l.ink.Pix[y*box.Dx():][:box.Dx()], ink.Pix[ink.PixOffset(box.Min.X, box.Min.Y+y):])
	}
	stretch(l.ink)
	return true
}

// eraseShadow removes the relief of a title or a disabled label: of the lighter and the darker ink, the weaker.
func (s *scene) eraseShadow(ink *image.Gray, paper colour) {
	lighter := func(i int) bool { return s.at(ink.Rect.Min.X+i%ink.Stride, ink.Rect.Min.Y+i/ink.Stride).lighter(paper) }
	var light, dark int
	for i, v := range ink.Pix {
		if v > 0 && lighter(i) {
			light += int(v) * int(v)
		} else {
			dark += int(v) * int(v)
		}
	}
	if light == 0 || dark == 0 {
		return
	}
	kept := func(i int) bool { return i >= 0 && i < len(ink.Pix) && ink.Pix[i] > 0 && lighter(i) == (light > dark) }
	for i, v := range ink.Pix {
		// A word in the other shade is not beside the letters, as their shadow is.
		for n := 0; n < 25 && v > 0 && !kept(i); n++ {
			if kept(i + (n/5-2)*ink.Stride + n%5 - 2) {
				ink.Pix[i], v = 0, 0
			}
		}
	}
	stretch(ink)
}

// eraseCaret removes an even upright bar that reaches above the letters and below their baseline.
func eraseCaret(ink *image.Gray) bool {
	box := ink.Rect
	bar := func(x int) bool {
		for y := box.Min.Y; y < box.Max.Y; y++ {
			if strength(ink, x, y) < max(solid/2, strength(ink, x, box.Min.Y)-16) {
				return false
			}
		}
		return abs(strength(ink, x, box.Min.Y)-strength(ink, x, box.Max.Y-1)) <= 16
	}
	for x0 := box.Min.X; x0 < box.Max.X && box.Dy() >= 11; x0++ {
		x1 := x0
		for bar(x1) {
			x1++
		}
		if x1 == x0 {
			continue
		}
		rest := extent(ink, solid, x0, x1)
		crossings := 0 // the bar of a dollar sign is crossed three times
		for y := box.Min.Y; y < box.Max.Y; y++ {
			if min(strength(ink, x0-1, y), strength(ink, x1, y)) >= 2*solid {
				crossings++
			}
		}
		if x1-x0 <= 1+box.Dy()/12 && (crossings < 2 || 4*rest.Dy() < 3*box.Dy() || rest.Min.Y > box.Min.Y+2) && (rest.Empty() || rest.Min.Y > box.Min.Y && (rest.Max.Y < box.Max.Y || descends(ink, rest))) {
			for y := box.Min.Y; y < box.Max.Y; y++ {
				for x := x0; x < x1; x++ {
					ink.Pix[ink.PixOffset(x, y)] = uint8(min(strength(ink, x0-1, y), strength(ink, x1, y)))
				}
			}
			return true
		}
		x0 = x1
	}
	return false
}

// descends reports whether the lowest rows of text hold only the tails of letters.
func descends(ink *image.Gray, text image.Rectangle) bool {
	weight := func(y int) (sum int) {
		for x := text.Min.X; x < text.Max.X; x++ {
			sum += strength(ink, x, y)
		}
		return sum
	}
	body := max(weight(text.Max.Y-1-text.Dy()/4), weight(text.Max.Y-1-text.Dy()/3))
	return 3*weight(text.Max.Y-2) < body && 2*weight(text.Max.Y-1) < body
}

// eraseUnderlines removes the rule under a link or a mnemonic. An underscore has no letter above it, and stays.
func eraseUnderlines(ink *image.Gray) (erased bool) {
	box := ink.Rect
	if box.Dy() < 9 || box.Dx() < box.Dy() {
		return false
	}
	for y := box.Max.Y - box.Dy()/4; y < box.Max.Y; y++ {
		for x0 := box.Min.X; x0 < box.Max.X; x0++ {
			x1, touched, covered, even := x0, 0, 0, 0
			for ; strength(ink, x1, y) >= solid; x1++ {
				if strength(ink, x1, y-1) >= solid {
					touched++
				}
				if strength(ink, x1, y) == strength(ink, x1-1, y) {
					even++
				}
			}
			length := x1 - x0
			for x := x0; x < x1 && length >= 3; x++ {
				for above := box.Min.Y; above < y-1; above++ {
					if strength(ink, x, above) >= solid {
						covered++
						break
					}
				}
			}
			if length >= 4 && touched == 0 && 2*covered > length || 2*length >= 3*box.Dy() && 5*even >= 4*length && 2*covered > length {
				erased = true
				for x := x0; x < x1; x++ {
					ink.Pix[ink.PixOffset(x, y)] = uint8(min(strength(ink, x, y-1), strength(ink, x, y+1)))
				}
			}
			x0 = x1
		}
	}
	return erased
}
