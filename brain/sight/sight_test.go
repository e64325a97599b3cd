package sight

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	_ "golang.org/x/image/webp"

	"limbic/brain/sight/sighttest"
	"limbic/protocol/tiles"
	"limbic/protocol/wire"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func packed(screen *image.RGBA, base *tiles.Print) []byte {
	return must(tiles.EncodeOver(screen, tiles.NewPrint(screen), base))
}

func finish(t testing.TB, mime string, data []byte, d wire.Drawing) (kind string, picture *image.RGBA) {
	t.Helper()
	s := &Sight{}
	defer s.Close()
	mime, data, err := s.Begin(1).Finish(mime, data, d)
	if err != nil {
		t.Fatal(err)
	}
	file, kind, err := image.Decode(bytes.NewReader(data))
	if err != nil || mime != "image/"+kind {
		t.Fatalf("%s is a file of the kind %q: %v", mime, kind, err)
	}
	return kind, sighttest.Copy(file)
}

func TestFormats(t *testing.T) {
	noise := image.NewRGBA(image.Rect(0, 0, 131, 70))
	for i := range noise.Pix {
		noise.Pix[i] = byte(i*i*i>>7) | byte(i%4/3*0xff)
	}
	for _, screen := range []*image.RGBA{noise, sighttest.Screen(401, 299, 1), sighttest.Screen(1, 1, 1), sighttest.Screen(3, 64, 1), sighttest.Screen(700, 1, 1)} {
		for format, want := range map[string]string{"": "png", "png": "png", "webp": "webp", "jpeg": "jpeg"} {
			kind, got := finish(t, tiles.MIME, packed(screen, nil), wire.Drawing{Format: format})
			if kind != want || got.Rect != screen.Rect || kind != "jpeg" && !bytes.Equal(got.Pix, screen.Pix) {
				t.Errorf("%v as %q gave another picture: %s of %v", screen.Rect, format, kind, got.Rect)
			}
		}
	}
}

func TestAPagesPicture(t *testing.T) {
	var file bytes.Buffer
	if err := jpeg.Encode(&file, sighttest.Screen(200, 100, 1), nil); err != nil {
		t.Fatal(err)
	}
	v := (&Sight{}).Begin(1)
	if _, same, err := v.Finish("image/jpeg", file.Bytes(), wire.Drawing{}); err != nil || !bytes.Equal(same, file.Bytes()) {
		t.Errorf("it did not pass through: %v", err)
	}
	view := image.Rect(0, 0, 200, 100)
	if kind, _ := finish(t, "image/jpeg", file.Bytes(), wire.Drawing{Grid: 50, View: view}); kind != "jpeg" {
		t.Errorf("with a grid it became a %s", kind)
	}
	for want, drawings := range map[wire.Code][]wire.Drawing{
		wire.BadRequest: {{Format: "gif"}},
		wire.TooLarge:   {{Size: image.Pt(1<<20, 1<<20)}, {Size: image.Pt(-1, 5)}},
		wire.Internal:   {{Grid: 10}, {Grid: -1, View: view}},
	} {
		for _, d := range drawings {
			if _, _, err := v.Finish("image/jpeg", file.Bytes(), d); !wire.Is(err, want) {
				t.Errorf("%+v: %v, want %s", d, err, want)
			}
		}
	}
	if _, _, err := v.Finish("image/jpeg", file.Bytes()[:300], wire.Drawing{Format: "png"}); !wire.Is(err, wire.Unsupported) {
		t.Errorf("a file that is cut short: %v", err)
	}
}

func TestAZoomedGridIsInTheCallersPixels(t *testing.T) {
	white := image.NewRGBA(image.Rect(0, 0, 100, 60))
	sighttest.Fill(white, white.Rect, color.White)
	_, got := finish(t, tiles.MIME, packed(white, nil), wire.Drawing{Size: image.Pt(400, 240), View: image.Rect(230, 110, 330, 170), Grid: 50})
	var across, down []int
	for i := range 400 {
		if got.RGBAAt(i, 239).G < 200 {
			across = append(across, i)
		}
		if i < 240 && got.RGBAAt(399, i).G < 200 {
			down = append(down, i)
		}
	}
	if !slices.Equal(across, []int{(250 - 230) * 4, (300 - 230) * 4}) || !slices.Equal(down, []int{(150 - 110) * 4}) {
		t.Errorf("the lines are at %v and %v", across, down)
	}
}

func TestLabelsHideNeitherEachOtherNorSmallElements(t *testing.T) {
	var marks []wire.Mark
	add := func(box image.Rectangle) {
		marks = append(marks, wire.Mark{Label: fmt.Sprint("e", 100+len(marks)), Box: box})
	}
	for i := range 14 {
		add(image.Rect(0, 0, 20, 20).Add(image.Pt(24*i, 0)))        // a toolbar in the corner
		add(image.Rect(0, 0, 120, 18).Add(image.Pt(400, 100+18*i))) // a menu
		add(image.Rect(0, 0, 13, 13).Add(image.Pt(627, 100+16*i)))  // check boxes at the edge
	}
	picture := image.NewRGBA(image.Rect(0, 0, 640, 400))
	sighttest.Fill(picture, picture.Rect, color.White)
	c := must(newCanvas(picture, picture.Rect))
	c.marks(marks)
	if len(c.labels) != len(marks) {
		t.Fatalf("%d labels for %d marks", len(c.labels), len(marks))
	}
	for i, label := range c.labels {
		hides := func(m wire.Mark) bool { return m.Box.Dx() < 100 && m.Box.Overlaps(label) }
		if !label.In(picture.Rect) || slices.ContainsFunc(c.labels[:i], label.Overlaps) || slices.ContainsFunc(marks, hides) {
			t.Errorf("the label at %v is cut off or hides something", label)
		}
	}
	for i, mark := range marks {
		if edge := picture.RGBAAt(max(0, mark.Box.Min.X-1), mark.Box.Max.Y-5); !slices.Contains(inks, edge) {
			t.Errorf("mark %d has no outline", i)
		}
	}
}

