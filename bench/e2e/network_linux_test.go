package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"limbic/bench/rig"
)

// network is a nameless network namespace, held by a process. The zero value is the test's own.
type network struct {
	pid  int
	addr string
}

func newNetwork(t *testing.T, addr string) network {
	holder, _, err := rig.Start(t.Context(), exec.Command("unshare", "--net", "sh", "-c", "ip link set lo up && echo up && exec sleep infinity"))
	must(t, err)
	t.Cleanup(holder.Kill)
	n := network{holder.Process.Pid, addr}
	// A new namespace may inherit forwarding from the machine.
	n.sh(t, "echo 0 > /proc/sys/net/ipv4/ip_forward")
	return n
}

func (n network) file() string { return fmt.Sprintf("/proc/%d/ns/net", n.pid) }

func (n network) prefix() []string { return []string{"nsenter", "--net=" + n.file()} }

func (n network) command(args ...string) *exec.Cmd {
	args = append(n.prefix(), args...)
	return exec.Command(args[0], args[1:]...)
}

func (n network) sh(t *testing.T, format string, args ...any) string {
	t.Helper()
	script := fmt.Sprintf(format, args...)
	out, err := n.command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// cable lets a and b reach each other's address, and no other.
func cable(t *testing.T, a, b network, mtu int) {
	a.sh(t, "ip link add to%d type veth peer name to%d netns %d", b.pid, a.pid, b.pid)
	for _, ends := range [][2]network{{a, b}, {b, a}} {
		here, there := ends[0], ends[1]
		here.sh(t, "ip address add %s peer %s dev to%d; ip link set to%[3]d mtu %d up", here.addr, there.addr, there.pid, mtu)
	}
}

// enter runs open on a thread inside the namespace, to which the sockets that it makes then belong.
func (n network) enter(open func() error) error {
	if n.pid == 0 {
		return open()
	}
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so that nothing else runs on it
		namespace, err := os.Open(n.file())
		if err == nil {
			err = errors.Join(unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET), namespace.Close())
		}
		if err == nil {
			err = open()
		}
		done <- err
	}()
	return <-done
}

// send dials from inside the namespace, writes data and hangs up.
func (n network) send(transport, addr string, data []byte) error {
	return n.enter(func() error {
		conn, err := net.DialTimeout(transport, addr, patience)
		if err != nil {
			return err
		}
		_, err = conn.Write(data)
		return errors.Join(err, conn.Close())
	})
}

// fragments is how many IP fragments the namespace has made.
func (n network) fragments(t *testing.T) string {
	lines := strings.Split(n.sh(t, "grep ^Ip: /proc/net/snmp"), "\n")
	return strings.Fields(lines[1])[slices.Index(strings.Fields(lines[0]), "FragCreates")]
}
