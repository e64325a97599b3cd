package sight

import (
	"cmp"
	"image"
	"image/color"
	"math"
	"slices"

	"limbic/protocol/wire"
)

const (
	maxLabel    = 16 // bytes
	outline     = 2  // its thickness
	tightHeight = 16 // below it, a box fits its letters closely, and the outline goes around it
	maxStray    = 8  // label heights by which a label may stand off from its element
)

// What it costs to put a label somewhere.
const (
	overLabel  = 1000 // each pixel of another label that it hides
	overOther  = 5    // each pixel of another element, which it would seem to name
	overOwn    = 3    // each pixel of its own element, times the share of that which it hides
	overDetail = 3    // each edge of a letter or an icon
	perGap     = 8    // each pixel between it and its element
	between    = 600  // each element that lies between the two
	askew      = 500  // it is neither level with its element nor in line with it
)

// inks are dark enough for white letters, and far enough apart to pair a label with its outline.
var inks = []color.RGBA{
	{200, 0, 40, 255}, {0, 90, 210, 255}, {0, 120, 50, 255}, {150, 0, 170, 255},
	{185, 80, 0, 255}, {0, 115, 130, 255}, {90, 60, 200, 255}, {110, 100, 0, 255},
}

// marks outlines each element, and labels it in the same ink.
func (c *canvas) marks(marks []wire.Mark) {
	type tag struct {
		text       string
		box, place image.Rectangle
		ink        color.Color
	}
	var tags []tag
	var boxes []image.Rectangle
	for i, mark := range marks {
		if shown := mark.Box.Intersect(c.view); !shown.Empty() {
			box := image.Rectangle{c.at(shown.Min), c.at(shown.Max)}
			tags, boxes = append(tags, tag{text: mark.Label[:min(len(mark.Label), maxLabel)], box: box, ink: inks[i%len(inks)]}), append(boxes, box)
		}
	}
	// Small elements choose first: a large one has more places for its label.
	slices.SortStableFunc(tags, func(a, b tag) int { return cmp.Compare(area(a.box), area(b.box)) })
	for i, t := range tags { // before anything is drawn, which would pass for detail
		tags[i].place = c.place(c.measure(t.text), t.box, boxes)
		c.labels = append(c.labels, tags[i].place)
	}
	for _, t := range tags {
		out := t.box.Inset(-1)
		if t.box.Dy() < tightHeight {
			out = t.box.Inset(-outline)
		}
		out = out.Intersect(c.Rect)
		in := out.Inset(outline)
		c.fill(image.Rect(out.Min.X, out.Min.Y, out.Max.X, in.Min.Y), t.ink)
		c.fill(image.Rect(out.Min.X, in.Max.Y, out.Max.X, out.Max.Y), t.ink)
		c.fill(image.Rect(out.Min.X, out.Min.Y, in.Min.X, out.Max.Y), t.ink)
		c.fill(image.Rect(in.Max.X, out.Min.Y, out.Max.X, out.Max.Y), t.ink)
		c.tether(t.place, t.box, t.ink)
	}
	for _, t := range tags { // last, so that no line crosses one
		c.label(t.text, t.place, t.ink)
	}
}

// tether joins a label to an element that it does not touch.
func (c *canvas) tether(label, box image.Rectangle, ink color.Color) {
	from := label.Min.Add(label.Max).Div(2)
	to := image.Pt(min(max(from.X, box.Min.X), box.Max.X), min(max(from.Y, box.Min.Y), box.Max.Y))
	way := to.Sub(from)
	steps := max(way.X, -way.X, way.Y, -way.Y)
	for step := range steps {
		p := from.Add(way.Mul(step).Div(steps))
		c.fill(image.Rect(p.X-1, p.Y-1, p.X+1, p.Y+1), ink)
	}
}

// place finds where a label for box costs least.
func (c *canvas) place(size image.Point, box image.Rectangle, boxes []image.Rectangle) (best image.Rectangle) {
	reach := box.Inset(-(maxStray+1)*labelHeight - size.X)
	far := func(r image.Rectangle) bool { return !r.Overlaps(reach) }
	labels := slices.DeleteFunc(slices.Clone(c.labels), far)
	others := slices.DeleteFunc(slices.Clone(boxes), func(r image.Rectangle) bool { return far(r) || box.In(r) })
	least := math.Inf(1)
	for gap := 0; gap <= maxStray*labelHeight && least > float64(gap*perGap); gap += labelHeight {
		for rank, corner := range corners(size, box, gap) {
			corner = image.Pt(max(min(corner.X, c.Rect.Max.X-size.X), 0), max(min(corner.Y, c.Rect.Max.Y-size.Y), 0))
			place := image.Rectangle{corner, corner.Add(size)}
			own := area(place.Intersect(box))
			cost := float64(rank+gap*perGap) + overOwn*own*own/max(area(box), 1)
			if max(place.Min.X-box.Max.X, box.Min.X-place.Max.X) >= 0 && max(place.Min.Y-box.Max.Y, box.Min.Y-place.Max.Y) >= 0 {
				cost += askew
			}
			for _, label := range labels {
				cost += overLabel * area(place.Intersect(label))
			}
			for _, other := range others {
				if cost += overOther * area(place.Intersect(other)); gap > 0 && !other.Overlaps(box) && other.Overlaps(place.Union(box)) {
					cost += between
				}
			}
			if cost >= least {
				continue
			}
			if cost += overDetail * c.detail(place); cost < least {
				best, least = place, cost
			}
		}
	}
	return best
}

// corners lists where a label may start, in the order of preference, at a gap from the box.
func corners(size image.Point, box image.Rectangle, gap int) []image.Point {
	out, in := box.Inset(-1-gap), box.Inset(1)
	left, right, above, below := out.Min.X-size.X, out.Max.X, out.Min.Y-size.Y, out.Max.Y
	start, end, middle := box.Min.X-1, box.Max.X+1-size.X, (box.Min.Y+box.Max.Y-size.Y)/2
	all := []image.Point{
		{start, above}, {left, middle}, {right, middle}, {start, below}, {end, above}, {end, below},
		{left, above}, {right, above}, {left, below}, {right, below},
	}
	if gap == 0 {
		far := in.Max.Sub(size)
		return slices.Insert(all, 6, image.Pt(far.X, middle), in.Min, image.Pt(far.X, in.Min.Y), image.Pt(in.Min.X, far.Y), far)
	}
	return all
}

// detail counts the sharp changes along the rows of r, as letters and icons have.
func (c *canvas) detail(r image.Rectangle) (count float64) {
	const sharp = 48
	r = r.Intersect(c.Rect)
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X + 1; x < r.Max.X; x++ {
			green := c.PixOffset(x, y) + 1
			if step := int(c.Pix[green]) - int(c.Pix[green-4]); max(step, -step) > sharp {
				count++
			}
		}
	}
	return count
}