func TestTilesNeedTheirBase(t *testing.T) {
	s := &Sight{}
	defer s.Close()
	one, two := sighttest.Screen(100, 100, 1), sighttest.Screen(100, 100, 2)
	if _, _, err := s.Begin("a").Finish(tiles.MIME, packed(one, nil), wire.Drawing{}); err != nil {
		t.Fatal(err)
	}
	for link, has := range map[string]bool{"a": true, "b": false} {
		if _, _, err := s.Begin(link).Finish(tiles.MIME, packed(two, tiles.NewPrint(one)), wire.Drawing{}); (err == nil) != has {
			t.Errorf("link %s: %v", link, err)
		}
	}
}

func TestTheCacheIsBoundedAndEmptiesWhenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c cache
		random := rand.New(rand.NewPCG(1, 1))
		screen := func(id int) *frame { return &frame{id: wire.PictureID(id), size: image.Pt(1920, 1080)} }
		held := c.pin("held", screen(1))
		for i := range 5000 {
			link := max(random.IntN(4000)-2000, 0)
			c.unpin(c.pin(link, screen(i)))
			pinned := c.pinAll(link)
			if c.unpin(pinned...); c.weight > maxCached || len(pinned) == 0 || len(pinned) > maxPerLink {
				t.Fatalf("%d bytes are kept, and %d frames of link %d", c.weight, len(pinned), link)
			}
		}
		var all []*entry
		for e := held; e != nil; e = c.pin(len(all), screen(-1)) {
			all = append(all, e)
		}
		if c.weight > maxCached || !slices.Contains(c.entries, held) {
			t.Errorf("commands hold %d bytes, or a held frame is gone", c.weight)
		}
		c.unpin(all...)
		<-time.After(2 * keepFor)
		if synctest.Wait(); len(c.pinAll("held")) != 0 || c.weight != 0 || c.timer != nil {
			t.Errorf("an idle cache has %d bytes", c.weight)
		}
	})
}

type fixedReader struct {
	found []wire.Sighting
	err   error
}

func (r fixedReader) Read(context.Context, *image.RGBA) ([]wire.Sighting, error) {
	return r.found, r.err
}

func TestDetectionsJoinWhatWasRead(t *testing.T) {
	at := func(layer, role, name string, x, y, width, height int) wire.Sighting {
		return wire.Sighting{Role: role, Name: name, Box: image.Rect(x, y, x+width, y+height), Layer: layer}
	}
	s := &Sight{OCR: fixedReader{found: []wire.Sighting{
		at("ocr", "text", "Title", 100, 10, 50, 12),
		at("ocr", "text", "Save", 20, 105, 30, 12),
		at("ocr", "button", "Cancel", 100, 100, 70, 24),
		at("ocr", "text", "one", 20, 200, 30, 12),
		at("ocr", "text", "two", 20, 220, 30, 12),
	}}, Detector: fixedReader{found: []wire.Sighting{
		at("detect", "card", "", 10, 190, 100, 60),
		at("detect", "panel", "", 0, 90, 90, 50),
		at("detect", "button", "", 98, 99, 73, 26),
		at("detect", "button", "", 10, 100, 50, 24),
		at("detect", "icon", "", 10, 8, 16, 16),
	}}}
	var got []string
	for _, one := range must(s.read(t.Context(), nil)) {
		got = append(got, fmt.Sprintf("%s %s %s", one.Layer, one.Role, one.Name))
	}
	want := []string{"detect icon ", "ocr text Title", "detect panel ", "detect button Save", "ocr button Cancel", "detect card ", "ocr text one", "ocr text two"}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	broken := errors.New("broken")
	s.Detector = fixedReader{err: broken}
	if _, err := s.read(t.Context(), nil); !errors.Is(err, broken) {
		t.Errorf("half an answer passed for a whole one: %v", err)
	}
}

func BenchmarkFinish(b *testing.B) {
	screen := sighttest.Screen(1920, 1080, 1)
	data, drawn := packed(screen, nil), wire.Drawing{View: screen.Rect, Grid: 100}
	for i := range 200 {
		drawn.Marks = append(drawn.Marks, wire.Mark{Label: fmt.Sprint("e", i), Box: image.Rect(0, 0, 80, 24).Add(image.Pt(i%20*90, i/20*90))})
	}
	for name, d := range map[string]wire.Drawing{"png": {}, "jpeg": {Format: "jpeg"}, "webp": {Format: "webp"}, "200 marks": drawn} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s := &Sight{}
				_, file, err := s.Begin(1).Finish(tiles.MIME, data, d)
				if s.Close(); err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(len(file)), "bytes")
			}
		})
	}
}
