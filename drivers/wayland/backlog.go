//go:build linux

package wayland

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// From linux/unix_diag.h.
const (
	diagEstablished              = 1 << 1
	diagShow                     = 0x01 | 0x04 | 0x10 // the three attributes below
	diagName, diagPeer, diagLoad = 0, 2, 4
	diagRequestSize              = 24
	diagHeadSize                 = 16
)

// socketsOf returns the inodes of a process's sockets, or none if they cannot be read.
func socketsOf(pid int) map[uint32]bool {
	inodes, folder := map[uint32]bool{}, fmt.Sprintf("/proc/%d/fd/", pid)
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		var inode uint32
		target, _ := os.Readlink(folder + file.Name())
		if _, err := fmt.Sscanf(target, "socket:[%d]", &inode); err == nil {
			inodes[inode] = true
		}
	}
	return inodes
}

// backlog returns the most that the compositor has written to any of the sockets, or to any
// client if that is nil, and that is still unread. Wayland does not tell, so the kernel is asked.
// It sees no client in another network namespace, and none of Xwayland's.
func (c *conn) backlog(sockets map[uint32]bool) (unread int, seen bool) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0, false
	}
	defer func() { _ = unix.Close(fd) }()
	request := make([]byte, unix.NLMSG_HDRLEN+diagRequestSize)
	order.PutUint32(request, uint32(len(request)))
	order.PutUint16(request[4:], unix.SOCK_DIAG_BY_FAMILY)
	order.PutUint16(request[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	body := request[unix.NLMSG_HDRLEN:]
	body[0] = unix.AF_UNIX
	order.PutUint32(body[4:], diagEstablished)
	order.PutUint32(body[12:], diagShow)
	if _, err := unix.Write(fd, request); err != nil {
		return 0, false
	}
	listener := c.sock.RemoteAddr().String() // the compositor's end of each connection bears this name
	for reply := make([]byte, 32<<10); ; {
		n, err := unix.Read(fd, reply)
		if err != nil {
			return 0, false
		}
		messages, err := syscall.ParseNetlinkMessage(reply[:n])
		if err != nil {
			return 0, false
		}
		for _, m := range messages {
			if m.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
				return unread, seen
			}
			if name, peer, load := parseSocket(m.Data); name == listener && (sockets == nil || sockets[peer]) {
				unread, seen = max(unread, load), true
			}
		}
	}
}

// parseSocket reads the kernel's description of a socket.
func parseSocket(b []byte) (name string, peer uint32, unread int) {
	for b = b[min(diagHeadSize, len(b)):]; len(b) >= 4; {
		size := int(order.Uint16(b))
		if size < 4 || size > len(b) {
			break
		}
		switch kind, value := order.Uint16(b[2:]), b[4:size]; {
		case kind == diagName:
			name = strings.TrimRight(string(value), "\x00")
		case kind == diagPeer && len(value) >= 4:
			peer = order.Uint32(value)
		case kind == diagLoad && len(value) >= 8:
			unread = int(order.Uint32(value[4:]))
		}
		b = b[min((size+3)&^3, len(b)):]
	}
	return name, peer, unread
}
