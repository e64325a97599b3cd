package cli

import (
	"cmp"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"os"

	"limbic/brain/daemon"
	"limbic/brain/views"
	"limbic/protocol/chain"
	"limbic/protocol/home"
	"limbic/protocol/identity"
	"limbic/protocol/wire"
)

// followFrom is how many old records --follow shows first.
const followFrom = 20

type logCmd struct {
	Follow bool `short:"f" help:"Go on with new records as they come."`
	Last   uint `short:"n" help:"Show only the last N records." placeholder:"N"`

	Show   showCmd   `cmd:"" default:"1" hidden:""`
	Export exportCmd `cmd:"" help:"Print the journal as JSON Lines, ending with its signed head."`
	Verify verifyCmd `cmd:"" help:"Check the journal or an export, and name the first bad record."`
}

type showCmd struct{}

func (showCmd) Run(a *app, c *logCmd) error {
	caller, err := client(nil)
	if err != nil {
		return err
	}
	if c.Follow && c.Last == 0 {
		c.Last = followFrom
	}
	err = caller.Log(a.ctx, int(c.Last), c.Follow, func(r chain.Record) error {
		if a.json {
			a.printJSON(r)
		} else {
			a.print(views.Record(r))
		}
		return a.broken
	})
	if c.Follow && a.ctx.Err() != nil {
		return nil
	}
	return damaged(a, err)
}

type exportCmd struct{}

func (exportCmd) Run(a *app) error {
	a.json = false // an error must not end up among the records
	caller, err := client(nil)
	if err != nil {
		return err
	}
	return damaged(a, caller.Export(a.ctx, os.Stdout))
}

type verifyCmd struct {
	File   string `help:"An export to check, in place of this home's journal." placeholder:"F"`
	Signer string `help:"With --file: the key of the other brain that wrote it, as brain log verify or limb status prints it." placeholder:"KEY"`
}

func (c *verifyCmd) Run(a *app) error {
	signer, err := hex.DecodeString(c.Signer)
	if key, notKey := identity.ParsePublicKey(c.Signer); notKey == nil {
		signer, err = key[:], nil
	}
	if c.Signer != "" && (err != nil || len(signer) != ed25519.PublicKeySize || c.File == "") {
		return wire.Errorf(wire.BadRequest, "--signer is not a key, or has no --file").Then("give the key of the brain that wrote the file, as brain log verify prints it there, or limb status on one of its limbs")
	}
	dir, err := home.Dir()
	if err != nil {
		return err
	}
	var report chain.Report
	known := true
	if c.File == "" {
		report, err = daemon.Verify(a.ctx, dir)
	} else {
		report, known, err = daemon.VerifyExport(dir, c.File, signer)
	}
	if err != nil {
		return damaged(a, err)
	}
	text := fmt.Sprintf("ok: %d records, signed by %x", report.Records, []byte(report.Signer))
	switch {
	case report.Signer == nil:
		text = "ok: this home has no journal yet"
	case !known:
		text += "\nThis home has no key to compare that with. Anyone can sign a journal of their own, so check the key, or give --signer."
	}
	a.done(text, map[string]any{"records": report.Records, "last": report.Last, "signer": hex.EncodeToString(report.Signer), "signer_known": known})
	return nil
}

// damaged reports err itself if it is damage to the journal, and returns any other.
func damaged(a *app, err error) error {
	damage, ok := errors.AsType[*chain.Damage](err)
	if !ok {
		return err
	}
	why := wire.Errorf("damaged", "%v", damage).
		Then("%s", cmp.Or(damage.Next, "trust only the records before it, and restore the rest from a backup or an export"))
	if !a.json {
		return why
	}
	r := wire.Failure(why, wire.No)
	r.Seq = damage.Seq
	a.note(r)
	a.printJSON(r)
	return nil
}
