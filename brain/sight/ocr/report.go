package ocr

import (
	"image"
	"slices"
	"strings"
	"unicode"

	"limbic/protocol/wire"
)

const (
	// shapeConfidence is that of a control that is known by its shape alone.
	shapeConfidence = 0.8
	// faint is the contrast below which the text in a field is a hint, and not its value.
	faint = 145
)

// placed is a sighting with the surface that it stands on, if that is known.
type placed struct {
	wire.Sighting
	ground *surface
}

// apart reports whether a text is on another panel than a field, as in the window behind a dialog. A table's cells are no panels.
func apart(text, field placed) bool {
	panel := func(s *surface) bool { return s != nil && 2*s.box.Dy() >= 3*field.Box.Dy()+2*minControlHeight }
	return panel(text.ground) && panel(field.ground) && text.ground != field.ground && !text.Box.In(field.ground.box)
}

// describe turns elements into sightings, leaving out those that could not be read.
func describe(elements []*element) (sightings []placed) {
	for _, e := range elements {
		s := placed{wire.Sighting{Role: e.role, Box: e.box, Checked: e.checked, Layer: "ocr"}, e.ground}
		if e.role == roleCombobox || e.role == roleTextbox && !e.hint {
			// A poor reading is better than calling a field empty.
			s.Value, s.Confidence = joinLines(e.lines, true)
		} else {
			s.Name, s.Confidence = joinLines(e.lines, false)
		}
		// On their own, these are more often an arrow, a cross, a corner or the pointer than a label.
		sign := e.role == roleText && len(s.Name) == 1 && (strings.Contains("<>()/*I", s.Name) || unicode.IsLower(rune(s.Name[0])) ||
			s.Name == "=" && len(e.lines[0].blobs) > 0)
		if !sign && (s.Name != "" || e.role != roleText && e.role != roleButton) {
			sightings = append(sightings, s)
		}
	}
	return sightings
}

// joinLines returns the text of a control without its icons, and the least confidence in any part.
func joinLines(lines []*line, evenDoubtful bool) (text string, confidence float64) {
	if len(lines) == 0 {
		return "", shapeConfidence
	}
	var last *line
	for _, l := range lines {
		icon := len(lines) > 1 && l.lump && (l.box.Dx() >= iconSize || l.reading.doubtful)
		if evenDoubtful { // a value must not lose a wide letter, which is no taller than the rest
			icon = icon && !slices.ContainsFunc(lines, func(other *line) bool { return !other.lump && other.ascent() >= l.box.Dy()-1 })
		}
		switch {
		case icon || l.reading.doubtful && !evenDoubtful:
			continue
		case last == nil:
			confidence = l.reading.confidence
		case !level(l.box, last.box):
			text += "\n"
		case l.box.Min.X-last.box.Max.X > 3:
			text += " "
		}
		text, confidence, last = text+l.reading.text, min(confidence, l.reading.confidence), l
	}
	return text, confidence
}

// inReadingOrder sorts by row and then from the left, but puts a field's label just before it, and no text of a window behind.
func inReadingOrder(all []placed) []placed {
	slices.SortStableFunc(all, func(a, b placed) int { return firstRow(a.Box) - firstRow(b.Box) })
	for rest := all; len(rest) > 0; {
		n := 1
		for n < len(rest) && firstRow(rest[n].Box)-firstRow(rest[0].Box) <= max(6, min(rest[0].Box.Dy(), rest[n].Box.Dy())*2/3) {
			n++
		}
		slices.SortStableFunc(rest[:n], func(a, b placed) int { return a.Box.Min.X - b.Box.Min.X })
		rest = rest[n:]
	}
	for i, field := range all {
		if field.Role != roleTextbox && field.Role != roleCombobox {
			continue
		} else if i > 0 && all[i-1].Role == roleText && level(all[i-1].Box, field.Box) && field.Box.Min.X-all[i-1].Box.Max.X < labelReach &&
			!apart(all[i-1], field) {
			continue
		}
		beside := func(j int) bool { return j >= 0 && j < len(all) && level(all[j].Box, field.Box) }
		if !beside(i-1) && !beside(i+1) && (i == 0 || !apart(all[i-1], field)) {
			continue // a menu bar above an editor keeps its order
		}
		for j := i - 1; j >= 0; j-- {
			label := all[j]
			if gap := field.Box.Min.Y - label.Box.Max.Y; label.Role == roleText && gap >= 0 && gap < 2*label.Box.Dy() && abs(label.Box.Min.X-field.Box.Min.X) <= 12 &&
				!apart(label, field) {
				copy(all[j:], all[j+1:i])
				all[i-1] = label
				break
			}
		}
		for j := i; j > 0 && all[j-1].Role == roleText && beside(j-1) && apart(all[j-1], field); j-- {
			all[j], all[j-1] = all[j-1], field
		}
	}
	return all
}

// firstRow is the middle of a box, or of its first line if it is tall.
func firstRow(box image.Rectangle) int { return box.Min.Y + min(box.Dy(), 48)/2 }
