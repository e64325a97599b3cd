package ocr

import (
	"image"
	"slices"
)

const (
	minTextHeight, maxTextHeight = 5, 80
	// speckSize is the height up to which a blob is a dot, a dash or an accent, and no letter.
	speckSize = 3
	// iconSize is that of the smallest icon.
	iconSize = 11
)

// line is blobs that stand side by side on one surface: a word, a label, a sentence or an icon.
type line struct {
	box      image.Rectangle
	on       *surface
	paper    colour
	contrast int
	tint     tint
	blobs    []blob // those that are more than specks

	ink     *image.Gray // cleaned for reading
	lump    bool        // it is squarish and in one piece: an icon, or one wide letter
	picture bool        // it is an icon for certain
	caret   bool
	arrow   bool // it points down, as on a drop-down list
	read    bool
	reading reading
}

// letters estimates how long the line is.
func (l *line) letters() int { return 1 + 3*l.box.Dx()/(2*l.box.Dy()) }

func (l *line) absorb(other *line) {
	l.box, l.contrast = l.box.Union(other.box), max(l.contrast, other.contrast)
	l.tint.add(other.tint)
	l.blobs, l.lump, l.arrow = append(l.blobs, other.blobs...), false, false
}

func lineOf(b blob) *line {
	l := &line{box: b.box, on: b.on, paper: b.paper, contrast: b.contrast, tint: b.tint}
	if b.box.Dy() > speckSize {
		l.blobs = []blob{b}
	}
	return l
}

// overlap is how many rows two boxes share; below zero, how many lie between them.
func overlap(a, b image.Rectangle) int { return min(a.Max.Y, b.Max.Y) - max(a.Min.Y, b.Min.Y) }

// level reports whether two boxes stand on one row.
func level(a, b image.Rectangle) bool { return 2*overlap(a, b) >= min(a.Dy(), b.Dy()) }

// chain sweeps from left to right and adds each piece to a line on its left that it belongs to.
func (s *scene) chain(pieces []*line, belongs func(left, piece *line) bool) (lines []*line) {
	slices.SortStableFunc(pieces, func(a, b *line) int { return a.box.Min.X - b.box.Min.X })
	latest := make([]*line, s.bounds.Dy())
	for _, piece := range pieces {
		home := piece
		for y := piece.box.Min.Y; y < piece.box.Max.Y && home == piece; y++ {
			if left := latest[y]; left != nil && left.on == piece.on && belongs(left, piece) {
				home = left
			}
		}
		if home == piece {
			lines = append(lines, piece)
		} else {
			home.absorb(piece)
		}
		for y := home.box.Min.Y; y < home.box.Max.Y; y++ {
			latest[y] = home
		}
	}
	return lines
}

// words gathers letters into words, and gives them their dots, accents and punctuation.
func (s *scene) words() []*line {
	var letters, specks []*line
	for _, b := range s.blobs {
		if b.contrast <= 4*inkStep && b.box.Dy() > minControlHeight+2 && b.box.Dx() <= 5 {
			continue // the side of a focus ring
		} else if b.box.Dy() > speckSize {
			letter := lineOf(b)
			letter.picture = b.box.Dx() >= iconSize-1 && b.box.Dx() >= b.box.Dy() && 2*b.area < b.box.Dx()*b.box.Dy() && ticked(s.inkOf(b.box, b.paper))
			letters = append(letters, letter)
		} else {
			specks = append(specks, lineOf(b))
		}
	}
	words := s.chain(letters, func(left, piece *line) bool {
		height := max(left.box.Dy(), piece.box.Dy())
		gap := piece.box.Min.X - left.box.Max.X
		if left.picture || piece.picture || gap > 0 && left.box.Dy() > iconSize && squarish(left.box) && left.tint.differs(piece.tint) {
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
		} else {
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
		w.arrow = len(w.blobs) <= 1 && s.pointsDown(w.box, w.paper)
		if squarish(w.box) {
			ink := s.inkOf(w.box, w.paper)
			w.lump = unbroken(ink) && (len(w.blobs) < 2 || !eraseUnderlines(ink) || unbroken(ink))
		}
	}
	return words
}

// owns reports whether a speck is part of the word. The dashes of a focus ring are fainter.
func (l *line) owns(speck *line) bool {
	if l.on != speck.on || speck.contrast*5 < l.contrast*2 {
		return false
	}
	gap := max(speck.box.Min.X-l.box.Max.X, l.box.Min.X-speck.box.Max.X)
	if shared := overlap(l.box, speck.box); shared <= 0 {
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
	return b.In(a) || 3*max(b.Dy(), b.Dx()/2) <= a.Dy() && b.Min.Y < a.Min.Y && overlap(a, b) >= -a.Dy()/4
}

// phrases joins words that are no more than a space apart, and leaves icons alone.
func (s *scene) phrases(words []*line) []*line {
	lines := s.chain(words, func(left, piece *line) bool {
		a, b := left.box, piece.box
		height := max(a.Dy(), b.Dy())
		if !level(a, b) || min(left.contrast, piece.contrast)*5 < max(left.contrast, piece.contrast)*2 {
			return false
		} else if left.arrow || piece.arrow {
			return false
		} else if len(left.blobs) == 0 || len(piece.blobs) == 0 {
			return height > speckSize && b.Min.X-a.Max.X <= height*3/4 && min(a.Dx(), b.Dx()) <= 2*height
		}
		return b.Min.X-a.Max.X <= max(7, height*3/4) && !left.iconBeside(piece) && !piece.iconBeside(left)
	})
	// Lines are now as tall as their type, which tells a wide space from a gap between labels.
	return s.chain(lines, func(left, piece *line) bool {
		a, b := left.box, piece.box
		return len(left.blobs) > 0 && len(piece.blobs) > 0 && abs(left.baseline()-piece.baseline()) <= 1 &&
			b.Min.X-a.Max.X <= max(left.ascent(), piece.ascent())*8/7 && !left.iconBeside(piece) && !piece.iconBeside(left)
	})
}

// baseline is the row below most of the line's letters.
func (l *line) baseline() int {
	bottoms := make([]int, 0, 16)
	for _, b := range l.blobs[max(0, len(l.blobs)-cap(bottoms)):] {
		if 2*b.box.Dy() >= l.box.Dy() {
			bottoms = append(bottoms, b.box.Max.Y)
		}
	}
	if len(bottoms) == 0 {
		return l.box.Max.Y
	}
	slices.Sort(bottoms)
	return bottoms[(len(bottoms)-1)/3]
}

// ascent is the height above the baseline.
func (l *line) ascent() int { return l.baseline() - l.box.Min.Y }

func squarish(box image.Rectangle) bool { return 2*box.Dx() <= 3*box.Dy() && 4*box.Dx() >= 3*box.Dy() }

// iconBeside reports whether l is a picture next to text. Unlike a letter, it is not set on the text's baseline.
func (l *line) iconBeside(text *line) bool {
	if l.arrow || l.picture || !l.lump || l.box.Dy() < iconSize || l.box.Dx() < iconSize {
		return l.arrow || l.picture
	}
	above, below := text.box.Min.Y-l.box.Min.Y, l.box.Max.Y-text.baseline()
	return above > 0 && below > l.box.Dy()/16 || l.tint.differs(text.tint)
}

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
