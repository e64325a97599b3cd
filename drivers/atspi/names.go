package atspi

// The states of AtspiStateType, as bits.
const (
	stateActive          = 1 << 1
	stateChecked         = 1 << 4
	stateDefunct         = 1 << 6
	stateEditable        = 1 << 7
	stateExpandable      = 1 << 9
	stateExpanded        = 1 << 10
	stateFocusable       = 1 << 11
	stateFocused         = 1 << 12
	stateIconified       = 1 << 15
	stateModal           = 1 << 16
	stateMultiLine       = 1 << 17
	stateMultiselectable = 1 << 18
	statePressed         = 1 << 20
	stateSelectable      = 1 << 22
	stateSelected        = 1 << 23
	stateSensitive       = 1 << 24
	stateShowing         = 1 << 25
	stateVertical        = 1 << 29
	stateVisible         = 1 << 30
	stateIndeterminate   = 1 << 32
	stateRequired        = 1 << 33
	stateInvalid         = 1 << 36
	stateCheckable       = 1 << 41
	stateReadOnly        = 1 << 43
)

// The roles of AtspiRole that need more than a name.
const (
	roleComboBox     = 11
	roleFileChooser  = 19
	roleFiller       = 20
	roleFrame        = 23
	roleMenu         = 33
	roleMenuBar      = 34
	roleTab          = 37
	rolePassword     = 40
	rolePopupMenu    = 41
	roleScrollBar    = 48
	roleScrollPane   = 49
	roleTable        = 55
	roleText         = 61
	roleToggleButton = 62
	roleToolTip      = 64
	roleWindow       = 69
	roleDocumentWeb  = 95
)

// roles names AtspiRole's values as ARIA does. Those that are absent only lay others out.
var roles = map[uint32]string{
	1: "text", 2: "dialog", 5: "canvas", 6: "canvas", 7: "checkbox", 8: "menuitemcheckbox", 10: "columnheader", roleComboBox: "combobox",
	13: "option", 15: "slider", 16: "dialog", 18: "canvas", roleFileChooser: "dialog", 26: "image", 27: "image", 29: "text", 31: "list", 32: "listitem",
	roleMenu: "menu", roleMenuBar: "menubar", 35: "menuitem", roleTab: "tab", rolePassword: "textbox", rolePopupMenu: "menu", 42: "progressbar",
	43: "button", 44: "radio", 45: "menuitemradio", 47: "rowheader", 51: "slider", 52: "spinbutton", 54: "status", roleTable: "table", 56: "cell",
	57: "columnheader", 58: "rowheader", 60: "terminal", roleText: "textbox", roleToggleButton: "button", 63: "toolbar", 65: "tree", 66: "table",
	77: "textbox", 79: "textbox", 81: "text", 82: "document", 83: "heading", 87: "form", 88: "link", 90: "row", 91: "treeitem", 92: "document",
	93: "document", 94: "document", roleDocumentWeb: "document", 96: "document", 98: "list", 99: "group", 101: "alert", 102: "alert", 103: "meter",
	109: "article", 111: "log", 116: "text", 129: "button", 130: "switch",
}

// faces is a set of the interfaces that an object may have.
type faces uint8

const (
	hasAction faces = 1 << iota
	hasComponent
	hasEditableText
	hasImage
	hasSelection
	hasText
	hasValue
)

var faceNames = map[string]faces{
	prefix + "Action": hasAction, prefix + "Component": hasComponent, prefix + "EditableText": hasEditableText, prefix + "Image": hasImage,
	prefix + "Selection": hasSelection, prefix + "Text": hasText, prefix + "Value": hasValue,
}

func facesOf(names []string) (set faces) {
	for _, name := range names {
		set |= faceNames[name]
	}
	return set
}

func statesOf(words []uint32) uint64 {
	if len(words) < 2 {
		return stateDefunct
	}
	return uint64(words[0]) | uint64(words[1])<<32
}
