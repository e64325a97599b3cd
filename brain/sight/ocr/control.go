package ocr

import (
	"image"
	"slices"
	"strings"
)

const (
	roleText     = "text"
	roleButton   = "button"
	roleTextbox  = "textbox"
	roleCheckbox = "checkbox"
	roleRadio    = "radio"
	roleCombobox = "combobox"

	minControlHeight, maxControlHeight = 14, 96
	// maxAreaHeight is that of a field of several lines. The lines of a larger one, an editor, are reported as text.
	maxAreaHeight = 300
	// maxFaces bounds the boxes that are weighed against one another.
	maxFaces = 4000
	// labelReach is how far to the left of its field a label is looked for.
	labelReach = 300
)

// element is something to report, before its lines are read.
type element struct {
	role    string
	box     image.Rectangle
	lines   []*line
	checked bool
	hint    bool     // its text says what to type, and is not its value
	ground  *surface // what it stands on, if that is known
}

// face is a small box that may be a control.
type face struct {
	*surface
	outer    image.Rectangle
	outlined bool
	content  []*line // from left to right
}

// layout is the state of sorting a scene's lines into elements.
type layout struct {
	*scene
	near  grid
	faces []*face
	taken map[*line]bool
	found []*element
}

func (s *scene) elements() []*element {
	words := s.words()
	lay := &layout{scene: s, taken: map[*line]bool{}}
	lines := s.phrases(lay.takeToggles(words))
	lines = slices.DeleteFunc(lines, func(l *line) bool {
		dash := l.box.Dx() >= 4 && l.box.Dx() <= 24
		return l.box.Dy() < minTextHeight && !dash && len(l.blobs) == 0 || !s.clean(l) && !l.caret
	})
	lay.near = newGrid(lines)
	for _, l := range lines {
		l.picture = l.picture || l.tiles() || min(l.box.Dx(), l.box.Dy()) >= iconSize && lay.outOfType(l)
	}
	lay.findFaces()
	for _, f := range lay.faces {
		lay.classify(f)
	}
	for _, l := range lines {
		if !lay.taken[l] && l.legible() && l.box.Dy() >= minTextHeight && (l.box.Dx() < l.box.Dy() || l.box.Dx() > l.box.Dy()+1 || !lay.outOfType(l)) {
			lay.found = append(lay.found, &element{role: roleText, box: l.box, lines: []*line{l}, ground: l.on})
		}
	}
	return lay.found
}

func (l *line) legible() bool { return l.ink != nil && !l.arrow && !l.picture }

// outOfType reports whether a lone lump has not the height of the letters around it.
func (lay *layout) outOfType(l *line) bool {
	if !l.lump {
		return false
	}
	for other := range lay.near.around(l.box.Inset(-labelReach / 2)) {
		if !other.lump && len(other.blobs) > 0 && other.box.Dx() > 2 && abs(other.ascent()-l.box.Dy()) <= l.box.Dy()/16 {
			return false
		}
	}
	return true
}

// takeToggles finds check boxes and radio buttons, and returns the other words.
func (lay *layout) takeToggles(words []*line) []*line {
	near := newGrid(words)
	try := func(box image.Rectangle) {
		role, checked := lay.toggle(box)
		if role == "" {
			return
		}
		// The letter O is as round as a radio button, but no taller than the text beside it.
		labelled := false
		for w := range near.around(image.Rect(box.Min.X-labelReach, box.Min.Y, box.Max.X+3*box.Dx(), box.Max.Y)) {
			if w.box.Overlaps(box) || len(w.blobs) == 0 || !level(w.box, box) {
				continue
			} else if gap := max(w.box.Min.X-box.Max.X, box.Min.X-w.box.Max.X); role == roleRadio &&
				abs(w.baseline()-box.Max.Y) <= 1 && gap < max(4, box.Dx()/4) {
				return
			}
			labelled = labelled || 5*w.box.Dy() >= 2*box.Dy() && (w.box.Dx() > w.box.Dy() || w.box.Min.X > box.Min.X)
		}
		if !labelled && (role == roleRadio || box.Dx() > maxToggle/2) || slices.ContainsFunc(lay.found, func(e *element) bool { return e.box.Overlaps(box) }) {
			return
		}
		lay.found = append(lay.found, &element{role: role, box: box, checked: checked})
		for w := range near.around(box) {
			lay.taken[w] = lay.taken[w] || w.box.In(box.Inset(-2))
		}
	}
	for _, w := range words {
		if len(w.blobs) <= 3 && len(lay.found) < maxFaces {
			try(w.box)
			for _, b := range w.blobs {
				if b.box != w.box && squarish(w.box) { // inside a focus ring
					try(b.box)
				}
			}
		}
	}
	for _, s := range lay.surfaces {
		if s.box.Dx() <= maxToggle && len(lay.found) < maxFaces {
			box, _ := lay.outline(s.box)
			try(box)
		}
	}
	return slices.DeleteFunc(words, func(w *line) bool { return lay.taken[w] })
}

