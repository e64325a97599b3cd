package wire

import (
	"context"
	"image"
)

// Eyes are a limb's way to the brain's sight, while it works on one command.
// Pixels are given in an image whose corner is at the origin, and are not kept.
type Eyes interface {
	// Pack returns pixels as tiles for an artifact, without those that the brain has.
	Pack(pixels *image.RGBA) ([]byte, error)
	// Read asks the brain what the pixels show. The answer is in reading order.
	Read(ctx context.Context, pixels *image.RGBA) ([]Sighting, error)
}

// Sighting is an element that was found in pixels.
type Sighting struct {
	// Role is text, button, textbox, checkbox, radio or combobox, or a detector's own class.
	Role string `json:"role"`
	// Name is the text, or a control's caption. The label beside a field is a text of its own.
	Name       string          `json:"name,omitempty"`
	Value      string          `json:"value,omitempty"` // what a textbox or combobox shows
	Checked    bool            `json:"checked,omitempty"`
	Box        image.Rectangle `json:"box"`
	Confidence float64         `json:"confidence"` // from 0 to 1
	Layer      string          `json:"layer"`      // "ocr" or "detect"
}
