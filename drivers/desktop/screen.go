package desktop

import (
	"context"
	"image"
	"sync/atomic"
	"time"

	"limbic/drivers/surface"
	"limbic/protocol/tiles"
	"limbic/protocol/wire"
)

const (
	// pace is the least time between two looks that wait for something, since an animation never rests.
	pace = 50 * time.Millisecond
	// arrival is how long a window that has just been made may take to get the focus, or a context menu to open.
	arrival = 400 * time.Millisecond
)

// caret is the most that one takes up.
var caret = image.Pt(3, 48)

// Screen is one session's view of a desktop.
type Screen struct {
	desk    *Desktop
	motion  *motion
	pid     atomic.Int64 // of the application that is being looked at
	working atomic.Bool  // on a command

	eyes   wire.Eyes
	course surface.Course
	pinned *Window // the course's window, once it has been found
	via    string

	scene   *scene
	earlier []*scene // of other windows, newest last
	seen    uint64   // motion's count of changes at the last View
	seenAt  time.Time
	sighted sightings

	aim      aim
	lag      time.Duration // until the last input can have had its effect
	sent     bool          // input has gone in since the last View
	pointed  bool          // the last input was the pointer's
	menuDue  bool          // and a right click, which may select first and open its menu after
	waited   bool          // for the hold, since the last View
	believed belief
	wrote    surface.ID // a field that was written without the focus, where keys are now expected to go
	written  []written
}

var (
	_ surface.Surface = (*Screen)(nil)
	_ surface.Desk    = (*Screen)(nil)
	_ surface.Glancer = (*Screen)(nil)
	_ surface.Forms   = (*Screen)(nil)
)

// NewScreen gives a session its own view of the desktop.
func (d *Desktop) NewScreen() *Screen {
	s := &Screen{desk: d, motion: newMotion(), scene: &scene{}, via: d.driver.Via()}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.screens[s] = true
	return s
}

// Begin starts a command, which may use the brain's eyes unless they are nil.
func (s *Screen) Begin(eyes wire.Eyes) {
	s.eyes, s.via, s.written, s.pinned = eyes, "", nil, nil
	s.working.Store(true)
}

// End ends a command, and with it the hold on the keyboard and the pointer.
func (s *Screen) End() {
	s.believe()
	s.eyes = nil
	s.working.Store(false)
	s.give()
}

// Leave is for Forms. A desktop's fields are not left, since that would take keys.
func (s *Screen) Leave() {}

// Close lets go of whatever the session holds.
func (s *Screen) Close() {
	s.letGo()
	s.give()
	s.desk.mu.Lock()
	defer s.desk.mu.Unlock()
	delete(s.desk.screens, s)
}

// Alive reports whether the desktop can still be used.
func (s *Screen) Alive() bool { return s.desk.Alive() }

// Via names the method of the command's last input, or else of its last look.
func (s *Screen) Via() string {
	switch {
	case s.via != "":
		return s.via
	case s.scene.tree:
		return s.desk.access.Via()
	case s.scene.sight:
		return "ocr+" + s.desk.driver.Via()
	}
	return s.desk.driver.Via()
}

// Eyes are those of the command under way, or nil.
func (s *Screen) Eyes() wire.Eyes { return s.eyes }

// Steer sets the course of the calls that follow.
func (s *Screen) Steer(course surface.Course) {
	// Steps of one command that name a window alike mean the same one. They may not look
	// before their input, and after it the name may fit a dialog too.
	if course.Window == "" || course.Window != s.course.Window {
		s.pinned = nil
	}
	s.course = course
}

// Frame is where the window of the last View is.
func (s *Screen) Frame() image.Rectangle {
	if s.scene.window.Hidden {
		return image.Rectangle{}
	}
	return s.scene.window.Box
}

