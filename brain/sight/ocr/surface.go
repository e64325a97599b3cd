package ocr

import (
	"encoding/binary"
	"image"
)

const (
	// smoothStep is the most that a channel changes between neighbours on one surface, as in a gradient.
	smoothStep = 3
	// inkStep is the least by which ink differs from its surface.
	inkStep = 22
	// A smaller patch of one colour is part of a letter or an icon.
	minSurfaceWidth, minSurfaceHeight = 16, 12
	// maxBlobs bounds the work on noise. A 4K screen full of small text has about half as many.
	maxBlobs = 200_000
)

// colour is a pixel's red, green and blue, from the lowest byte up.
type colour uint32

func (c colour) channels() (r, g, b int) {
	return int(c & 0xff), int(c >> 8 & 0xff), int(c >> 16 & 0xff)
}

// step is the greatest difference in any channel.
func (c colour) step(other colour) int {
	r, g, b := c.channels()
	r2, g2, b2 := other.channels()
	return max(abs(r-r2), abs(g-g2), abs(b-b2))
}

// contrast weighs the channels as the eye does, which evens out the fringes of subpixel text.
func (c colour) contrast(other colour) int {
	r, g, b := c.channels()
	r2, g2, b2 := other.channels()
	return (5*abs(r-r2) + 8*abs(g-g2) + 3*abs(b-b2)) / 16
}

func abs(n int) int { return max(n, -n) }

// surface is a connected area of flat or slowly changing colour: a window, a button's face, a selected row.
type surface struct {
	box   image.Rectangle
	area  int
	hull  int // the area with what is drawn on it
	row   int // the last row counted in hull,
	right int // and how far
}

// boxed reports whether the surface is a rectangle, perhaps with round corners.
func (s *surface) boxed() bool { return s.hull*100 >= 88*s.box.Dx()*s.box.Dy() }

// ground reports whether things can be drawn on it, unlike a border or the stroke of a large letter.
func (s *surface) ground() bool {
	w, h := s.box.Dx(), s.box.Dy()
	switch {
	case w < minSurfaceWidth || h < minSurfaceHeight:
		return false
	case w > 2*maxTextHeight || h > maxTextHeight:
		return s.area >= 7*(w+h) || s.boxed() && s.area*3 >= w*h
	case w >= 2*h:
		return s.boxed() && s.area*5 >= w*h*2
	}
	return s.boxed() && s.area*10 >= w*h*7
}

// blob is connected ink that has one surface all around it: a letter or an icon.
type blob struct {
	box      image.Rectangle
	on       *surface
	paper    colour
	area     int
	contrast int
}

// run is a stretch of one row. Connected runs form a tree by parent.
type run struct{ x0, x1, parent int32 }

// runs are those of a whole picture, row by row.
type runs struct {
	all  []run
	rows []int // where each row starts in all, and where the last ends
}

func (r *runs) add(x0, x1 int) { r.all = append(r.all, run{int32(x0), int32(x1), int32(len(r.all))}) }

func (r *runs) root(i int) int {
	for int(r.all[i].parent) != i {
		r.all[i].parent = r.all[r.all[i].parent].parent
		i = int(r.all[i].parent)
	}
	return i
}

// endRow joins the row's runs to those above that come within reach and that agree at x.
func (r *runs) endRow(reach int32, agree func(x int) bool) {
	r.rows = append(r.rows, len(r.all))
	n := len(r.rows)
	if n < 3 {
		return
	}
	for i, j := r.rows[n-3], r.rows[n-2]; i < r.rows[n-2] && j < len(r.all); {
		above, below := r.all[i], r.all[j]
		if from, to := max(above.x0, below.x0), min(above.x1, below.x1); from < to+reach && agree(int(from+to)/2) {
			a, b := r.root(i), r.root(j)
			r.all[max(a, b)].parent = int32(min(a, b))
		}
		if above.x1 < below.x1 {
			i++
		} else {
			j++
		}
	}
}

// scene is a screen taken apart. Its coordinates start at the picture's corner.
type scene struct {
	pixels   *image.RGBA
	bounds   image.Rectangle
	surfaces []*surface
	blobs    []blob
}

// at returns the nearest pixel on the screen.
func (s *scene) at(x, y int) colour {
	x, y = max(0, min(x, s.bounds.Max.X-1)), max(0, min(y, s.bounds.Max.Y-1))
	return pixel(s.pixels.Pix[y*s.pixels.Stride:], x)
}

