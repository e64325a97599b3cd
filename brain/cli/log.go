package cli

import (
	"cmp"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"limbic/brain/audit"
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
	Redact redactCmd `cmd:"" help:"Take records' payloads, and the artifacts that only they name, off the disk for good."`
	Gap    gapCmd    `cmd:"" help:"Record that history was lost, so that limbs which answer rolled_back go on."`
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
	File       string   `help:"An export to check, in place of this home's journal." placeholder:"F" env:"LIMBIC_VERIFY_FILE"`
	Key        string   `help:"With --file: the key of the other brain that wrote it, as brain log verify or limb status prints it." placeholder:"KEY"`
	LimbKey    []string `help:"Expect this key of a limb, as limb status prints it, and not the one in its enrolment." placeholder:"NAME=KEY"`
	Head       []string `help:"Expect a record that a limb has witnessed, as limb status prints it." placeholder:"SEQ:HASH"`
	HashesOnly bool     `help:"Check the chain, but not the limbs' signatures."`
}

func (c *verifyCmd) expect() (audit.Expect, error) {
	expect := audit.Expect{HashesOnly: c.HashesOnly, Limbs: map[string]identity.PublicKey{}}
	for _, text := range c.LimbKey {
		name, text, _ := strings.Cut(text, "=")
		key, err := identity.ParsePublicKey(text)
		if err != nil || c.HashesOnly {
			return expect, wire.Errorf(wire.BadRequest, "--limb-key is not NAME=KEY, or goes with --hashes-only").Then("limb status prints both on that machine")
		}
		expect.Limbs[name] = key
	}
	for _, text := range c.Head {
		seq, hash, _ := strings.Cut(text, ":")
		var head wire.Milestone
		if head.Seq, _ = strconv.ParseUint(seq, 10, 63); head.Seq == 0 || head.Hash.UnmarshalText([]byte(hash)) != nil {
			return expect, wire.Errorf(wire.BadRequest, "%.100q is not SEQ:HASH", text).Then("give the head that limb status prints")
		}
		expect.Heads = append(expect.Heads, head)
	}
	return expect, nil
}

func (c *verifyCmd) Run(a *app) error {
	signer, err := hex.DecodeString(c.Key)
	if key, notKey := identity.ParsePublicKey(c.Key); notKey == nil {
		signer, err = key[:], nil
	}
	if c.Key != "" && c.File == "" {
		return wire.Errorf(wire.BadRequest, "--key is for checking an export").Then("add --file, or leave --key out to check this home's journal")
	} else if c.Key != "" && (err != nil || len(signer) != ed25519.PublicKeySize) {
		return wire.Errorf(wire.BadRequest, "--key is not a whole key").Then("give the key of the brain that wrote the file, as brain log verify prints it there, or limb status on one of its limbs")
	}
	expect, err := c.expect()
	if err != nil {
		return err
	}
	dir, err := home.Dir()
	if err != nil {
		return err
	}
	var report audit.Report
	known := true
	if c.File == "" {
		report, err = daemon.Verify(a.ctx, dir, expect)
	} else {
		report, known, err = daemon.VerifyExport(dir, c.File, signer, expect)
	}
	if err != nil {
		return damaged(a, err)
	}
	var signedBy identity.PublicKey // as limb status spells it
	copy(signedBy[:], report.Signer)
	text := strings.Join(append([]string{fmt.Sprintf("ok: %d records, signed by %s", report.Records, signedBy)}, report.Remarks()...), "\n")
	fields := map[string]any{"records": report.Records, "dropped": report.Dropped, "results": report.Results, "hashes_only": c.HashesOnly,
		"last": report.Last, "signer": hex.EncodeToString(report.Signer), "signer_known": known}
	if c.HashesOnly {
		text += "\nThe limbs' signatures were not checked."
	}
	switch {
	case report.Signer == nil:
		text = "ok: this home has no journal yet"
	case !known:
		text += "\nThis home has no key to compare that with. Anyone can sign a journal of their own, so check the key, or give --key."
	}
	a.done(text, fields)
	return nil
}

type redactCmd struct {
	Seq      []uint64 `arg:"" optional:"" help:"The records, as brain log numbers them."`
	Matching string   `help:"Every record whose payload has this text; - reads it from stdin." placeholder:"TEXT" env:"LIMBIC_REDACT_MATCHING"`
}

func (c *redactCmd) Run(a *app) error {
	if c.Matching == "-" {
		text, err := io.ReadAll(io.LimitReader(os.Stdin, wire.MaxText))
		if err != nil {
			return err
		}
		c.Matching = strings.TrimRight(string(text), "\r\n")
	}
	caller, err := client(nil)
	if err != nil {
		return err
	}
	done, err := caller.Redact(a.ctx, daemon.Redaction{Seqs: c.Seq, Matching: c.Matching})
	if err != nil {
		return damaged(a, err)
	}
	text := fmt.Sprintf("dropped: %d payloads, %d artifacts", done.Records, done.Artifacts)
	if done.Spared != nil {
		return wire.Errorf(wire.Unsupported, "%s; but not the records %.200s, which verify or an unfinished plan needs", text, fmt.Sprint(done.Spared)).
			Then("enrolments, gaps and drops always stay; finish a plan, or run it with --fresh, and redact again")
	} else if done.Records > 0 {
		text += "\nBackups, exports, a mirror and other machines' limbs keep their own copies."
	}
	a.done(text, map[string]any{"records": done.Records, "artifacts": done.Artifacts})
	return nil
}

type gapCmd struct{}

func (gapCmd) Run(a *app, caller *daemon.Client) error {
	gap, err := caller.RecordGap(a.ctx)
	if err == nil {
		a.done(fmt.Sprintf("recorded the gap as record %d; limbs go on, and note it. A --once key from the lost records is new again.", gap.Seq),
			map[string]any{"seq": gap.Seq, "limbs": gap.Limbs})
	}
	return err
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