func (lay *layout) findFaces() {
	for _, s := range lay.surfaces {
		if h := s.box.Dy(); !s.boxed() || h < minControlHeight || h > maxAreaHeight || len(lay.faces) == maxFaces {
			continue
		}
		f := &face{surface: s}
		f.outer, f.outlined = lay.outline(s.box)
		for l := range lay.near.around(s.box) {
			if l.box.In(s.box) && !slices.Contains(f.content, l) {
				f.content = append(f.content, l)
			}
		}
		if len(f.content) == 1 && s.box.Dx() > 3*s.box.Dy() && f.content[0].lump && 5*f.content[0].box.Dx() <= 4*f.content[0].box.Dy() {
			f.content[0].picture = false // the one large digit of a display
		}
		slices.SortFunc(f.content, func(a, b *line) int { return a.box.Min.X - b.box.Min.X })
		lay.faces = append(lay.faces, f)
	}
	// The larger come first, so that a field claims its selection before that is taken for a button.
	slices.SortStableFunc(lay.faces, func(a, b *face) int { return b.hull - a.hull })
}

// classify adds the control that a face is, if it is clearly one.
func (lay *layout) classify(f *face) {
	if slices.ContainsFunc(lay.found, func(e *element) bool { return e.box.Overlaps(f.box) }) {
		return // part of a control, or a panel that holds one
	}
	selected, ok := lay.selection(f)
	if !ok {
		return
	}
	var texts []*line
	var all, icons image.Rectangle
	arrow, caret := false, selected != nil
	for _, l := range f.content {
		caret = caret || l.caret
		if selected != nil && l.box.Overlaps(selected.box.Inset(-1)) {
			for _, rest := range lay.unselected(l, selected.box) {
				texts, all = append(texts, rest), all.Union(rest.box)
			}
		} else if l.arrow && f.box.Max.X-l.box.Max.X < f.box.Dy() {
			arrow = true
		} else if l.picture {
			icons = icons.Union(l.box)
		} else if l.legible() && (len(l.blobs) > 0 || len(f.content) == 1) {
			texts, all = append(texts, l), all.Union(l.box)
		}
	}
	if selected != nil {
		texts, all = append(texts, selected), all.Union(selected.box)
		slices.SortFunc(texts, func(a, b *line) int { return a.box.Min.X - b.box.Min.X })
	}
	w, h := f.box.Dx(), f.box.Dy()
	left, right := all.Min.X-f.box.Min.X, f.box.Max.X-all.Max.X
	offCentre := abs(left - right)
	if withIcon := all.Union(icons); withIcon.Dx() <= all.Dx()+2*h {
		offCentre = min(offCentre, abs(withIcon.Min.X+withIcon.Max.X-f.box.Min.X-f.box.Max.X))
	}
	oneRow := len(texts) == 0 || abs(all.Min.Y+all.Max.Y-f.box.Min.Y-f.box.Max.Y) <= max(8, h/3) && h <= 9*max(all.Dy(), 10) &&
		!slices.ContainsFunc(texts, func(l *line) bool { return !level(l.box, texts[0].box) })
	// Icons are squarish, and may stand at either end of a control.
	words := slices.DeleteFunc(slices.Clone(texts), func(l *line) bool { return len(texts) > 1 && 2*l.box.Dx() < 3*l.box.Dy() })
	e := &element{box: f.outer, lines: texts}
	opener := lay.opener(f)
	switch {
	case h > maxControlHeight || !oneRow:
		// The grip in the corner is no text.
		e.lines = slices.DeleteFunc(texts, func(l *line) bool { return f.box.Max.Sub(l.box.Min).In(image.Rect(0, 0, 18, 18)) })
		if !f.outlined || w < h || selected != nil || !caret && (len(e.lines) > 0 || !lay.labelled(f)) || len(e.lines) > 0 && left > minControlHeight {
			return
		}
		slices.SortStableFunc(e.lines, func(a, b *line) int { return a.baseline() - b.baseline() })
		e.role = roleTextbox
	case len(words) > 1 && !caret && (words[1].box.Min.X-words[0].box.Max.X > 2*all.Dy() || !lay.labelled(f)):
		return
	case arrow && lay.heads(f):
		e.role = roleButton
	case arrow && w > 2*h-h/2 && (f.outlined || lay.labelled(f)):
		e.role = roleCombobox
	case opener != nil && f.outlined && w > 2*h:
		// A list that can also be typed in has the flat, distinct face of a field.
		if e.role = roleTextbox; !caret && (!lay.field(f, caret, all) || lay.at(f.box.Min.X+2, f.box.Min.Y+h/2).step(lay.at(f.box.Min.X-5, f.box.Min.Y+h/2)) <= 2*smoothStep) {
			e.role, e.box = roleCombobox, f.outer.Union(opener.outer)
		}
	case len(texts) > 0 && len(words) <= 1 && !caret && offCentre <= max(4, w/16) && min(left, right) >= 4 &&
		h >= all.Dy()+6 && w <= 16*h && (3*left > h || texts[0].contrast < faint || !lay.labelled(f)):
		e.role = roleButton
	case 4*w >= 5*h && (len(texts) == 0 && icons.Empty() || len(texts) == 0 && w > 4*h || len(texts) > 0 && (left <= h || right <= h && lay.labelled(f) || !icons.Empty() && left <= 2*h)) &&
		lay.field(f, caret, all):
		e.role = roleTextbox
	default:
		return
	}
	for _, l := range f.content {
		lay.taken[l] = true
	}
	for _, l := range e.lines {
		if count := bullets(l.ink); e.role == roleTextbox && count > 0 {
			l.read, l.reading = true, reading{text: strings.Repeat("•", count), confidence: sure}
		}
	}
	if e.role == roleTextbox || e.role == roleCombobox {
		e.hint, e.ground = hinted(f, e.lines), lay.groundOf(f)
	}
	lay.found = append(lay.found, e)
}

