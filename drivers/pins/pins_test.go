package pins

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"os"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func selfSigned(t *testing.T, host string) []*x509.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{host}, NotAfter: time.Now().Add(time.Hour)}
	data, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	chain, err := x509.ParseCertificates(data)
	must(t, err)
	return chain
}

func TestPins(t *testing.T) {
	dir, first, second := t.TempDir(), selfSigned(t, "far"), selfSigned(t, "far")
	vouched, roots := [][]*x509.Certificate{selfSigned(t, "far"), selfSigned(t, "far")}, x509.NewCertPool()
	for _, chain := range vouched {
		roots.AddCert(chain[0])
	}
	check := func(host, service string, chain []*x509.Certificate, want string) {
		t.Helper()
		pin, err := Load(dir, host, service)
		if err == nil {
			pin.roots = roots
			err = pin.check(chain)
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Fatalf("the error is %v, want %q", err, want)
		}
	}
	for _, chain := range vouched {
		check("far", "vouched", chain, "")
		check("far", "vouched", first, "has changed")
	}
	check("other", "vouched", vouched[0], "")
	check("other", "vouched", vouched[1], "has changed")

	check("far", "a", first, "")
	check("far", "a", first, "")
	check("far", "a", second, "has changed")
	check("far", "b", second, "")
	check("far", "c", nil, "no certificate")

	pin, err := Load(dir, "far", "a")
	must(t, err)
	for content, want := range map[string]string{`{"version":2}`: "newer", `{"vers`: "cannot be read", `{}`: "cannot be read"} {
		must(t, os.WriteFile(pin.path, []byte(content), 0o600))
		check("far", "a", first, want)
	}
}
