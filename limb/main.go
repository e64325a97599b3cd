// Limb lets a brain drive this machine's browser and desktop, as far as its
// owner has granted.
package main

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/alecthomas/kong"

	"limbic/limb/host"
	"limbic/protocol/flags"
	"limbic/protocol/home"
	"limbic/protocol/wire"
)

const exitUsage = 2

type commands struct {
	Join    joinCommand      `cmd:"" help:"Enrol with the brain that issued a ticket, then exit."`
	Run     runCommand       `cmd:"" help:"Link to the brain and obey it. Prints 'ready' once linked."`
	Grant   grantCommand     `cmd:"" help:"Show or change what the brain may do here."`
	Status  statusCommand    `cmd:"" help:"Show the enrolment, the grants and whether the limb is linked."`
	Version kong.VersionFlag `help:"Print the version."`
}

func main() {
	parser := kong.Must(&commands{}, kong.Name("limb"), kong.Vars{"version": wire.Version},
		kong.Description("Lets a Limbic brain drive this machine's browser and desktop. State is kept in $LIMBIC_HOME."))
	command, err := parser.Parse(os.Args[1:])
	if err == nil {
		err = flags.RefuseEmpty(command)
	}
	if err != nil {
		parser.Errorf("%v; see `limb --help`", err)
		os.Exit(exitUsage)
	}
	dir, err := home.Dir()
	parser.FatalIfErrorf(err)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	command.BindTo(ctx, (*context.Context)(nil))
	parser.FatalIfErrorf(command.Run(folder(filepath.Join(dir, host.RunFolder))))
}

// usageError is a mistake in the command line.
type usageError struct{ error }

// ExitCode implements kong.ExitCoder.
func (usageError) ExitCode() int { return exitUsage }
