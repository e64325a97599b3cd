//go:build linux

package wayland

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"limbic/drivers/desktop"
	"limbic/protocol/wire"
)

const (
	swayMagic             = "i3-ipc"
	swayCommand, swayTree = 0, 4
	maxSwayReply          = 16 << 20
)

// sway is the path of sway's IPC socket. Each question has a connection of its
// own, so that one which is cancelled leaves no answer for the next to find.
type sway string

func peerOf(sock *net.UnixConn) (peer unix.Ucred) {
	if raw, err := sock.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if found, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				peer = *found
			}
		})
	}
	return peer
}

// findSway returns "" unless the compositor itself listens at path or at sway's usual place.
// A variable left over from another session would lead to another desktop's windows.
func findSway(ctx context.Context, compositor *net.UnixConn, path, folder string) sway {
	peer := peerOf(compositor)
	for _, path := range []string{path, filepath.Join(folder, fmt.Sprintf("sway-ipc.%d.%d.sock", peer.Uid, peer.Pid))} {
		if !filepath.IsAbs(path) {
			continue
		}
		if sock, err := dial(ctx, path); err == nil {
			same := peerOf(sock) == peer
			if _ = sock.Close(); same {
				return sway(path)
			}
		}
	}
	return ""
}

func (s sway) ask(ctx context.Context, kind uint32, question string, answer any) error {
	sock, err := dial(ctx, string(s))
	if err == nil {
		defer func() { _ = sock.Close() }()
		defer context.AfterFunc(ctx, func() { _ = sock.Close() })()
		_ = sock.SetDeadline(time.Now().Add(answerLimit))
		head := order.AppendUint32(order.AppendUint32([]byte(swayMagic), uint32(len(question))), kind)
		if _, err = sock.Write(append(head, question...)); err == nil {
			err = readSway(sock, answer)
		}
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errSilent()
	}
	return errGone(err)
}

func readSway(from io.Reader, answer any) error {
	head := make([]byte, len(swayMagic)+8)
	if _, err := io.ReadFull(from, head); err != nil {
		return err
	}
	size := order.Uint32(head[len(swayMagic):])
	if string(head[:len(swayMagic)]) != swayMagic || size > maxSwayReply {
		return errMalformed
	}
	return json.NewDecoder(io.LimitReader(from, int64(size))).Decode(answer)
}

// command has sway do something to a window.
func (s sway) command(ctx context.Context, id uint64, verb string) error {
	var results []struct {
		Success bool
		Error   string
	}
	if err := s.ask(ctx, swayCommand, fmt.Sprintf("[con_id=%d] %s", id, verb), &results); err != nil {
		return err
	}
	for _, result := range results {
		if !result.Success {
			return wire.Errorf(wire.Unsupported, "sway would not %s the window: %.200s", verb, result.Error).Then("list the windows again")
		}
	}
	return nil
}

type swayRect struct{ X, Y, Width, Height int }

func (r swayRect) box() image.Rectangle { return image.Rect(r.X, r.Y, r.X+r.Width, r.Y+r.Height) }

// node is an output, a workspace, a container or a window in sway's tree.
type node struct {
	ID               uint64
	Type, Name       string
	Shell            string // only a window has one
	PID              int
	AppID            string                 `json:"app_id"`
	X11              struct{ Class string } `json:"window_properties"`
	Focused, Visible bool
	Rect             swayRect
	Content          swayRect `json:"window_rect"`
	TitleBar         swayRect `json:"deco_rect"`
	Nodes            []node
	Floating         []node `json:"floating_nodes"`
}

// scene lists the tree's windows. Those that a full-screen one covers are not visible.
func (n *node) scene(s screen) scene {
	var floating, tiled []window
	anyFocus := false
	var walk func(n *node, into *[]window)
	walk = func(n *node, into *[]window) {
		if anyFocus = anyFocus || n.Focused; n.Shell != "" {
			*into = append(*into, n.window(s))
		}
		for i := range slices.Backward(n.Floating) {
			walk(&n.Floating[i], &floating)
		}
		for i := range n.Nodes {
			walk(&n.Nodes[i], into)
		}
	}
	walk(n, &tiled)
	return scene{windows: append(floating, tiled...), elsewhere: !anyFocus}
}

func (n *node) window(s screen) window {
	// Sway counts a top border even where a tab or the screen's edge has replaced it.
	content := n.Content
	if content.Y = max(0, min(content.Y, n.Rect.Height-content.Height)); n.TitleBar.Height > 0 {
		content.Y = 0
	}
	w := window{Window: desktop.Window{
		ID: n.ID, PID: n.PID, App: cmp.Or(n.AppID, n.X11.Class), Title: n.Name, Active: n.Focused, Hidden: !n.Visible,
	}}
	w.Box, w.Scale = s.project(content.box().Add(n.Rect.box().Min))
	w.outline = n.Rect.box()
	if n.Type == "floating_con" {
		w.outline.Min.Y -= n.TitleBar.Height
	}
	return w
}
