package desktop

import (
	"cmp"
	"context"
	"errors"
	"image"
	"slices"
	"strings"
	"time"

	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

// stateLimit is how long an application may take to say that the focus or a selection has moved.
const stateLimit = time.Second

// Deliver sends input to the target of the last Prepare, by the best method that can do it.
// It goes on to the next method only while nothing has been delivered.
func (s *Screen) Deliver(ctx context.Context, in surface.Input) (delivered wire.Delivered, err error) {
	if writes(in.Kind) {
		if in.Text, err = typable(in.Text); err != nil {
			return wire.No, err
		}
	}
	delivered, err = wire.No, errors.ErrUnsupported
	wrote, direct := s.wrote, s.direct(in)
	if s.wrote = 0; direct {
		delivered, err = s.write(ctx, s.aim.node.ID, in)
	}
	if errors.Is(err, errors.ErrUnsupported) && s.course.Via == "tree" && in.Kind != surface.Reveal {
		return wire.No, &surface.Obstacle{Code: wire.Unsupported, What: "cannot be worked that way by accessibility alone", Next: "leave via out"}
	} else if errors.Is(err, errors.ErrUnsupported) {
		delivered, err = s.byHand(ctx, in)
		if s.aim.node != nil && s.aim.node.sighted {
			s.via = "ocr+" + s.desk.driver.Via()
		}
	}
	// A compositor may have no keys for some of the text.
	if field := s.aim.field; wire.Is(err, wire.Unsupported) && delivered == wire.No && writes(in.Kind) && !direct && field != nil && field.Layer == "" && s.course.Via != "input" {
		if again, failed := s.write(ctx, field.ID, in); !errors.Is(failed, errors.ErrUnsupported) {
			delivered, err = again, failed
		}
	}
	if delivered == wire.No {
		s.wrote = wrote
		return delivered, err
	}
	s.menuDue = in.Kind == surface.Click && in.Button == "right"
	if s.sent, s.pointed = true, !needsKeyboard(in.Kind); err == nil {
		s.noteWritten(in)
	}
	return delivered, err
}

// direct reports whether to try the accessibility layer first. The pointer is better for what a click
// only selects or opens, since toolkits do less for the action of that name than for the click.
func (s *Screen) direct(in surface.Input) bool {
	p := s.aim.node
	switch {
	case p == nil || p.sighted || s.course.Via == "input" && in.Kind != surface.Reveal && in.Kind != surface.Choose:
		return false
	case in.Kind == surface.Click:
		pointed := slices.Contains([]string{"cell", "columnheader", "option", "treeitem", "combobox"}, p.Role) || strings.HasPrefix(p.Role, "menuitem")
		return in.Button == "left" && in.Count == 1 && s.course.Hold == nil && (!pointed || p.State.Has(surface.Adrift) || s.course.Via == "tree")
	case in.Kind == surface.Focus:
		return s.course.Via == "tree"
	}
	return writes(in.Kind) || in.Kind == surface.Choose || in.Kind == surface.Reveal
}

func (s *Screen) write(ctx context.Context, node surface.ID, in surface.Input) (delivered wire.Delivered, err error) {
	delivered, s.lag, err = s.desk.access.Do(ctx, node, in)
	if delivered != wire.No {
		if s.via = s.desk.access.Via(); writes(in.Kind) && !s.aim.focused() {
			s.wrote = node
		}
	}
	return delivered, err
}

func (a aim) focused() bool { return a.field != nil && a.field.State.Has(surface.Focused) }

// byHand uses the keyboard and the pointer.
func (s *Screen) byHand(ctx context.Context, in surface.Input) (wire.Delivered, error) {
	p := s.aim.node
	if in.Kind == surface.Reveal && !p.State.Has(surface.Offscreen) {
		return wire.Yes, nil
	} else if in.Kind == surface.Reveal || in.Kind == surface.Choose {
		return wire.No, &surface.Obstacle{Code: wire.Unsupported, What: "offers no way to do that", Next: "scroll with dy, or click it"}
	}
	if err := s.take(ctx); err != nil {
		return wire.No, err
	}
	if s.waited && p != nil { // whoever had the hold may have changed anything
		return wire.No, &surface.Obstacle{Code: wire.Stale}
	}
	switch {
	case needsKeyboard(in.Kind):
		return s.keys(ctx, in)
	case p != nil && p.State.Has(surface.Adrift) && in.Kind == surface.Click && in.Button == "left" && in.Count == 1 && s.inOpen(p.ID):
		return s.stepTo(ctx, p)
	}
	at, err := s.reach(ctx, p, s.aim.point)
	if err != nil {
		return wire.No, err
	}
	var to image.Point
	if in.Kind == surface.Drag {
		var goal *part
		if found, ok := s.scene.parts[in.To.Node]; ok {
			goal = &found
		}
		if to, err = s.pointOf(ctx, goal, in.To.Point); err != nil {
			return wire.No, err
		}
	}
	return s.gesture(ctx, in, at, to)
}

// pointOf returns a point, or else the middle of what shows of an element.
func (s *Screen) pointOf(ctx context.Context, p *part, point *image.Point) (image.Point, error) {
	if point != nil {
		return *point, s.onScreen(ctx, *point)
	} else if p == nil {
		return image.Point{}, &surface.Obstacle{Code: wire.Stale}
	}
	if p.State.Has(surface.Adrift) {
		if err := s.anchor(ctx, p); err != nil {
			return image.Point{}, err
		}
	}
	box := p.Box.Intersect(image.Rectangle{Max: s.scene.size})
	if box.Empty() {
		return image.Point{}, &surface.Obstacle{Code: wire.Unsupported, What: "lies outside the screen", Next: "move its window"}
	}
	return surface.Middle(box), nil
}

// reach makes sure that the pointer can get at its target, and returns where that is.
func (s *Screen) reach(ctx context.Context, p *part, point *image.Point) (image.Point, error) {
	if p == nil || p.sighted {
		return s.pointOf(ctx, p, point)
	}
	if p.State.Has(surface.Offscreen) {
		if _, _, err := s.desk.access.Do(ctx, p.ID, surface.Input{Kind: surface.Reveal}); errors.Is(err, errors.ErrUnsupported) {
			return image.Point{}, &surface.Obstacle{Code: wire.Unsupported, What: "is out of view", Next: "scroll to it with dy"}
		}
		return image.Point{}, &surface.Obstacle{Code: wire.Moving} // the next look finds where it has come to
	}
	inPopup := p.frame.Popup || p.Role == "option" || strings.HasPrefix(p.Role, "menuitem") || p.ID == s.scene.open
	if s.scene.open != 0 && !inPopup && !s.inOpen(p.ID) {
		return image.Point{}, &surface.Obstacle{Code: wire.Covered, Node: s.scene.open, What: "an open menu"}
	}
	if p.window.Hidden {
		_, err := s.manage(ctx, Manager.Raise, p.window)
		return image.Point{}, cmp.Or[error](err, &surface.Obstacle{Code: wire.Moving})
	}
	at, err := s.pointOf(ctx, p, nil)
	for raised := false; err == nil; raised = true {
		var there *Window
		there, err = s.windowAt(ctx, at)
		switch {
		case err != nil:
		case there != nil && there.ID == 0 && there.PID == 0 && p.window.ID&fromFrame != 0:
			if p.window.Active || inPopup || s.scene.presumed {
				return at, nil
			}
			err = &surface.Obstacle{Code: wire.Unsupported, What: "is in a window that may be behind another", Next: "click that window first"}
		case there != nil && (there.ID == p.window.ID || s.scene.open != 0 && (there.PID == p.window.PID || there.PID == 0)):
			return at, nil
		case raised:
			cover := "the desktop's own parts"
			if there != nil {
				cover = "the window " + there.String()
			}
			err = &surface.Obstacle{Code: wire.Covered, What: cover}
		default:
			_, err = s.manage(ctx, Manager.Raise, p.window)
		}
	}
	return at, err
}

// inOpen reports whether a node lies in the scene's open menu or list.
func (s *Screen) inOpen(id surface.ID) bool {
	nodes := s.scene.nodes
	i := slices.IndexFunc(nodes, func(n surface.Node) bool { return n.ID == s.scene.open })
	if i < 0 {
		return false
	}
	for _, n := range nodes[i+1:] {
		if n.Depth <= nodes[i].Depth || n.ID == id {
			return n.Depth > nodes[i].Depth
		}
	}
	return false
}

// until waits for a node to have one of the states.
func (s *Screen) until(ctx context.Context, node surface.ID, states surface.State, limit time.Duration) (bool, error) {
	for deadline := time.Now().Add(limit); ; {
		seen := s.motion.count()
		now, err := s.desk.access.Inspect(ctx, node)
		if err != nil || now.State.Has(states) || time.Now().After(deadline) {
			return now.State.Has(states), err
		}
		if err := s.motion.pause(ctx, seen, pace); err != nil {
			return false, err
		}
	}
}
