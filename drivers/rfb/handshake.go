package rfb

import (
	"context"
	"crypto/aes"
	"crypto/des"
	"crypto/md5"
	"crypto/rand"
	"errors"
	"fmt"
	"image"
	"math/big"
	"math/bits"
	"slices"

	"limbic/drivers/pins"
	"limbic/protocol/wire"
)

// The security types, and from 256 on the subtypes of VeNCrypt.
const (
	secNone     = 1
	secVNC      = 2
	secAnonTLS  = 18
	secVeNCrypt = 19
	secApple    = 30

	secPlain     = 256
	secTLSNone   = 257
	secTLSPlain  = 259
	secX509None  = 260
	secX509VNC   = 261
	secX509Plain = 262
)

// errOtherType means that VeNCrypt led nowhere, and a new connection may do without it.
var errOtherType = errors.New("no subtype of VeNCrypt suits")

// handshake takes a link from the server's greeting to the size of its screen.
// It reads no further than it must, since TLS may take over the stream.
type handshake struct {
	reader
	link       *link
	config     Config
	pin        *pins.Pin
	noVeNCrypt bool
	minor      int // of the version
}

func (h *handshake) send(fields ...any) {
	if h.err == nil {
		_, h.err = h.link.Write(pack(fields...))
	}
}

func (h *handshake) run(ctx context.Context) (size image.Point, err error) {
	h.from = h.link.Conn
	var major int
	if _, err := fmt.Sscanf(string(h.take(12)), "RFB %3d.%3d\n", &major, &h.minor); h.err != nil {
		return size, h.err
	} else if err != nil || major < 3 {
		return size, wire.Errorf(wire.NoDisplay, "what answers there is not a VNC server").Then("check the port; display N is on 5900+N")
	}
	switch {
	case major > 3 || h.minor >= 8: // Apple says 3.889, and RealVNC 4 or 5
		h.minor = 8
	case h.minor != 7:
		h.minor = 3
	}
	h.send(fmt.Appendf(nil, "RFB 003.%03d\n", h.minor))

	kind, err := h.negotiate()
	if err == nil {
		err = h.logIn(ctx, kind)
	}
	if err != nil {
		return size, err
	}
	const shared, formatSize = true, 16
	h.send(shared)
	size = h.point()
	h.skip(formatSize)
	h.text() // the desktop's name
	return size, h.err
}

func (h *handshake) negotiate() (kind uint32, err error) {
	var offered []uint32
	if h.minor == 3 {
		offered = []uint32{h.u32()}
	} else {
		for range h.u8() {
			offered = append(offered, uint32(h.u8()))
		}
	}
	if h.err != nil {
		return 0, h.err
	}
	if len(offered) == 0 || offered[0] == 0 {
		return 0, wire.Errorf(wire.NoDisplay, "it turned the connection away: %.200q", h.text()).
			Then("wait a minute if logins have failed, or see the server's log")
	}
	if kind = secVeNCrypt; h.noVeNCrypt || !slices.Contains(offered, kind) {
		if kind, err = h.choose(offered); err != nil {
			return 0, err
		}
	}
	if h.minor > 3 {
		h.send(byte(kind))
	}
	if kind != secVeNCrypt {
		return kind, nil
	}

	h.skip(2) // the server's highest version
	h.send([]byte{0, 2})
	var subtypes []uint32
	if h.u8() == 0 {
		for range h.u8() {
			subtypes = append(subtypes, h.u32())
		}
	}
	if h.err != nil {
		return 0, h.err
	}
	if kind, err = h.choose(subtypes); err == nil {
		h.send(kind)
	} else if _, failed := h.choose(offered); failed == nil {
		err = errOtherType
	}
	return kind, err
}

