package ocr

import (
	"image"
	"math"
	"slices"
)

const (
	minToggle, maxToggle = 10, 44
	maxArrow             = 32
)

// trim narrows a range from both ends, up to the first places that are kept.
func trim(from, to int, kept func(int) bool) (int, int) {
	for from < to && !kept(from) {
		from++
	}
	for to > from && !kept(to-1) {
		to--
	}
	return from, to
}

// span returns the first column of a row that has ink of some strength, and the one after the last.
func span(ink *image.Gray, y, least int) (from, to int) {
	return trim(ink.Rect.Min.X, ink.Rect.Max.X, func(x int) bool { return strength(ink, x, y) >= least })
}

// pointsDown reports whether the ink is a filled triangle, or else a chevron, which is flatter than the letter v.
func pointsDown(ink *image.Gray, orChevron bool) bool {
	box := ink.Rect
	w, h := box.Dx(), box.Dy()
	filled := h >= 4
	for x := box.Min.X + w/3; x < box.Max.X-w/3; x++ {
		filled = filled && min(strength(ink, x, box.Min.Y+1), strength(ink, x, box.Min.Y+h/3)) >= 2*solid
	}
	if wide := filled && 5*w >= 4*h || orChevron && 4*w >= 5*h; !wide || w < 5 || h < 3 || w > 3*h {
		return false
	}
	last := w
	for y := box.Min.Y; y < box.Max.Y; y++ {
		from, to := span(ink, y, solid)
		if to == from {
			continue
		} else if abs(from+to-box.Min.X-box.Max.X) > 2 || y > box.Min.Y+h/3 && to-from > last || y == box.Min.Y+h/4 && 3*(to-from) < 2*w {
			return false
		}
		last = to - from
	}
	return 2*last <= w
}

func transpose(ink *image.Gray) *image.Gray {
	box := ink.Rect
	turned := image.NewGray(image.Rect(box.Min.Y, box.Min.X, box.Max.Y, box.Max.X))
	for y := box.Min.Y; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x++ {
			turned.SetGray(y, x, ink.GrayAt(x, y))
		}
	}
	return turned
}

func upsideDown(ink *image.Gray) *image.Gray {
	turned := &image.Gray{Pix: slices.Clone(ink.Pix), Stride: ink.Stride, Rect: ink.Rect}
	slices.Reverse(turned.Pix)
	return turned
}

// massive reports whether the ink holds a filled square that is thicker than the stroke of any letter.
func massive(ink *image.Gray) bool {
	above, row := make([]int, ink.Stride+1), make([]int, ink.Stride+1) // the side of the square that ends at each pixel
	for pixels := range slices.Chunk(ink.Pix, ink.Stride) {
		for x, v := range pixels {
			if row[x+1] = 0; v >= solid {
				row[x+1] = 1 + min(row[x], above[x], above[x+1])
			}
			if row[x+1] >= max(6, ink.Rect.Dy()*2/5) {
				return true
			}
		}
		above, row = row, above
	}
	return false
}

