package x11

import (
	"bytes"
	"net"
	"strings"
	"testing"
)

func entry(family string, fields ...string) string {
	for _, field := range fields {
		family += string([]byte{0, byte(len(field))}) + field
	}
	return family
}

var authority = []byte(entry("\x01\x00", "other", "0", cookieScheme, "foreign") +
	entry("\x01\x00", "box", "0", "XDM-AUTHORIZATION-1", "scheme") +
	entry("\x01\x00", "box", "0", cookieScheme, "zero") +
	entry("\x01\x00", "box", "10", cookieScheme, "forwarded") +
	entry("\x00\x00", "\xc0\x00\x02\x01", "0", cookieScheme, "remote"))

func TestFindCookie(t *testing.T) {
	for _, tt := range []struct {
		ip     string
		number int
		want   string
	}{{"", 0, "zero"}, {"127.0.0.1", 10, "forwarded"}, {"192.0.2.1", 0, "remote"}, {"192.0.2.2", 0, ""}, {"", 1, ""}} {
		if got := findCookie(authority, "box", net.ParseIP(tt.ip), tt.number); string(got) != tt.want {
			t.Errorf("%s:%d has cookie %q, want %q", tt.ip, tt.number, got, tt.want)
		}
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(authority)
	f.Add(ledger{button: 1, keys: stroke{37, 50}, borrowed: stroke{93}}.encode())
	f.Add([]byte("[::1]:10.0"))
	f.Add([]byte(strings.Repeat("\x01\x00\x01\x01\x01\x01\x01\x00", 20)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if cookie := findCookie(data, "box", nil, 0); !bytes.Contains(data, cookie) {
			t.Errorf("cookie %q is not in the file", cookie)
		}
		if a, err := parseDisplay(string(data)); err == nil && !bytes.Contains(data, []byte(a.host)) {
			t.Errorf("host %q is not in the name", a.host)
		}
		if l, ok := parseLedger(data); ok && !bytes.Equal(l.encode(), data) {
			t.Errorf("ledger %+v is written as %v", l, l.encode())
		}
		if m, err := parseKeymap(data); err == nil {
			for symbol, keys := range m.strokes(1, 0) {
				if symbol == 0 || len(keys) > 3 {
					t.Errorf("symbol %x has stroke %v", symbol, keys)
				}
			}
		}
	})
}
