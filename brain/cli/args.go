package cli

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"limbic/protocol/wire"
)

// usage words the parser's complaint without the values in args, since one may be a password.
func usage(err error, args []string) error {
	command, message := "brain", err.Error()
	if e, ok := errors.AsType[*kong.ParseError](err); ok && e.Context != nil && e.Context.Selected() != nil && !e.Context.Selected().Hidden {
		command = e.Context.Selected().FullPath()
	}
	for _, arg := range slices.SortedFunc(slices.Values(args), func(a, b string) int { return len(b) - len(a) }) {
		if end := strings.IndexAny(arg, "=:"); end >= 0 {
			short := arg[:end+1] + "..."
			message = strings.NewReplacer(arg, short, strconv.Quote(arg), short, strconv.Quote(arg[end+1:]), "that").Replace(message)
		}
	}
	return wire.Errorf(wire.BadRequest, "%s", message).Then("see %s --help", command)
}
