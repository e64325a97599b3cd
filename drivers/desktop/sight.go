package desktop

import (
	"context"
	"image"
	"slices"
	"strings"

	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

// firstSighted is above every ID of an Access.
const firstSighted surface.ID = 1 << 62

var sightedStates = map[string]surface.State{
	"text":     0,
	"textbox":  surface.Control | surface.Editable | surface.Unsure,
	"checkbox": surface.Control | surface.Checkable,
	"radio":    surface.Control | surface.Checkable,
	"combobox": surface.Control | surface.Collapsed,
}

// readPixels adds to a scene what the brain sees in its window, where the tree has nothing of the kind.
func (s *Screen) readPixels(ctx context.Context, c *scene) error {
	if s.eyes == nil {
		return wire.Errorf(wire.Unsupported, "this window is known only by its pixels, and there is no brain to read them").Then("take a screenshot, and give x and y")
	}
	// Menus reach out of their window, so the whole screen is read unless one window was asked for.
	area := image.Rectangle{Max: c.size}
	if (s.pinned != nil || c.tree) && !c.window.Box.Empty() {
		if !c.tree && (c.window.Hidden || !c.window.Active) {
			return wire.Errorf(wire.Covered, "the window %.80q is known only by its pixels, and is not in front", c.window.Title).Then("use window_focus first")
		}
		area = area.Intersect(c.window.Box)
	}
	pixels, err := s.pixels(ctx, area)
	if err != nil {
		return err
	}
	sightings, err := s.eyes.Read(ctx, pixels)
	if err != nil {
		return err
	}
	told, old, l := c.nodes, s.last().nodes, &layer{window: c.window, place: placement{known: true, scale: 1}}
	for _, seen := range sightings {
		n := surface.Node{Role: seen.Role, Name: seen.Name, Value: seen.Value, Box: seen.Box.Add(area.Min), Layer: seen.Layer, Confidence: float32(seen.Confidence)}
		state, common := sightedStates[n.Role]
		if n.State = state; !common {
			n.State = surface.Control
		}
		if seen.Checked {
			n.State |= surface.Checked
		}
		if n.Role == "textbox" && strings.HasPrefix(n.Value, bullet) {
			n.Value, n.State = bullet, n.State|surface.Password
		} else if n.Role == "textbox" && n.Name != "" { // a grey hint, which goes once there is a value
			n.Name, n.Hint = "", n.Name
		}
		if slices.ContainsFunc(told, func(known surface.Node) bool { return tells(known, n) }) {
			continue
		}
		if i := slices.IndexFunc(old, func(was surface.Node) bool { _, taken := c.parts[was.ID]; return !taken && sameSighting(was, n) }); i >= 0 {
			n.ID = old[i].ID
		} else {
			s.sighted = max(s.sighted, firstSighted) + 1
			n.ID = s.sighted
		}
		c.nodes, c.parts[n.ID] = append(c.nodes, n), part{Node: n, layer: l, sighted: true}
	}
	c.sight = true
	return nil
}

func middle(box image.Rectangle) image.Point { return box.Min.Add(box.Max).Div(2) }

// tells reports whether a node of the tree stands for what was seen at its place.
func tells(known, seen surface.Node) bool {
	return middle(seen.Box).In(known.Box) && !known.State.Has(surface.Offscreen) && (known.State.Has(surface.Control) || known.Role == "text")
}

// sameSighting reports whether two looks have found one element. Nothing but its words tells a
// button from another that has taken its place, so that is a new one.
func sameSighting(was, now surface.Node) bool {
	field := func(n surface.Node) bool { return n.Role == "textbox" || n.Role == "combobox" }
	return was.Layer != "" && middle(now.Box).In(was.Box) && middle(was.Box).In(now.Box) && was.Name == now.Name &&
		(was.Role == now.Role || was.Name != "" || field(was) && field(now))
}
