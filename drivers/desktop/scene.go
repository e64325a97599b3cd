package desktop

import (
	"cmp"
	"context"
	"errors"
	"image"
	"maps"
	"slices"
	"strconv"
	"time"

	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

const (
	// prompt is how long a step that can do without the tree waits for it.
	prompt     = time.Second
	maxEarlier = 8
	maxPatched = 50_000 // bytes of a field's text; a tree cuts a longer one
	// fresh is how long a tree is trusted to be as it was, while nothing says otherwise.
	fresh = 20 * time.Second
)

// scene is what one look found.
type scene struct {
	taken   time.Time
	changes uint64 // of the trees, until then
	size    image.Point
	active  *Window // the one that keys would reach
	window  Window  // the one that was looked at

	presumed bool // window is the last one, for want of an active one

	tree, sight bool
	frames      []Frame // all of its application's
	base        Frame   // the one on which any dialogs and popups lie
	nodes       []surface.Node
	parts       map[surface.ID]part
	open        surface.ID // a menu or list that is open, and would swallow a click beside it
}

// part is a node with where it comes from.
type part struct {
	surface.Node
	*layer
	sighted bool
}

// layer is a frame in a scene.
type layer struct {
	frame  Frame
	window Window
	place  placement
	under  surface.ID // a modal dialog that lies over it
}

// awaits reports whether a window that an input has opened or closed has yet to get the focus or to pass it on.
func (c *scene) awaits(before *scene) bool {
	if c.active == nil {
		return before.active != nil
	}
	opened := func(f Frame) bool {
		return !f.Popup && !slices.ContainsFunc(before.frames, func(old Frame) bool { return old.ID == f.ID })
	}
	return before.tree && before.active != nil && c.active.ID == before.active.ID && c.window.ID == before.window.ID && (!c.tree || slices.ContainsFunc(c.frames, opened))
}

// Look returns the course's window, as far as the course needs it.
func (s *Screen) Look(ctx context.Context) (*surface.View, error) { return s.look(ctx, false) }

// Glance is Look, but keeps the last tree if its application has told of no change since.
func (s *Screen) Glance(ctx context.Context) (*surface.View, error) { return s.look(ctx, !s.sent) }

func (s *Screen) look(ctx context.Context, glance bool) (*surface.View, error) {
	s.seen, s.sent, s.waited = s.motion.count(), false, false
	defer func() { s.seenAt = time.Now() }()
	c, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	noTree := errors.ErrUnsupported
	// GTK 4 tells of too few changes for its silence to mean anything.
	if last := s.last(); glance && last.tree && !last.sight && !last.base.Relative && last.window == c.window && last.changes == c.changes && time.Since(last.taken) < fresh {
		kept := *last
		kept.size, kept.active = c.size, c.active
		c = &kept
	} else if s.course.Need > surface.Pixels && s.desk.access != nil {
		if noTree = s.readTree(ctx, c); wire.Is(noTree, wire.Timeout) && s.course.Need == surface.Elements && s.course.Via != "sight" || ctx.Err() != nil {
			return nil, cmp.Or(noTree, ctx.Err())
		}
	}
	if c.presumed && s.pinned == nil {
		if c.presumed = c.tree; c.tree {
			c.active = &c.window
		} else {
			c.window = Window{}
		}
	}
	switch {
	case s.course.Need < surface.Elements || c.tree && s.course.Via != "sight" && !s.scene.parts[s.course.Near].sighted:
	case s.course.Via == "tree":
		refusal := wire.Errorf(wire.Unsupported, "what is on this screen has no accessibility tree").Then("leave via out, and its pixels are read")
		if wire.Is(noTree, wire.Unsupported) {
			refusal.Message += ": " + wire.AsError(noTree).Message
		}
		return nil, refusal
	default:
		if err := s.readPixels(ctx, c); err != nil {
			return nil, err
		}
	}
	return s.show(c), nil
}

// patch returns the last view with the new text of the field that was typed in, or nil if more than that may have changed.
func (s *Screen) patch(ctx context.Context, effect effect) *surface.View {
	last := s.scene
	if len(s.written) != 1 || s.aim.field == nil || s.written[0].Node != effect.only || !last.tree || last.sight || last.base.Relative {
		return nil
	}
	seen, w := s.motion.count(), s.written[0]
	now, err := s.desk.access.Inspect(ctx, w.Node)
	if w.read(now); err != nil || w.Secret || w.Holds != w.Want || len(now.Value) > maxPatched || now.State != s.aim.field.State&^surface.Offscreen {
		return nil
	}
	c, err := s.survey(ctx)
	if err != nil || c.window != last.window || c.changes != last.changes+effect.told {
		return nil
	}
	patched := *last
	patched.changes, patched.active, patched.nodes, patched.parts = c.changes, c.active, slices.Clone(last.nodes), maps.Clone(last.parts)
	p := patched.parts[w.Node]
	p.Value = now.Value
	patched.parts[w.Node], patched.nodes[slices.IndexFunc(last.nodes, func(n surface.Node) bool { return n.ID == w.Node })] = p, p.Node
	s.seen, s.seenAt, s.sent = seen, time.Now(), false
	return s.show(&patched)
}

func (s *Screen) show(c *scene) *surface.View {
	s.remember(c)
	view := &surface.View{Size: c.size, Title: c.window.Title, Nodes: c.nodes, HasTree: c.tree || c.sight}
	if view.HasTree {
		view.Document = strconv.FormatUint(uint64(c.base.ID), 10) + "/" + strconv.FormatUint(c.window.ID, 10)
	}
	if c.tree {
		view.Document = strconv.FormatUint(uint64(c.base.ID), 10)
	}
	return view
}

// survey finds the screen's size and the window to look at.
func (s *Screen) survey(ctx context.Context) (c *scene, err error) {
	c = &scene{parts: map[surface.ID]part{}, taken: time.Now(), changes: s.motion.countNodes()}
	if c.size, err = drive(ctx, s.desk, s.desk.driver.Size); err != nil {
		return nil, err
	}
	if c.active, err = s.focused(ctx); err != nil {
		return nil, err
	}
	if c.active != nil {
		c.window = *c.active
	}
	// Where only the applications tell of windows, none is active while a menu is open, and GTK 4's dialogs never are.
	if last := s.last().window; c.window == (Window{}) && last.ID&fromFrame != 0 {
		c.window, c.presumed = last, true
	}
	if s.pinned == nil && s.course.Window != "" {
		found, err := s.Find(ctx, s.course.Window)
		if err != nil {
			return nil, err
		}
		s.pinned = &found
	} else if home := s.home(s.course.Near); s.pinned == nil && home != nil && home.ID != c.window.ID {
		s.pinned = home
	}
	if s.pinned != nil {
		all, err := s.Windows(ctx)
		if err != nil {
			return nil, err
		}
		// A dialog that has closed leaves the step with its application.
		for _, same := range []func(Window) bool{func(w Window) bool { return w.ID == s.pinned.ID }, func(w Window) bool { return w.PID == s.pinned.PID && w.PID != 0 }} {
			if i := slices.IndexFunc(all, same); i >= 0 {
				c.window = all[i]
				break
			}
		}
	}
	return c, nil
}

// home returns the window in which a node was last seen.
func (s *Screen) home(node surface.ID) *Window {
	for _, c := range slices.Backward(s.earlier) {
		if p, ok := c.parts[node]; ok {
			return &p.window
		}
	}
	return nil
}

func (s *Screen) remember(c *scene) {
	if s.scene = c; c.tree || c.sight {
		s.earlier = slices.DeleteFunc(s.earlier, func(old *scene) bool { return old.window.ID == c.window.ID || c.tree && old.base.ID == c.base.ID })
		s.earlier = append(s.earlier[max(0, len(s.earlier)+1-maxEarlier):], c)
	}
}

// last returns the latest scene that had elements.
func (s *Screen) last() *scene {
	if len(s.earlier) == 0 {
		return s.scene
	}
	return s.earlier[len(s.earlier)-1]
}

// readTree adds the window's tree to a scene, with the dialogs and popups that lie on it.
func (s *Screen) readTree(ctx context.Context, c *scene) error {
	if s.course.Need < surface.Elements || s.course.Via == "sight" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, prompt)
		defer cancel()
	}
	subject, err := s.frameOf(ctx, c)
	if subject.ID == 0 {
		return err
	}
	s.pid.Store(int64(subject.PID))
	layers, err := s.stack(ctx, c, subject)
	if err != nil {
		return err
	}
	for _, l := range layers {
		nodes, err := s.desk.access.Tree(ctx, l.frame.ID)
		if _, gone := errors.AsType[*surface.Obstacle](err); gone {
			continue
		} else if err != nil {
			c.nodes, c.parts = nil, map[surface.ID]part{}
			return err
		}
		c.add(l, nodes)
	}
	// A program that draws everything itself has a frame with nothing in it.
	c.tree = slices.ContainsFunc(c.nodes, func(n surface.Node) bool { return n.Name != "" || n.State.Has(surface.Control) })
	if c.presumed && s.pinned == nil {
		c.tree = c.tree && (c.open != 0 || slices.ContainsFunc(layers, func(l *layer) bool { return l.frame.Modal }))
	}
	if !c.tree {
		c.nodes, c.parts, c.base, c.open = nil, map[surface.ID]part{}, Frame{}, 0
	}
	return nil
}

