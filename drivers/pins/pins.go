// Package pins remembers the certificate that a far desktop's server showed first, and
// refuses another. Making the connection is left to the drivers.
package pins

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"limbic/protocol/wire"
)

const version = 1

// Pin is what is known of one server. Each has a file, so to forget one is to delete it.
type Pin struct {
	path, host string
	known      bool
	record     record
	roots      *x509.CertPool // nil for the system's
}

type record struct {
	Version int    `json:"version"`
	Host    string `json:"host"`             // for a person who reads the file
	SHA256  string `json:"sha256,omitempty"` // empty if an authority vouches for the server
}

// Load reads the pin for a service, which is any text that tells it from the others on its host.
func Load(stateDir, host, service string) (*Pin, error) {
	if stateDir == "" {
		return nil, wire.Errorf(wire.Internal, "there is no folder to keep certificates in").Then("set LIMBIC_HOME")
	}
	name := sha256.Sum256([]byte(host + "\x00" + service))
	p := &Pin{host: host, path: filepath.Join(stateDir, "pins", fmt.Sprintf("%x.json", name[:12]))}
	data, err := os.ReadFile(p.path)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &p.record)
	}
	switch {
	case p.record.Version > version:
		return nil, wire.Errorf(wire.NoDisplay, "%s was written by a newer Limbic", p.path).Then("upgrade the limb")
	case err != nil || p.record.Version != version:
		return nil, wire.Errorf(wire.NoDisplay, "its pinned certificate cannot be read").Then("repair or delete %s", p.path)
	}
	p.known = true
	return p, nil
}

// Known reports whether the server has shown a certificate before.
func (p *Pin) Known() bool { return p.known }

// Refuse returns the error for a server that is not as it was.
func (p *Pin) Refuse(change string) error {
	return wire.Errorf(wire.NoDisplay, "%s, so no password was sent", change).
		Then("someone may be intercepting the connection; if the server's owner made that change, delete %s and repeat", p.path)
}

// check accepts the chain of a finished TLS handshake if the system's authorities vouch
// for it, if it is the pinned one, or if it is the first, which it then pins.
func (p *Pin) check(chain []*x509.Certificate) error {
	if len(chain) == 0 {
		return p.Refuse("it showed no certificate")
	}
	options := x509.VerifyOptions{DNSName: p.host, Roots: p.roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	sum := sha256.Sum256(chain[0].Raw)
	now := record{version, p.host, hex.EncodeToString(sum[:])}
	if p.known && now == p.record {
		return nil
	}
	if _, err := chain[0].Verify(options); err == nil {
		now.SHA256 = ""
	} else if p.known {
		return p.Refuse("its certificate has changed to one with the SHA-256 " + now.SHA256)
	}
	if now == p.record {
		return nil
	}
	if err := p.save(now); err != nil {
		return wire.Errorf(wire.Internal, "cannot pin its certificate: %v", err).Then("make %s writable", filepath.Dir(p.path))
	}
	p.known, p.record = true, now
	return nil
}

func (p *Pin) save(r record) error {
	if err := os.MkdirAll(filepath.Dir(p.path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(p.path), ".new")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(json.NewEncoder(file).Encode(r), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), p.path)
}