// hinted reports whether the text in a field is faint, or else grey like the icon that it follows.
func hinted(f *face, text []*line) bool {
	limit := faint
	if len(f.content) > 1 && f.content[0].lump && f.content[0].box.Dx() >= iconSize && f.content[0].box.Dy() > f.content[1].box.Dy() {
		limit = max(faint, min(f.content[0].contrast+inkStep/2, faint+inkStep))
	}
	return !slices.ContainsFunc(text, func(l *line) bool { return l.contrast >= limit })
}

// groundOf returns the smallest surface around a face.
func (lay *layout) groundOf(f *face) (ground *surface) {
	for _, s := range lay.surfaces {
		if s != f.surface && f.outer.In(s.box) && (ground == nil || s.hull < ground.hull) {
			ground = s
		}
	}
	return ground
}

// heads reports whether a face with an arrow is the header of a sorted column: it has no label, and adjoins a header with no arrow.
func (lay *layout) heads(f *face) bool {
	return !lay.labelled(f) && slices.ContainsFunc(lay.faces, func(other *face) bool {
		return other != f && adjoin(f.box, other.box) && len(other.content) == 1 && other.content[0].legible() && !other.content[0].lump &&
			other.content[0].box.Min.X-other.box.Min.X < other.box.Dy()/2
	})
}

// adjoin reports whether two boxes of one height have only a border between them.
func adjoin(a, b image.Rectangle) bool {
	gap := max(b.Min.X-a.Max.X, a.Min.X-b.Max.X)
	return gap >= 0 && gap <= 4 && abs(a.Min.Y-b.Min.Y) <= 2 && abs(a.Max.Y-b.Max.Y) <= 2
}

