package ocr

import (
	"encoding/binary"
	"image"
	"slices"
)

const (
	// smoothStep is the most that a channel changes between neighbours on one surface, as in a gradient.
	smoothStep = 3
	// glossStep is the most between two rows that start or end together, as on a glossy button.
	glossStep = 12
	// ruleLength is that from which a straight line is no part of a letter.
	ruleLength = 48
	// inkStep is the least by which ink differs from its surface.
	inkStep = 22
	// A smaller patch of one colour is part of a letter or an icon.
	minSurfaceWidth, minSurfaceHeight = 16, 12
	// These bound the work on noise. A 4K screen full of small text has about half as many.
	maxBlobs   = 200_000
	maxInkRuns = 8 * maxBlobs
)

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
	tint     tint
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

// endRow joins the row's runs to those above that come within reach and that agree.
func (r *runs) endRow(reach int32, agree func(above, below run) bool) {
	r.rows = append(r.rows, len(r.all))
	n := len(r.rows)
	if n < 3 {
		return
	}
	for i, j := r.rows[n-3], r.rows[n-2]; i < r.rows[n-2] && j < len(r.all); {
		above, below := r.all[i], r.all[j]
		if max(above.x0, below.x0) < min(above.x1, below.x1)+reach && agree(above, below) {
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
	cut      bool // a limit was reached, and the lower part is missing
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
		s.findBlobs(s.inkRuns(flat, s.findSurfaces(flat)))
	}
	return s
}

func (s *scene) flatRuns() *runs {
	width, height := s.bounds.Dx(), s.bounds.Dy()
	flat := &runs{rows: []int{0}, all: make([]run, 0, width*height/16)}
	for y := range height {
		row := s.pixels.Pix[y*s.pixels.Stride:][:4*width]
		if cap(flat.all)-len(flat.all) < width { // once, rather than by many large steps
			flat.all = slices.Grow(flat.all, width+min(width, 2*len(flat.all)/(y+1))*(height-y))
		}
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
		flat.endRow(0, func(above, below run) bool {
			from, to := int(max(above.x0, below.x0)), int(min(above.x1, below.x1))
			step := pixel(row, (from+to)/2).step(s.at((from+to)/2, y-1))
			return step <= smoothStep || step <= glossStep && to-from >= 5 && (above.x0 == below.x0 || above.x1 == below.x1)
		})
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

// backing is what a run of ink lies on.
type backing struct {
	on    *surface
	paper colour
	blob  int32 // of a root, its index among the blobs
}

// inkRuns finds the ink on each surface. What lies between two surfaces is a border, and is left out.
func (s *scene) inkRuns(flat *runs, surfaceOf func(int) *surface) (ink *runs, backings []backing) {
	ink = &runs{rows: []int{0}}
	for y := 0; y < s.bounds.Dy() && len(ink.all) < maxInkRuns; y++ {
		left := -1 // the last run of a surface
		for i := flat.rows[y]; i < flat.rows[y+1]; i++ {
			on := surfaceOf(i)
			if on == nil {
				continue
			}
			if left >= 0 && surfaceOf(left) == on {
				paper := s.at(int(flat.all[left].x1)-1, y)
				for _, r := range flat.all[left+1 : i] {
					box := image.Rect(int(r.x0), y, int(r.x1), y+1)
					if contrast := s.at(box.Min.X, y).contrast(paper); contrast < inkStep || s.ruled(box, contrast) {
						continue
					} else if last := len(ink.all) - 1; last >= ink.rows[y] && ink.all[last].x1 == r.x0 {
						ink.all[last].x1 = r.x1
					} else {
						ink.add(box.Min.X, box.Max.X)
						backings = append(backings, backing{on: on, paper: paper})
					}
				}
			}
			left = i
		}
		ink.endRow(1, func(run, run) bool { return true })
	}
	return ink, backings
}

func (s *scene) findBlobs(ink *runs, backings []backing) {
	y := 0
	for ; y < len(ink.rows)-1 && len(s.blobs) < maxBlobs; y++ {
		for i := ink.rows[y]; i < ink.rows[y+1]; i++ {
			under, root := &backings[i], ink.root(i)
			if root == i {
				under.blob = int32(len(s.blobs))
				s.blobs = append(s.blobs, blob{on: under.on, paper: under.paper})
			}
			b, box := &s.blobs[backings[root].blob], image.Rect(int(ink.all[i].x0), y, int(ink.all[i].x1), y+1)
			b.box, b.area = b.box.Union(box), b.area+box.Dx()
			for x := box.Min.X; x < box.Max.X; x++ {
				b.contrast = max(b.contrast, s.at(x, y).contrast(under.paper))
				b.tint.add(tintOf(s.at(x, y), under.paper))
			}
		}
	}
	s.blobs = slices.DeleteFunc(s.blobs, func(b blob) bool { return b.box.Dy() > maxTextHeight })
	s.cut = y < s.bounds.Dy()
}

// ruled reports whether a run is a long line, or a slice of a faint upright one, which letters may touch.
func (s *scene) ruled(run image.Rectangle, contrast int) bool {
	if run.Dx() >= ruleLength || contrast > 3*inkStep {
		return run.Dx() >= ruleLength
	}
	c, top, bottom := s.at(run.Min.X, run.Min.Y), run.Min.Y, run.Max.Y
	for bottom-top < ruleLength && s.at(run.Min.X, top-1) == c {
		top--
	}
	for bottom-top < ruleLength && s.at(run.Min.X, bottom) == c {
		bottom++
	}
	return bottom-top >= ruleLength
}
