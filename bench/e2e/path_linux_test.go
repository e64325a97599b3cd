package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"image"
	"image/draw"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"

	"limbic/drivers/drivertest"
	"limbic/protocol/link"
)

const dropUDP = `nft 'table inet wall { chain in { type filter hook input priority 0; meta l4proto udp counter drop; }; }'`

func TestAgentDrivesAnotherMachine(t *testing.T) {
	for _, tt := range []struct {
		name  string
		route link.Route
		mtu   int
	}{
		{"relayed", link.RelayQUIC, 1500},
		{"UDP dropped", link.RelayWS, 1500},
		{"MTU 1280", link.RelayQUIC, 1280},
		{"direct", link.QUIC, 1500},
	} {
		t.Run(tt.name, func(t *testing.T) {
			relayNet, brainNet, limbNet := newNetwork(t, "192.0.2.1"), newNetwork(t, "192.0.2.2"), newNetwork(t, "192.0.2.3")
			brain, limb := newMachine(t, brainNet.prefix()...), newMachine(t, limbNet.prefix()...)
			relayAddr, transport := relayNet.addr+":7443", "udp"
			var tap *capture
			if tt.route == link.QUIC {
				cable(t, brainNet, limbNet, tt.mtu)
				brain.serve("brain", "--no-local", "--listen", brainNet.addr+":7447")
			} else {
				cable(t, relayNet, brainNet, tt.mtu)
				cable(t, relayNet, limbNet, tt.mtu)
				noRoute(t, brainNet, limbNet)
				noRoute(t, limbNet, brainNet)
				if tt.route == link.RelayWS {
					relayNet.sh(t, dropUDP)
					transport = "tcp"
				}
				tap = startCapture(t, relayNet)
				relay := newMachine(t, relayNet.prefix()...).serve("relay", "--listen", relayAddr)
				brain.serve("brain", "--no-local", "--relay", relay.Ready)
			}
			pages := serveSite(t, limbNet)
			if err := brainNet.send("tcp", strings.TrimPrefix(pages.url, "http://"), nil); !errors.Is(err, syscall.ECONNREFUSED) {
				t.Fatalf("from the brain's machine the site gave %v, want a refusal", err)
			}
			desktop := drivertest.X11(t, drivertest.Options{Prefix: limbNet.prefix()})
			terminal := desktop.Terminal(t)
			limb.Env = desktop.Env()
			ticket := brain.invite(limbName)
			limb.join(ticket)
			brain.awaitRoute(tt.route)

			a := connect(brain)
			name, line := "Zoë 山田 "+rand.Text(), "żółć Ελλάδα 日本語 🙂 "+rand.Text()
			a.call("browser", object{"action": "navigate", "url": pages.url})
			a.call("browser", object{"action": "fill_form", "submit": true, "expect": []string{"text~Registration received"},
				"fields": []object{{"name": "Full name", "value": name}, {"name": "Country", "value": "Ghana"}, {"name": "Newsletter", "value": true}}})
			pages.received(t, url.Values{"name": {name}, "country": {"Ghana"}, "news": {"on"}})

			a.call("computer", object{"action": "type", "text": line, "submit": true})
			terminal.Expect(t, line+"\n")
			if screen, _ := a.screenshot("computer"); screen.Bounds() != image.Rect(0, 0, 1280, 720) {
				t.Errorf("the desktop's screenshot is %v", screen.Bounds())
			}

			a.call("browser", object{"action": "navigate", "url": pages.url + "/noise"})
			shot, size := a.screenshot("browser")
			pixels := image.NewRGBA(shot.Bounds())
			draw.Draw(pixels, pixels.Rect, shot, image.Point{}, draw.Src)
			if !slices.Equal(pixels.Pix, noise().Pix) {
				t.Errorf("the screenshot (%v, %d bytes) is not the picture on the page", shot.Bounds(), size)
			}

			if route := brain.route(); route != tt.route {
				t.Errorf("the route became %q", route)
			}
			for _, n := range []network{relayNet, brainNet, limbNet} {
				if made := n.fragments(t); made != "0" {
					t.Errorf("%s made %s IP fragments, which many networks drop", n.addr, made)
				}
			}
			if tap != nil {
				// The screenshot came into the relay, and went out again.
				tap.holdsNone(t, func(data []byte) error { return limbNet.send(transport, relayAddr, data) }, 2*size,
					name[len(name)-16:], line[len(line)-16:], pages.url, "Registration", "browser://", "desktop://", "runtime://",
					`"command":{`, `"session":`, `"delivered":`, `"protocol":`, `"artifacts":`, "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR",
					base64.StdEncoding.EncodeToString(ticket.Secret[:]))
			}
		})
	}
}

func noRoute(t *testing.T, from, to network) {
	t.Helper()
	for _, transport := range []string{"tcp", "udp"} {
		if err := from.send(transport, to.addr+":7447", nil); !errors.Is(err, syscall.ENETUNREACH) {
			t.Fatalf("%s from %s to %s gave %v, want no route", transport, from.addr, to.addr, err)
		}
	}
}
