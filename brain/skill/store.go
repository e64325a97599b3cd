// Package skill reads, writes and keeps skills.
package skill

import (
	"limbic/brain/plan"
	"limbic/protocol/wire"
)

// Dir is the folder of installed skills in a brain's home.
const Dir = "skills"

// Store is a folder of skills.
type Store string

// Plan returns a skill's steps.
func (s Store) Plan(name string) (*plan.Plan, error) {
	return nil, wire.Errorf(wire.NotFound, "there is no skill %.70q", name)
}

// Names lists the skills.
func (s Store) Names() ([]string, error) { return nil, nil }
