package detect

import (
	"cmp"
	"image"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/image/draw"

	"limbic/protocol/wire"
)

const (
	padding       = 114  // the grey that the models were trained with
	minScore      = 0.25 // below it, a box is dropped
	maxOverlap    = 0.5  // of their union, beyond which two boxes are one element
	maxDetections = 300
	// maxFinalRows tells a list of finished boxes from YOLO 5's raw output for one class, which is as wide.
	maxFinalRows = 3000
)

// letterbox fits a screen in the middle of a model's input, without changing its shape.
type letterbox struct {
	screen, input, filled image.Rectangle
}

func newLetterbox(screen image.Rectangle, input image.Point) letterbox {
	scale := min(float64(input.X)/float64(screen.Dx()), float64(input.Y)/float64(screen.Dy()))
	size := image.Pt(max(round(scale*float64(screen.Dx())), 1), max(round(scale*float64(screen.Dy())), 1))
	return letterbox{screen, image.Rectangle{Max: input}, image.Rectangle{Max: size}.Add(input.Sub(size).Div(2))}
}

func round(x float64) int { return int(math.Round(x)) }

// fill returns the model's input, as rows of RGB bytes.
func (l letterbox) fill(pixels *image.RGBA) []byte {
	input := &image.RGBA{Pix: slices.Repeat([]byte{padding}, 4*l.input.Dx()*l.input.Dy()), Stride: 4 * l.input.Dx(), Rect: l.input}
	draw.ApproxBiLinear.Scale(input, l.filled, pixels, pixels.Rect, draw.Src, nil)
	rgb := input.Pix[:0] // it stays behind what is read
	for pixel := range slices.Chunk(input.Pix, 4) {
		rgb = append(rgb, pixel[:3]...)
	}
	return rgb
}

// back turns the corners of a box in the input into the part of it that is on the screen.
func (l letterbox) back(left, top, right, bottom float32) image.Rectangle {
	if !(left < right && top < bottom) { // also if one is not a number
		return image.Rectangle{}
	}
	along := func(at float32, start, length, whole int) int {
		return round(min(max((float64(at)-float64(start))/float64(length), 0), 1) * float64(whole))
	}
	x := func(at float32) int { return along(at, l.filled.Min.X, l.filled.Dx(), l.screen.Dx()) }
	y := func(at float32) int { return along(at, l.filled.Min.Y, l.filled.Dy(), l.screen.Dy()) }
	return image.Rect(x(left), y(top), x(right), y(bottom)).Add(l.screen.Min)
}

// tensor is a model's first output.
type tensor struct {
	shape   []int
	numbers []float32
}

// sightings reads either layout: [1, boxes, 6] of corners, score and class, or
// [1, 4+classes, boxes] of centres, sizes and a score for each class.
func (t tensor) sightings(l letterbox, names map[int]string) ([]wire.Sighting, error) {
	var found []wire.Sighting
	add := func(left, top, right, bottom, score float32, class int) {
		if box := l.back(left, top, right, bottom); score >= minScore && !box.Empty() {
			role := cmp.Or(strings.Join(strings.Fields(strings.ToLower(names[class])), "_"), "class"+strconv.Itoa(class))
			found = append(found, wire.Sighting{Role: role, Box: box, Confidence: math.Round(float64(min(score, 1))*1000) / 1000, Layer: "detect"})
		}
	}
	switch valid := len(t.shape) == 3 && t.shape[0] == 1; {
	case valid && t.shape[2] == 6 && t.shape[1] <= maxFinalRows:
		for row := range slices.Chunk(t.numbers, 6) {
			add(row[0], row[1], row[2], row[3], row[4], int(row[5]))
		}
	case valid && t.shape[1] >= 4+max(len(names), 1) && t.shape[1] < t.shape[2]:
		boxes, classes := t.shape[2], cmp.Or(len(names), t.shape[1]-4) // rows after the named classes are for masks or poses
		for i := range boxes {
			at := func(row int) float32 { return t.numbers[row*boxes+i] }
			best := 0
			for class := range classes {
				if at(4+class) > at(4+best) {
					best = class
				}
			}
			add(at(0)-at(2)/2, at(1)-at(3)/2, at(0)+at(2)/2, at(1)+at(3)/2, at(4+best), best)
		}
	default:
		return nil, errModel("the model's output has the shape %v, and not [1 4+classes boxes] or [1 boxes 6]", t.shape)
	}
	return suppress(found), nil
}

// suppress keeps the surest of the boxes that overlap, whatever their classes: one place has one control.
func suppress(found []wire.Sighting) (kept []wire.Sighting) {
	slices.SortStableFunc(found, func(a, b wire.Sighting) int { return cmp.Compare(b.Confidence, a.Confidence) })
	for _, s := range found {
		if len(kept) < maxDetections && !slices.ContainsFunc(kept, func(k wire.Sighting) bool { return Overlap(k.Box, s.Box) > maxOverlap }) {
			kept = append(kept, s)
		}
	}
	return kept
}

// Overlap is the share of what two boxes cover together that they both cover.
func Overlap(a, b image.Rectangle) float64 {
	area := func(r image.Rectangle) float64 { return float64(r.Dx()) * float64(r.Dy()) }
	common := area(a.Intersect(b))
	return common / max(area(a)+area(b)-common, 1)
}
