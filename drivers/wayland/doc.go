// Package wayland drives a compositor that speaks the wlroots protocols, such as
// sway: pixels by screencopy, input by a virtual pointer and keyboard, the clipboard
// by data-control, and windows by sway's IPC or else by foreign-toplevel.
//
// Gestures, settling and pictures are left to package desktop.
package wayland
