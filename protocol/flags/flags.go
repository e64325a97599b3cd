// Package flags holds the rules that the programs' command lines share. Parsing is left to kong.
package flags

import (
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"limbic/protocol/wire"
)

// Parse reads a command line in which flags and words may mix, and an empty variable counts as unset.
func Parse(parser *kong.Kong, args []string) (*kong.Context, error) {
	if err := kong.Visit(parser.Model, dropEmpty); err != nil {
		return nil, err
	}
	return parser.Parse(flagsFirst(parser.Model, args))
}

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

// flagsFirst moves the flags of a command that takes a list of words ahead of its other words, because the parser
// ends a list of words at the first flag.
func flagsFirst(model *kong.Application, args []string) []string {
	at := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	named := slices.IndexFunc(model.Children, func(n *kong.Node) bool {
		return at >= 0 && n.Name == args[at] && slices.ContainsFunc(n.Positional, (*kong.Value).IsCumulative)
	})
	if named < 0 {
		return args
	}
	flags, words := slices.Clone(args[:at+1]), []string{}
	for i := at + 1; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return slices.Concat(flags, []string{arg}, words, args[i+1:])
		case !strings.HasPrefix(arg, "-") || arg == "-":
			words = append(words, arg)
		case !slices.ContainsFunc(model.Children[named].Flags, func(f *kong.Flag) bool { return ("--"+f.Name == arg || "-"+string(f.Short) == arg) && !f.IsBool() }):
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
