package sight

import (
	"cmp"
	"image"
	"image/color"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomonobold"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"limbic/protocol/wire"
)

const (
	letterSize  = 13 // pixels
	labelHeight = 14
	labelMargin = 2
	maxLabel    = 16 // bytes
	outline     = 2  // its thickness
	minCell     = 8  // pixels between two lines of a grid
	maxStray    = 6  // label heights by which a label may stand off from its element
)

var (
	// inks are dark enough for white letters, and far enough apart to pair a label with its outline.
	inks = []color.RGBA{
		{200, 0, 40, 255}, {0, 90, 210, 255}, {0, 120, 50, 255}, {150, 0, 170, 255},
		{185, 80, 0, 255}, {0, 115, 130, 255}, {90, 60, 200, 255}, {110, 100, 0, 255},
	}
	gridInk   = color.NRGBA{255, 0, 140, 130} // shows on light and on dark
	gridPaper = color.NRGBA{40, 0, 25, 215}

	letters = sync.OnceValues(func() (*opentype.Font, error) { return opentype.Parse(gomonobold.TTF) })
)

// canvas is a picture that shows view, in the caller's pixels.
type canvas struct {
	*image.RGBA
	view   image.Rectangle
	face   font.Face
	labels []image.Rectangle // the places that are taken
}

func newCanvas(picture *image.RGBA, view image.Rectangle) (*canvas, error) {
	typeface, err := letters()
	if err != nil {
		return nil, err
	}
	face, err := opentype.NewFace(typeface, &opentype.FaceOptions{Size: letterSize, DPI: 72, Hinting: font.HintingFull})
	return &canvas{RGBA: picture, view: view, face: face}, err
}

// annotate draws a grid and marks.
func annotate(picture *image.RGBA, d wire.Drawing) error {
	if d.Grid == 0 && len(d.Marks) == 0 {
		return nil
	}
	if d.View.Empty() || !d.View.In(image.Rect(0, 0, 1<<20, 1<<20)) || d.Grid < 0 || len(d.Marks) > wire.MaxMarks {
		return wire.Errorf(wire.Internal, "the limb asked for a drawing that makes no sense").Then("check that the limb is up to date")
	}
	c, err := newCanvas(picture, d.View)
	if err != nil {
		return err
	}
	if d.Grid > 0 {
		c.grid(min(d.Grid, 1<<20))
	}
	c.marks(d.Marks)
	return nil
}

// at turns the caller's pixels into the picture's.
func (c *canvas) at(p image.Point) image.Point {
	p = p.Sub(c.view.Min)
	return image.Pt(p.X*c.Rect.Dx()/c.view.Dx(), p.Y*c.Rect.Dy()/c.view.Dy())
}

func (c *canvas) fill(r image.Rectangle, ink color.Color) {
	draw.Draw(c.RGBA, r, image.NewUniform(ink), image.Point{}, draw.Over)
}

func (c *canvas) measure(text string) image.Point {
	return image.Pt(font.MeasureString(c.face, text).Ceil()+2*labelMargin, labelHeight)
}

func (c *canvas) label(text string, place image.Rectangle, paper color.Color) {
	const descent = 2
	c.fill(place, paper)
	pen := font.Drawer{Dst: c.RGBA, Src: image.White, Face: c.face, Dot: fixed.P(place.Min.X+labelMargin, place.Max.Y-descent)}
	pen.DrawString(text)
}

// grid draws a line at each multiple of spacing, and its number at the top or
// left edge, just after it. A number that would hide another is left out.
func (c *canvas) grid(spacing int) {
	for step := spacing; spacing*c.Rect.Dx() < minCell*c.view.Dx() || spacing*c.Rect.Dy() < minCell*c.view.Dy(); {
		spacing += step
	}
	type number struct {
		value int
		at    image.Point
	}
	var numbers []number
	for x := (c.view.Min.X/spacing + 1) * spacing; x < c.view.Max.X; x += spacing {
		at := c.at(image.Pt(x, c.view.Min.Y))
		c.fill(image.Rect(at.X, 0, at.X+1, c.Rect.Max.Y), gridInk)
		numbers = append(numbers, number{x, at})
	}
	for y := (c.view.Min.Y/spacing + 1) * spacing; y < c.view.Max.Y; y += spacing {
		at := c.at(image.Pt(c.view.Min.X, y))
		c.fill(image.Rect(0, at.Y, c.Rect.Max.X, at.Y+1), gridInk)
		numbers = append(numbers, number{y, at})
	}
	for _, n := range numbers {
		text := strconv.Itoa(n.value)
		if place := (image.Rectangle{n.at, n.at.Add(c.measure(text))}); place.In(c.Rect) && !slices.ContainsFunc(c.labels, place.Inset(-1).Overlaps) {
			c.label(text, place, gridPaper)
			c.labels = append(c.labels, place)
		}
	}
}