// selection returns the highlighted text in a face, if any. It is not ok if the face holds other boxes.
func (lay *layout) selection(f *face) (selected *line, ok bool) {
	var box image.Rectangle
	for _, s := range lay.surfaces {
		if s != f.surface && s.box.In(f.box) {
			if _, outlined := lay.outline(s.box); outlined && f.box.Dy() > s.box.Dy()+6 || !box.Empty() && s.box.Min.Y != box.Min.Y {
				return nil, false
			}
			box = box.Union(s.box)
		}
	}
	for _, l := range f.content {
		for _, b := range l.blobs {
			// A short selection is too narrow to be a surface.
			if w, h := b.box.Dx(), b.box.Dy(); box.Empty() && len(f.content) == 1 && w >= 5 && h >= minControlHeight && b.area*10 >= w*h*7 &&
				lay.even(image.Rect(b.box.Min.X+1, b.box.Min.Y, b.box.Max.X-1, b.box.Min.Y+2), lay.at(b.box.Min.X+1, b.box.Max.Y-1)) && w != h {
				box = b.box
			}
		}
	}
	if box.Empty() {
		return nil, true
	}
	paper := lay.at((box.Min.X+box.Max.X)/2, box.Min.Y+1)
	for box.Dx() > 2 && lay.at(box.Max.X-1, box.Min.Y+1).step(paper) > inkStep {
		box.Max.X--
	}
	for box.Dx() > 2 && lay.at(box.Min.X, box.Min.Y+1).step(paper) > inkStep {
		box.Min.X++
	}
	selected = &line{box: box, paper: paper, contrast: 255}
	if !f.outlined || paper.contrast(lay.at(f.box.Max.X-3, box.Min.Y)) < inkStep || !lay.clean(selected) || box.Dy() > 2*selected.box.Dy()+6 {
		return nil, false
	}
	return selected, true
}

// unselected returns the parts of a line that lie to the left and to the right of a selection.
func (lay *layout) unselected(l *line, selection image.Rectangle) (parts []*line) {
	left, right := l.box, l.box
	left.Max.X, right.Min.X = selection.Min.X-1, selection.Max.X+1
	for _, box := range []image.Rectangle{left, right} {
		if part := (&line{box: box, on: l.on, paper: l.paper, contrast: l.contrast}); box.Dx() > 2 && lay.clean(part) {
			parts = append(parts, part)
		}
	}
	return parts
}

// opener returns the button with an arrow that is joined to the right of a face.
func (lay *layout) opener(f *face) *face {
	for _, other := range lay.faces {
		if other.box.Min.X > f.box.Min.X && adjoin(f.box, other.box) && len(other.content) == 1 && other.content[0].arrow && other.box.Dx() < 2*other.box.Dy() {
			return other
		}
	}
	return nil
}

// labelled reports whether the nearest thing to the left of a face is text on the ground around it.
func (lay *layout) labelled(f *face) bool {
	var nearest *line
	for l := range lay.near.around(image.Rect(f.box.Min.X-labelReach, f.box.Min.Y, f.box.Min.X, f.box.Max.Y)) {
		if level(l.box, f.box) && (nearest == nil || l.box.Max.X > nearest.box.Max.X) {
			nearest = l
		}
	}
	return nearest != nil && nearest.box.Dx() > nearest.box.Dy() && f.box.In(nearest.on.box)
}

// field tells a place to type from a selected row, a table's cell or a bar.
func (lay *layout) field(f *face, caret bool, text image.Rectangle) bool {
	if !text.Empty() && f.box.Dx()-text.Dx() < 8 && f.box.Dy()-text.Dy() < 10 {
		return false // a focus ring
	} else if f.outlined && caret {
		return true
	}
	const away = 5
	mid := f.box.Min.Add(f.box.Max).Div(2)
	beside := lay.at(f.box.Min.X-away, mid.Y)
	freeAbove, freeBelow := beside.step(lay.at(mid.X, f.box.Min.Y-away)) < inkStep/2, beside.step(lay.at(mid.X, f.box.Max.Y+away-1)) < inkStep/2
	upper, lower := lay.at(f.box.Max.X-2, mid.Y-f.box.Dy()/4), lay.at(f.box.Max.X-2, mid.Y+f.box.Dy()/4)
	r, g, b := upper.channels()
	colourful := max(r, g, b) - min(r, g, b)
	if colourful > 80 || upper.step(lower) > 1 && upper.step(lower) < inkStep {
		return false // a highlight, or a button's gradient
	} else if !f.outlined {
		return colourful < 24 && freeAbove && freeBelow && f.box.Dy() >= 20 && f.box.Dy() <= 60 && (caret || lay.labelled(f))
	} else if lay.labelled(f) {
		return true
	}
	joined := slices.ContainsFunc(lay.faces, func(other *face) bool {
		a, b := other.box, f.box
		return other != f && (abs(a.Min.X-b.Min.X) <= 2 && abs(a.Max.X-b.Max.X) <= 2 && overlap(a, b) >= -2 || abs(a.Max.X-b.Min.X) <= 2 && level(a, b))
	})
	return !joined && (freeAbove || freeBelow) && f.box.Dy() <= 60 && f.box.Dx() >= 2*f.box.Dy()
}