// frameOf finds the frame that is the scene's window, and notes all of its application's.
func (s *Screen) frameOf(ctx context.Context, c *scene) (best Frame, err error) {
	w := c.window
	if w == (Window{}) {
		return best, nil
	}
	frames, err := s.desk.access.Frames(ctx, w.PID)
	if len(frames) == 0 && err == nil && w.PID != 0 { // a sandbox gives its program other numbers, and lists it through a proxy
		all, _ := s.desk.access.Frames(ctx, 0) // one that is slow is not the one that we miss
		if i := slices.IndexFunc(all, func(f Frame) bool { return f.Title == w.Title && f.Active == w.Active && placeOf(f, w).known }); i >= 0 && w.Title != "" {
			frames = slices.DeleteFunc(slices.Clone(all), func(f Frame) bool { return f.PID != all[i].PID })
		}
	}
	top := 0
	for _, f := range frames {
		if score := likeness(f, w); score > top && !f.Popup {
			best, top = f, score
		}
	}
	c.frames = slices.DeleteFunc(frames, func(f Frame) bool { return f.PID != best.PID })
	return best, err
}

// likeness grades how surely a frame is a window; zero is not at all.
func likeness(f Frame, w Window) (score int) {
	if w.ID == frameWindow(f).ID {
		return 1 << 8
	}
	at := placeOf(f, w)
	for _, same := range []bool{f.Title == w.Title, at.known, at.absolute, f.Active && w.Active} {
		if score <<= 1; same {
			score++
		}
	}
	return score
}

