//go:build linux

package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "golang.org/x/image/webp"

	"limbic/brain/sight/sighttest"
	"limbic/drivers/drivertest"
	"limbic/limb/reflex"
)

// looked is what screenshot and analyze answer.
type looked struct {
	Seen, Note string
	Elements   []reflex.Listed
	Changed    []reflex.Box
	Artifacts  []struct{ MIME, Path string }
	picture    *image.RGBA
}

func (u *user) look(uri string) (l looked) {
	u.Helper()
	err := json.Unmarshal([]byte(u.must("do", uri, "--json")), &l)
	if err == nil && len(l.Artifacts) > 0 {
		var data []byte
		var file image.Image
		if data, err = os.ReadFile(l.Artifacts[0].Path); err == nil {
			file, _, err = image.Decode(bytes.NewReader(data))
		}
		if err == nil {
			l.picture = sighttest.Copy(file)
		}
	}
	if err != nil {
		u.Fatalf("%s: %v", uri, err)
	}
	return l
}

func TestPicturesOfAPage(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `<!doctype html><style>button { position: absolute; border: 0; width: 80px; height: 40px; background: #0f0; color: #0f0 }</style>
			<button style="left: 400px; top: 200px" onclick="document.title = 'Hit'">Go</button>
			<button style="left: 600px; top: 200px" disabled>Stop</button><button style="top: 3000px">Far</button>`)
	}))
	defer site.Close()
	u := newUser(t, "LIMBIC_HEADLESS=1")
	u.must("do", "browser://page/navigate", "url="+site.URL)
	white, green := color.RGBA{255, 255, 255, 255}, color.RGBA{0, 255, 0, 255}
	drawn := func(l looked, x, y int) bool {
		return !slices.Contains([]color.RGBA{white, green}, l.picture.RGBAAt(x, y))
	}

	l := u.look("browser://page/screenshot?marks=true&format=webp")
	if l.Seen != "e1 button \"Go\"\ne2 button \"Stop\" disabled" || l.Artifacts[0].MIME != "image/webp" || !drawn(l, 440, 240) || drawn(l, 440, 220) {
		t.Errorf("marks gave %v and %q", l.Artifacts, l.Seen)
	}
	l = u.look("browser://page/analyze?marks=true&query=Stop&format=png")
	if drawn(l, 440, 240) || !drawn(l, 640, 240) {
		t.Errorf("the marks are not those of %q", l.Seen)
	}

	l = u.look("browser://page/screenshot?max_width=640&grid=true&format=png")
	if l.picture.Rect.Dx() != 640 || l.picture.RGBAAt(220, 110) != green || !drawn(l, 100, 250) || drawn(l, 150, 250) {
		t.Errorf("a picture of %v has its button or its grid elsewhere", l.picture.Rect)
	}
	l = u.look("browser://page/screenshot?region=190,90,60,40&zoom=true")
	if l.picture.Rect.Size() != image.Pt(480, 320) || l.picture.RGBAAt(85, 85) != green || l.picture.RGBAAt(75, 75) != white {
		t.Errorf("the zoom has %v, or its button is elsewhere", l.picture.Rect)
	}
	l = u.look("browser://page/analyze?format=json")
	has(t, fmt.Sprint(l.Elements), "{e1 button Go  [] {200 100 40 20} 0 tree 1} {e2 button Stop  [disabled] {300 100 40 20} 0 tree 1} {e3 button Far  [offscreen]")
	if l = u.look("browser://page/analyze?format=json&limit=100"); len(l.Elements) != 1 || !strings.Contains(l.Note, "1 of 3") {
		t.Errorf("a limit left %v: %s", l.Elements, l.Note)
	}
	u.must("do", "browser://page/click?x=220&y=110&expect=title~Hit")
	out, _ := u.run("do", "browser://page/screenshot?zoom=true")
	has(t, out, "bad_request", "give a region")
}

