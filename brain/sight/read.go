package sight

import (
	"cmp"
	"context"
	"image"
	"math"
	"slices"
	"strings"
	"sync"

	"limbic/brain/sight/detect"
	"limbic/protocol/wire"
)

const (
	// Shares of a box's area.
	mostlyInside = 0.7 // lies in another box, for the other to hold it
	samePlace    = 0.5 // of what two boxes cover together is common, for them to be one element

	maxSighted = 512 // bytes in a name or a value, so that any answer fits a frame
)

// read runs OCR and detection side by side. If either fails so does read, since
// half an answer would say that an element is not there when it is.
func (s *Sight) read(ctx context.Context, pixels *image.RGBA) ([]wire.Sighting, error) {
	if s.OCR == nil {
		return nil, wire.Errorf(wire.Unsupported, "this brain has no OCR").Then("give x and y from a screenshot")
	}
	var detected []wire.Sighting
	var detectErr error
	var detecting sync.WaitGroup
	if s.Detector != nil {
		detecting.Go(func() { detected, detectErr = s.Detector.Read(ctx, pixels) })
	}
	read, err := s.OCR.Read(ctx, pixels)
	detecting.Wait()
	if err = cmp.Or(err, detectErr); err != nil {
		return nil, err
	}
	all := merge(read, detected)
	if len(all) > wire.MaxSightings {
		return nil, wire.Errorf(wire.TooLarge, "the screen shows %d elements, and the limit is %d", len(all), wire.MaxSightings).Then("give x and y from a screenshot")
	}
	for i := range all {
		all[i].Name, all[i].Value = clip(all[i].Name), clip(all[i].Value)
	}
	return all, nil
}

func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxSighted)], "") }

// merge adds detections to what OCR read, which is in reading order and stays so.
// A detection at the place of a control that OCR found is that control. One that
// holds a single text takes the text as its name and its place in the order.
func merge(read, detected []wire.Sighting) []wire.Sighting {
	all := slices.Clone(read)
	// The smallest first, so that a text names its button and not the panel around it.
	for _, d := range slices.SortedStableFunc(slices.Values(detected), func(a, b wire.Sighting) int { return cmp.Compare(area(a.Box), area(b.Box)) }) {
		var inside []int
		twin := false
		for i, other := range all {
			twin = twin || other.Role != "text" && detect.Overlap(d.Box, other.Box) >= samePlace
			if area(d.Box.Intersect(other.Box)) >= mostlyInside*area(other.Box) {
				inside = append(inside, i)
			}
		}
		switch {
		case twin:
		case len(inside) == 1 && all[inside[0]].Role == "text":
			d.Name = all[inside[0]].Name
			all[inside[0]] = d
		default:
			next := slices.IndexFunc(all, func(other wire.Sighting) bool { return precedes(d.Box, other.Box) })
			if next < 0 {
				next = len(all)
			}
			all = slices.Insert(all, next, d)
		}
	}
	return all
}

// precedes reports whether a is on an earlier line than b, or to its left on the same one.
func precedes(a, b image.Rectangle) bool {
	if math.Abs(float64(a.Min.Y-b.Min.Y)) < float64(min(a.Dy(), b.Dy())) {
		return a.Min.X <= b.Min.X
	}
	return a.Min.Y < b.Min.Y
}

func area(r image.Rectangle) float64 { return float64(r.Dx()) * float64(r.Dy()) }