// toggle tells a check box or a radio button by its outline and its mark. It returns no role for anything else.
func (s *scene) toggle(box image.Rectangle) (role string, checked bool) {
	w, h := box.Dx(), box.Dy()
	if min(w, h) < minToggle || max(w, h) > maxToggle || abs(w-h) > 1+w/14 {
		return "", false
	}
	paper, free := s.around(box)
	if !free {
		return "", false
	}
	square, round := 0, 0 // rows that fit each outline
	for y := box.Min.Y; y < box.Max.Y; y++ {
		from, to := trim(box.Min.X, box.Max.X, func(x int) bool { return s.at(x, y).step(paper) >= inkStep/2 })
		if abs(from+to-box.Min.X-box.Max.X) > 2 {
			continue
		}
		if edge := min(y-box.Min.Y, box.Max.Y-1-y); to-from >= w-1 || edge < h/6 && 3*(to-from) >= 2*w {
			square++
		}
		dy := (float64(y-box.Min.Y)+0.5)/float64(h)*2 - 1
		if math.Abs(float64(to-from)-0.5-float64(w)*math.Sqrt(1-dy*dy)) <= 2.5 {
			round++
		}
	}
	switch {
	case square >= h-1 && square >= round:
		role = roleCheckbox
	case round >= h-2:
		role = roleRadio
	default:
		return "", false
	}
	inside := box.Inset(max(2, w/6))
	if role == roleRadio {
		return s.dotted(box)
	}
	face := s.at(inside.Min.X, inside.Min.Y)
	if s.even(inside, face) {
		if s.at(box.Min.X, box.Min.Y+h/2).step(face) < inkStep/2 && face.contrast(paper) > 3*inkStep {
			return "", false // a swatch or a "stop" icon
		}
		return role, false
	} else if mark := s.inkOf(inside, face); ticked(mark) || crossed(mark) {
		return role, true
	}
	return "", false
}

// around returns the colour that surrounds a box. There is none if the box is joined to something.
func (s *scene) around(box image.Rectangle) (paper colour, free bool) {
	mid := box.Min.Add(box.Max).Div(2)
	for _, away := range []int{2, 1, 3} {
		paper = s.at(box.Min.X-away, mid.Y)
		gridLine := s.at(box.Min.X-away, box.Min.Y).step(paper)
		if max(gridLine, s.at(box.Max.X-1+away, mid.Y).step(paper), s.at(mid.X, box.Min.Y-away).step(paper)) <= 2*smoothStep {
			return paper, true
		}
	}
	return 0, false
}

func (s *scene) even(box image.Rectangle, face colour) bool {
	for y := box.Min.Y; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x++ {
			if s.at(x, y).contrast(face) > inkStep+inkStep/2 {
				return false
			}
		}
	}
	return true
}

// dotted judges a round shape: a radio button is made of even rings, and is on if its centre differs from its face.
func (s *scene) dotted(box image.Rectangle) (role string, checked bool) {
	cx, cy := float64(box.Min.X+box.Max.X)/2, float64(box.Min.Y+box.Max.Y)/2
	radius := float64(box.Dx()) / 2
	at := func(share, angle float64) colour {
		return s.at(int(cx+share*radius*math.Cos(angle)), int(cy+share*radius*math.Sin(angle)))
	}
	centre := at(0, 0)
	if !s.even(image.Rect(int(cx)-1, int(cy)-1, int(cx)+1, int(cy)+1).Inset(-box.Dx()/14), centre) {
		return "", false
	}
	// Along every spoke, a dot ends well before the outline begins.
	const spokes = 8
	early, outlined := 0, 0
	for spoke := range spokes {
		for share := 0.2; share < 1; share += 0.05 {
			if at(share, (float64(spoke)+0.01)*2*math.Pi/spokes).contrast(centre) >= inkStep {
				if outlined++; share < 0.62 {
					early++
				}
				break
			}
		}
	}
	// Between the dot and the outline lies a ring with nothing drawn on it, unlike in a logo.
	ringed := slices.ContainsFunc([]float64{0.5, 0.58, 0.66, 0.74}, func(share float64) bool {
		for step := range 4 * spokes {
			if c := at(share, float64(step)*math.Pi/(2*spokes)); 2*c.contrast(at(share, 0)) > centre.contrast(at(share, 0)) {
				return false
			}
		}
		return true
	})
	for step := range 2 * spokes { // and its left mirrors its right
		angle := (float64(step)/(2*spokes) - 0.49) * math.Pi
		ringed = ringed && at(0.72, angle).contrast(at(0.72, math.Pi-angle)) <= pale
	}
	switch {
	case early >= spokes-1 && ringed:
		return roleRadio, true
	case early <= 1 && outlined >= spokes-2 && centre.contrast(s.at(box.Min.X-2, int(cy))) < 3*inkStep:
		return roleRadio, false
	}
	return "", false
}

