package atspi

import (
	"cmp"
	"fmt"
	"image"
	"slices"
	"strconv"
	"strings"

	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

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
			n.Value = wire.Mask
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
