package rdp

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"image"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"limbic/drivers/desktop"
	"limbic/drivers/drivertest"
	"limbic/protocol/wire"
)

var size = image.Pt(1920, 1080)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func xrdp(t *testing.T) (*drivertest.Desktop, Config) {
	t.Parallel()
	desk := drivertest.Desk(t, "rdp", "DESK_SIZE="+screenSize)
	return desk, Config{desk.Getenv("DESK_RDP_ADDR"), desk.Getenv("DESK_RDP_USER"), desk.Getenv("DESK_RDP_PASSWORD"), t.TempDir()}
}

func connected(t *testing.T, config Config) *Driver {
	t.Helper()
	d, err := Open(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func refused(t *testing.T, config Config, words string) error {
	t.Helper()
	d, err := Open(t.Context(), config)
	if err == nil {
		_ = d.Close()
	}
	if !wire.Is(err, wire.NoDisplay) || !strings.Contains(err.Error(), words) || config.Password != "" && strings.Contains(err.Error(), config.Password) {
		t.Fatalf("the error is %v, want %q in it", err, words)
	}
	return err
}

func sent(t *testing.T) func(wire.Delivered, error) {
	return func(delivered wire.Delivered, err error) {
		t.Helper()
		if delivered != wire.Yes || err != nil {
			t.Fatalf("delivered %s: %v", delivered, err)
		}
	}
}

func TestConform(t *testing.T) {
	desk, config := xrdp(t)
	drivertest.Conform(t, desk, connected(t, config))
}

func TestKeysAndTheSessionsEnd(t *testing.T) {
	desk, config := xrdp(t)
	term, d := desk.Terminal(t), connected(t, config)
	var text, want string
	for c := ' '; c <= '~'; c++ {
		text += string([]rune{c, c})
	}
	for range 2 {
		sent(t)(d.Type(t.Context(), text))
		want += text
		term.Expect(t, want)
		sent(t)(d.Press(t.Context(), wire.Chord{Key: "CapsLock"}, nil))
	}
	for _, chord := range []wire.Chord{{Key: "é"}, {Key: "F13"}} {
		if delivered, err := d.Press(t.Context(), chord, nil); delivered != wire.No || !wire.Is(err, wire.Unsupported) {
			t.Errorf("%v: delivered %s: %v", chord, delivered, err)
		}
	}

	for _, c := range []*child{d.server, d.client} {
		for _, name := range []string{"cmdline", "environ"} {
			data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", c.cmd.Process.Pid, name))
			if must(t, err); len(data) == 0 || bytes.Contains(data, []byte(config.Password)) || bytes.Contains(data, []byte("/p:")) {
				t.Errorf("the %s of %s is %q", name, c.cmd.Path, data)
			}
		}
	}

	var told atomic.Bool
	d.Watch(func(area image.Rectangle) { told.CompareAndSwap(false, area.Empty() && !d.Alive()) })
	desk.Run(t, "tigervncconfig", "-disconnect") // xrdp ends the session when it loses its desktop
	drivertest.Until(t, "word of the session's end", told.Load)
	if delivered, err := d.Point(t.Context(), desktop.Pointer{}); delivered != wire.No || !wire.Is(err, wire.Crashed) {
		t.Errorf("with no session, delivered %s: %v", delivered, err)
	}
	if _, err := d.Capture(t.Context(), image.Rectangle{Max: size}); !wire.Is(err, wire.Crashed) {
		t.Errorf("with no session, a capture gave %v", err)
	}
	must(t, d.Close())
	if _, err := os.Stat(d.home); err == nil || d.server.running() {
		t.Error("the display or its folder outlived Close")
	}
}

// logins counts the passwords that xrdp has passed on to its desktop.
func logins(t *testing.T, desk *drivertest.Desktop, outcome string) int {
	log, err := os.ReadFile(filepath.Join(desk.Getenv("DESK_DIR"), "xrdp-detail.log"))
	must(t, err)
	return bytes.Count(log, []byte("VNC password "+outcome))
}

// unchecked runs FreeRDP as if the server had just passed the check, and returns why it gave up.
func unchecked(t *testing.T, config Config, fingerprint string) error {
	where, err := parseAddr(config.Addr)
	must(t, err)
	freerdp, err := Find()
	must(t, err)
	d := &Driver{home: t.TempDir()}
	defer func() { _ = d.Close() }()
	display, err := d.startDisplay(t.Context())
	must(t, err)
	must(t, d.startClient(t.Context(), freerdp, display, where, fingerprint, config))
	drivertest.Until(t, "FreeRDP to give up", func() bool { return !d.client.running() })
	return refusal(d.client.lastWords())
}

func TestFreeRDPNeverGoesOnWithoutTLS(t *testing.T) {
	t.Parallel()
	listener := listen(t)
	var requests, more atomic.Int64
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = conn.Read(make([]byte, 256))
			requests.Add(1)
			_, _ = io.WriteString(conn, withoutTLS)
			n, _ := conn.Read(make([]byte, 256))
			more.Add(int64(n))
			_ = conn.Close()
		}
	})
	err := unchecked(t, Config{Addr: listener.Addr().String(), User: "ann", Password: "secret"}, "aa:bb")
	must(t, listener.Close())
	if serving.Wait(); requests.Load() == 0 || more.Load() > 0 {
		t.Errorf("after %d requests it sent %d more bytes: %v", requests.Load(), more.Load(), err)
	}
}

