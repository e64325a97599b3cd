// Package flags holds the check that the programs' command lines share. Parsing is left to kong.
package flags

import (
	"reflect"

	"github.com/alecthomas/kong"

	"limbic/protocol/wire"
)

// RefuseEmpty refuses a flag with an empty value, which is what an unset shell
// variable gives. A flag for which that has a meaning is a pointer.
func RefuseEmpty(chosen *kong.Context) error {
	for _, step := range chosen.Path {
		if step.Flag == nil {
			continue
		}
		if value := step.Flag.Target; (value.Kind() == reflect.String || value.Kind() == reflect.Slice) && value.Len() == 0 {
			return wire.Errorf(wire.BadRequest, "--%s is empty", step.Flag.Name).Then("give it a value, or leave it out; a shell variable may be unset")
		}
	}
	return nil
}
