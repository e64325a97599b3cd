// Package identity says who a brain, a limb or a relay is: an Ed25519 key, the
// texts that introduce one party to another, and TLS that pins a key.
//
// There is no certificate authority and nothing here reads a clock. Whether a
// key is welcome, or a ticket still good, is for the brain to decide.
package identity

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const keyFileVersion = 1

var keyEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// PublicKey names a party. It is comparable, and is text in JSON.
type PublicKey [ed25519.PublicKeySize]byte

// ParsePublicKey reads what String wrote.
func ParsePublicKey(s string) (PublicKey, error) {
	b, err := keyEncoding.DecodeString(s)
	if err != nil || len(b) != len(PublicKey{}) || PublicKey(b).String() != s {
		return PublicKey{}, fmt.Errorf("%.60q is not a public key, which is 52 characters of a-z and 2-7", s)
	}
	return PublicKey(b), nil
}

// String returns the key in lower-case base32.
func (p PublicKey) String() string { return keyEncoding.EncodeToString(p[:]) }

// Short returns the start of String, for logs and messages.
func (p PublicKey) Short() string { return p.String()[:10] }

// MarshalText implements encoding.TextMarshaler.
func (p PublicKey) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *PublicKey) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePublicKey(string(text))
	return err
}

// Verify reports whether sig is this key's signature of message.
func (p PublicKey) Verify(message, sig []byte) bool { return ed25519.Verify(p[:], message, sig) }

// Key is a party's private key.
type Key struct{ private ed25519.PrivateKey }

// NewKey returns a random key that is stored nowhere.
func NewKey() *Key {
	seed := make([]byte, ed25519.SeedSize)
	_, _ = rand.Read(seed) // never fails
	return &Key{ed25519.NewKeyFromSeed(seed)}
}

// Public returns the key's public half.
func (k *Key) Public() PublicKey { return PublicKey(k.private[ed25519.SeedSize:]) }

// String shows only the public half, so that a key is safe to log.
func (k *Key) String() string { return k.Public().String() }

// Sign signs message. The key also signs TLS handshakes, so start the message
// with a label that says what it is.
func (k *Key) Sign(message []byte) []byte { return ed25519.Sign(k.private, message) }

// Private returns the key itself, for a signer that labels its messages as Sign asks.
func (k *Key) Private() ed25519.PrivateKey { return k.private }

// Derive returns a secret that depends only on the key and the purpose, and
// reveals neither the key nor the secret of another purpose.
func (k *Key) Derive(purpose string) [32]byte {
	mac := hmac.New(sha256.New, k.private.Seed())
	mac.Write([]byte("limbic " + purpose))
	return [32]byte(mac.Sum(nil))
}

type keyFile struct {
	Version int    `json:"version"`
	Seed    []byte `json:"seed"`
}

// Load reads a key file. If there is none, the error matches fs.ErrNotExist.
func Load(path string) (*Key, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the key: %w", err)
	}
	return Parse(path, data)
}

// Parse reads the contents of a key file, which its errors call path.
func Parse(path string, data []byte) (*Key, error) {
	var f keyFile
	err := json.Unmarshal(data, &f)
	if f.Version > keyFileVersion {
		return nil, fmt.Errorf("the key file %s has version %d, and this program reads version %d; upgrade Limbic", path, f.Version, keyFileVersion)
	}
	if err != nil || f.Version != keyFileVersion || len(f.Seed) != ed25519.SeedSize {
		return nil, fmt.Errorf("the key file %s is damaged; restore it from a backup, or delete it and pair again", path)
	}
	return &Key{ed25519.NewKeyFromSeed(f.Seed)}, nil
}

// LoadOrCreate reads a key file, first making it with mode 0600 if there is
// none. Programs that race to make it all get the same key.
func LoadOrCreate(path string) (*Key, error) {
	if k, err := Load(path); !errors.Is(err, fs.ErrNotExist) {
		return k, err
	}
	if err := create(path); err != nil {
		return nil, fmt.Errorf("create the key file %s: %w", path, err)
	}
	return Load(path)
}

func create(path string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	tmp, err := os.CreateTemp(dir, filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(tmp.Name()) }()
	err = json.NewEncoder(tmp).Encode(keyFile{keyFileVersion, NewKey().private.Seed()})
	if err := errors.Join(err, tmp.Sync(), tmp.Close()); err != nil {
		return err
	}
	// Unlike a rename, a hard link never replaces a key that is already in use.
	if err := os.Link(tmp.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return os.Rename(tmp.Name(), path) // this file system has no hard links
	}
	if d, err := os.Open(dir); err == nil {
		_ = d.Sync() // not every system can sync a folder
		_ = d.Close()
	}
	return nil
}
