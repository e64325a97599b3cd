package portal

import (
	"bytes"
	"cmp"
	"context"
	"image"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"limbic/protocol/wire"
)

const (
	idleLimit = 30 * time.Second       // without use for this long, frames and their processes are let go
	frameLag  = 150 * time.Millisecond // for what an input draws to come through PipeWire
	frameGap  = 35 * time.Millisecond  // without a new frame, drawing has paused
)

// monitor is one shared monitor.
type monitor struct {
	node    uint32          // in PipeWire
	stream  string          // Mutter's name for it
	logical image.Rectangle // in the compositor's units
	box     image.Rectangle // in the screen's pixels
}

// units turns pixels into the compositor's units.
func (m *monitor) units(p image.Point) (x, y float64) {
	return float64(p.X*m.logical.Dx()) / float64(m.box.Dx()), float64(p.Y*m.logical.Dy()) / float64(m.box.Dy())
}

func logicalBox(properties options) image.Rectangle {
	type pair struct{ X, Y int32 }
	at, size := option[pair](properties, "position"), option[pair](properties, "size")
	return image.Rect(0, 0, int(size.X), int(size.Y)).Add(image.Pt(int(at.X), int(at.Y)))
}

// arrange lays monitors of the given sizes in pixels out as one screen, whose size it returns.
// Each keeps its own pixels whatever its scale, and its side of every other.
func arrange(monitors []*monitor, sizes []image.Point) image.Point {
	var all, whole image.Rectangle
	for i, m := range monitors {
		if m.box = (image.Rectangle{Max: sizes[i]}); m.logical.Empty() {
			m.logical.Max = m.logical.Min.Add(sizes[i])
		}
		// Mirrors, and monitors whose place the portal does not tell, go to the right.
		if slices.ContainsFunc(monitors[:i], func(o *monitor) bool { return o.logical.Overlaps(m.logical) }) {
			m.logical = m.logical.Add(image.Pt(all.Max.X-m.logical.Min.X, 0))
		}
		all = all.Union(m.logical)
	}
	for _, unit := range []image.Point{{X: 1}, {Y: 1}} {
		along := func(p image.Point) int { return p.X*unit.X + p.Y*unit.Y }
		order := slices.SortedFunc(slices.Values(monitors), func(a, b *monitor) int { return along(a.logical.Min.Sub(b.logical.Min)) })
		for i, m := range order {
			past := func(edge image.Point) int {
				return along(m.logical.Min.Sub(edge)) * along(m.box.Size()) / along(m.logical.Size())
			}
			start := 0
			for _, o := range order[:i] {
				if along(o.logical.Max) <= along(m.logical.Min) {
					start = max(start, along(o.box.Max)+past(o.logical.Max))
				}
			}
			m.box = m.box.Add(unit.Mul(cmp.Or(start, past(all.Min))))
		}
	}
	for _, m := range monitors {
		whole = whole.Union(m.box)
	}
	return whole.Max
}

// screen is the monitors' latest frames, for as long as they are in use.
type screen struct {
	driver    *Driver
	monitors  []*monitor
	size      image.Point
	idleLimit time.Duration

	mu    sync.Mutex // held while feeds start, stop or are read
	feeds []*feed    // one for each monitor, or none
	used  time.Time
	idle  *time.Timer
}

func (s *screen) monitorAt(at image.Point) *monitor {
	for _, m := range s.monitors {
		if at.In(m.box) {
			return m
		}
	}
	return nil
}

func (s *screen) wake(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.flow(ctx)
}

// flow returns once every monitor has a running feed with a frame.
func (s *screen) flow(ctx context.Context) error {
	life := s.driver.bus.life
	if err := life.Err(); err != nil {
		return err
	}
	if s.used = time.Now(); s.idle == nil {
		s.idle = time.AfterFunc(s.idleLimit, s.restIfIdle)
	}
	s.idle.Reset(s.idleLimit)
	if slices.ContainsFunc(s.feeds, (*feed).ended) {
		s.stop()
	}
	for _, m := range s.monitors[len(s.feeds):] {
		s.feeds = append(s.feeds, startFeed(s.driver, m.node))
	}
	sizes := make([]image.Point, len(s.feeds))
	for i, f := range s.feeds {
		var err error
		if sizes[i], err = f.first(ctx); err != nil {
			return err
		}
	}
	if s.size == (image.Point{}) {
		s.size = arrange(s.monitors, sizes)
	}
	for i, m := range s.monitors {
		if sizes[i] != m.box.Size() {
			s.driver.bus.end() // only a new session would tell the monitor's new scale and place
			return life.Err()
		}
		s.feeds[i].origin.Store(&m.box.Min)
	}
	return nil
}

func (s *screen) stop() {
	for _, f := range s.feeds {
		f.stop()
	}
	s.feeds = nil
}

func (s *screen) rest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop(); s.idle != nil {
		s.idle.Stop()
	}
}

func (s *screen) restIfIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.used) >= s.idleLimit {
		s.stop()
		debug.FreeOSMemory() // an idle process would not collect the frames for minutes
	}
}

// capture first lets what was drawn after the last input come through.
func (s *screen) capture(ctx context.Context, region image.Rectangle, input time.Time) (*image.RGBA, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.flow(ctx); err != nil {
		return nil, err
	}
	out := &image.RGBA{Pix: make([]byte, 4*region.Dx()*region.Dy()), Stride: 4 * region.Dx(), Rect: region}
	for i, m := range s.monitors {
		part := region.Intersect(m.box)
		if part.Empty() {
			continue
		}
		if err := s.feeds[i].latest(ctx, input, func(pix []byte) {
			frame := image.RGBA{Pix: pix, Stride: 4 * m.box.Dx(), Rect: m.box}
			for y := part.Min.Y; y < part.Max.Y; y++ {
				copy(out.Pix[out.PixOffset(part.Min.X, y):][:4*part.Dx()], pix[frame.PixOffset(part.Min.X, y):])
			}
		}); err != nil {
			return nil, err
		}
	}
	for i := 3; i < len(out.Pix); i += 4 {
		out.Pix[i] = 0xff
	}
	out.Rect = region.Sub(region.Min)
	return out, nil
}

// differences returns a box for each run of rows in which two frames differ.
func differences(a, b []byte, size image.Point) (areas []image.Rectangle) {
	stride := 4 * size.X
	for y := range size.Y {
		p, q := a[y*stride:][:stride], b[y*stride:][:stride]
		if bytes.Equal(p, q) {
			continue
		}
		left, right := 0, stride-1
		for p[left] == q[left] {
			left++
		}
		for p[right] == q[right] {
			right--
		}
		row := image.Rect(left/4, y, right/4+1, y+1)
		if last := len(areas) - 1; last >= 0 && areas[last].Max.Y == y {
			areas[last] = areas[last].Union(row)
		} else {
			areas = append(areas, row)
		}
	}
	return areas
}

func errNoFrames(cause string) error {
	return wire.Errorf(wire.NoDisplay, "no picture comes from the desktop: %.300s", cause).
		Then("check that the monitor is awake and that PipeWire and WirePlumber run in that session, then repeat")
}