// marks outlines each element, and labels it in the same ink.
func (c *canvas) marks(marks []wire.Mark) {
	boxes, order := make([]image.Rectangle, len(marks)), make([]int, 0, len(marks))
	for i, mark := range marks {
		shown := mark.Box.Intersect(c.view)
		if shown.Empty() {
			continue
		}
		boxes[i], order = image.Rectangle{c.at(shown.Min), c.at(shown.Max)}, append(order, i)
		out := boxes[i].Inset(-1).Intersect(c.Rect)
		in := out.Inset(outline)
		for _, side := range []image.Rectangle{
			{out.Min, image.Pt(out.Max.X, in.Min.Y)}, {image.Pt(out.Min.X, in.Max.Y), out.Max},
			{out.Min, image.Pt(in.Min.X, out.Max.Y)}, {image.Pt(in.Max.X, out.Min.Y), out.Max},
		} {
			c.fill(side, inks[i%len(inks)])
		}
	}
	// Small elements choose first: a large one has more places for its label.
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(area(boxes[a]), area(boxes[b])) })
	texts, places := make([]string, len(marks)), make([]image.Rectangle, len(marks))
	for _, i := range order {
		texts[i] = marks[i].Label[:min(len(marks[i].Label), maxLabel)]
		places[i] = c.place(c.measure(texts[i]), boxes[i], boxes)
		c.labels = append(c.labels, places[i])
		c.tether(places[i], boxes[i], inks[i%len(inks)])
	}
	for _, i := range order { // last, so that no line crosses one
		c.label(texts[i], places[i], inks[i%len(inks)])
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

// place finds where a label hides least. Worst is to hide another label, then
// what an element shows, then anything else that is drawn there. Nearer is better.
func (c *canvas) place(size image.Point, box image.Rectangle, boxes []image.Rectangle) (best image.Rectangle) {
	const overLabel, overElement, overDetail, perStray = 1000, 0.5, 4, 150
	reach := box.Inset(-(maxStray+1)*labelHeight - size.X)
	far := func(r image.Rectangle) bool { return !r.Overlaps(reach) }
	labels := slices.DeleteFunc(slices.Clone(c.labels), far)
	boxes = slices.DeleteFunc(slices.Clone(boxes), func(r image.Rectangle) bool { return far(r) || r != box && box.In(r) })
	least := -1.0
	for stray := 0; stray <= maxStray && (least < 0 || least > float64(stray*perStray)); stray++ {
		for rank, corner := range corners(size, box, stray*labelHeight) {
			corner = image.Pt(max(min(corner.X, c.Rect.Max.X-size.X), 0), max(min(corner.Y, c.Rect.Max.Y-size.Y), 0))
			place := image.Rectangle{corner, corner.Add(size)}
			cost := float64(stray*perStray + rank)
			for _, label := range labels {
				cost += overLabel * area(place.Intersect(label))
			}
			for _, other := range boxes {
				hidden := area(place.Intersect(other))
				if other == box { // on its own element it cannot mislead, so only the share that it hides counts
					hidden *= min(1, 3*area(place)/max(area(box), 1))
				}
				cost += overElement * hidden
			}
			if least < 0 || cost < least {
				if cost += overDetail * c.detail(place); least < 0 || cost < least {
					best, least = place, cost
				}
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
		return slices.Insert(all, 6, in.Min, image.Pt(far.X, in.Min.Y), image.Pt(in.Min.X, far.Y), far)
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
