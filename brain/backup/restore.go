package backup

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"limbic/brain/access"
	"limbic/brain/fleet"
	"limbic/brain/journal"
	"limbic/brain/projection"
	"limbic/brain/vault"
	"limbic/protocol/chain"
	"limbic/protocol/identity"
	"limbic/protocol/wire"
)

// A restore's own files in a home. They lie inside it because a home may be a
// mount point, which can be neither renamed nor renamed into.
const (
	lockFile    = "restore.lock"
	stageDir    = "restore.new" // the archive, unpacked and not yet trusted
	movingDir   = "restoring"   // the same, while its files go into place
	asidePrefix = "replaced-"
)

// Restored describes a restore that is done.
type Restored struct {
	Summary
	Aside string // the folder with what the home held before, if it held anything
	// Clients and Tokens name those who can give commands, as they could at the backup. Some may have been revoked since.
	Clients, Tokens []string
}

// Unfinished returns an error if a crash cut a restore of home short, so that it may hold parts of two brains.
func Unfinished(home string) error {
	if _, err := os.Lstat(filepath.Join(home, movingDir)); err != nil {
		return nil
	}
	return wire.Errorf(wire.Internal, "a restore of %s did not finish", home).Then("run brain restore FILE --replace")
}

// Restore makes home the brain in archive. It changes nothing that the home
// holds until all of the archive has proved whole, and refuses a home with
// history unless replace is set. alone must run its work while no daemon can.
func Restore(ctx context.Context, home string, archive io.Reader, replace bool, keys vault.Carrier, alone func(work func() error) error) (done Restored, err error) {
	lock := flock.New(filepath.Join(home, lockFile), flock.SetPermissions(0o600))
	if got, err := lock.TryLock(); err != nil {
		return done, err
	} else if !got {
		return done, wire.Errorf(wire.Busy, "another restore of %s is under way", home).Then("wait for it to end")
	}
	defer func() { _ = lock.Unlock() }() // closing frees it in any case
	vacant := func() error {
		if name := history(home); name != "" && !replace {
			return wire.Errorf(wire.BadRequest, "%s already has history, in %s", home, name).Then("set another LIMBIC_HOME, or add --replace, which keeps the old files aside")
		}
		return nil
	}
	if err := alone(vacant); err != nil { // before the long part, and again after it
		return done, err
	}
	stage := filepath.Join(home, stageDir)
	defer func() { _ = os.RemoveAll(stage) }() // the next restore removes what stays
	if done.Summary, err = unpack(ctx, archive, stage); err == nil {
		done.Secrets, done.Keyed, err = keys.Unwrap(stage, home, []byte(done.VaultKey))
	}
	if err == nil {
		// A list that cannot be read lets nobody in, and the daemon says how to mend it.
		done.Clients, _ = fleet.StoredClients(stage)
		done.Tokens, _ = access.StoredTokens(stage)
		err = alone(func() (err error) {
			if err = vacant(); err == nil {
				done.Aside, err = install(home, os.Rename)
			}
			return err
		})
	}
	if err != nil {
		return Restored{}, explain(ctx, err, "nothing was restored")
	}
	return done, nil
}

// history names something of a brain's in home, other than a key and an empty journal.
func history(home string) string {
	report, err := journal.VerifyFile(filepath.Join(home, journal.FileName), chain.Trust{})
	if report.Records > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return journal.FileName
	}
	for _, name := range append(slices.Clone(carried), movingDir) {
		path := filepath.Join(home, name)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil || name == movingDir || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return belongs(name + "/" + e.Name()) }) {
			return name
		}
	}
	return ""
}

// unpack makes stage a whole home on disk, whose journal ends with the record of the gap.
func unpack(ctx context.Context, archive io.Reader, stage string) (s Summary, err error) {
	if err := errors.Join(os.RemoveAll(stage), os.Mkdir(stage, 0o700)); err != nil {
		return s, err
	}
	if s, err = read(ctx, archive, stage); err != nil {
		return s, err
	}
	key, err := identity.Load(filepath.Join(stage, keyName))
	if err != nil {
		return s, err
	}
	j, err := journal.Open(stage, key.Private())
	if err != nil {
		return s, err
	}
	gap, _ := json.Marshal(map[string]any{ // plain data
		"backup_time": s.Time, "backup_seq": s.Journal.Records,
		"note": "what this brain did between the backup and this record is not in this journal",
	})
	_, err = j.Append(journal.Entry{Kind: Kind, Payload: gap})
	if err = errors.Join(err, j.Close()); err != nil {
		return s, err
	}
	return s, filepath.WalkDir(stage, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = journal.SyncDir(path)
		}
		return err
	})
}

// install moves the home's brain aside and the staged one in. An error undoes
// each move. A crash leaves movingDir, by which Unfinished knows.
func install(home string, rename func(from, to string) error) (aside string, err error) {
	stage, moving := filepath.Join(home, stageDir), filepath.Join(home, movingDir)
	if aside, err = os.MkdirTemp(home, asidePrefix+time.Now().UTC().Format("20060102T150405Z-")); err != nil {
		return "", err
	}
	var moved [][2]string
	move := func(from, to string) {
		if _, missing := os.Lstat(from); err != nil || errors.Is(missing, fs.ErrNotExist) {
			return
		}
		if err = rename(from, to); err == nil {
			moved = append(moved, [2]string{from, to})
			err = errors.Join(journal.SyncDir(filepath.Dir(to)), journal.SyncDir(filepath.Dir(from)))
		}
	}
	// After a crash the mark is there already, and must stay until the home is whole.
	source := stage
	if Unfinished(home) == nil {
		source = moving
		move(stage, moving)
	}
	names := append([]string{keyName, journal.FileName, projection.FileName}, carried...)
	if _, err := os.Lstat(filepath.Join(source, vault.KeyName)); err == nil { // otherwise the home's own may be the one that fits
		names = append(names, vault.KeyName)
	}
	for _, name := range names {
		move(filepath.Join(home, name), filepath.Join(aside, name))
	}
	for _, name := range names {
		move(filepath.Join(source, name), filepath.Join(home, name))
	}
	if err == nil {
		if err := errors.Join(os.RemoveAll(moving), journal.SyncDir(home)); err != nil {
			return aside, wire.Errorf(wire.Internal, "the backup is in place and the old files are in %s, but the last step failed: %v", aside, err).Then("remove %s", moving)
		}
	} else {
		for _, m := range slices.Backward(moved) {
			if undoErr := rename(m[1], m[0]); undoErr != nil {
				return aside, wire.Errorf(wire.Internal, "the restore failed (%v) and could not be undone (%v), so some old files are in %s", err, undoErr, aside).
					Then("run brain restore FILE --replace")
			}
		}
	}
	if os.Remove(aside) == nil { // it was empty
		aside = ""
	}
	return aside, err
}
