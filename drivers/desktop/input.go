package desktop

import (
	"context"
	"image"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

const (
	notchPixels  = 120 // what a notch of the wheel counts as; applications choose their own
	maxNotches   = 1000
	dragSteps    = 10
	frame        = 16 * time.Millisecond // the longest that a drag waits for a step to be drawn
	releaseLimit = time.Second           // for letting go of a button after the caller has left
)

var buttons = map[string]Button{"": Left, "left": Left, "middle": Middle, "right": Right}

// Deliver sends input to the target of the last Prepare.
func (s *Screen) Deliver(ctx context.Context, in surface.Input) (wire.Delivered, error) {
	if err := possible(surface.Target{Point: s.aim}, in.Kind); err != nil {
		return wire.No, err
	}
	switch in.Kind {
	case surface.Click:
		return s.click(ctx, in.Button, in.Count)
	case surface.Hover:
		return s.driver.Point(ctx, Pointer{At: *s.aim})
	case surface.Drag:
		return s.drag(ctx, in.To)
	case surface.Wheel:
		return s.wheel(ctx, in.Delta)
	case surface.Press:
		return s.withFocus(ctx, func() (wire.Delivered, error) { return s.driver.Press(ctx, in.Chord, nil) })
	case surface.Append:
		text, err := typable(in.Text)
		if err != nil {
			return wire.No, err
		}
		return s.withFocus(ctx, func() (wire.Delivered, error) { return s.driver.Type(ctx, text) })
	default:
		return s.withFocus(ctx, func() (wire.Delivered, error) { return wire.Yes, nil })
	}
}

func (s *Screen) click(ctx context.Context, name string, count int) (wire.Delivered, error) {
	button := buttons[name]
	if button == 0 {
		return wire.No, wire.Errorf(wire.BadRequest, "%.40q is not a button", name).Then("use left, right or middle")
	}
	var states []Pointer
	for range max(count, 1) {
		states = append(states, Pointer{*s.aim, button}, Pointer{At: *s.aim})
	}
	return s.driver.Point(ctx, states...)
}

// withFocus clicks the target, if it is a point, and then sends keys.
func (s *Screen) withFocus(ctx context.Context, keys func() (wire.Delivered, error)) (wire.Delivered, error) {
	if s.aim == nil {
		return keys()
	}
	if delivered, err := s.click(ctx, "left", 1); err != nil {
		return delivered, err
	}
	// From here on the answer is never No, since a retry would click again.
	switch focused, err := s.driver.AwaitFocus(ctx, *s.aim); {
	case err != nil:
		return wire.Yes, err
	case !focused:
		return wire.Yes, wire.Errorf(wire.Mismatch, "clicked %d,%d, but that window did not take the keyboard focus, so no key was sent", s.aim.X, s.aim.Y).
			Then("take a screenshot, and give a point inside a field")
	}
	delivered, err := keys()
	if delivered == wire.No {
		delivered = wire.Yes
	}
	return delivered, err
}

// drag moves in steps: toolkits begin a drag only after some motion, and merge
// the motion that arrives within one frame.
func (s *Screen) drag(ctx context.Context, target surface.Target) (wire.Delivered, error) {
	if err := possible(target, surface.Drag); err != nil {
		return wire.No, err
	}
	from, to := *s.aim, *target.Point
	if err := s.onScreen(ctx, to); err != nil {
		return wire.No, err
	}
	at := from
	delivered, err := s.driver.Point(ctx, Pointer{at, Left})
	if delivered == wire.No {
		return delivered, err
	}
	for step := 1; step <= dragSteps && err == nil; step++ {
		seen, next := s.motion.count(), from.Add(to.Sub(from).Mul(step).Div(dragSteps))
		if _, err = s.driver.Point(ctx, Pointer{next, Left}); err == nil {
			at = next
			err = s.motion.pause(ctx, seen, frame)
		}
	}
	release, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseLimit)
	defer cancel()
	if _, failed := s.driver.Point(release, Pointer{At: at}); failed != nil {
		return wire.Maybe, failed
	}
	return delivered, err
}

func (s *Screen) wheel(ctx context.Context, delta image.Point) (wire.Delivered, error) {
	const limit = maxNotches * notchPixels
	if s.aim == nil || delta == (image.Point{}) {
		return wire.No, wire.Errorf(wire.BadRequest, "there is nothing to scroll by").Then("give dx or dy")
	}
	if max(delta.X, -delta.X, delta.Y, -delta.Y) > limit {
		return wire.No, wire.Errorf(wire.TooLarge, "a desktop scrolls at most %d pixels at a time", limit).
			Then("scroll less, or press Home or End")
	}
	return s.driver.Wheel(ctx, *s.aim, image.Pt(notches(delta.X), notches(delta.Y)))
}

// notches rounds a distance, but never to nothing.
func notches(pixels int) int {
	if pixels < 0 {
		return -notches(-pixels)
	}
	return max((pixels+notchPixels/2)/notchPixels, min(pixels, 1))
}

// typable makes each line ending one \n, and refuses what no key enters as text.
func typable(text string) (string, error) {
	if !utf8.ValidString(text) {
		return "", wire.Errorf(wire.BadRequest, "the text is not valid UTF-8").Then("send it as UTF-8")
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		return "", wire.Errorf(wire.BadRequest, "the text holds a control character other than a newline or a tab").
			Then("use key for Escape, Backspace or ctrl+c")
	}
	return text, nil
}
