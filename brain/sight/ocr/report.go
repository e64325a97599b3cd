package ocr

import (
	"image"
	"slices"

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
		s := wire.Sighting{Role: e.role, Box: e.box, Checked: e.checked, Confidence: shapeConfidence, Layer: "ocr"}
		text, contrast, unread := "", 0, false
		var last *line
		for _, l := range e.lines {
			unread = unread || !l.read
			icon := len(e.lines) > 1 && len(l.reading.text) < 2 && 2*l.box.Dx() < 3*l.box.Dy() && l.box.Dx() > 10
			if l.reading.text == "" || icon {
				if !icon && l.box.Dx() > 2*l.box.Dy() {
					s.Confidence = 0 // it holds something that cannot be read
				}
				continue
			}
			if last == nil {
				s.Confidence = l.reading.confidence
			} else if l.box.Min.X-last.box.Max.X > 3 {
				text += " "
			}
			text, contrast, last = text+l.reading.text, max(contrast, l.contrast), l
			s.Confidence = min(s.Confidence, l.reading.confidence)
		}
		switch {
		case unread || text == "" && (e.role == roleText || e.role == roleButton):
			continue
		case e.role == roleCombobox || e.role == roleTextbox && contrast >= faint:
			s.Value = text
		default:
			s.Name = text
		}
		sightings = append(sightings, s)
	}
	return sightings
}

// inReadingOrder sorts by row and then from the left, but keeps a label that is above its field just before it.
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
