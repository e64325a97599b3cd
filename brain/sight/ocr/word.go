package ocr

import (
	"image"
	"slices"
)

// words gathers letters into words, and gives them their dots, accents and punctuation.
func (s *scene) words() []*line {
	var letters, specks []*line
	dots := dottedLines(s.blobs)
	for _, b := range s.blobs {
		if w, h := b.box.Dx(), b.box.Dy(); b.decoration() || w == 1 && h == 1 && dots[b.box.Min] {
			continue
		} else if h > speckSize {
			letter := lineOf(b)
			letter.picture = w >= iconSize-1 && w >= h && w <= 2*h && 2*b.area < w*h && loneTick(s.inkOf(b.box, b.paper)) ||
				b.area == w*h && w >= 5 && 2*h >= 3*w && 2*h <= 5*w // a terminal's cursor
			letters = append(letters, letter)
		} else {
			specks = append(specks, lineOf(b))
		}
	}
	words := s.chain(letters, func(left, piece *line) bool {
		height := max(left.box.Dy(), piece.box.Dy())
		gap := piece.box.Min.X - left.box.Max.X
		if gap > 0 && gap <= height && len(left.blobs) == 1 && left.box.Dy() > iconSize && squarish(left.box) && left.box.Min.Y <= piece.box.Min.Y-2 {
			left.picture = left.picture || massive(s.inkOf(left.box, left.paper))
		}
		if left.picture || piece.picture || gap > 0 && s.iconBefore(left, piece) {
			return false
		}
		return level(left.box, piece.box) && gap <= max(2, height/6)
	})
	near := newGrid(words)
	var loose []*line
	slices.SortStableFunc(specks, func(a, b *line) int { return a.box.Min.X - b.box.Min.X })
	for _, speck := range specks {
		var home *line
		for w := range near.around(speck.box.Inset(-2 * gridCell / 3)) {
			if w.owns(speck) && (home == nil || overlap(w.box, speck.box) > overlap(home.box, speck.box)) {
				home = w
			}
		}
		if home != nil {
			home.absorb(speck)
		} else if speck.contrast > pale {
			loose = append(loose, speck)
		}
	}
	// Large dots and accents, and the parts of signs such as "=" and "÷", lie one above the other.
	words = append(words, loose...)
	near = newGrid(words)
	gone := map[*line]bool{}
	for _, part := range words {
		for w := range near.around(part.box.Inset(-gridCell / 3)) {
			if w != part && !gone[w] && w.stacks(part) {
				w.absorb(part)
				gone[part] = true
				break
			}
		}
	}
	words = slices.DeleteFunc(words, func(w *line) bool { return gone[w] })
	for _, w := range words {
		if len(w.blobs) <= 1 && max(w.box.Dx(), w.box.Dy()) <= maxArrow {
			ink := s.inkOf(w.box, w.paper)
			w.arrow = pointsDown(ink, true)
			w.picture = w.picture || pointsDown(transpose(ink), false) || pointsDown(upsideDown(transpose(ink)), false)
		} else if len(w.blobs) == 2 && w.blobs[0].box == w.box && 3*w.blobs[0].area < w.box.Dx()*w.box.Dy() { // in the bevel of its button
			w.arrow = pointsDown(s.inkOf(w.blobs[1].box, w.paper), false)
		}
		if squarish(w.box) {
			ink := s.inkOf(w.box, w.paper)
			w.lump = unbroken(ink) && (len(w.blobs) < 2 || !eraseUnderlines(ink) || unbroken(ink))
		}
	}
	return words
}

// dottedLines returns the pixels of focus rings that are drawn with every other one, and would pass for punctuation.
func dottedLines(blobs []blob) map[image.Point]bool {
	const least = 5 // dots in a row
	dots := map[image.Point]bool{}
	for _, b := range blobs {
		if b.box.Size() == image.Pt(1, 1) {
			dots[b.box.Min] = false
		}
	}
	for start := range dots {
		for _, step := range []image.Point{{2, 0}, {0, 2}} {
			n := 1
			for ; n < least; n++ {
				if _, ok := dots[start.Add(step.Mul(n))]; !ok {
					break
				}
			}
			for i := 0; n == least && i < n; i++ {
				dots[start.Add(step.Mul(i))] = true
			}
		}
	}
	return dots
}

// decoration reports whether a blob is the side of a focus ring, the branches of a tree or the track of a switch.
func (b blob) decoration() bool {
	w, h := b.box.Dx(), b.box.Dy()
	wiry := 2*b.area <= 3*(w+h)
	return h > 16 && (b.contrast <= pale && (w <= 5 || w > 3*h/2 && b.contrast <= 3*inkStep) || wiry && (w > h/3 || h > 24))
}

// iconBefore reports whether l is an icon that nearly touches a letter: it has another hue, or is larger and not hollow like a Q.
func (s *scene) iconBefore(l, letter *line) bool {
	mid := l.box.Min.Add(l.box.Max).Div(2)
	larger := len(l.blobs) == 1 && l.box.Min.Y <= letter.box.Min.Y-2 && l.box.Max.Y >= letter.box.Max.Y+2 && letter.box.Min.X > l.box.Max.X+1
	return l.box.Dy() > iconSize && squarish(l.box) && (l.tint.differs(letter.tint) || larger && s.at(mid.X, mid.Y).contrast(l.paper) > pale)
}

// owns reports whether a speck is part of the word. The dashes of a focus ring are fainter.
func (l *line) owns(speck *line) bool {
	if l.on != speck.on || speck.contrast*5 < l.contrast*2 {
		return false
	}
	gap := max(speck.box.Min.X-l.box.Max.X, l.box.Min.X-speck.box.Max.X)
	if gap >= 2 && speck.contrast <= pale && l.contrast > speck.contrast+2*inkStep {
		return false
	} else if shared := overlap(l.box, speck.box); shared <= 0 {
		if speck.box.Min.Y < l.box.Min.Y {
			return gap <= 1 && shared >= -2 && speck.box.Dx() <= 5 // a dot or an accent
		}
		return gap >= -1 && gap <= 2 && shared >= -3 && speck.box.Dx() > 3 && speck.box.Dx() <= l.box.Dy() // an underscore
	}
	return gap <= max(3, l.box.Dy()/3) && speck.box.Dx() <= 2*l.box.Dy()
}

// stacks reports whether part is a piece of the same sign or word, above or below the rest.
func (l *line) stacks(part *line) bool {
	a, b := l.box, part.box
	if l.on != part.on || b.Min.X < a.Min.X-1 || b.Max.X > a.Max.X+1 || part.contrast*5 < l.contrast*2 {
		return false
	} else if len(l.blobs) == 0 && len(part.blobs) == 0 {
		return a.Dx() >= 5 && a.Dx() <= 24 && overlap(a, b) >= -4
	}
	return b.In(a) && max(a.Dx(), a.Dy()) <= maxToggle || len(part.blobs) <= 1 && 3*max(b.Dy(), b.Dx()/2) <= a.Dy() && b.Min.Y < a.Min.Y && overlap(a, b) >= -a.Dy()/4
}
