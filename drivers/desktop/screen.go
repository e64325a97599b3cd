package desktop

import (
	"context"
	"image"
	"time"

	"golang.org/x/image/draw"

	"limbic/drivers/surface"
	"limbic/protocol/tiles"
	"limbic/protocol/wire"
)

// Screen is a desktop as a surface.Surface.
type Screen struct {
	driver Driver
	motion *motion
	aim    *image.Point // of the last Prepare; nil for the focus
	seen   uint64       // motion's count of changes at the last View
}

var _ surface.Surface = (*Screen)(nil)

// Access is a desktop's accessibility layer.
type Access interface{}

// Desktop is one keyboard, pointer and screen, which several sessions share.
type Desktop struct{ *Screen }

// NewScreen gives a session its own view of the desktop.
func (d *Desktop) NewScreen() *Screen { return d.Screen }

// New starts watching a driver's screen. The Desktop owns the driver, and access unless it is nil.
func New(driver Driver, _ Access) *Desktop {
	s := &Screen{driver: driver, motion: newMotion()}
	driver.Watch(s.motion.record)
	return &Desktop{s}
}

// Close closes the driver.
func (s *Screen) Close() error { return s.driver.Close() }

// Alive reports whether the screen can still be used. One that cannot never recovers.
func (s *Screen) Alive() bool { return s.driver.Alive() }

// Via names the driver's method of input.
func (s *Screen) Via() string { return s.driver.Via() }

// Look returns the screen's size and the active window's title.
func (s *Screen) Look(ctx context.Context) (*surface.View, error) {
	s.seen = s.motion.count()
	size, err := s.driver.Size(ctx)
	if err != nil {
		return nil, err
	}
	window, err := s.driver.Focused(ctx)
	if err != nil {
		return nil, err
	}
	view := &surface.View{Size: size}
	if window != nil {
		view.Title = window.Title
	}
	return view, nil
}

// Prepare checks that the input is possible and finds the window that would get it.
func (s *Screen) Prepare(ctx context.Context, target surface.Target, kind surface.Kind) (surface.Spot, error) {
	if err := possible(target, kind); err != nil {
		return surface.Spot{}, err
	}
	if err := s.motion.learn(ctx); err != nil {
		return surface.Spot{}, err
	}
	aim, window, err := s.locate(ctx, target, kind)
	if err != nil {
		return surface.Spot{}, err
	}
	var spot surface.Spot
	if s.aim = aim; aim != nil {
		spot.Point = *aim
	}
	if window != nil {
		spot.Origin = window.App
	} else if needsKeyboard(kind) && aim == nil {
		return spot, ErrNoFocus()
	} else if needsKeyboard(kind) {
		return spot, wire.Errorf(wire.NotFound, "there is no window at %d,%d to take keys", aim.X, aim.Y).
			Then("take a screenshot, and give a point inside a window")
	}
	s.motion.begin()
	return spot, nil
}

func (s *Screen) locate(ctx context.Context, target surface.Target, kind surface.Kind) (*image.Point, *Window, error) {
	if target.Point != nil {
		at := *target.Point
		if err := s.onScreen(ctx, at); err != nil {
			return nil, nil, err
		}
		window, err := s.driver.WindowAt(ctx, at)
		return &at, window, err
	}
	window, err := s.driver.Focused(ctx)
	if err != nil || kind != surface.Wheel {
		return nil, window, err
	}
	// A wheel acts under the pointer, so aim at the middle of the active window.
	size, err := s.driver.Size(ctx)
	if err != nil {
		return nil, nil, err
	}
	box := image.Rectangle{Max: size}
	if window != nil && window.Box.Overlaps(box) {
		box = box.Intersect(window.Box)
	}
	return s.locate(ctx, surface.Target{Point: new(box.Min.Add(box.Max).Div(2))}, kind)
}

func (s *Screen) onScreen(ctx context.Context, at image.Point) error {
	size, err := s.driver.Size(ctx)
	if err == nil && !at.In(image.Rectangle{Max: size}) {
		return wire.Errorf(wire.BadRequest, "%d,%d is off the screen, which is %dx%d", at.X, at.Y, size.X, size.Y).
			Then("take a screenshot, and give a point inside it")
	}
	return err
}

func needsKeyboard(kind surface.Kind) bool {
	return kind == surface.Focus || kind == surface.Press || kind == surface.Append
}

func possible(target surface.Target, kind surface.Kind) error {
	switch {
	case target.Node != 0:
		return wire.Errorf(wire.Unsupported, "this screen has no tree of elements").Then("take a screenshot, and give x and y")
	case kind == surface.Replace:
		return wire.Errorf(wire.Unsupported, "cannot clear a field on a screen with no tree of elements, since applications differ in the keys for it").
			Then("press ctrl+a in a text field or ctrl+u in a terminal, then type without clear")
	case kind == surface.Click || kind == surface.Hover || kind == surface.Drag:
		if target.Point == nil {
			return wire.Errorf(wire.BadRequest, "the pointer needs a place to go").Then("take a screenshot, and give x and y")
		}
	case kind != surface.Wheel && !needsKeyboard(kind):
		return wire.Errorf(wire.Unsupported, "that needs a tree of elements, and this screen has none").
			Then("use click, key, type, or scroll with dx or dy")
	}
	return nil
}

// Settle waits until what the input set moving has stopped.
func (s *Screen) Settle(ctx context.Context, limit time.Duration) (*surface.View, error) {
	effect, err := s.motion.settle(ctx, limit)
	if err != nil {
		return nil, err
	}
	view, err := s.Look(ctx)
	if err != nil {
		return nil, err
	}
	view.Changed, view.Stirred, view.Pending = effect.changed, effect.stirred, effect.pending
	return view, nil
}

// Await returns once anything has been redrawn or retitled since the last View.
func (s *Screen) Await(ctx context.Context) error { return s.motion.await(ctx, s.seen) }

// Capture returns tiles whatever the format, since the brain does the encoding.
func (s *Screen) Capture(ctx context.Context, region image.Rectangle, size image.Point, _ string) (surface.Picture, error) {
	whole, err := s.driver.Size(ctx)
	if err != nil {
		return surface.Picture{}, err
	}
	if region.Empty() || !region.In(image.Rectangle{Max: whole}) || size.X < 1 || size.Y < 1 || size.X > tiles.MaxPixels/size.Y {
		return surface.Picture{}, wire.Errorf(wire.BadRequest, "cannot capture %v at %dx%d from a screen of %dx%d", region, size.X, size.Y, whole.X, whole.Y).
			Then("give a region that lies on the screen")
	}
	pixels, err := s.driver.Capture(ctx, region)
	if err != nil {
		return surface.Picture{}, err
	}
	if size != region.Size() {
		scaled := image.NewRGBA(image.Rectangle{Max: size})
		// The finer kernels need over 100 MB of scratch space for a 4K screen.
		draw.ApproxBiLinear.Scale(scaled, scaled.Rect, pixels, pixels.Rect, draw.Src, nil)
		pixels = scaled
	}
	data, err := tiles.Encode(pixels, pixels.Rect)
	return surface.Picture{MIME: tiles.MIME, Data: data}, err
}