// choose picks the safest type that the credentials allow.
func (h *handshake) choose(offered []uint32) (uint32, error) {
	preferred := []uint32{secX509Plain, secX509VNC, secX509None}
	if !h.pin.Known() {
		preferred = append(preferred, secApple, secVNC, secNone)
		if h.link.private {
			preferred = append(preferred, secPlain)
		}
	}
	var lacking error
	for _, kind := range preferred {
		switch {
		case !slices.Contains(offered, kind):
		case h.config.User == "" && (kind == secX509Plain || kind == secApple || kind == secPlain):
			lacking = wire.Errorf(wire.NoDisplay, "it asks for a user and a password, and no user was given").
				Then("set LIMBIC_VNC_USER and LIMBIC_VNC_PASSWORD for the limb")
		case h.config.Password == "" && kind != secNone && kind != secX509None:
			lacking = wire.Errorf(wire.NoDisplay, "it asks for a password, and none was given").Then("set LIMBIC_VNC_PASSWORD for the limb")
		default:
			return kind, nil
		}
	}
	const next = "have the server offer X509Vnc, or VncAuth through an SSH tunnel"
	switch {
	case lacking != nil:
		return 0, lacking
	case h.pin.Known():
		return 0, h.pin.Refuse("it had a certificate before and offers none now")
	case slices.Contains(offered, secPlain):
		return 0, wire.Errorf(wire.NoDisplay, "it asks for the password to cross the network unencrypted").Then(next)
	case slices.ContainsFunc(offered, func(k uint32) bool { return k == secAnonTLS || k >= secTLSNone && k <= secTLSPlain }):
		return 0, wire.Errorf(wire.NoDisplay, "it offers only anonymous TLS, which Limbic does not speak").Then(next)
	}
	return 0, wire.Errorf(wire.NoDisplay, "it offers only the security types %v, which Limbic does not speak", offered).Then(next)
}

func (h *handshake) logIn(ctx context.Context, kind uint32) error {
	if kind >= secX509None {
		if h.u8() == 0 {
			h.fail("a refusal to start TLS")
			return h.err
		}
		secured, err := h.pin.Secure(ctx, h.link.Conn)
		if err != nil {
			return err
		}
		h.link.Conn, h.from = secured, secured
	}
	user, password := []byte(h.config.User), []byte(h.config.Password)
	switch kind {
	case secNone:
		if h.minor < 8 {
			return h.err
		}
	case secVNC, secX509VNC:
		h.send(answerChallenge(h.take(16), password))
	case secPlain, secX509Plain:
		h.send(uint32(len(user)), uint32(len(password)), user, password)
	case secApple:
		if err := h.apple(user, password); err != nil {
			return err
		}
	}
	if h.u32() == 0 {
		return h.err
	}
	reason := ""
	if h.minor == 8 {
		reason = fmt.Sprintf(" (%.200q)", h.text())
	}
	return wire.Errorf(wire.NoDisplay, "it refused the login%s", reason).
		Then("correct the password in LIMBIC_VNC_PASSWORD, and LIMBIC_VNC_USER if the server has accounts")
}

// answerChallenge uses the first eight bytes of the password, each with its bits reversed.
func answerChallenge(challenge, password []byte) []byte {
	var key [des.BlockSize]byte
	for i := range copy(key[:], password) {
		key[i] = bits.Reverse8(key[i])
	}
	cipher, _ := des.NewCipher(key[:]) // fails only for a key of another size
	for block := range slices.Chunk(challenge, des.BlockSize) {
		cipher.Encrypt(block, block)
	}
	return challenge
}

// apple sends the account under a key that Diffie-Hellman agrees.
func (h *handshake) apple(user, password []byte) error {
	const field, minKey, maxKey = 64, 64, 1024 // bytes
	if max(len(user), len(password)) >= field {
		return wire.Errorf(wire.NoDisplay, "a Mac takes a user and a password of at most %d bytes", field-1).Then("use another account")
	}
	generator, length := big.NewInt(int64(h.u16())), h.u16()
	if length < minKey || length > maxKey {
		h.fail("a key of %d bytes", length)
		return h.err
	}
	prime := new(big.Int).SetBytes(h.take(length))
	theirs := new(big.Int).SetBytes(h.take(length))
	if generator.BitLen() < 2 || prime.BitLen() <= 8*(minKey-1) || theirs.BitLen() < 2 || new(big.Int).Sub(prime, theirs).Cmp(big.NewInt(1)) <= 0 {
		h.fail("a key that would hide nothing")
		return h.err
	}
	secret, err := rand.Int(rand.Reader, prime)
	if err != nil {
		return err
	}
	power := func(base *big.Int) []byte {
		return new(big.Int).Exp(base, secret, prime).FillBytes(make([]byte, length))
	}
	key := md5.Sum(power(theirs))
	cipher, _ := aes.NewCipher(key[:]) // fails only for a key of another size
	account := make([]byte, 2*field)
	_, _ = rand.Read(account)
	copy(account, append(user, 0))
	copy(account[field:], append(password, 0))
	for block := range slices.Chunk(account, aes.BlockSize) {
		cipher.Encrypt(block, block)
	}
	h.send(account, power(generator))
	return nil
}
