package daemon

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"limbic/brain/journal"
	"limbic/protocol/chain"
	"limbic/protocol/identity"
	"limbic/protocol/wire"
)

// Verify checks a home's journal, through its daemon if one runs. It starts
// none, since none can start on a damaged store. The Report has no Signer if the
// home has never had a journal.
func Verify(ctx context.Context, home string) (report chain.Report, err error) {
	c, err := dial(ctx, home)
	if errors.Is(err, errNoDaemon) {
		var unlock func()
		if unlock, err = lock(ctx, home, turnLock); err != nil {
			return report, err
		}
		if c, err = dial(ctx, home); errors.Is(err, errNoDaemon) {
			defer unlock() // a daemon that started now would find the store in use
			return verifyStore(home)
		}
		unlock()
	}
	if err != nil {
		return report, err
	}
	defer c.close()
	err = c.ask(ctx, request{Op: opVerify}, func(r reply) error {
		report = r.Report
		return nil
	})
	return report, err
}

func verifyStore(home string) (chain.Report, error) {
	path := filepath.Join(home, journal.FileName)
	key, err := identity.Load(filepath.Join(home, keyFile))
	if _, statErr := os.Stat(path); errors.Is(statErr, fs.ErrNotExist) {
		if errors.Is(err, fs.ErrNotExist) {
			return chain.Report{}, nil
		}
		return chain.Report{}, &chain.Damage{Seq: 1, Reason: "this home has a key, but its journal is gone"}
	}
	if err != nil {
		return chain.Report{}, wire.Errorf(wire.Internal, "the journal cannot be checked without its key: %v", err).Then("restore %s from a backup", keyFile)
	}
	return journal.VerifyFile(path, chain.Owner(journalKey(key)))
}

// VerifyExport checks the export at path, which must be signed by signer, or if
// that is empty by the home's own key. Only in a home with no key will any signer
// do, and then known is false.
func VerifyExport(home, path string, signer ed25519.PublicKey) (report chain.Report, known bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return report, false, wire.Errorf(wire.BadRequest, "%v", err).Then("give a file that brain log export wrote")
	}
	defer func() { _ = file.Close() }()
	if len(signer) > 0 {
		report, err = journal.VerifyExport(file, chain.SignedBy(signer))
		return report, true, err
	}
	key, err := identity.Load(filepath.Join(home, keyFile))
	if errors.Is(err, fs.ErrNotExist) {
		report, err = journal.VerifyExport(file, chain.Trust{})
		return report, false, err
	} else if err != nil {
		return report, false, err
	}
	if report, err = journal.VerifyExport(file, chain.Owner(journalKey(key))); err == nil {
		return report, true, nil
	}
	if _, seekErr := file.Seek(0, io.SeekStart); seekErr == nil {
		if other, otherErr := journal.VerifyExport(file, chain.Trust{}); otherErr == nil && !other.Signer.Equal(journalKey(key).Public()) {
			err = wire.Errorf("damaged", "first bad seq 1: the export is whole, but another brain signed it, with the key %x", []byte(other.Signer)).
				Then("if that is the key you expect, give it with --signer")
		}
	}
	return chain.Report{}, true, err
}
