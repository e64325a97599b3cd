package pins

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
)

// Secure starts TLS on a connection, and returns it only if the server passes the check.
func (p *Pin) Secure(ctx context.Context, conn net.Conn) (*tls.Conn, error) {
	// The check comes after the handshake, in which the server proves that it holds the key.
	secured := tls.Client(conn, &tls.Config{ServerName: p.host, InsecureSkipVerify: true})
	if err := secured.HandshakeContext(ctx); err != nil {
		return nil, fmt.Errorf("TLS failed: %w", err)
	}
	if err := p.check(secured.ConnectionState().PeerCertificates); err != nil {
		return nil, err
	}
	return secured, nil
}
