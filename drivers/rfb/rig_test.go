package rfb

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"image"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"limbic/drivers/desktop"
	"limbic/drivers/drivertest"
	"limbic/drivers/x11"
	"limbic/protocol/wire"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func configOf(t testing.TB, desk *drivertest.Desktop) Config {
	return Config{Addr: desk.Getenv("DESK_VNC_ADDR"), Password: desk.Getenv("DESK_VNC_PASSWORD"), StateDir: t.TempDir()}
}

func connected(t testing.TB, config Config, encodings ...int32) *Driver {
	t.Helper()
	if encodings == nil {
		encodings = pictureEncodings
	}
	d, err := open(bounded(t), config, encodings)
	must(t, err)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

// refused checks that opening fails with all the words, and never shows the password.
func refused(t *testing.T, config Config, words ...string) error {
	t.Helper()
	d, err := Open(bounded(t), config)
	if err == nil {
		_ = d.Close()
		t.Fatalf("it opened, but should have said %q", words)
	}
	for _, word := range words {
		if !wire.Is(err, wire.NoDisplay) || !strings.Contains(err.Error(), word) || config.Password != "" && strings.Contains(err.Error(), config.Password) {
			t.Fatalf("the error is %q, want %q in it", err, word)
		}
	}
	return err
}

func sent(t testing.TB, want wire.Delivered) func(wire.Delivered, error) {
	return func(delivered wire.Delivered, err error) {
		t.Helper()
		if delivered != want || err != nil {
			t.Fatalf("delivered %s, want %s: %v", delivered, want, err)
		}
	}
}

func click(t testing.TB, d *Driver, at image.Point) {
	t.Helper()
	sent(t, wire.Yes)(d.Point(bounded(t), desktop.Pointer{At: at, Held: desktop.Left}, desktop.Pointer{At: at}))
}

func whole(t testing.TB, d desktop.Driver) *image.RGBA {
	t.Helper()
	size, err := d.Size(bounded(t))
	must(t, err)
	picture, err := d.Capture(bounded(t), image.Rectangle{Max: size})
	must(t, err)
	if !picture.Opaque() {
		t.Fatal("the picture has holes")
	}
	return picture
}

// exact waits until the driver's picture is the X server's own.
func exact(t *testing.T, desk *drivertest.Desktop, d *Driver) {
	t.Helper()
	truth, err := x11.Open(desk.Display, desk.XAuthority)
	must(t, err)
	defer func() { _ = truth.Close() }()
	var moves int
	var wrong image.Rectangle
	defer func() {
		if !wrong.Empty() {
			t.Log("they differ in", wrong)
		}
	}()
	drivertest.Until(t, "the pictures to be the same", func() bool {
		// TigerVNC draws the pointer into the frames of a client that did not move it last.
		moves++
		sent(t, wire.Yes)(d.Point(bounded(t), desktop.Pointer{At: image.Pt(moves%2, 5)}))
		got, want := whole(t, d), whole(t, truth)
		if got.Rect != want.Rect {
			return false
		}
		f := frame{pixels: got}
		for y := range want.Rect.Dy() {
			f.put(0, y, want.Pix[y*want.Stride:][:want.Stride])
		}
		wrong = f.changed
		return wrong.Empty()
	})
}

func listen(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// x11vnc serves a desktop's display without a password.
func x11vnc(t *testing.T, desk *drivertest.Desktop, args ...string) Config {
	free := listen(t)
	port := fmt.Sprint(free.Addr().(*net.TCPAddr).Port)
	must(t, free.Close())
	ready := filepath.Join(t.TempDir(), "ready")
	drivertest.Start(t, desk.Command(append([]string{"x11vnc", "-listen", "127.0.0.1", "-no6", "-noipv6", "-rfbportv6", "-1", "-rfbport", port,
		"-nopw", "-norc", "-forever", "-shared", "-quiet", "-nonap", "-noshm", "-flag", ready}, args...)...))
	drivertest.Until(t, "x11vnc to listen", func() bool {
		_, err := os.Stat(ready)
		return err == nil
	})
	return Config{Addr: "127.0.0.1:" + port, StateDir: t.TempDir()}
}

// certify writes a new key and a certificate for it, which no authority has signed.
func certify(t testing.TB, certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotBefore: time.Now(), NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	must(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
}

// tiger starts a bare TigerVNC with the password "secret12".
func tiger(t *testing.T, args ...string) Config {
	free := listen(t)
	addr := free.Addr().(*net.TCPAddr)
	must(t, free.Close())
	nowhere := &drivertest.Desktop{}
	encode := nowhere.Command("tigervncpasswd", "-f")
	encode.Stdin = strings.NewReader("secret12\n")
	encoded, err := encode.Output()
	must(t, err)
	passwords := filepath.Join(t.TempDir(), "passwords")
	must(t, os.WriteFile(passwords, encoded, 0o600))
	server := nowhere.Command(append([]string{"Xtigervnc", "-displayfd", "1", "-nolisten", "tcp", "-geometry", "320x200", "-interface", "127.0.0.1",
		"-UseIPv6=0", "-UseBlacklist=0", "-rfbport", fmt.Sprint(addr.Port), "-PasswordFile", passwords}, args...)...)
	out, err := server.StdoutPipe()
	must(t, err)
	drivertest.Start(t, server)
	var display int
	_, err = fmt.Fscan(out, &display)
	must(t, err)
	return Config{Addr: addr.String(), Password: "secret12", StateDir: t.TempDir()}
}
