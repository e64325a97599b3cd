package ocr

import (
	"image"
	"slices"
)

const (
	minTextHeight, maxTextHeight = 5, 80
	// speckSize is the height up to which a blob is a dot, a dash or an accent, and no letter.
	speckSize = 3
	// pale is the contrast up to which ink may be a decoration.
	pale = 4 * inkStep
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
			if left := latest[y]; left != nil && left.on == piece.on && left.box.Union(piece.box).Dy() <= maxTextHeight && belongs(left, piece) {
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

// phrases joins words that are no more than a space apart, and leaves icons alone.
func (s *scene) phrases(words []*line) []*line {
	lines := s.chain(words, func(left, piece *line) bool {
		a, b := left.box, piece.box
		height := max(a.Dy(), b.Dy())
		if !level(a, b) || min(left.contrast, piece.contrast)*5 < max(left.contrast, piece.contrast)*2 {
			return false
		} else if left.arrow || piece.arrow || left.picture || piece.picture {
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

// tiles reports whether the line is a row of equal squares, such as the buttons of a title bar.
func (l *line) tiles() bool {
	return len(l.blobs) > 1 && !slices.ContainsFunc(l.blobs, func(b blob) bool {
		return b.box.Size() != l.blobs[0].box.Size() || !squarish(b.box) || b.box.Dy() <= iconSize
	})
}

func squarish(box image.Rectangle) bool { return 2*box.Dx() <= 3*box.Dy() && 4*box.Dx() >= 3*box.Dy() }

// iconBeside reports whether l is a picture next to text. Unlike a letter, it is not set on the text's baseline.
func (l *line) iconBeside(text *line) bool {
	above, below := text.box.Min.Y-l.box.Min.Y, l.box.Max.Y-text.baseline()
	if l.box.Dx() <= 2 && len(l.blobs) == 1 && l.blobs[0].box == l.box && above >= 0 && below >= 2 {
		return true // a bar between labels
	} else if l.arrow || l.picture || !l.lump || l.box.Dy() < iconSize || l.box.Dx() < iconSize {
		return l.arrow || l.picture
	}
	row := text.lump && min(l.box.Dx(), text.box.Dx()) >= 16 && max(text.box.Min.X-l.box.Max.X, l.box.Min.X-text.box.Max.X) > l.box.Dx()/4
	return row || above > 0 && below > l.box.Dy()/16 || l.tint.differs(text.tint)
}
