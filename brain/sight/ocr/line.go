package ocr

import (
	"image"
	"slices"
)

const (
	minTextHeight, maxTextHeight = 5, 80
	// speckSize is the height up to which a blob is a dot, a dash or an accent, and no letter.
	speckSize = 3
)

// line is blobs that stand side by side on one surface: a word, a label, a sentence or an icon.
type line struct {
	box      image.Rectangle
	on       *surface
	paper    colour
	contrast int
	blobs    []blob // those that are more than specks

	ink     *image.Gray // cleaned for reading
	caret   bool
	arrow   bool // it points down, as on a drop-down list
	read    bool
	reading reading
}

// letters estimates how long the line is.
func (l *line) letters() int { return 1 + 3*l.box.Dx()/(2*l.box.Dy()) }

func (l *line) absorb(other *line) {
	l.box, l.contrast = l.box.Union(other.box), max(l.contrast, other.contrast)
	l.blobs = append(l.blobs, other.blobs...)
}

func lineOf(b blob) *line {
	l := &line{box: b.box, on: b.on, paper: b.paper, contrast: b.contrast}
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
		if b.box.Dy() > speckSize {
			letters = append(letters, lineOf(b))
		} else {
			specks = append(specks, lineOf(b))
		}
	}
	words := s.chain(letters, func(left, piece *line) bool {
		height := max(left.box.Dy(), piece.box.Dy())
		return level(left.box, piece.box) && piece.box.Min.X-left.box.Max.X <= max(2, height/6)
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
	return slices.DeleteFunc(words, func(w *line) bool { return gone[w] })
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
		} else if len(left.blobs) == 0 || len(piece.blobs) == 0 {
			return height > speckSize && b.Min.X-a.Max.X <= height*3/4 && min(a.Dx(), b.Dx()) <= 2*height
		}
		return b.Min.X-a.Max.X <= max(7, height*3/4) && !left.iconBeside(piece) && !piece.iconBeside(left)
	})
	// Lines are now as tall as their type, which tells a wide space from a gap between labels.
	return s.chain(lines, func(left, piece *line) bool {
		a, b := left.box, piece.box
		return len(left.blobs) > 0 && len(piece.blobs) > 0 && abs(left.baseline()-piece.baseline()) <= 1 &&
			b.Min.X-a.Max.X <= max(a.Dy(), b.Dy())*4/5 && !left.iconBeside(piece) && !piece.iconBeside(left)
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

// iconBeside reports whether l is a picture next to text: squarish, and not set on the text's baseline.
func (l *line) iconBeside(text *line) bool {
	w, h := l.box.Dx(), l.box.Dy()
	if l.arrow {
		return true
	} else if h < 11 || 2*w > 3*h || 3*w < 2*h || text.box.Dx() < text.box.Dy() {
		return false
	}
	widest := 0
	for _, b := range l.blobs {
		widest = max(widest, b.box.Dx())
	}
	return 3*widest >= 2*w && l.box.Max.Y > text.baseline() && l.box.Min.Y <= text.box.Min.Y && w >= 11 || 2*h > 3*text.box.Dy() && h > 16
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
