package atspi

import (
	"cmp"
	"fmt"
	"image"
	"slices"
	"strconv"
	"strings"

	"limbic/drivers/surface"
)

const (
	bullet = "•"
	// madeUp marks the ID of a node that stands for no object, such as a row of cells.
	madeUp surface.ID = 1 << 60
)

// everywhere is the view of what nothing clips.
var everywhere = image.Rect(-1<<20, -1<<20, 1<<20, 1<<20)

var controls = strings.Fields(`button checkbox radio switch menuitem menuitemcheckbox menuitemradio tab link textbox spinbutton slider
	combobox option treeitem terminal`)

// node says what an element is, as far as that shows without its neighbours.
func (e *element) node() surface.Node {
	n := surface.Node{Role: roles[e.role], Name: strings.TrimSpace(e.name), Box: e.box}
	set := func(state surface.State, when bool) {
		if when {
			n.State |= state
		}
	}
	number := func(value float64) string { return strconv.FormatFloat(value, 'f', -1, 32) }
	switch n.Role {
	case "":
		if e.text != "" {
			n.Role, n.Name = "text", e.text
			if e.has(stateEditable) {
				n.Role, n.Name, n.Value, n.Hint, n.State = "textbox", "", e.text, "multiline", surface.Editable
			}
		}
	case "text", "heading":
		n.Name = cmp.Or(n.Name, e.text)
	case "textbox", "spinbutton", "terminal":
		if n.Value = e.text; e.faces&hasText == 0 && e.faces&hasValue != 0 {
			n.Value = number(e.number)
		} else if e.masked && e.length > 0 {
			n.Value = bullet
		}
		if e.has(stateMultiLine) && n.Role == "textbox" {
			n.Hint = "multiline"
		}
		if e.length > maxText && !e.wholeValue {
			n.Hint = fmt.Sprintf("the first %d of %d characters", maxText, e.length)
		}
		writable := e.has(stateEditable) && !e.has(stateReadOnly) || n.Role == "spinbutton" && !e.has(stateReadOnly)
		set(surface.Editable, writable && n.Role != "terminal")
		set(surface.ReadOnly, !writable && n.Role != "terminal" && e.has(stateSensitive))
		set(surface.Password, e.masked)
		set(surface.Unsure, e.peer.gtk4 && e.length == 0 && !e.has(stateMultiLine) && n.Role == "textbox")
	case "slider":
		n.Value, n.Hint, n.State = number(e.number), number(e.low)+" to "+number(e.high), surface.Editable
	case "progressbar", "meter":
		if e.high > 0 {
			n.Value = fmt.Sprintf("%.0f%%", 100*e.number/e.high)
		}
	case "combobox":
		if n.Value = e.text; !e.within(roleDocumentWeb) { // the toolkits call it by its choice
			n.Name, n.Value = "", cmp.Or(e.text, n.Name)
		}
	case "dialog":
		if e.role == roleFileChooser && e.parent != nil {
			n.Role = ""
		}
	case "tab":
		if e.box.Empty() && e.parent != nil { // of a notebook that hides its tabs
			n.Role = ""
		}
		set(surface.Selected, e.peer.qt && e.parent != nil && e.parent.name == e.name)
	case "button":
		if e.role == roleToggleButton && e.peer.socket != "" && e.faces&hasImage == 0 && e.count == 0 && !e.has(stateExpandable) && !e.within(roleDocumentWeb) && e.name == "" {
			n.Role = "switch"
		}
	case "menu":
		if e.role == roleMenu && n.Name != "" && !e.peer.gtk4 && !e.within(roleDocumentWeb) { // in GTK 3 a menu and its opener are one
			n.Role, n.State = "menuitem", surface.Collapsed
		}
	case "listitem":
		if e.has(stateSelectable) || e.parent != nil && e.parent.faces&hasSelection != 0 && e.peer.gtk4 {
			n.Role = "option"
		}
	case "cell":
		if e.peer.socket != "" && n.Name == "" && e.count == 0 && e.faces&(hasText|hasImage) == 0 && !e.within(roleDocumentWeb) {
			n.Role = "checkbox"
		}
	}
	if n.Name == "" && n.Role != "" {
		n.Name = strings.TrimRight(cmp.Or(e.label, e.hint), ":* ")
	}
	control := slices.Contains(controls, n.Role) || (n.Role == "cell" && (n.Name != "" || e.count > 0) || n.Role == "columnheader") && !e.within(roleDocumentWeb)
	checkable := slices.Contains([]string{"checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio"}, n.Role) ||
		e.role == roleToggleButton && !e.has(stateExpandable) || control && e.has(stateCheckable) && n.Role != "cell"
	set(surface.Control, control)
	set(surface.Checkable, checkable)
	set(surface.Checked, e.has(stateChecked) && (checkable || e.role != roleToggleButton) || checkable && e.role == roleToggleButton && e.has(statePressed))
	set(surface.Pressed, !checkable && n.Role == "button" && e.peer.gtk4 && e.has(statePressed))
	set(surface.Mixed, checkable && e.has(stateIndeterminate))
	set(surface.Disabled, control && !e.has(stateSensitive))
	set(surface.Focused, e.has(stateFocused))
	set(surface.Selected, control && e.has(stateSelected) && n.Role != "textbox")
	set(surface.Expanded, control && e.has(stateExpanded))
	set(surface.Collapsed, control && e.has(stateExpandable) && !e.has(stateExpanded))
	set(surface.Multiple, e.has(stateMultiselectable))
	set(surface.Required, e.has(stateRequired))
	set(surface.Invalid, e.has(stateInvalid))
	set(surface.Adrift, e.floating)
	return n
}

