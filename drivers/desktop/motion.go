package desktop

import (
	"context"
	"image"
	"iter"
	"sync"
	"time"
)

const (
	quiet    = 40 * time.Millisecond  // without redrawing for this long, a screen is at rest
	reaction = 150 * time.Millisecond // an input that has drawn nothing by now has no effect to wait for

	cellSize    = 32                      // pixels
	beatGap     = 8 * time.Millisecond    // redraws closer than this are one frame
	slowestBeat = 1500 * time.Millisecond // a clock's seconds are a rhythm; anything slower is not
	minBeats    = 3                       // frames that make a rhythm
)

// rhythm is a run of frames in one cell of the screen.
type rhythm struct {
	first, last time.Time
	beats       int
}

func (r rhythm) ongoing(now time.Time) bool {
	return r.beats >= minBeats && now.Sub(r.last) <= 2*r.last.Sub(r.first)/time.Duration(r.beats-1)+quiet
}

// effect is what the screen did after an input.
type effect struct {
	changed image.Rectangle // leaves out what was already moving
	stirred bool            // counts that too, since an effect may hide in it
	pending bool
}

// motion tells the redrawing that an input causes from that which was going on anyway.
type motion struct {
	born time.Time
	wake chan struct{}

	mu      sync.Mutex
	changes uint64
	cells   map[image.Point]rhythm // at most one for each cell of the screen
	ambient map[image.Point]bool   // the cells that had a rhythm at begin
	effect  effect
	last    time.Time // when effect.changed was last drawn in
}

func newMotion() *motion {
	return &motion{born: time.Now(), wake: make(chan struct{}, 1), cells: map[image.Point]rhythm{}, ambient: map[image.Point]bool{}}
}

func cellsOf(area image.Rectangle) iter.Seq[image.Point] {
	return func(yield func(image.Point) bool) {
		for y := area.Min.Y / cellSize; y*cellSize < area.Max.Y; y++ {
			for x := area.Min.X / cellSize; x*cellSize < area.Max.X; x++ {
				if !yield(image.Pt(x, y)) {
					return
				}
			}
		}
	}
}

func (m *motion) record(area image.Rectangle) {
	now := time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.changes++
	m.effect.stirred = true
	fresh := false
	for cell := range cellsOf(area) {
		fresh = fresh || !m.ambient[cell]
		switch r := m.cells[cell]; {
		case now.Sub(r.last) > slowestBeat:
			m.cells[cell] = rhythm{now, now, 1}
		case now.Sub(r.last) >= beatGap:
			m.cells[cell] = rhythm{r.first, now, r.beats + 1}
		}
	}
	if fresh {
		m.effect.changed, m.last = m.effect.changed.Union(area), now
	}
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *motion) count() uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.changes
}

// await returns once the count of changes has passed seen.
func (m *motion) await(ctx context.Context, seen uint64) error {
	for m.count() == seen {
		select {
		case <-m.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// pause is await for at most limit, which it is no error to reach.
func (m *motion) pause(ctx context.Context, seen uint64, limit time.Duration) error {
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_ = m.await(bounded, seen)
	return ctx.Err()
}

// learn watches a screen that was just opened for long enough to know the
// rhythms that are fast enough to stall settle. Later it returns at once.
func (m *motion) learn(ctx context.Context) error {
	for {
		seen, span := m.count(), quiet
		if seen > 0 {
			span = (minBeats + 1) * quiet
		}
		left := span - time.Since(m.born)
		if left <= 0 {
			return nil
		}
		if err := m.pause(ctx, seen, left); err != nil {
			return err
		}
	}
}

// begin starts a new effect.
func (m *motion) begin() {
	now := time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.effect = effect{}
	clear(m.ambient)
	for cell, r := range m.cells {
		if r.ongoing(now) {
			m.ambient[cell] = true
		}
	}
}

func (m *motion) settle(ctx context.Context, limit time.Duration) (effect, error) {
	start := time.Now()
	for {
		seen := m.count()
		result, left := m.progress(start, limit)
		if left <= 0 {
			return result, nil
		}
		if err := m.pause(ctx, seen, left); err != nil {
			return effect{}, err
		}
	}
}

// progress returns the effect so far, and how much longer to wait if nothing more is drawn.
func (m *motion) progress(start time.Time, limit time.Duration) (effect, time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	result, rest := m.effect, reaction
	if !result.changed.Empty() {
		// What was drawn while the input was going in says nothing of its last key.
		rest = max(m.last.Sub(start), 0) + quiet
		result.pending = rest > limit
	}
	left := min(rest, limit) - time.Since(start)
	if left <= 0 && !result.pending {
		// An effect that has ended is no rhythm, however regularly inputs come.
		for cell := range cellsOf(result.changed) {
			if !m.ambient[cell] {
				delete(m.cells, cell)
			}
		}
	}
	return result, left
}
