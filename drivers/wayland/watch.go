//go:build linux

package wayland

import (
	"context"
	"image"
	"slices"
	"time"
)

const (
	attention = 5 * time.Second        // after a call, every frame is watched for this long
	rest      = 500 * time.Millisecond // between frames after that; the compositor adds up what is redrawn meanwhile
	drawLimit = time.Second            // for an output to draw a frame when asked
)

// watch follows what is redrawn on an output. Screencopy tells that only along with
// pixels, but wlroots reports the whole output's damage however small the region.
// So a corner is copied, unless the compositor proves to report the region's alone.
type watch struct {
	pending *frame
	resting *time.Timer
	scratch buffer // never read, so it takes none of this process's memory
	proven  bool   // the first frame, in which everything counts as redrawn, has come
	whole   bool
}

// Watch has changed called with each area that is redrawn.
func (d *Driver) Watch(changed func(image.Rectangle)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.changed = changed
}

func (d *Driver) report(area image.Rectangle) {
	if d.changed != nil {
		d.changed(area)
	}
}

func (d *Driver) arm(o *output) {
	if o.resting != nil {
		o.resting.Stop()
		o.resting = nil
	}
	o.pending = &frame{into: &o.scratch, corner: !o.whole, onDamage: true, then: func() { d.redrawn(o) }}
	d.request(o, o.pending)
}

func (d *Driver) redrawn(o *output) {
	f := o.pending
	if f.ready && !o.proven {
		corner := image.Rectangle{Max: o.scratch.size}
		o.proven, o.whole = true, !slices.ContainsFunc(f.damage, func(area image.Rectangle) bool { return !area.In(corner) })
	}
	for _, p := range arrange(d.outputs) {
		if p.output == o {
			for _, area := range f.damage {
				d.report(p.fromFrame(area))
			}
		}
	}
	if f.ready && time.Since(d.used) < attention {
		d.arm(o)
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(rest, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if o.resting == timer && d.failure == nil {
			d.arm(o)
			d.flush()
		}
	})
	o.resting = timer
}

func (d *Driver) unwatch(o *output) {
	if o.resting != nil {
		o.resting.Stop()
	}
	if o.pending != nil {
		d.abandon(o.pending)
	}
	d.release(&o.scratch)
	o.watch = watch{}
}

// wake ends any rest. What was redrawn during it is reported first, or it
// would pass for the effect of the next input.
func (d *Driver) wake(ctx context.Context) error {
	d.used = time.Now()
	var behind []*output
	for _, o := range d.outputs {
		if o.resting != nil {
			behind = append(behind, o)
			d.arm(o)
		}
	}
	if behind == nil {
		return nil
	}
	return d.catchUp(ctx, behind)
}

// catchUp returns once each output has drawn a frame, which answers its watch if anything is owed.
func (d *Driver) catchUp(ctx context.Context, outputs []*output) error {
	frames, err := d.snap(ctx, outputs, true)
	d.drop(frames)
	if err != nil {
		return err
	}
	return d.sync(ctx)
}

// snap copies outputs' next frames, which the caller must drop. That of an output which is off is not ready.
func (d *Driver) snap(ctx context.Context, outputs []*output, corner bool) ([]*frame, error) {
	var frames []*frame
	for _, o := range outputs {
		f := &frame{into: &buffer{}, corner: corner}
		d.request(o, f)
		frames = append(frames, f)
	}
	// The limit is for an output that never draws, so it starts once the compositor has the requests.
	for range 2 {
		if err := d.sync(ctx); err != nil {
			return frames, err
		}
	}
	bounded, cancel := context.WithTimeout(ctx, drawLimit)
	defer cancel()
	err := d.await(bounded, func() bool { return !slices.ContainsFunc(frames, func(f *frame) bool { return !f.ended }) })
	if err != nil && bounded.Err() != nil {
		err = ctx.Err()
	}
	return frames, err
}

func (d *Driver) drop(frames []*frame) {
	for _, f := range frames {
		d.abandon(f)
		d.release(f.into)
	}
}
