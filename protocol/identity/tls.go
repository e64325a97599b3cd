package identity

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"time"
)

// ErrWrongKey means that whoever answered does not hold the pinned key.
var ErrWrongKey = errors.New("the wrong key answered")

// ClientTLS proves k and accepts only a server that proves server.
func (k *Key) ClientTLS(server PublicKey, alpn string) *tls.Config {
	c := k.baseTLS(alpn, func(got PublicKey) error {
		if got != server {
			return fmt.Errorf("%w (%s, not %s)", ErrWrongKey, got.Short(), server.Short())
		}
		return nil
	})
	c.ServerName = "limbic"
	c.InsecureSkipVerify = true // the pin replaces names, dates and authorities
	return c
}

// ServerTLS proves k and accepts any client that proves an Ed25519 key. The
// caller must look that key up, with PeerKey, before trusting the client.
func (k *Key) ServerTLS(alpn string) *tls.Config {
	c := k.baseTLS(alpn, func(PublicKey) error { return nil })
	c.ClientAuth = tls.RequireAnyClientCert
	return c
}

// PeerKey returns the key that the other end of a handshake presented.
func PeerKey(state tls.ConnectionState) (PublicKey, error) {
	if len(state.PeerCertificates) > 0 {
		if key, ok := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey); ok {
			return PublicKey(key), nil
		}
	}
	return PublicKey{}, fmt.Errorf("%w (not an Ed25519 key)", ErrWrongKey)
}

func (k *Key) baseTLS(alpn string, check func(PublicKey) error) *tls.Config {
	// The certificate is only an envelope for the key: crypto/tls has no raw public keys.
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		NotBefore:    time.Unix(0, 0),
		NotAfter:     time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, k.private.Public(), k.private)
	if err != nil {
		panic(err) // the template is constant and every Key is valid
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: k.private}},
		NextProtos:             []string{alpn},
		SessionTicketsDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			key, err := PeerKey(state)
			if err != nil {
				return err
			}
			if state.NegotiatedProtocol != alpn {
				return fmt.Errorf("the other end does not speak %s", alpn)
			}
			return check(key)
		},
	}
}