// clip cuts a node's box down to what shows of it, since the pointer would hit something else on the rest.
func (e *element) clip(n *surface.Node, view image.Rectangle) {
	const sliver = 6 // pixels, which a border may cover
	shows := e.box.Intersect(view)
	if e.unplaced || !e.has(stateShowing) && !e.peer.gtk4 || shows.Dx() < min(sliver, e.box.Dx()) || shows.Dy() < min(sliver, e.box.Dy()) {
		n.State |= surface.Offscreen
	} else {
		n.Box = shows
	}
}

// outline turns elements into the nodes that a reader needs.
type outline struct {
	access *Access
	closed bool // it is of menus that need not be open
	nodes  []surface.Node
}

// place is where in the outline an element comes.
type place struct {
	depth int
	view  image.Rectangle // what scrolling leaves of the window
	owner string          // the role of the control that it is a part of, if any
	said  string          // the name of the node above it
}

func (e *element) shown() []*element {
	return slices.DeleteFunc(slices.Clone(e.children), func(child *element) bool { return child.has(stateDefunct) })
}

// words joins the texts that are drawn on an element, without those of the popups that it opens.
func (e *element) words() (words []string) {
	for _, child := range e.shown() {
		if role := roles[child.role]; role == "menu" || role == "list" || child.floating != e.floating {
			continue
		} else if name := child.node().Name; name != "" && (role == "text" || role == "cell") {
			words = append(words, name)
		} else if role != "button" || len(words) == 0 { // an expander's label is followed by its contents
			words = append(words, child.words()...)
		}
	}
	return slices.Compact(words)
}

// inOrder returns an element's children as they are read: a grid lists them as they were added.
func (o *outline) inOrder(e *element) (lines [][]*element) {
	children := e.shown()
	if e.columns > 0 {
		for i, child := range children {
			if i == 0 || child.index/int(e.columns) != children[i-1].index/int(e.columns) {
				lines = append(lines, nil)
			}
			lines[len(lines)-1] = append(lines[len(lines)-1], child)
		}
		return lines
	}
	if o.closed || e.role == roleDocumentWeb || e.within(roleDocumentWeb) || slices.ContainsFunc(children, func(c *element) bool { return c.box.Empty() || c.floating != e.floating }) {
		return [][]*element{children}
	}
	if heads := slices.DeleteFunc(slices.Clone(children), func(c *element) bool { return !isHead(c) }); len(heads) > 0 { // rows slide under them
		lines, children = append(lines, heads), slices.DeleteFunc(children, isHead)
	}
	slices.SortStableFunc(children, func(a, b *element) int { return a.box.Min.Y - b.box.Min.Y })
	for len(children) > 0 {
		bottom, n := children[0].box.Max.Y, 1
		for ; n < len(children) && children[n].box.Min.Y+min(children[n].box.Dy(), children[0].box.Dy())/2 < bottom; n++ {
			bottom = min(bottom, children[n].box.Max.Y)
		}
		slices.SortStableFunc(children[:n], func(a, b *element) int { return a.box.Min.X - b.box.Min.X })
		lines, children = append(lines, children[:n]), children[n:]
	}
	return lines
}

func isHead(e *element) bool { return roles[e.role] == "columnheader" }

func (o *outline) below(e *element, at place) {
	for _, line := range o.inOrder(e) {
		inner := at
		if len(line) > 1 && roles[e.role] == "table" && roles[line[0].role] != "row" { // the toolkits have cells and no rows
			row := surface.Node{ID: o.access.meet(line[0], at.view).id | madeUp, Depth: at.depth, Role: "row", Box: line[0].box.Union(line[len(line)-1].box)}
			if !row.Box.Overlaps(at.view) {
				row.State = surface.Offscreen
			}
			o.nodes = append(o.nodes, row)
			inner.depth++
		}
		for _, child := range line {
			if o.add(child, inner); isHead(child) && !child.box.Empty() && !child.within(roleDocumentWeb) {
				at.view.Min.Y = max(at.view.Min.Y, child.box.Max.Y)
			}
		}
	}
}