// Settle waits until what the input set moving has stopped.
func (s *Screen) Settle(ctx context.Context, limit time.Duration) (*surface.View, error) {
	moving, err := s.catchUp(ctx, limit)
	if err != nil {
		return nil, err
	}
	before := s.scene
	lull := rest{start: time.Now(), limit: limit, lag: s.lag}
	still := lull
	if before.tree {
		lull.tree, still.tree = treeLull, treeQuiet
	}
	for {
		early, err := s.motion.settle(ctx, lull)
		if err != nil {
			return nil, err
		}
		// Text that changed its field and nothing else needs no new tree.
		view, arriving := s.patch(ctx, early)
		if view != nil {
			s.believe()
			view.Stirred = true
			return view, nil
		}
		// The application has only stopped to draw, and a look would hold up the keys that it has yet to take.
		if arriving && s.motion.awaitNodes(ctx, early, treeQuiet) && time.Since(lull.start) < limit {
			continue
		}
		view, err = s.look(ctx, false, before)
		if err != nil {
			return nil, err
		}
		// An application that was busy answers the look only when its work is done, and tells of that work meanwhile.
		effect := early
		if before.tree {
			if effect, err = s.motion.settle(ctx, still); err != nil {
				return nil, err
			}
		}
		again := effect.nodes > early.nodes && before.tree
		due := s.scene.awaits(before) || s.menuDue && s.scene.tree && s.scene.open == 0
		if !again && due && time.Since(effect.rested) < arrival {
			again, err = true, s.motion.pause(ctx, s.seen, pace)
		}
		if err != nil {
			return nil, err
		} else if again && time.Since(lull.start) < limit {
			continue
		}
		s.lag, s.menuDue = 0, false
		s.believe()
		view.Stirred, view.Pending = effect.stirred, effect.pending || again || moving
		if s.scene.tree {
			view.Stirred = !effect.changed.Empty()
		} else {
			view.Changed = effect.changed
		}
		if size := effect.changed.Size(); s.pointed && size.X > 0 && size.X <= caret.X && size.Y <= caret.Y { // it blinks whatever the pointer does
			view.Changed, view.Stirred = image.Rectangle{}, false
		}
		return view, nil
	}
}

// Await returns once anything has been redrawn or has changed since the last View.
func (s *Screen) Await(ctx context.Context) error {
	select {
	case <-time.After(pace - time.Since(s.seenAt)):
	case <-ctx.Done():
	}
	return s.motion.await(ctx, s.seen)
}

// Pause returns when something changes from now on, or after limit.
func (s *Screen) Pause(ctx context.Context, limit time.Duration) error {
	return s.motion.pause(ctx, s.motion.count(), limit)
}

// Capture returns tiles whatever the format, since the brain does the encoding.
func (s *Screen) Capture(ctx context.Context, region image.Rectangle, size image.Point, _ string) (surface.Picture, error) {
	whole, err := drive(ctx, s.desk, s.desk.driver.Size)
	if err != nil {
		return surface.Picture{}, err
	}
	if region.Empty() || !region.In(image.Rectangle{Max: whole}) || size.X < 1 || size.Y < 1 || size.X > tiles.MaxPixels/size.Y {
		return surface.Picture{}, wire.Errorf(wire.BadRequest, "cannot capture %v at %dx%d from a screen of %dx%d", region, size.X, size.Y, whole.X, whole.Y).
			Then("give a region that lies on the screen")
	}
	pixels, err := s.pixels(ctx, region)
	if err != nil {
		return surface.Picture{}, err
	}
	if size != region.Size() {
		pixels = tiles.Scaled(pixels, size)
	}
	if s.via == "" && s.course.Need < surface.Elements { // a tree was read only for the masks
		s.via = s.desk.driver.Via()
	}
	picture := surface.Picture{MIME: tiles.MIME}
	if s.eyes != nil {
		picture.Data, err = s.eyes.Pack(pixels)
	} else {
		picture.Data, err = tiles.Encode(pixels, pixels.Rect)
	}
	return picture, err
}

func (s *Screen) pixels(ctx context.Context, region image.Rectangle) (*image.RGBA, error) {
	return drive(ctx, s.desk, func(ctx context.Context) (*image.RGBA, error) { return s.desk.driver.Capture(ctx, region) })
}
