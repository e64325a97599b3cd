// Package desktop makes a surface.Surface of any desktop: it aims, composes
// gestures, tells when the screen has come to rest, and packs pictures.
//
// Talking to a window system is left to a Driver, such as package x11.
package desktop

import (
	"context"
	"image"

	"limbic/protocol/wire"
)

// Driver is one connection to a window system. Apart from Alive and Close, its
// methods are called by one goroutine at a time, and return soon after ctx ends.
type Driver interface {
	// Via names the method of input.
	Via() string

	// Watch has changed called, from any goroutine, with each area that is
	// redrawn, and with an empty one for any other change, the driver's end too.
	Watch(changed func(image.Rectangle))
	// Size returns the screen's present size.
	Size(ctx context.Context) (image.Point, error)
	// Capture returns the pixels of a region, in an image whose corner is at the origin.
	Capture(ctx context.Context, region image.Rectangle) (*image.RGBA, error)

	// Focused returns the window that keys would reach, or nil.
	Focused(ctx context.Context) (*Window, error)
	// WindowAt returns the application's window at a point, or nil.
	WindowAt(ctx context.Context, at image.Point) (*Window, error)
	// AwaitFocus waits briefly for keys to go to the window at a point that was
	// just clicked, and reports whether they do.
	AwaitFocus(ctx context.Context, at image.Point) (bool, error)

	// Point takes the pointer through the states. When it returns, later input
	// cannot overtake them. Buttons stay as the last state has them.
	Point(ctx context.Context, states ...Pointer) (wire.Delivered, error)
	// Wheel turns the wheel at a point, by notches to the right and down.
	Wheel(ctx context.Context, at, notches image.Point) (wire.Delivered, error)
	// Press presses a chord and releases it.
	Press(ctx context.Context, chord wire.Chord) (wire.Delivered, error)
	// Type enters text whose only control characters are \n and \t.
	Type(ctx context.Context, text string) (wire.Delivered, error)

	// Alive reports whether the connection still stands.
	Alive() bool
	// Close ends the connection and its goroutines.
	Close() error
}

// Window is a top-level window. Fields that the driver cannot know are zero.
type Window struct {
	App   string // the application's name
	Title string
	Box   image.Rectangle
}

// Pointer is where the pointer is, and the button that is down.
type Pointer struct {
	At   image.Point
	Held Button
}

// Button is a button of the pointer, or zero for none.
type Button int

// The buttons.
const (
	Left Button = iota + 1
	Middle
	Right
)

// ErrNoFocus returns the error for keys that no window would receive.
func ErrNoFocus() error {
	return wire.Errorf(wire.NotFound, "no window has the keyboard focus").Then("click a window first, or give x and y")
}
