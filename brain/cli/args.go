package cli

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"limbic/protocol/wire"
)

// dropEmpty unsets a flag's variable if it is empty, which the parser would take for a value.
func dropEmpty(node kong.Visitable, next kong.Next) (err error) {
	if flag, ok := node.(*kong.Flag); ok {
		for _, name := range flag.Envs {
			if os.Getenv(name) == "" {
				err = errors.Join(err, os.Unsetenv(name))
			}
		}
	}
	return next(err)
}

// flagsFirst moves the flags of do ahead of its other words, because the parser
// ends a list of words at the first flag.
func flagsFirst(model *kong.Application, args []string) []string {
	at := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if at < 0 || args[at] != "do" {
		return args
	}
	do := model.Children[slices.IndexFunc(model.Children, func(n *kong.Node) bool { return n.Name == "do" })]
	flags, words := slices.Clone(args[:at+1]), []string{}
	for i := at + 1; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return slices.Concat(flags, []string{arg}, words, args[i+1:])
		case !strings.HasPrefix(arg, "-") || arg == "-":
			words = append(words, arg)
		case !slices.ContainsFunc(do.Flags, func(f *kong.Flag) bool { return "--"+f.Name == arg && !f.IsBool() }):
			flags = append(flags, arg)
		case i+1 == len(args): // it lacks its value, and must not take a word for it
			return append(flags, arg)
		default:
			i++
			flags = append(flags, arg, args[i])
		}
	}
	return append(flags, words...)
}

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
