package desktop

import "context"

// Abilities say what can be done on a desktop.
type Abilities struct {
	Input     string `json:"input"`             // the driver's Via; it captures too
	Tree      string `json:"tree,omitempty"`    // the Via of the accessibility layer, if that answers
	NoTree    string `json:"no_tree,omitempty"` // otherwise why not
	Windows   bool   `json:"windows"`           // they can be listed, raised and closed
	Clipboard bool   `json:"clipboard"`
	Person    bool   `json:"person"` // a person's input is noticed, and wins
}

// Abilities asks, and changes nothing.
func (d *Desktop) Abilities(context.Context) Abilities { return Abilities{Input: d.driver.Via()} }