// stack lists the frames of a scene from back to front.
func (s *Screen) stack(ctx context.Context, c *scene, subject Frame) ([]*layer, error) {
	// A dialog is shown on the window that it came from, so that the difference is only the dialog.
	c.base = subject
	if i := slices.IndexFunc(c.frames, func(f Frame) bool { return f.ID == s.last().base.ID }); i >= 0 && (subject.Dialog || subject.Modal) && s.course.Window == "" {
		c.base = c.frames[i]
	}
	frames := []Frame{c.base}
	for _, f := range c.frames {
		if f.ID != c.base.ID && f.ID != subject.ID && f.Modal && !f.Popup && !(subject.Modal && subject.Active) {
			frames = append(frames, f)
		}
	}
	if subject.ID != c.base.ID {
		frames = slices.Insert(frames, 1, subject)
	}
	windows := []Window{c.window}
	if len(frames) > 1 {
		var err error
		if windows, err = s.Windows(ctx); err != nil {
			return nil, err
		}
	}
	var layers []*layer
	for _, f := range frames {
		l := &layer{frame: f, window: c.window}
		if f.ID != subject.ID {
			l.window = slices.MaxFunc(append(windows, Window{}), func(a, b Window) int {
				grade := func(w Window) int {
					if w.ID == c.window.ID || w.PID != c.window.PID {
						return -1
					}
					return likeness(f, w)
				}
				return grade(a) - grade(b)
			})
		}
		if l.place = placeOf(f, l.window); l.window.Box.Empty() {
			l.place = placeOf(f, Window{Box: image.Rectangle{Max: c.size}, Scale: -1}) // it may fill the screen
		}
		for _, behind := range layers {
			if f.Modal {
				behind.under = f.ID
			}
		}
		layers = append(layers, l)
	}
	for _, f := range c.frames {
		if top := layers[len(layers)-1]; f.Popup {
			popup := &layer{frame: f, window: top.window}
			if top.place.absolute {
				popup.place = top.place
			}
			layers = append(layers, popup)
		}
	}
	return layers, nil
}

func (c *scene) add(l *layer, nodes []surface.Node) {
	// An open menu may be both a part of its window and a window itself.
	if l.frame.Popup && (len(nodes) == 0 || slices.ContainsFunc(nodes, func(n surface.Node) bool { _, twice := c.parts[n.ID]; return twice })) {
		return
	}
	depth := 0
	if l.frame.ID != c.base.ID || l.frame.Dialog {
		head := surface.Node{ID: l.frame.ID, Role: "dialog", Name: l.frame.Title, Box: l.frame.Box}
		if depth = 1; l.frame.Popup {
			head.Role, c.open = "popup", head.ID
		}
		nodes = slices.Insert(nodes, 0, head)
	}
	inPopup := -1 // the depth of the open menu or list that the node is in
	for _, n := range nodes {
		if n.ID != l.frame.ID {
			n.Depth += depth
		}
		if n.Depth <= inPopup {
			inPopup = -1
		}
		// Where a window knows only its own coordinates, so does each of its popups.
		if inPopup >= 0 && !l.place.absolute || !l.place.known {
			n.State |= surface.Adrift
		}
		if inPopup < 0 && (n.State.Has(surface.Expanded) && (n.Role == "menuitem" || n.Role == "combobox") || n.Role == "menu") {
			inPopup, c.open = n.Depth, n.ID
		}
		if l.under != 0 {
			n.State |= surface.Background
		}
		n.Box = l.place.of(n.Box, n.State.Has(surface.Adrift))
		c.nodes, c.parts[n.ID] = append(c.nodes, n), part{Node: n, layer: l}
	}
}

// Menus returns the items of the window's menus, if it tells of closed ones.
func (s *Screen) Menus(ctx context.Context) ([]surface.Node, error) {
	c := s.scene
	if !c.tree || s.course.Via == "input" || s.course.Via == "sight" {
		return nil, nil
	}
	nodes, err := s.desk.access.Menus(ctx, c.base.ID)
	for _, n := range nodes {
		if _, shown := c.parts[n.ID]; !shown {
			n.State |= surface.Adrift
			c.parts[n.ID] = part{Node: n, layer: c.parts[c.nodes[0].ID].layer}
		}
	}
	return nodes, err
}
