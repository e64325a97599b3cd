//go:build linux

package wayland

import (
	"bytes"
	"encoding/binary"
	"encoding/xml"
	"image"
	"image/color"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"limbic/protocol/wire"
)

func TestOpcodesMatchTheXML(t *testing.T) {
	const crate = "/usr/share/cargo/registry/wayland-protocols-*/"
	wlr, _ := filepath.Glob(crate + "wlr-protocols/unstable/*.xml")
	xdg, _ := filepath.Glob(crate + "protocols/unstable/xdg-output/*.xml")
	if len(wlr) == 0 {
		t.Fatal("install librust-wayland-protocols-dev and libwayland-dev")
	}
	opcodes := map[string]string{}
	for _, path := range slices.Concat(wlr, xdg, []string{"/usr/share/wayland/wayland.xml"}) {
		type message struct {
			Name string `xml:"name,attr"`
		}
		var protocol struct {
			Interfaces []struct {
				message
				Requests []message `xml:"request"`
				Events   []message `xml:"event"`
			} `xml:"interface"`
		}
		text, err := os.ReadFile(path)
		must(t, err)
		must(t, xml.Unmarshal(text, &protocol))
		for _, iface := range protocol.Interfaces {
			for prefix, messages := range map[string][]message{"": iface.Requests, "on": iface.Events} {
				for i, m := range messages {
					opcodes[prefix+iface.Name+"."+m.Name] = strconv.Itoa(i)
				}
			}
		}
	}
	source, err := os.ReadFile("protocol.go")
	must(t, err)
	constants := regexp.MustCompile(`(?m)^\t(on)?\w+ += (\d+) // (\w+\.\w+)$`).FindAllStringSubmatch(string(source), -1)
	if len(constants) < 50 {
		t.Fatalf("only %d constants were found", len(constants))
	}
	for _, c := range constants {
		if want := opcodes[c[1]+c[3]]; c[2] != want {
			t.Errorf("%s: the XML has %q", c[0], want)
		}
	}
}

// FuzzEvents feeds a driver that has one object of most kinds.
func FuzzEvents(f *testing.F) {
	f.Add(appendRequest(nil, 2, onGlobal, 7, ifaceOutput, 4))
	f.Add(appendRequest(appendRequest(nil, 3, onMode, 1, 800, 600, 0), 4, onSize, 400, 300))
	f.Add(appendRequest(appendRequest(nil, 5, onDamage, 0, 0, 9, 9), 5, onReady, 0, 0, 0))
	f.Add(appendRequest(appendRequest(nil, 6, onToplevel, firstRemote), firstRemote, onState, 4, 2))
	f.Add(appendRequest(appendRequest(nil, 8, onOffer, firstRemote), 8, onSelection, 0))
	f.Add(appendRequest(nil, display, onError, 2, 1, "wrong"))
	f.Fuzz(func(t *testing.T, data []byte) {
		d := newDriver(&net.UnixConn{})
		d.layout, d.globals = 99, map[string]global{ifaceToplevels: {1, 1}, ifaceClipboard: {2, 1}}
		d.addOutput(global{3, 4})
		d.followToplevels()
		d.followClipboard()
		rest := d.dispatch(data)
		if e, _, _ := cutEvent(rest); d.failure == nil && e != nil || !bytes.HasSuffix(data, rest) {
			t.Errorf("%x was left of %x", rest, data)
		}
		if s := arrange(d.outputs); len(s) > 0 {
			s.locate(image.Pt(5, 5))
		}
		for _, o := range d.outputs {
			d.unwatch(o)
		}
	})
}

func FuzzReplies(f *testing.F) {
	const tree = `{"nodes":[{"shell":"xdg_shell","focused":true,"rect":{"width":5,"height":5}}]}`
	f.Add(append(order.AppendUint32(order.AppendUint32([]byte(swayMagic), uint32(len(tree))), swayTree), tree...))
	f.Add(append(make([]byte, diagHeadSize), 8, 0, diagPeer, 0, 1, 2, 3, 4))
	s := arrange([]*output{{mode: image.Pt(30, 30), size: image.Pt(20, 20)}})
	f.Fuzz(func(t *testing.T, data []byte) {
		if name, _, _ := parseSocket(data); !bytes.Contains(data, []byte(name)) {
			t.Errorf("%x names %q", data, name)
		}
		if root := new(node); readSway(bytes.NewReader(data), root) == nil {
			root.scene(s)
		}
	})
}

func TestPaintReadsEachLayoutOfAFrame(t *testing.T) {
	want := color.RGBA{0x11, 0x22, 0x33, 0xff}
	p := arrange([]*output{{mode: image.Pt(2, 2), size: image.Pt(2, 2)}})[0]
	for code, pixel := range map[string]string{
		"\x01\x00\x00\x00": "\x33\x22\x11\x00", "XB24": "\x11\x22\x33\x00", "RX24": "\x00\x33\x22\x11", "BG24": "\x11\x22\x33",
		"XR30": "\xcc\x20\x42\x04", "XB30": "\x44\x20\xc2\x0c",
	} {
		for y, inverted := range []bool{false, true} {
			s := shape{binary.LittleEndian.Uint32([]byte(code)), p.mode, 12}
			data, picture := make([]byte, s.bytes()), image.NewRGBA(p.pixels)
			copy(data[len(pixel):], pixel)
			if must(t, p.paint(picture, data, s, inverted)); picture.RGBAAt(1, y) != want {
				t.Errorf("%q, inverted %v, gave %x", code, inverted, picture.Pix)
			}
		}
	}
	if err := p.paint(image.NewRGBA(p.pixels), nil, shape{7, p.mode, 8}, false); !wire.Is(err, wire.Unsupported) {
		t.Errorf("an unknown format gave %v", err)
	}
}

func TestDamageLiesWhereItsPixelsAreShown(t *testing.T) {
	for transform := range uint32(len(turns)) {
		p := arrange([]*output{{mode: image.Pt(5, 5), size: image.Pt(5, 5), transform: transform}})[0]
		data, picture := make([]byte, 100), image.NewRGBA(p.pixels)
		data[4] = 0xff
		must(t, p.paint(picture, data, shape{1, p.mode, 20}, false))
		if at := p.fromFrame(image.Rect(1, 0, 2, 1)).Min; picture.RGBAAt(at.X, at.Y).B == 0 {
			t.Errorf("transform %d puts the damage at %v", transform, at)
		}
	}
}

func TestOutputsThatAreApartStayApart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var outputs []*output
		for range 4 {
			size, scale := image.Pt(4+4*random.IntN(50), 4+4*random.IntN(50)), 3+random.IntN(6)
			outputs = append(outputs, &output{at: image.Pt(random.IntN(600)-300, random.IntN(600)-300), size: size, mode: size.Mul(scale).Div(4)})
		}
		s := arrange(outputs)
		if pixels, _ := s.bounds(); pixels.Min != (image.Point{}) {
			t.Fatalf("the screen is %v", pixels)
		}
		for i, p := range s {
			for _, q := range s[:i] {
				if p.pixels.Overlaps(q.pixels) && !p.logical.Overlaps(q.logical) {
					t.Fatalf("%+v overlaps %+v", p, q)
				}
			}
		}
	}
}
