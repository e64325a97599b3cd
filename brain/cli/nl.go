package cli

import (
	"context"
	"time"

	"limbic/brain/daemon"
	"limbic/brain/nl"
	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

// namesWait bounds a question about names, since a key press may be waiting on it.
const namesWait = 2 * time.Second

type nlCmd struct {
	Text    []string `arg:"" help:"One sentence, such as: 'click the Save button' or 'wpisz „tea”'."`
	Desktop bool     `help:"It is about the desktop, unless it says otherwise." env:"-"`
	On      string   `help:"The limbs to run it on: A,B or tag:T or all." placeholder:"LIMBS"`
	Dry     bool     `help:"Print its URI, and do nothing."`
	sessionFlag
}

func (c *nlCmd) Run(a *app) error {
	if len(c.Text) > 1 { // the user's shell has taken out the quotes, which carry meaning
		return wire.Errorf(wire.BadRequest, "the sentence came as %d arguments", len(c.Text)).Then(`quote it as a whole: brain nl 'type "green tea"'`)
	}
	if err := wire.CheckSession(c.Session); err != nil {
		return err
	}
	options := nl.Options{Limbs: limbNames(a.ctx, c.Session)}
	if c.Desktop {
		options.Surface = "desktop"
	}
	command, err := nl.Parse(c.Text[0], options)
	if err != nil {
		return err
	}
	call, err := catalog.Resolve(command.URI, command.Args)
	if err != nil {
		return err
	}
	if call.Target != "" && c.On != "" {
		return wire.Errorf(wire.BadRequest, "both the sentence and --on name a limb").Then("keep one of them")
	}
	if c.Dry {
		a.done(command.String(), map[string]any{"uri": command.String()})
		return nil
	}
	return a.send(daemon.Command{URI: command.URI, Args: command.Args, On: c.On, Session: c.Session}, call.Target)
}

// limbNames needs no daemon to be started: without one, no other machine is linked.
func limbNames(ctx context.Context, session string) (names []string) {
	ifRunning(ctx, func(ctx context.Context, caller *daemon.Client) error {
		limbs, _, err := caller.Limbs(ctx, session)
		for _, limb := range limbs {
			names = append(names, limb.Name)
		}
		return err
	})
	return names
}

// ifRunning asks the daemon, if there is one. It keeps errors to itself, as the command that follows meets the same ones.
func ifRunning(ctx context.Context, ask func(context.Context, *daemon.Client) error) {
	ctx, cancel := context.WithTimeout(ctx, namesWait)
	defer cancel()
	caller, err := client(nil)
	if err != nil {
		return
	}
	defer caller.Close()
	if running, _ := daemon.Running(ctx, caller.Home); running != nil {
		_ = ask(ctx, caller)
	}
}
