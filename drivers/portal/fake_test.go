//go:build linux

package portal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/godbus/dbus/v5"

	"limbic/drivers/drivertest"
	"limbic/protocol/wire"
)

// fakePortal is a portal of version 2, with restore tokens and a clipboard, in front of a real Mutter.
// It keeps the real one's rules on the order of calls, on options' types and on tokens.
type fakePortal struct {
	conn   *dbus.Conn
	mutter *Driver
	socket string

	mu       sync.Mutex
	session  dbus.ObjectPath
	calls    []string // of this session
	persist  bool
	restored bool
	token    string // the one that is good
	dialogs  int
	remote   *os.File // the last connection to PipeWire
}

func newFakePortal(t *testing.T, r rig) *fakePortal {
	f := &fakePortal{conn: r.bus(t), mutter: r.open(t, "mutter"), socket: r.Getenv("XDG_RUNTIME_DIR") + "/pipewire-0"}
	f.mutter.screen.rest()
	inner, ctx := f.mutter.session, t.Context()
	var writing sync.Map
	type path = dbus.ObjectPath
	started := func(session path, work func() error) *dbus.Error {
		if err := f.step(session, "", "Start", ""); err != nil {
			return err
		} else if err := work(); err != nil {
			return dbus.MakeFailedError(err)
		}
		return nil
	}
	descriptor := func(session path, open func() (*os.File, error)) (fd dbus.UnixFD, err *dbus.Error) {
		err = started(session, func() error {
			file, err := open()
			if err == nil {
				fd = dbus.UnixFD(file.Fd())
				t.Cleanup(func() { _ = file.Close() })
			}
			return err
		})
		return fd, err
	}
	for iface, methods := range map[string]map[string]any{
		"org.freedesktop.DBus.Properties": {"Get": func(iface, name string) (dbus.Variant, *dbus.Error) {
			return dbus.MakeVariant(map[string]uint32{
				portalRemote + "version": 2, portalRemote + "AvailableDeviceTypes": 7, portalCast + "AvailableCursorModes": 7, portalClipboard + "version": 1,
			}[iface+name]), nil
		}},
		portalRemote: {
			"CreateSession": f.create, "SelectDevices": f.selectDevices, "Start": f.start,
			"NotifyKeyboardKeysym": func(s path, _ options, symbol int32, state uint32) *dbus.Error {
				return started(s, func() error { return inner.key(ctx, bySymbol(uint32(symbol)), state == 1) })
			},
			"NotifyPointerButton": func(s path, _ options, code int32, state uint32) *dbus.Error {
				return started(s, func() error { return inner.button(ctx, code, state == 1) })
			},
			"NotifyPointerMotion": func(s path, _ options, dx, dy float64) *dbus.Error {
				return started(s, func() error { return inner.shift(ctx, dx, dy) })
			},
			"NotifyPointerMotionAbsolute": func(s path, _ options, _ uint32, x, y float64) *dbus.Error {
				return started(s, func() error {
					return inner.notify(ctx, "PointerMotionAbsolute", f.mutter.screen.monitors[0].stream, x, y)
				})
			},
		},
		portalCast: {
			"SelectSources": func(sender dbus.Sender, s path, with options) (path, *dbus.Error) {
				if _, ok := with["persist_mode"]; ok {
					return "/", dbus.MakeFailedError(errors.New("remote desktop sessions cannot persist here"))
				}
				return f.respond(sender, with, options{}, f.step(s, "SelectSources", "SelectDevices", "Start"))
			},
			"OpenPipeWireRemote": func(s path, _ options) (dbus.UnixFD, *dbus.Error) {
				return descriptor(s, func() (*os.File, error) {
					conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: f.socket})
					if err != nil {
						return nil, err
					}
					defer func() { _ = conn.Close() }()
					f.mu.Lock()
					defer f.mu.Unlock()
					f.remote, err = conn.File()
					return f.remote, err
				})
			},
		},
		portalClipboard: {
			"RequestClipboard": func(s path, _ options) *dbus.Error { return f.step(s, "RequestClipboard", "CreateSession", "Start") },
			"SetSelection": func(s path, with options) *dbus.Error {
				return started(s, func() error {
					return inner.selection(ctx, "SetSelection", options{"mime-types": with["mime_types"]}).Err
				})
			},
			"SelectionRead": func(s path, kind string) (dbus.UnixFD, *dbus.Error) {
				return descriptor(s, func() (*os.File, error) { return file(inner.selection(ctx, "SelectionRead", kind)) })
			},
			"SelectionWrite": func(s path, serial uint32) (dbus.UnixFD, *dbus.Error) {
				return descriptor(s, func() (*os.File, error) {
					pipe, err := file(inner.selection(ctx, "SelectionWrite", serial))
					writing.Store(serial, pipe)
					return pipe, err
				})
			},
			"SelectionWriteDone": func(s path, serial uint32, ok bool) *dbus.Error {
				if pipe, found := writing.Load(serial); found {
					_ = pipe.(*os.File).Close() // the reader waits for every copy to close
				}
				return started(s, func() error { return inner.selection(ctx, "SelectionWriteDone", serial, ok).Err })
			},
		},
	} {
		must(t, f.conn.ExportMethodTable(methods, portalPath, iface))
	}
	for _, signal := range []string{"SelectionOwnerChanged", "SelectionTransfer"} {
		must(t, f.mutter.bus.on(ctx, f.mutter.locks.Path(), mutterSession, signal, func(body []any) {
			if owner, ok := body[0].(options); ok {
				body = []any{options{
					"mime_types":       dbus.MakeVariant(option[struct{ List []string }](owner, "mime-types").List),
					"session_is_owner": dbus.MakeVariant(option[bool](owner, "session-is-owner")),
				}}
			}
			f.mu.Lock()
			defer f.mu.Unlock()
			_ = f.conn.Emit(portalPath, portalClipboard+"."+signal, append([]any{f.session}, body...)...)
		}))
	}
	_, err := f.conn.RequestName(portalService, 0)
	must(t, err)
	return f
}