func pixel(row []byte, x int) colour { return colour(binary.LittleEndian.Uint32(row[4*x:])) }

func survey(pixels *image.RGBA) *scene {
	s := &scene{pixels: pixels, bounds: image.Rectangle{Max: pixels.Rect.Size()}}
	if !s.bounds.Empty() {
		flat := s.flatRuns()
		s.findBlobs(flat, s.findSurfaces(flat))
	}
	return s
}

func (s *scene) flatRuns() *runs {
	width, height := s.bounds.Dx(), s.bounds.Dy()
	flat := &runs{rows: []int{0}, all: make([]run, 0, width*height/16)}
	for y := range height {
		row := s.pixels.Pix[y*s.pixels.Stride:][:4*width]
		start, last := 0, pixel(row, 0)
		for x := 1; x < width; x++ {
			if c := pixel(row, x); c != last {
				if c.step(last) > smoothStep {
					flat.add(start, x)
					start = x
				}
				last = c
			}
		}
		flat.add(start, width)
		flat.endRow(0, func(x int) bool { return pixel(row, x).step(s.at(x, y-1)) <= smoothStep })
	}
	return flat
}

// findSurfaces returns a function that gives a run's surface, or nil.
func (s *scene) findSurfaces(flat *runs) func(run int) *surface {
	candidates := []*surface{nil}
	index := make([]int32, len(flat.all))
	for i, r := range flat.all {
		if root := flat.root(i); r.x1-r.x0 >= minSurfaceWidth && index[root] == 0 {
			index[root] = int32(len(candidates))
			candidates = append(candidates, &surface{row: -1})
		}
	}
	for y := range s.bounds.Dy() {
		for i := flat.rows[y]; i < flat.rows[y+1]; i++ {
			index[i] = index[flat.root(i)]
			if c := candidates[index[i]]; c != nil {
				x0, x1 := int(flat.all[i].x0), int(flat.all[i].x1)
				if c.row != y {
					c.row, c.right = y, x0
				}
				c.box = c.box.Union(image.Rect(x0, y, x1, y+1))
				c.area, c.hull, c.right = c.area+x1-x0, c.hull+x1-c.right, x1
			}
		}
	}
	for i, c := range candidates {
		if c != nil && c.ground() {
			s.surfaces = append(s.surfaces, c)
		} else {
			candidates[i] = nil
		}
	}
	return func(run int) *surface { return candidates[index[run]] }
}

// findBlobs gathers the ink between surfaces. Ink that parts two surfaces is a border, and is left out.
func (s *scene) findBlobs(flat *runs, surfaceOf func(int) *surface) {
	ink := &runs{rows: []int{0}}
	var pieces []blob // one for each run of ink
	for y := 0; y < s.bounds.Dy() && len(pieces) < 8*maxBlobs; y++ {
		row := s.pixels.Pix[y*s.pixels.Stride:]
		var left *surface
		from := 0
		between := func(to int, right *surface) {
			if from == to {
				return
			} else if left == nil || left != right {
				ink.add(from, to)
				pieces = append(pieces, blob{})
				return
			}
			paper := pixel(row, from-1)
			for x := from; x < to; x++ {
				start, contrast := x, 0
				for ; x < to && pixel(row, x).contrast(paper) >= inkStep; x++ {
					contrast = max(contrast, pixel(row, x).contrast(paper))
				}
				if x > start {
					ink.add(start, x)
					pieces = append(pieces, blob{image.Rect(start, y, x, y+1), left, paper, x - start, contrast})
				}
			}
		}
		for i := flat.rows[y]; i < flat.rows[y+1]; i++ {
			if right := surfaceOf(i); right != nil {
				between(int(flat.all[i].x0), right)
				left, from = right, int(flat.all[i].x1)
			}
		}
		between(s.bounds.Dx(), nil)
		ink.endRow(1, func(int) bool { return true })
	}
	for i, piece := range pieces {
		if whole := &pieces[ink.root(i)]; whole != &pieces[i] {
			if whole.on != piece.on {
				whole.on = nil
			}
			whole.box, whole.area, whole.contrast = whole.box.Union(piece.box), whole.area+piece.area, max(whole.contrast, piece.contrast)
		}
	}
	for i, whole := range pieces {
		if ink.root(i) == i && whole.on != nil && whole.box.Dy() <= maxTextHeight && len(s.blobs) < maxBlobs {
			s.blobs = append(s.blobs, whole)
		}
	}
}
