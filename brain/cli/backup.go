package cli

import (
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"time"

	"limbic/brain/backup"
	"limbic/brain/daemon"
	"limbic/protocol/chain"
	"limbic/protocol/home"
	"limbic/protocol/wire"
)

type backupCmd struct {
	File    string `arg:"" help:"The archive to write. It will hold the brain's key."`
	Replace bool   `help:"Overwrite the file if it exists." env:"LIMBIC_BACKUP_REPLACE"`
}

func (c *backupCmd) Run(a *app) error {
	if c.File == "" || c.File == "-" {
		return wire.Errorf(wire.BadRequest, "a backup goes to a file, so that it can be read back").Then("give the file's name")
	}
	dir, err := home.Path()
	if err == nil { // a brain's key never crosses a link, where it would outlive the client's revocation
		err = daemon.AtHome(dir, "brain backup")
	}
	if err != nil {
		return err
	}
	saved, err := backup.Save(a.ctx, dir, c.File, c.Replace, a.carrier(true), func(trust chain.Trust, w io.Writer) error { return daemon.Export(a.ctx, dir, trust, w) })
	if err != nil {
		return err
	}
	text, fields := describeBackup(saved)
	fields["path"] = c.File
	a.done(fmt.Sprintf("wrote %s: %s\nLeft out: the daemon's settings other than its retention, and the built-in limb's browser profiles and ledger.", c.File, text), fields)
	a.warn("the backup holds the brain's key, unencrypted: whoever reads it can command every limb")
	if saved.Secrets > 0 && !saved.Keyed {
		a.warn("the vault is in the backup but its key is not, so another machine cannot open the secrets; set " + passphraseVariable + " to take the key along")
	}
	return nil
}

type restoreCmd struct {
	File    string `arg:"" help:"An archive that brain backup wrote, or - for stdin."`
	Replace bool   `help:"Restore into a home that has history, and keep its old files aside." env:"LIMBIC_RESTORE_REPLACE" xor:"mode"`
	Check   bool   `help:"Only check the archive." env:"LIMBIC_RESTORE_CHECK" xor:"mode"`
}

func (c *restoreCmd) Run(a *app) (err error) {
	file := os.Stdin
	if c.File != "-" {
		if file, err = os.Open(c.File); err != nil {
			return wire.Errorf(wire.BadRequest, "%v", err).Then("give a file that brain backup wrote")
		}
		defer func() { _ = file.Close() }() // it was only read
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return wire.Errorf(wire.BadRequest, "%s is a folder", c.File).Then("give a file that brain backup wrote")
	}
	if c.Check {
		return checkBackup(a, file)
	}
	dir, err := home.Dir()
	if err != nil {
		return err
	}
	done, err := backup.Restore(a.ctx, dir, file, c.Replace, a.carrier(false), func(work func() error) error { return daemon.Alone(a.ctx, dir, work) })
	if err != nil {
		return err
	}
	text, fields := describeBackup(done.Summary)
	text = fmt.Sprintf("restored %s: %s\nRecord %d marks the gap.", dir, text, done.Journal.Records+1)
	if fields["path"] = dir; done.Aside != "" {
		fields["aside"] = done.Aside
		text += " The home's old files are in " + done.Aside + "."
	}
	fields["clients"], fields["tokens"] = done.Clients, done.Tokens
	a.done(text+"\n"+describeAdmitted(done.Clients, done.Tokens)+"\nEnd the old brain, then run brain serve with its relay or at its address, and its limbs will link.", fields)
	a.warn("all that came after the backup is unknown here: a once key, plan or task from then would run again, and a limb, client, token, console or password revoked since is let in again")
	if done.Secrets > 0 && !done.Keyed {
		a.warn("the secrets cannot be opened here: set " + daemon.VaultKey + " to the old key file, or restore with " + passphraseVariable + " a backup that was made with one")
	}
	return nil
}

func checkBackup(a *app, archive io.Reader) error {
	found, err := backup.Check(a.ctx, archive)
	if err != nil {
		return err
	}
	opens, err := a.carrier(false).Try([]byte(found.VaultKey))
	if err != nil {
		return err
	}
	text, fields := describeBackup(found)
	if opens {
		text += ", and the passphrase opens its vault's key"
	}
	if a.done("the backup is whole: "+text, fields); found.VaultKey != "" && !opens {
		a.warn("its secrets need a passphrase, which was not tried; set " + passphraseVariable + " to try it")
	}
	return nil
}

func describeBackup(s backup.Summary) (string, map[string]any) {
	at := s.Time.UTC().Format(time.RFC3339)
	return fmt.Sprintf("the brain as of %s (records: %d, artifacts: %d)", at, s.Journal.Records, s.Artifacts),
		map[string]any{"time": at, "records": s.Journal.Records, "artifact_count": s.Artifacts, "signer": hex.EncodeToString(s.Journal.Signer)}
}