// step notes a call that is made once, after one call and before another.
func (f *fakePortal) step(session dbus.ObjectPath, call, after, before string) *dbus.Error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if session != f.session || !slices.Contains(f.calls, after) || slices.Contains(f.calls, before) || slices.Contains(f.calls, call) {
		return dbus.MakeFailedError(fmt.Errorf("%q is out of order after %v", call, f.calls))
	}
	if call != "" {
		f.calls = append(f.calls, call)
	}
	return nil
}

// respond sends the answer before the method's reply, as a portal that needs no dialog may.
func (f *fakePortal) respond(sender dbus.Sender, with, results options, refusal *dbus.Error) (dbus.ObjectPath, *dbus.Error) {
	request := dbus.ObjectPath(portalPath + "/request/" + strings.ReplaceAll(string(sender[1:]), ".", "_") + "/" + option[string](with, "handle_token"))
	if refusal == nil {
		_ = f.conn.Emit(request, "org.freedesktop.portal.Request.Response", uint32(0), results)
	}
	return request, refusal
}

func (f *fakePortal) create(sender dbus.Sender, with options) (dbus.ObjectPath, *dbus.Error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.session = dbus.ObjectPath(portalPath + "/session/" + option[string](with, "session_handle_token"))
	f.calls = []string{"CreateSession"}
	_ = f.remote.Close() // or PipeWire would go on waiting for the last session's reader
	return f.respond(sender, with, options{"session_handle": dbus.MakeVariant(string(f.session))}, nil)
}

func (f *fakePortal) selectDevices(sender dbus.Sender, session dbus.ObjectPath, with options) (dbus.ObjectPath, *dbus.Error) {
	token, given := with["restore_token"].Value().(string)
	if given && len(token) != len(rand.Text()) {
		return "/", dbus.NewError("org.freedesktop.portal.Error.InvalidArgument", []any{"the restore token is not valid"})
	}
	refusal := f.step(session, "SelectDevices", "CreateSession", "Start")
	f.mu.Lock()
	defer f.mu.Unlock()
	f.persist, f.restored = with["persist_mode"].Value() == uint32(2), given && token == f.token
	f.token = ""
	return f.respond(sender, with, options{}, refusal)
}

func (f *fakePortal) start(sender dbus.Sender, session dbus.ObjectPath, _ string, with options) (dbus.ObjectPath, *dbus.Error) {
	refusal := f.step(session, "Start", "SelectSources", "")
	f.mu.Lock()
	defer f.mu.Unlock()
	type stream struct {
		Node       uint32
		Properties options // a portal need not tell a stream's place or size
	}
	results := options{
		"devices":           dbus.MakeVariant(keyboardAndPointer),
		"streams":           dbus.MakeVariant([]stream{{f.mutter.screen.monitors[0].node, options{}}}),
		"clipboard_enabled": dbus.MakeVariant(slices.Contains(f.calls, "RequestClipboard")),
	}
	if !f.restored {
		f.dialogs++
	}
	if f.persist {
		f.token = rand.Text()
		results["restore_token"] = dbus.MakeVariant(f.token)
	}
	return f.respond(sender, with, results, refusal)
}

func TestConsentIsRemembered(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	f, path := newFakePortal(t, r), r.dir+"/state/"+tokenFile
	opens := func(dialogs int) string {
		t.Helper()
		must(t, r.open(t, "portal").Close())
		stored, err := os.ReadFile(path)
		must(t, err)
		info, err := os.Stat(path)
		must(t, err)
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.dialogs != dialogs || string(stored) != `{"version":1,"restore_token":"`+f.token+`"}` || info.Mode() != 0o600 {
			t.Fatalf("%d dialogs, want %d; %s with mode %v holds the token %s", f.dialogs, dialogs, stored, info.Mode(), f.token)
		}
		return string(stored)
	}
	spent := opens(1)
	opens(1)
	opens(1)
	for i, content := range []string{spent, `{"version":1,"restore_token":"damaged"}`, `{"vers`} {
		write(t, path, content)
		opens(2 + i)
	}
	write(t, path, `{"version":2}`)
	_, err := r.try(t)
	refused(t, err, wire.Unsupported, "version 2")
}

func TestPortalClipboardAndStop(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	f := newFakePortal(t, r)
	d := r.open(t, "portal")
	p := r.probe(t, d, usual)
	must(t, d.WriteClipboard(t.Context(), "to 世界"))
	press(t, d, "ctrl+v")
	p.Expect(t, "to 世界")
	press(t, d, "k")
	p.Await(t, "up k")
	p.Copy(t, "from 世界")
	drivertest.Until(t, "the program's text", func() bool {
		text, err := d.ReadClipboard(t.Context())
		must(t, err)
		return text == "from 世界"
	})
	dies(t, d, func() {
		must(t, f.conn.Emit(d.session.(*xdg).handle, "org.freedesktop.portal.Session.Closed", options{}))
	})
}