func TestChangedCertificate(t *testing.T) {
	desk, config := xrdp(t)
	where, err := parseAddr(config.Addr)
	must(t, err)
	pinned, err := where.fingerprint(t.Context(), config.StateDir)
	must(t, err)
	desk.Run(t, "openssl", "req", "-x509", "-new", "-key", filepath.Join(desk.Getenv("DESK_DIR"), "rdp.key"),
		"-subj", "/CN=localhost", "-out", desk.Getenv("DESK_RDP_CERT"))
	changed := refused(t, config, "certificate has changed")

	// A server that changes between the check and FreeRDP's own connection gets nothing either.
	if err := unchecked(t, config, pinned); !strings.Contains(err.Error(), "pinned certificate") || logins(t, desk, "") > 0 {
		t.Fatalf("after %d logins: %v", logins(t, desk, ""), err)
	}

	must(t, os.Remove(regexp.MustCompile(`delete (\S+)`).FindStringSubmatch(changed.Error())[1]))
	connected(t, config)
	drivertest.Until(t, "the login", func() bool { return logins(t, desk, "ok") == 1 })
}

// With NLA, as on Windows, the password is judged before there is a session.
func TestWrongPassword(t *testing.T) {
	t.Parallel()
	const password = `right pass,é"\`
	desk := drivertest.X11(t, drivertest.Options{})
	accounts := filepath.Join(t.TempDir(), "sam")
	must(t, os.WriteFile(accounts, []byte(desk.Run(t, "winpr-hash", "-u", "ann", "-p", password, "-f", "sam")+"\n"), 0o600))
	free := listen(t)
	addr := free.Addr().(*net.TCPAddr)
	must(t, free.Close())
	drivertest.Start(t, desk.Command("freerdp-shadow-cli", "/bind-address:127.0.0.1", fmt.Sprint("/port:", addr.Port), "/sec:nla", "+auth", "/sam-file:"+accounts))
	drivertest.Until(t, "the server to listen", func() bool {
		sockets, _ := os.ReadFile("/proc/net/tcp")
		return bytes.Contains(sockets, fmt.Appendf(nil, ":%04X 00000000:0000 0A", addr.Port))
	})
	config := Config{addr.String(), "ann", "mistaken", t.TempDir()}
	_ = refused(t, config, "password")
	config.Password = password
	if !connected(t, config).Alive() {
		t.Error("the right password gave no session")
	}
}

// xrdp takes any password, and shows its verdict on the screen.
func TestWrongPasswordWithoutNLA(t *testing.T) {
	desk, config := xrdp(t)
	config.Password = "mistaken"
	term, d := desk.Terminal(t), connected(t, config)
	sent(t)(d.Type(t.Context(), "x"))
	drivertest.Until(t, "the refusal", func() bool { return logins(t, desk, "failed") == 1 })
	if term.Text(t) != "" {
		t.Error("a key reached the desktop")
	}
}

func TestChildrenDieWithTheLimb(t *testing.T) {
	if addr := os.Getenv("TEST_RDP_ADDR"); addr != "" {
		d := connected(t, Config{addr, "desk", os.Getenv("LIMBIC_RDP_PASSWORD"), t.TempDir()})
		fmt.Println(d.server.cmd.Process.Pid, d.client.cmd.Process.Pid)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	_, config := xrdp(t)
	limb := exec.Command(os.Args[0], "-test.run=^TestChildrenDieWithTheLimb$")
	limb.Env = append(os.Environ(), "TEST_RDP_ADDR="+config.Addr, "LIMBIC_RDP_PASSWORD="+config.Password, "TMPDIR="+t.TempDir())
	_, err := limb.StdinPipe()
	must(t, err)
	out, err := limb.StdoutPipe()
	must(t, err)
	process := drivertest.Start(t, limb)
	var pids [2]int
	_, err = fmt.Fscan(bufio.NewReader(out), &pids[0], &pids[1])
	must(t, err)
	environ := func(pid int) []byte {
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		return data
	}
	for _, pid := range pids {
		if data := environ(pid); len(data) == 0 || bytes.Contains(data, []byte(config.Password)) {
			t.Errorf("a child's environment is %q", data)
		}
	}
	must(t, process.Signal(syscall.SIGKILL))
	drivertest.Until(t, "both children to end", func() bool { return len(environ(pids[0]))+len(environ(pids[1])) == 0 })
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

const withoutTLS = "\x03\x00\x00\x13\x0e\xd0\x00\x00\x12\x34\x00\x02\x00\x08\x00\x00\x00\x00\x00"

func TestRefusals(t *testing.T) {
	for answer, words := range map[string]string{withoutTLS: "neither TLS nor NLA", "SSH-2.0-OpenSSH\r\n": "not an RDP server"} {
		listener := listen(t)
		go func() {
			if conn, err := listener.Accept(); err == nil {
				_, _ = io.WriteString(conn, answer)
				_, _ = io.Copy(io.Discard, conn)
				_ = conn.Close()
			}
		}()
		config := Config{listener.Addr().String(), "ann", "secret", t.TempDir()}
		_ = refused(t, config, words)
		must(t, listener.Close())
		_ = refused(t, config, "connection refused")
		config.Password = ""
		_ = refused(t, config, "LIMBIC_RDP_PASSWORD")
		config.Password = "two\n/drives"
		_ = refused(t, config, "one line")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Open(ctx, Config{listen(t).Addr().String(), "ann", "secret", t.TempDir()}); !wire.Is(err, wire.Cancelled) {
		t.Errorf("for a caller that has left: %v", err)
	}
}

func TestVersion3GetsEverythingOnStandardInput(t *testing.T) {
	args, input := arguments(false, address{"::1", "3389"}, "aa:bb", Config{User: `corp\ann`, Password: "secret"})
	lines := strings.Split(input, "\n")
	for _, want := range []string{"/v:[::1]:3389", "/u:ann", "/d:corp", "/p:secret", "/sec:rdp:off", "/cert:deny,fingerprint:sha256:aa:bb"} {
		if !slices.Contains(lines, want) || !slices.Equal(args, []string{"/args-from:stdin"}) {
			t.Errorf("no %s in %q with %q", want, args, input)
		}
	}
}

func TestAddresses(t *testing.T) {
	for addr, want := range map[string]string{
		"Host": "host:3389", "host:3390": "host:3390", "rdp://10.0.0.2/": "10.0.0.2:3389", "::1": "[::1]:3389", "[::1]:9": "[::1]:9",
		"ann:secret@host": "LIMBIC_RDP_PASSWORD", "host /p:secret": "LIMBIC_RDP_PASSWORD",
		"": "give host", "host:secret": "give host", "host:70000": "give host", "/drives": "give host", "a\n+drives": "give host",
	} {
		got, err := parseAddr(addr)
		if err == nil && got.String() != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%q gave %v, %v; want %s", addr, got, err, want)
		}
	}
}

func FuzzPeerAndAddress(f *testing.F) {
	f.Add(withoutTLS)
	f.Add("rdp://[::1]:3389")
	f.Fuzz(func(t *testing.T, input string) {
		if secure, err := agreesToTLS(strings.NewReader(input)); secure && (err != nil || len(input) < len(withoutTLS)) {
			t.Fatalf("%q agreed to TLS: %v", input, err)
		}
		if got, err := parseAddr(input); err == nil && strings.ContainsAny(got.String(), " \n,/@") {
			t.Fatalf("%q gave %v", input, got)
		}
	})
}
