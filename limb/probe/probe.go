// Package probe says what a machine can do, and which method an action would take on it.
package probe

import "context"

// Config says where a limb looks.
type Config struct {
	Home    string // the limb's folder
	Browser string // the program to launch; see cdp.Find
}

// Report is what a machine can do.
type Report struct{}

// Machine looks at this machine. It starts nothing, moves nothing and asks nobody's consent.
func Machine(ctx context.Context, c Config) Report { return Report{} }

func (r Report) String() string { return "" }
