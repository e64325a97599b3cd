package sight

import (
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
	minCell     = 8 // pixels between two lines of a grid
)

var (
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
