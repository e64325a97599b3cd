package reflex

import (
	"image"
	"slices"

	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

// maxPages is how many screenfuls of a long custom list are searched for an option.
const maxPages = 50

func choose(st *Step) error {
	var native bool
	err := st.await(st.Args.Locator, hasOptions, func(target found) (wire.Delivered, error) {
		native = target.resolved().node().State.Has(surface.NativeList)
		return st.pick(target.resolved(), st.Args.Value)
	})
	if native {
		return st.confirm(err)
	}
	return err
}

func isOption(n surface.Node) bool {
	return slices.Contains([]string{"option", "radio", "menuitem", "menuitemradio", "menuitemcheckbox", "treeitem"}, n.Role)
}

// pick chooses an option. A custom list is worked as a person would: open it, narrow or
// scroll it until the option shows, click that, and see that the list now shows it.
func (st *Step) pick(list found, value string) (wire.Delivered, error) {
	node := list.node()
	switch {
	case node.State.Has(surface.NativeList):
		return st.write(list, surface.Choose, value)
	case list.i < 0:
		return wire.No, &surface.Obstacle{Code: wire.Unsupported, What: "is not a list"}
	case st.dirty:
		return wire.No, &surface.Obstacle{Code: wire.Stale}
	}
	c := &chooser{Step: st, list: node, closed: list.tree, value: value}
	if !node.State.Has(surface.Expanded) && (node.Role == "combobox" || !slices.ContainsFunc(list.Nodes[list.i+1:list.end[list.i]], isOption)) {
		if delivered, err := st.send(list, leftClick, nil); err != nil {
			return delivered, err
		}
		st.delivered(wire.Yes)
		if err := st.Settle(); err != nil {
			return wire.Yes, err
		}
	}
	if err := c.choose(); err != nil {
		if obstacle, ok := err.(*surface.Obstacle); ok { //nolint:errorlint // made just below
			err = st.explain(list, Locator{}, obstacle) // not one to retry: the list is open by now
		}
		return wire.No, err
	}
	st.Result.Typed = append(st.Result.Typed, value)
	return wire.No, nil // what was delivered is on record already
}

type chooser struct {
	*Step
	list   surface.Node
	closed *tree // the screen before the list was opened
	value  string
}

// options returns the list's options on the screen, and those of them that are the value.
func (c *chooser) options() (all, wanted []int) {
	t := c.screen.tree
	own := t.index(c.list.ID)
	appeared := func(i int) bool { return c.closed.index(t.Nodes[i].ID) < 0 && t.Nodes[i].Name != "" }
	for _, belongs := range []func(int) bool{
		func(i int) bool { return isOption(t.Nodes[i]) && (own >= 0 && t.holds(own, i) || appeared(i)) },
		func(i int) bool {
			return isOption(t.Nodes[i]) && c.list.Role == "combobox" && t.Nodes[i].Role != "radio"
		},
		func(i int) bool {
			return appeared(i) && !editable(t.Nodes[i]) && t.Nodes[i].Role != "status" && t.Nodes[i].Role != "log"
		},
	} {
		if all = slices.DeleteFunc(t.all(), func(i int) bool { return !belongs(i) }); len(all) > 0 {
			break
		}
	}
	best := 1
	for _, i := range all {
		rank := t.rank(i, Locator{Name: c.value}, fold(c.value), "", nil)
		if rank > best {
			wanted, best = nil, rank
		}
		if rank == best {
			wanted = append(wanted, i)
		}
	}
	return all, wanted
}

func (c *chooser) exact(wanted []int) bool {
	return len(wanted) > 0 && fold(c.screen.tree.Nodes[wanted[0]].Name) == fold(c.value)
}

// on delivers input to a node of the latest tree, and settles.
func (c *chooser) on(i int, in surface.Input) error {
	c.screen.known = c.screen.tree
	return c.settled(c.act(Locator{Ref: c.screen.Ref(i)}, in))
}

// reveal brings the wanted option onto the screen, by the list's search field or by scrolling.
func (c *chooser) reveal() error {
	t := c.screen.tree
	if i := t.focused(); i >= 0 && editable(t.Nodes[i]) && !t.Nodes[i].State.Has(surface.ReadOnly|surface.Password) &&
		(t.Nodes[i].ID == c.list.ID || c.closed.index(t.Nodes[i].ID) < 0 || t.Nodes[i].Box.Overlaps(c.list.Box)) {
		err := c.on(i, surface.Input{Kind: surface.Replace, Text: c.value})
		if forms, ok := c.screenForms(); ok {
			forms.Forget(t.Nodes[i].ID) // it is a search, and the choice will replace it
		}
		return err
	}
	for page := range maxPages {
		all, wanted := c.options()
		if t = c.screen.tree; c.exact(wanted) || len(all) == 0 {
			break
		}
		panel := all[0]
		for panel >= 0 && !t.Nodes[panel].State.Has(surface.Scrollable) {
			panel = t.parent[panel]
		}
		if panel < 0 {
			break
		}
		by := t.Nodes[panel].Box.Dy()
		if page == 0 {
			by = -1 << 24 // it may have opened part of the way down
		}
		if err := c.on(panel, surface.Input{Kind: surface.Wheel, Delta: image.Pt(0, by)}); err != nil || page > 0 && !c.screen.tree.differs(t, false) {
			return err
		}
	}
	return nil
}

func (c *chooser) choose() error {
	offered, wanted := c.options()
	offers := describeOptions(c.screen.tree, offered)
	if !c.exact(wanted) {
		if err := c.reveal(); err != nil {
			return err
		}
	}
	err := c.retry(c.Call.Timeout(), func() (bool, error) {
		switch offered, wanted = c.options(); {
		case len(wanted) > 1:
			return false, wire.Errorf(wire.Ambiguous, "%d options match: %s", len(wanted), c.screen.candidates(c.screen.tree, wanted)).Then("click one of these refs")
		case len(wanted) == 1:
			return false, nil
		case offers == "":
			return true, &surface.Obstacle{Code: wire.NotFound, What: "shows no such option"}
		}
		return len(offered) == 0, &surface.Obstacle{Code: wire.NotFound, What: "has no such option; it offers " + offers}
	})
	if err != nil {
		return err
	}
	option := c.screen.tree.Nodes[wanted[0]]
	if own := c.screen.tree.index(c.list.ID); option.State.Has(surface.Checked|surface.Selected) && own >= 0 && c.list.Role != "combobox" && c.screen.tree.holds(own, wanted[0]) {
		return nil // a click would clear it
	}
	if err := c.on(wanted[0], leftClick); err != nil {
		return err
	}
	if !c.shows(option) {
		return wire.Errorf(wire.Mismatch, "%s was clicked, but the list does not show it as chosen", quote(option.Name, maxQuoted)).Then("look at what the page says")
	}
	return nil
}

// shows reports whether the screen gives evidence that the option is the list's choice.
func (c *chooser) shows(option surface.Node) bool {
	t := c.screen.tree
	area := c.list.Box
	if own := t.index(c.list.ID); own >= 0 {
		area = t.Nodes[own].Box
	} else if t.Document != c.closed.Document {
		return true // choosing went to another page
	}
	name := fold(option.Name)
	return slices.ContainsFunc(t.Nodes, func(n surface.Node) bool {
		if isOption(n) {
			return n.Name == option.Name && n.State.Has(surface.Checked|surface.Selected)
		}
		// What we typed to narrow the list proves nothing while the list is still open.
		if editable(n) && (n.State.Has(surface.Expanded) || t.index(option.ID) >= 0) {
			return false
		}
		shown := fold(n.Value + " " + n.Name)
		near := n.Box.Min.Y < area.Max.Y+area.Dy() && n.Box.Max.Y > area.Min.Y-area.Dy() && n.ID != option.ID
		// Text that stood there before counts only if it is the list's own, or is the option and no more.
		if was := c.closed.index(n.ID); was >= 0 && looksSame(n, c.closed.Nodes[was]) && !n.Box.Overlaps(area) && fold(n.Name) != name {
			return false
		}
		return near && (hasWords(shown, name) || hasWords(shown, fold(c.value)) || n.ID == c.list.ID && n.Value != c.list.Value && hasWords(name, fold(n.Value)))
	})
}
