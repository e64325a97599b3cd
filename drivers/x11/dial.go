package x11

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/jezek/xgb"

	"limbic/protocol/wire"
)

const (
	openLimit    = 2 * time.Second // for a server to accept and greet
	maxAuthority = 1 << 20         // bytes read of a cookie file
	cookieScheme = "MIT-MAGIC-COOKIE-1"
	firstTCPPort = 6000
)

// address is a parsed DISPLAY.
type address struct {
	host           string // empty for this machine, or the path of a socket
	number, screen int
}

func parseDisplay(display string) (address, error) {
	parts := regexp.MustCompile(`^(?:(?:unix|tcp)/)?\[?(.*?)\]?:(\d{1,5})(?:\.(\d{1,3}))?$`).FindStringSubmatch(display)
	if parts == nil {
		return address{}, errors.New("that is not the name of a display")
	}
	a := address{host: parts[1]}
	if a.host == "unix" {
		a.host = ""
	}
	a.number, _ = strconv.Atoi(parts[2])
	a.screen, _ = strconv.Atoi(parts[3])
	return a, nil
}

func (a address) dial(ctx context.Context) (net.Conn, error) {
	dialer, number := net.Dialer{Timeout: openLimit}, strconv.Itoa(a.number)
	switch {
	case a.host == "":
		path := "/tmp/.X11-unix/X" + number
		if runtime.GOOS == "linux" {
			if conn, err := dialer.DialContext(ctx, "unix", "@"+path); err == nil {
				return conn, nil
			}
		}
		return dialer.DialContext(ctx, "unix", path)
	case a.host[0] == '/':
		return dialer.DialContext(ctx, "unix", a.host+":"+number)
	}
	return dialer.DialContext(ctx, "tcp", net.JoinHostPort(a.host, strconv.Itoa(firstTCPPort+a.number)))
}

// findCookie picks, from the entries of an authority file, the cookie for a
// display on this machine (by its name) or on another (by its IP address).
func findCookie(file []byte, hostname string, ip net.IP, number int) []byte {
	const familyIPv4, familyIPv6, familyLocal, familyAny = 0, 6, 256, 0xffff
	for len(file) >= 2 {
		family := binary.BigEndian.Uint16(file)
		file = file[2:]
		var fields [4][]byte // address, display number, scheme, cookie
		for i := range fields {
			if len(file) < 2 || len(file)-2 < int(binary.BigEndian.Uint16(file)) {
				return nil
			}
			end := 2 + int(binary.BigEndian.Uint16(file))
			fields[i], file = file[2:end], file[end:]
		}
		local := ip == nil || ip.IsLoopback()
		here := family == familyAny || family == familyLocal && local && string(fields[0]) == hostname ||
			(family == familyIPv4 || family == familyIPv6) && ip != nil && ip.Equal(fields[0])
		if here && string(fields[2]) == cookieScheme && (len(fields[1]) == 0 || string(fields[1]) == strconv.Itoa(number)) {
			return fields[3]
		}
	}
	return nil
}

func readCookie(path string, server net.Addr, number int) ([]byte, error) {
	if path == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		path = filepath.Join(home, ".Xauthority")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	entries, err := io.ReadAll(io.LimitReader(file, maxAuthority))
	if err != nil {
		return nil, err
	}
	var ip net.IP
	if tcp, ok := server.(*net.TCPAddr); ok {
		ip = tcp.IP
	}
	hostname, _ := os.Hostname()
	if cookie := findCookie(entries, hostname, ip, number); cookie != nil {
		return cookie, nil
	}
	return nil, fmt.Errorf("%s has no cookie for this display", path)
}

// connect dials and authenticates. It leaves a deadline on the socket for the caller to lift.
func connect(ctx context.Context, a address, xauthority string) (*socket, *xgb.Conn, error) {
	adaptXGB()
	raw, err := a.dial(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	// A server may admit a client without a cookie, so only its refusal is an error.
	cookie, noCookie := readCookie(xauthority, raw.RemoteAddr(), a.number)
	sock := &socket{Conn: raw, in: bufio.NewReader(raw), greeting: greeting(cookie)}
	_ = raw.SetDeadline(time.Now().Add(openLimit))
	conn, err := xgb.NewConnNet(sock)
	if err == nil {
		return sock, conn, nil
	}
	_ = raw.Close()
	if _, failed := errors.AsType[net.Error](err); failed || errors.Is(err, io.EOF) {
		return nil, nil, fmt.Errorf("its server did not answer: %w", err)
	}
	cause := bytes.TrimSpace([]byte(err.Error()))
	if noCookie != nil {
		cause = fmt.Appendf(cause, " (%v)", noCookie)
	}
	return nil, nil, wire.Errorf(wire.NoDisplay, "%s", cause).Then("set XAUTHORITY to the cookie file of that desktop session")
}

func greeting(cookie []byte) []byte {
	const littleEndian, protocolVersion = 'l', 11
	scheme := []byte(cookieScheme)
	if cookie == nil {
		scheme = nil
	}
	head := []byte{littleEndian, 0, protocolVersion, 0, 0, 0, 0, 0, 0, 0, 0, 0}
	xgb.Put16(head[6:], uint16(len(scheme)))
	xgb.Put16(head[8:], uint16(len(cookie)))
	return slices.Concat(head, padded(scheme), padded(cookie))
}

func padded(b []byte) []byte { return slices.Concat(b, make([]byte, xgb.Pad(len(b))-len(b))) }
