package cli

import (
	"fmt"
	"os"
	"time"

	"limbic/brain/daemon"
	"limbic/brain/fleet"
	"limbic/brain/views"
	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

type inviteCmd struct {
	Name string        `arg:"" help:"What the limb will be called."`
	Tag  []string      `help:"A tag for --on tag:T; may be repeated." placeholder:"T"`
	TTL  time.Duration `name:"ttl" help:"How long the ticket is good for." default:"15m" placeholder:"D"`
}

func (c *inviteCmd) Run(a *app) error {
	if err := catalog.CheckLimbName(c.Name); err != nil {
		return err
	}
	if c.TTL <= 0 || c.TTL > fleet.MaxTTL {
		return wire.Errorf(wire.BadRequest, "--ttl cannot be %v", c.TTL).Then("give a time of up to %v, such as 1h", fleet.MaxTTL)
	}
	caller, err := client(nil)
	if err != nil {
		return err
	}
	ticket, err := caller.Invite(a.ctx, c.Name, c.Tag, c.TTL)
	if err != nil {
		return err
	}
	a.done(ticket, map[string]any{"ticket": ticket})
	warnOfRelay(a, caller.Home)
	if info, err := os.Stderr.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 && !a.json {
		fmt.Fprintf(os.Stderr, "Within %v, on %s: limb join TICKET && limb run\n", c.TTL, c.Name)
	}
	return nil
}

func warnOfRelay(a *app, home string) {
	if running, _ := daemon.Running(a.ctx, home); running != nil && running.RelayDown != nil { // the command itself has worked
		a.warn(running.RelayDown.Error())
	}
}

type limbsCmd struct{ sessionFlag }

func (c *limbsCmd) Run(a *app) error {
	caller, err := client(nil)
	if err != nil {
		return err
	}
	limbs, used, err := caller.Limbs(a.ctx, c.Session)
	switch {
	case err != nil:
	case a.json:
		a.printJSON(limbs)
	default:
		a.print(views.Limbs(limbs, used))
		warnOfRelay(a, caller.Home)
	}
	return err
}

type useCmd struct {
	Limb string `arg:"" help:"The limb's name."`
	sessionFlag
}

func (c *useCmd) Run(a *app) error {
	if err := wire.CheckSession(c.Session); err != nil {
		return err
	}
	caller, err := client(nil)
	if err == nil {
		err = caller.Use(a.ctx, c.Session, c.Limb)
	}
	if err == nil {
		a.done(fmt.Sprintf("session %s uses %s", c.Session, c.Limb), map[string]any{"session": c.Session, "uses": c.Limb})
	}
	return err
}

type revokeCmd struct {
	Name string `arg:"" help:"The limb's name."`
}

func (c *revokeCmd) Run(a *app) error {
	caller, err := client(nil)
	if err == nil {
		err = caller.Revoke(a.ctx, c.Name)
	}
	if err == nil {
		a.done("revoked "+c.Name, map[string]any{"revoked": c.Name})
	}
	return err
}