func TestPicturesOfADesktop(t *testing.T) {
	t.Parallel()
	d := drivertest.X11(t, drivertest.Options{Size: image.Pt(800, 600), WindowManager: true})
	term := d.Terminal(t, "-geometry", "40x8+100+100", "-fa", "DejaVu Sans Mono", "-fs", "14")
	u := newUser(t, d.Env()...)
	first := u.look("desktop://screen/screenshot")
	u.must("do", "desktop://keyboard/type", "text=Welcome")
	term.Expect(t, "Welcome")

	l := u.look("desktop://screen/analyze?format=json&marks=true&timeout=30s")
	i := slices.IndexFunc(l.Elements, func(e reflex.Listed) bool { return strings.Contains(e.Name, "Welcome") && e.Layer == "ocr" })
	if i < 0 || len(l.Changed) == 0 {
		t.Fatalf("it read %v, and %v changed", l.Elements, l.Changed)
	}
	rect := func(b reflex.Box) image.Rectangle { return image.Rect(b.X, b.Y, b.X+b.Width, b.Y+b.Height) }
	word := rect(l.Elements[i].Box)
	if !slices.ContainsFunc(l.Changed, func(b reflex.Box) bool { return rect(b).Overlaps(word) && b.Height < 200 }) {
		t.Errorf("%v changed, and the word is at %v", l.Changed, word)
	}
	if corner := word.Max.Sub(image.Pt(1, 0)); l.picture.At(corner.X, corner.Y) == first.picture.At(corner.X, corner.Y) {
		t.Error("the word has no outline")
	}
	if size := u.look("desktop://screen/screenshot?window=Terminal").picture.Rect.Size(); size.X >= 700 || size.Y >= 300 || size.X < word.Dx() {
		t.Errorf("the window's picture has %v", size)
	}
	if size := u.look("desktop://screen/screenshot?region=100,100,200,50&zoom=true").picture.Rect.Size(); size != image.Pt(800, 200) {
		t.Errorf("the zoom has %v", size)
	}
}

func TestDoctorTriesSight(t *testing.T) {
	t.Parallel()
	model := filepath.Join(t.TempDir(), "absent.onnx")
	out, status := newUser(t, "LIMBIC_NO_LOCAL=1", "LIMBIC_OCR=eng, zzz", "LIMBIC_DETECT="+model).run("doctor")
	has(t, fmt.Sprint(out, "status ", status), `warn  ocr       tesseract has no language "zzz"`, "fail  detector", model, "status 1")
	has(t, newUser(t, "LIMBIC_NO_LOCAL=1").must("doctor"), "ok    ocr       tesseract, with eng")
}

func TestFarScreensAreSettings(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	out, _ := u.run("restart", "--vnc", "vm=127.0.0.1:5900", "--rdp", "vm=127.0.0.1:3389")
	has(t, out, "two screens are called vm")
	u.must("restart", "--vnc", "b=127.0.0.1:5902", "--vnc", "a=127.0.0.1:5901")
	u.env = []string{"LIMBIC_VNC=a=127.0.0.1:5901, b=127.0.0.1:5902"}
	u.must("limbs")
	u.env = []string{"LIMBIC_VNC="}
	out, _ = u.run("limbs")
	has(t, out, "the daemon runs with LIMBIC_VNC=")
}

// BenchmarkMCPScreenshot takes a 1080p X11 screen, on which a terminal shows text, to an MCP client.
func BenchmarkMCPScreenshot(b *testing.B) {
	d := drivertest.X11(b, drivertest.Options{Size: image.Pt(1920, 1080)})
	term := d.Terminal(b, "-geometry", "200x70")
	d.Run(b, "xdotool", "type", "--delay", "0", strings.Repeat("The quick brown fox jumps over the lazy dog. ", 80)+"END")
	drivertest.Until(b, "the text", func() bool { return strings.HasSuffix(term.Text(b), "END") })
	a := newUser(b, d.Env()...).agent()
	shoot := func() {
		if got := a.call("computer", `{"action":"screenshot"}`); len(got.Result.Content) != 2 {
			b.Fatal(got.text())
		}
	}
	shoot()
	for b.Loop() {
		b.StopTimer()
		d.Run(b, "xdotool", "key", "x")
		b.StartTimer()
		shoot()
	}
}
