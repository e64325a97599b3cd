package rdp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"limbic/drivers/pins"
	"limbic/protocol/wire"
)

const defaultPort = "3389"

type address struct{ host, port string }

func (a address) String() string { return net.JoinHostPort(a.host, a.port) }

// CheckAddr reports what is wrong with an address. It may be host or host:port.
func CheckAddr(addr string) error {
	_, err := parseAddr(addr)
	return err
}

// parseAddr never quotes the address, in case a password is in it.
func parseAddr(addr string) (address, error) {
	if regexp.MustCompile(`(?i)@|password=|\s/p:`).MatchString(addr) {
		return address{}, wire.Errorf(wire.BadRequest, "an RDP address must not hold a password or a user").
			Then("give only the host, and put them in LIMBIC_RDP_PASSWORD and LIMBIC_RDP_USER")
	}
	if ip, err := netip.ParseAddr(addr); err == nil && ip.Zone() == "" {
		return address{ip.String(), defaultPort}, nil
	}
	if parts := regexp.MustCompile(`^(?:rdp://)?(?:\[([[:xdigit:]:.]+)\]|(\w[\w.-]*))(?::(\d{1,5}))?/?$`).FindStringSubmatch(addr); parts != nil {
		if port, err := strconv.ParseUint(cmp.Or(parts[3], defaultPort), 10, 16); err == nil && port > 0 {
			return address{strings.ToLower(parts[1] + parts[2]), strconv.Itoa(int(port))}, nil
		}
	}
	return address{}, wire.Errorf(wire.BadRequest, "that is not the address of an RDP server").Then("give host or host:port")
}

// fingerprint checks the server's certificate against its pin, on a connection of its own that
// carries no credentials, and returns the certificate's SHA-256 as FreeRDP writes it.
func (a address) fingerprint(ctx context.Context, stateDir string) (string, error) {
	pin, err := pins.Load(stateDir, a.host, "rdp "+a.port)
	if err != nil {
		return "", err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", a.String())
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	// A TPKT header, an X.224 connection request, and RDP's request for TLS or CredSSP.
	const request = "\x03\x00\x00\x13" + "\x0e\xe0\x00\x00\x00\x00\x00" + "\x01\x00\x08\x00\x03\x00\x00\x00"
	if _, err := io.WriteString(conn, request); err != nil {
		return "", err
	}
	if secure, err := agreesToTLS(conn); err != nil {
		return "", err
	} else if !secure && pin.Known() {
		return "", pin.Refuse("it had a certificate before and offers none now")
	} else if !secure {
		return "", wire.Errorf(wire.NoDisplay, "it offers neither TLS nor NLA, so it cannot be told from an impostor").Then("turn on TLS or NLA there")
	}
	secured, err := pin.Secure(ctx, conn)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(secured.ConnectionState().PeerCertificates[0].Raw)
	return strings.ReplaceAll(fmt.Sprintf("% x", sum), " ", ":"), nil
}

// agreesToTLS reads the connection confirm, which has the request's layout.
func agreesToTLS(from io.Reader) (bool, error) {
	const header, bare, full, confirm, agreement = 4, 11, 19, 0xd0, 2
	var answer [full]byte
	_, err := io.ReadFull(from, answer[:header])
	length := binary.BigEndian.Uint16(answer[2:])
	if err == nil && answer[0] == 3 && (length == bare || length == full) {
		_, err = io.ReadFull(from, answer[header:length])
	}
	if err != nil || answer[5] != confirm {
		return false, wire.Errorf(wire.NoDisplay, "what answers there is not an RDP server").Then("check the port, which is usually %s", defaultPort)
	}
	return answer[bare] == agreement && binary.LittleEndian.Uint32(answer[full-4:]) != 0, nil
}
