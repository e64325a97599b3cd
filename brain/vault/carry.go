package vault

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"

	"filippo.io/age"

	"limbic/limb/host/statefile"
	"limbic/protocol/wire"
)

// MinPassphrase is the fewest bytes in a passphrase that guards a key.
const MinPassphrase = 8

// Carrier takes a vault's key from one machine to another, as an age file under a passphrase.
type Carrier struct {
	KeyFile string // as for Open
	// Passphrase is called only if there is a key to carry. With none, or with "", the key stays behind.
	Passphrase func() (string, error)
}

func (c Carrier) passphrase() (string, error) {
	if c.Passphrase == nil {
		return "", nil
	}
	return c.Passphrase()
}

// Wrap returns the key of a home's vault under the passphrase, or nil if it stays behind, and how many secrets it opens.
func (c Carrier) Wrap(home string) (wrapped []byte, secrets int, err error) {
	stored, err := load(home)
	if err != nil || !stored.sealed() {
		return nil, 0, err
	}
	passphrase, err := c.passphrase()
	if err != nil || passphrase == "" {
		return nil, stored.count(), err
	} else if len(passphrase) < MinPassphrase {
		return nil, 0, wire.Errorf(wire.BadRequest, "the passphrase has fewer than %d characters", MinPassphrase).Then("use several words")
	}
	key, err := stored.Key.or(c.KeyFile).read(home)
	if err == nil {
		_, err = stored.open(key)
	}
	if err != nil {
		return nil, 0, err
	}
	lock, _ := age.NewScryptRecipient(passphrase) // it is not empty
	var out bytes.Buffer
	w, err := age.Encrypt(&out, lock)
	if err == nil {
		_, err = w.Write(key)
		err = errors.Join(err, w.Close())
	}
	return out.Bytes(), stored.count(), err
}

// Unwrap gives the vault that was unpacked in stage, on its way to home, a key on this machine, if it can.
// It returns how many secrets the vault has, and whether they can be opened.
func (c Carrier) Unwrap(stage, home string, wrapped []byte) (secrets int, opens bool, err error) {
	stored, err := load(stage)
	if err != nil || !stored.sealed() {
		return 0, false, err
	}
	secrets = stored.count()
	at := stored.Key.or(c.KeyFile)
	if key, err := at.read(home); err == nil {
		_, err = stored.open(key)
		opens = err == nil
	}
	if !opens {
		key, err := c.unwrap(wrapped)
		if key == nil || err != nil {
			return secrets, false, err
		}
		if at, _, err = store(stage, c.KeyFile, key); err != nil {
			return secrets, false, err
		}
	}
	stored.Key = at
	return secrets, true, statefile.Save(filepath.Join(stage, FileName), stored)
}

// Try reports whether a passphrase was given for a wrapped key. A wrong one is an error.
func (c Carrier) Try(wrapped []byte) (opens bool, err error) {
	key, err := c.unwrap(wrapped)
	return key != nil, err
}

func (c Carrier) unwrap(wrapped []byte) (key []byte, err error) {
	if len(wrapped) == 0 {
		return nil, nil
	}
	passphrase, err := c.passphrase()
	if err != nil || passphrase == "" {
		return nil, err
	}
	opener, _ := age.NewScryptIdentity(passphrase) // it is not empty
	r, err := age.Decrypt(bytes.NewReader(wrapped), opener)
	if err == nil {
		key, err = io.ReadAll(r)
	}
	if err != nil || len(key) != keySize {
		return nil, wire.Errorf(wire.BadRequest, "that is not the backup's passphrase, so nothing was restored").Then("give the right one, or none to do without the secrets")
	}
	return key, nil
}

func (c contents) count() (sealed int) {
	for _, e := range c.Entries {
		if e.Sealed != nil {
			sealed++
		}
	}
	return sealed
}