func (o *outline) add(e *element, at place) {
	n := e.node()
	n.Depth = at.depth
	control := n.State.Has(surface.Control)
	switch {
	case n.Role == "combobox":
		if o.list(e, &n); n.State.Has(surface.NativeList) {
			defer func() { o.options(e, at) }()
		}
	case control && n.Name == "" && !n.State.Has(surface.Editable|surface.ReadOnly):
		n.Name = strings.Join(e.words(), " ")
	}
	if control && n.Name == "" && n.Role != "slider" {
		if n.Name = strings.TrimSpace(e.about); n.Name == "" && n.Role == "button" && len(e.children) > 0 {
			n.Name = e.children[0].name // of its icon
		}
	}
	if n.Role == "menuitem" && slices.ContainsFunc(e.shown(), func(c *element) bool { return strings.HasPrefix(roles[c.role], "menu") }) && !o.closed {
		n.State = n.State&^surface.Collapsed | surface.Expanded
	}
	if (e.role == roleScrollPane || e.role == roleDocumentWeb || e.peer.qt && !control && !e.within(roleComboBox)) && !e.box.Empty() { // Qt does not say what scrolls
		at.view = at.view.Intersect(e.box)
	}
	if e.floating || n.Role == "menu" || n.Role == "list" || n.State.Has(surface.Expanded) {
		if at.owner = ""; e.floating || n.Role == "menu" || n.Role == "menuitem" || n.Role == "combobox" {
			at.view = everywhere // a popup may reach out of its window
		}
	}
	if e.floating && e.parent.role != roleComboBox && slices.Contains(controls, roles[e.parent.role]) {
		at.owner = roles[e.parent.role]
	}
	e.clip(&n, at.view)
	if e.rowless {
		n.Hint = "it does not tell of its rows; via=sight reads them"
	} else if e.count > maxChildren {
		n.Hint, n.State = fmt.Sprintf("%d entries; scroll for those that are not listed", e.count), n.State|surface.Scrollable
	}
	if o.worth(e, n, at) {
		k := o.access.meet(e, at.view)
		if n.ID = k.id; k.masked && n.State.Has(surface.Unsure) {
			n.State = n.State&^surface.Unsure | surface.Password
		}
		o.nodes = append(o.nodes, n)
		if at.depth, at.said = at.depth+1, n.Name; control && n.Role != "tab" && !n.State.Has(surface.Expanded) {
			at.owner = n.Role
		}
	}
	if !n.State.Has(surface.NativeList) {
		o.below(e, at)
	}
}

// worth reports whether a node says something that those around it do not.
func (o *outline) worth(e *element, n surface.Node, at place) bool {
	switch n.Role {
	case "":
		return false
	case "text", "image":
		return n.Name != "" && at.owner == "" && n.Name != at.said && (n.Role == "text" || e.within(roleDocumentWeb))
	case "button":
		return e.parent.role != roleComboBox && at.owner != "combobox" && at.owner != "button"
	case "cell":
		return at.owner != "cell"
	case "menuitem":
		return n.Name != "" // Qt's separators have none
	case "textbox":
		return at.owner != "textbox" && at.owner != "spinbutton"
	case "group", "toolbar", "listitem":
		return n.Name != "" || e.within(roleDocumentWeb) && n.Role == "listitem"
	case "menu", "menubar", "list", "table", "tree", "status", "alert":
		return len(e.shown()) > 0 || n.Name != "" || e.rowless
	}
	return true
}

// list completes a combobox. One that names its options while it is closed is chosen from directly.
func (o *outline) list(e *element, n *surface.Node) {
	n.State &^= surface.Expanded
	n.State |= surface.Collapsed
	if n.Value == "" {
		n.Value = strings.Join(e.words(), " ")
	}
	for _, child := range e.shown() {
		var names []string
		for _, option := range child.children {
			if option.name != "" {
				names = append(names, option.name)
			}
		}
		if child.role == roleMenu && !child.peer.gtk4 && (e.faces|child.faces)&hasSelection != 0 {
			n.Hint, n.State = strings.Join(names, "\n"), n.State&^surface.Collapsed|surface.NativeList
		} else if child.floating || roles[child.role] == "list" {
			n.State = n.State&^surface.Collapsed | surface.Expanded
		}
	}
}

// options adds what shows of such a list: its field, and its options while it is open.
func (o *outline) options(e *element, at place) {
	at.depth, at.owner = at.depth+1, "combobox"
	for _, child := range e.shown() {
		if child.has(stateShowing) {
			o.add(child, at)
		}
	}
}
