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

// describe turns elements into sightings, leaving out those that could not be read.
func describe(elements []*element) (sightings []wire.Sighting) {
	for _, e := range elements {
		if slices.ContainsFunc(e.lines, func(l *line) bool { return !l.read }) {
			continue
		}
		s := wire.Sighting{Role: e.role, Box: e.box, Checked: e.checked, Layer: "ocr"}
		hint := !slices.ContainsFunc(e.lines, func(l *line) bool { return l.contrast >= faint })
		if e.role == roleCombobox || e.role == roleTextbox && !hint {
			// A poor reading is better than calling a field empty.
			s.Value, s.Confidence = joinLines(e.lines, true)
		} else {
			s.Name, s.Confidence = joinLines(e.lines, false)
		}
		// On their own, these are more often an arrow, a cross or a corner than a label.
		sign := e.role == roleText && len(s.Name) == 1 && (strings.Contains("<>()/*", s.Name) || unicode.IsLower(rune(s.Name[0])))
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

// inReadingOrder sorts by row and then from the left, but where fields stand side by side, the label above each goes just before it.
func inReadingOrder(all []wire.Sighting) []wire.Sighting {
	slices.SortStableFunc(all, func(a, b wire.Sighting) int { return firstRow(a.Box) - firstRow(b.Box) })
	for rest := all; len(rest) > 0; {
		n := 1
		for n < len(rest) && firstRow(rest[n].Box)-firstRow(rest[0].Box) <= max(6, min(rest[0].Box.Dy(), rest[n].Box.Dy())*2/3) {
			n++
		}
		slices.SortStableFunc(rest[:n], func(a, b wire.Sighting) int { return a.Box.Min.X - b.Box.Min.X })
		rest = rest[n:]
	}
	for i, field := range all {
		if field.Role != roleTextbox && field.Role != roleCombobox {
			continue
		} else if i > 0 && all[i-1].Role == roleText && level(all[i-1].Box, field.Box) && field.Box.Min.X-all[i-1].Box.Max.X < labelReach {
			continue
		}
		beside := func(j int) bool { return j >= 0 && j < len(all) && level(all[j].Box, field.Box) }
		if !beside(i-1) && !beside(i+1) {
			continue // a menu bar above an editor keeps its order
		}
		for j := i - 1; j >= 0; j-- {
			label := all[j]
			if gap := field.Box.Min.Y - label.Box.Max.Y; label.Role == roleText && gap >= 0 && gap < 2*label.Box.Dy() && abs(label.Box.Min.X-field.Box.Min.X) <= 12 {
				copy(all[j:], all[j+1:i])
				all[i-1] = label
				break
			}
		}
	}
	return all
}

// firstRow is the middle of a box, or of its first line if it is tall.
func firstRow(box image.Rectangle) int { return box.Min.Y + min(box.Dy(), 48)/2 }
