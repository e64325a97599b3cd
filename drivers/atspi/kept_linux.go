package atspi

import (
	"context"
	"errors"
	"net"
	"strings"

	"github.com/godbus/dbus/v5"
)

// dialKept connects to an application for one call, and returns a last argument for that call: our own
// end of the socket. The application then keeps the connection open for as long as it handles the call,
// whatever becomes of us. If it ended sooner, with a dialog running inside the handler, GTK 3 would
// deadlock at the next key press.
func dialKept(ctx context.Context, address string) (*dbus.Conn, []any, error) {
	path, _, _ := strings.Cut(strings.TrimPrefix(address, "unix:path="), ",")
	path, err := dbus.UnescapeBusAddressValue(path)
	if err != nil {
		return nil, nil, err
	}
	link, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, nil, err
	}
	socket := link.(*net.UnixConn)
	var end dbus.UnixFD
	raw, err := socket.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { end = dbus.UnixFD(fd) })
	}
	if err != nil {
		return nil, nil, errors.Join(err, socket.Close())
	}
	conn, err := dbus.DialUnix(socket)
	if err != nil {
		return nil, nil, errors.Join(err, socket.Close())
	}
	if err := greet(ctx, conn, false); err != nil {
		return nil, nil, err
	}
	// The application would lose a socket that came together with the greeting's last word.
	if err := conn.Object(prefix+"Application", rootPath).CallWithContext(ctx, "org.freedesktop.DBus.Peer.Ping", 0).Err; err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	return conn, []any{end}, nil
}