// ticked reports whether the ink is a tick: highest at the right, and lowest left of its middle.
func ticked(ink *image.Gray) bool {
	box := extent(ink, 128, 0, 0)
	topFrom, _ := span(ink, box.Min.Y, 128)
	lowFrom, lowTo := span(ink, box.Max.Y-1, 128)
	middle := box.Min.X + box.Max.X
	return min(box.Dx(), box.Dy()) >= 4 && 2*topFrom > middle && lowFrom+lowTo <= middle+1 && 2*(lowTo-lowFrom) <= box.Dx() && lowFrom > box.Min.X
}

// loneTick is the stricter test for a tick among letters: it is one stroke, which each column meets once.
func loneTick(ink *image.Gray) bool {
	for x := ink.Rect.Min.X; x < ink.Rect.Max.X; x++ {
		strokes, length := 0, 0
		for y := ink.Rect.Min.Y; y < ink.Rect.Max.Y; y++ {
			if strength(ink, x, y) >= solid {
				if length++; strength(ink, x, y-1) < solid {
					strokes++
				}
			}
		}
		if strokes > 1 || 3*length > 2*ink.Rect.Dy() {
			return false
		}
	}
	return ticked(ink)
}

// crossed reports whether the ink is an X.
func crossed(ink *image.Gray) bool {
	box := extent(ink, 128, 0, 0)
	width := func(y int) int { from, to := span(ink, y, 128); return to - from }
	mid := box.Min.Add(box.Max).Div(2)
	return box.Dx() >= 5 && min(width(box.Min.Y), width(box.Max.Y-1)) >= box.Dx()-2 && 2*width(mid.Y) <= box.Dx() &&
		strength(ink, mid.X, box.Min.Y) < solid && strength(ink, mid.X, mid.Y) >= solid
}

// outline returns box with the border around it, if it has one. The right side may be open to a field's buttons.
func (s *scene) outline(box image.Rectangle) (image.Rectangle, bool) {
	const reach = 4
	mid, sunken := box.Min.Add(box.Max).Div(2), false
	for i, side := range [][2]image.Point{
		{{box.Min.X, mid.Y}, {-1, 0}}, {{box.Max.X - 1, mid.Y}, {1, 0}},
		{{box.Max.X - box.Dx()/4, box.Min.Y}, {0, -1}}, {{box.Max.X - box.Dx()/4, box.Max.Y - 1}, {0, 1}},
	} {
		at := func(n int) colour { return s.at(side[0].X+n*side[1].X, side[0].Y+n*side[1].Y) }
		found := false
		for n := 1; n < reach; n++ {
			// A line stands out from both sides; the blur between two fills lies between them.
			found = found || at(n).step(at(0))+at(n).step(at(reach+1)) >= at(0).step(at(reach+1))+inkStep ||
				i == 3 && sunken && at(n).step(at(0)) > 2*smoothStep
			if i == 2 && at(0).lighter(at(n)) && at(0).contrast(at(n)) > pale {
				sunken = true // lit from above, so that its lower edge is faint
			}
		}
		if !found && i != 1 {
			return box, false
		}
	}
	return box.Inset(-1).Intersect(s.bounds), true
}

// bullets counts the equal round dots that a password is shown as. It is zero for any other ink.
func bullets(ink *image.Gray) (count int) {
	w, h := ink.Rect.Dx(), ink.Rect.Dy()
	const full = 160
	for x0 := 0; x0 < w; x0++ {
		x1 := x0
		for strength(ink, x1, h/2) >= full {
			x1++
		}
		if x1 == x0 {
			continue
		}
		if x1-x0 > h+1 || x1-x0 < max(2, h-2) {
			return 0
		}
		for y := 1; y < h-1; y++ {
			if strength(ink, (x0+x1)/2, y) < full {
				return 0
			}
		}
		count, x0 = count+1, x1
	}
	return count
}
