package ocr

import (
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"limbic/protocol/wire"
)

func load(t testing.TB, name string) *image.RGBA {
	t.Helper()
	file, err := os.Open("testdata/" + name + ".png")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	picture, err := png.Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	pixels := image.NewRGBA(picture.Bounds())
	draw.Draw(pixels, pixels.Rect, picture, image.Point{}, draw.Src)
	return pixels
}

func newReader(t testing.TB) *Reader {
	r := New(Config{})
	t.Cleanup(r.Close)
	return r
}

func read(t testing.TB, r *Reader, pixels *image.RGBA) []wire.Sighting {
	t.Helper()
	sightings, err := r.Read(t.Context(), pixels)
	if err != nil {
		t.Fatal(err)
	}
	return sightings
}

// summary writes a text as it is, and a control as role(name=value), with * if it is checked.
func summary(sightings []wire.Sighting) string {
	var parts []string
	for _, s := range sightings {
		part := s.Name
		if s.Value != "" {
			part += "=" + s.Value
		}
		if s.Checked {
			part += "*"
		}
		if s.Role != roleText {
			part = s.Role + "(" + part + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "|")
}

const (
	newForm    = "File|Name|textbox()|City|textbox(=Tartu)|Postcode|textbox()|PIN|textbox()|Country|combobox(=Estonia)|Copies|textbox(=1)"
	filledForm = "Name|textbox(=Ada Lovelace)|City|textbox(=Tartu)|Postcode|textbox(=51004)|PIN|textbox(=••••)|Country|combobox(=Estonia)|Copies|textbox(=3)"
	formEnd    = "Gift wrap|button(Coupon)|button(Refund)|button(Save)|Not saved"
)

func TestScreens(t *testing.T) {
	r := newReader(t)
	for name, wanted := range map[string][]string{
		"gtk3-form":        {newForm, "checkbox()|" + formEnd},
		"gtk3-checked":     {filledForm, "checkbox(*)|" + formEnd},
		"gtk3-list":        {"Country|Estonia|Ghana", "Peru"},
		"gtk4-dark":        {newForm, "checkbox()|" + formEnd},
		"gtk4-spin":        {filledForm, "checkbox()|" + formEnd},
		"gtk4-list":        {"Estonia|Ghana|Peru"},
		"qt-form":          {newForm, "checkbox()|" + formEnd},
		"qt-selected":      {"City|textbox(=Tartu)|Postcode"},
		"qt-checked":       {filledForm, "checkbox(*)|" + formEnd},
		"qt-menu":          {"Print|Share|Export"},
		"calculator":       {"File|Edit|View|Calculator|Help", "button(C)|button(AC)", "button(7)|button(8)|button(9)|button(/)", "button(1)", "button(0)"},
		"gtk4-dialog":      {"Code|textbox()", "button(Cancel)|button(Apply)"},
		"qt-dialog":        {"Code|textbox()|PIN|button(Apply)|button(Cancel)"},
		"classic-form":     {newForm, "checkbox()|" + formEnd},
		"classic-dialog":   {"Code|textbox()", "textbox()|PIN|button(Apply)"},
		"editor-find":      {"Find and Replace|Search for:|textbox()|Replace with:|textbox()|Search direction:|combobox(=Down)"},
		"classic-checked":  {"checkbox(*)|" + formEnd},
		"gtk3-files":       {"Open File", "Desktop|atspi.log"},
		"qt-files":         {"combobox(=/usr/share)", "button(Name)"},
		"calculator-digit": {"galculator|File", "Help|7"},
		"terminal":         {"root@vm:/tmp# make test ARGS=-v", "error: cannot open file config.yaml: No such file", "42 done"},
		"search":           {"textbox(Search flags)"},
		"page": {
			"Home|Rope and chain|Paint|My account|Your Order", "$48.00",
			"First name|textbox(=Ingrid)|Email|textbox(you@example.org)|Berth|textbox()|Password|textbox(=••••••)|Delivery|combobox(=Collect)",
			"checkbox(*)|Send a receipt|checkbox()|Offers by post|radio(*)|Card|radio()|On account",
			"button(OK)|button(Go back)|button(Pay now)|button(Empty basket)|Shipping policy",
		},
	} {
		got := summary(read(t, r, load(t, name)))
		for _, want := range wanted {
			if !strings.Contains("|"+got+"|", "|"+want+"|") {
				t.Errorf("%s reads as\n%s\nwhich lacks\n%s", name, got, want)
			}
		}
	}
}

func TestALogoIsNoRadioButton(t *testing.T) {
	if got := summary(read(t, newReader(t), load(t, "search"))); strings.Contains(got, "radio") || !strings.Contains(got, "Chromium") {
		t.Errorf("got %s", got)
	}
}

func TestAValueKeepsItsWideLetters(t *testing.T) {
	sightings := read(t, newReader(t), load(t, "entry"))
	i := slices.IndexFunc(sightings, func(s wire.Sighting) bool { return s.Role == roleTextbox })
	if i < 0 || len(strings.ReplaceAll(sightings[i].Value, " ", "")) != len("Il1O0") {
		t.Errorf("got %s", summary(sightings))
	}
}

func TestAValueIsMoreThanItsSelection(t *testing.T) {
	if got := summary(read(t, newReader(t), load(t, "part-selected"))); !strings.Contains(strings.ReplaceAll(got, ".", ""), "textbox(=atxt)") {
		t.Errorf("got %s", got)
	}
}

func TestACrowdedScreenIsNeverReadInPart(t *testing.T) {
	r, form := newReader(t), load(t, "qt-form")
	want := summary(read(t, newReader(t), form))
	r.budget = 40
	for looks := 1; ; looks++ {
		before := r.recognised
		got, err := r.Read(t.Context(), form)
		if err == nil && looks > 1 && summary(got) == want {
			return
		} else if !wire.Is(err, wire.TooLarge) || r.recognised == before {
			t.Fatalf("look %d gave %s, %v", looks, summary(got), err)
		}
	}
}

func TestBoxesAreTightAndInThePicturesCoordinates(t *testing.T) {
	r, form := newReader(t), load(t, "qt-form")
	for _, pixels := range []*image.RGBA{form, form.SubImage(form.Rect.Inset(6)).(*image.RGBA)} {
		sightings := read(t, r, pixels)
		for name, want := range map[string]image.Rectangle{"Postcode": image.Rect(11, 121, 61, 131), "Save": image.Rect(244, 269, 327, 293)} {
			i := slices.IndexFunc(sightings, func(s wire.Sighting) bool { return s.Name == name })
			if i < 0 {
				t.Fatalf("no %s in %s", name, summary(sightings))
			} else if got := sightings[i]; !got.Box.In(want.Inset(-2)) || !want.Inset(2).In(got.Box) || got.Layer != "ocr" || got.Confidence < 0.5 {
				t.Errorf("got %+v, want it at %v", got, want)
			}
		}
	}
}

func TestOnlyNewLinesAreRead(t *testing.T) {
	r, form := newReader(t), load(t, "qt-form")
	first := summary(read(t, r, form))
	before := r.recognised
	moved := image.NewRGBA(image.Rect(0, 0, 800, 600))
	draw.Draw(moved, form.Rect.Add(image.Pt(133, 71)), form, image.Point{}, draw.Src)
	if again := summary(read(t, r, moved)); again != first || r.recognised != before {
		t.Errorf("after a move, %d lines were read again, giving %s", r.recognised-before, again)
	}
	// A name was typed, and the city selected.
	if read(t, r, load(t, "qt-selected")); r.recognised != before+2 {
		t.Errorf("%d lines were read for two that changed", r.recognised-before)
	}
}

func TestReadsAtOnceShareTheWork(t *testing.T) {
	alone, shared, form := newReader(t), newReader(t), load(t, "gtk3-form")
	want := summary(read(t, alone, form))
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			if got, err := shared.Read(t.Context(), form); err != nil || summary(got) != want {
				t.Errorf("got %s, %v", summary(got), err)
			}
		})
	}
	if readers.Wait(); shared.recognised != alone.recognised {
		t.Errorf("%d lines were read, want %d", shared.recognised, alone.recognised)
	}
}

func TestCacheIsBoundedAndKeepsWhatIsUsed(t *testing.T) {
	r := newReader(t)
	for key := range uint64(5 * maxRemembered) {
		r.remember(key, reading{})
		if _, ok := r.recall(0); !ok {
			t.Fatalf("a line in use was forgotten after %d others", key)
		}
	}
	if size := len(r.fresh) + len(r.old); size > 2*maxRemembered {
		t.Errorf("%d lines are remembered", size)
	}
}

func painted(width, height int, shade func(x, y int) uint8) *image.RGBA {
	pixels := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			v := shade(x, y)
			pixels.SetRGBA(x, y, color.RGBA{v, v, v, 255})
		}
	}
	return pixels
}

// patterns hold no text, and are each hard on one stage.
func patterns(width, height int) map[string]*image.RGBA {
	random := rand.New(rand.NewPCG(1, 2))
	inked := func(ink func(x, y int) bool) *image.RGBA {
		return painted(width, height, func(x, y int) uint8 {
			if ink(x, y) {
				return 0
			}
			return 255
		})
	}
	return map[string]*image.RGBA{
		"noise":    painted(width, height, func(int, int) uint8 { return uint8(random.Uint32()) }),
		"grain":    painted(width, height, func(x, y int) uint8 { return uint8((x+y)/40 + random.IntN(9)) }),
		"gradient": painted(width, height, func(x, y int) uint8 { return uint8((x + y) / 8) }),
		"specks":   inked(func(int, int) bool { return random.IntN(10) == 0 }),
		"cells":    inked(func(x, y int) bool { return x%20 == 0 || y%18 == 0 }),
	}
}

func TestPatternsHaveNoWords(t *testing.T) {
	r, all := newReader(t), patterns(320, 200)
	all["empty"], all["dot"] = &image.RGBA{}, image.NewRGBA(image.Rect(0, 0, 1, 1))
	for name, pixels := range all {
		if got := read(t, r, pixels); len(got) > 0 {
			t.Errorf("%s reads as %s", name, summary(got))
		}
	}
}

func TestHugeScreenIsRefused(t *testing.T) {
	if _, err := newReader(t).Read(t.Context(), &image.RGBA{Rect: image.Rect(0, 0, 9000, 9000)}); !wire.Is(err, wire.TooLarge) {
		t.Errorf("got %v", err)
	}
}

// FuzzLayout draws rectangles, five bytes each, and checks that whatever is found lies on the screen.
func FuzzLayout(f *testing.F) {
	f.Add([]byte{0, 0, 96, 64, 250, 4, 4, 80, 30, 0, 5, 5, 78, 28, 255, 9, 9, 1, 18, 0, 20, 10, 12, 16, 90})
	f.Fuzz(func(t *testing.T, boxes []byte) {
		pixels := image.NewRGBA(image.Rect(0, 0, 96, 64))
		for b := range slices.Chunk(boxes[:len(boxes)/5*5], 5) {
			box := image.Rect(0, 0, int(b[2]%97), int(b[3]%65)).Add(image.Pt(int(b[0]%96), int(b[1]%64)))
			draw.Draw(pixels, box, image.NewUniform(color.Gray{b[4]}), image.Point{}, draw.Src)
		}
		for _, e := range survey(pixels).elements() {
			if e.box.Empty() || !e.box.In(pixels.Rect) {
				t.Errorf("a %s is at %v", e.role, e.box)
			}
			for _, l := range e.lines {
				if l.letters() < 1 || views[0].page(l.ink).Rect.Empty() {
					t.Errorf("the line at %v has no page", l.box)
				}
			}
		}
	})
}

func tiled(tile *image.RGBA, width, height int) *image.RGBA {
	pixels := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := 0; y < height; y += tile.Rect.Dy() {
		for x := 0; x < width; x += tile.Rect.Dx() {
			draw.Draw(pixels, tile.Rect.Add(image.Pt(x, y)), tile, image.Point{}, draw.Src)
		}
	}
	return pixels
}

// BenchmarkReadAgain is a 1080p screen full of forms, with nothing new on it.
func BenchmarkReadAgain(b *testing.B) {
	r, pixels := newReader(b), tiled(load(b, "gtk3-checked"), 1920, 1080)
	read(b, r, pixels)
	for b.Loop() {
		read(b, r, pixels)
	}
}

// BenchmarkFirstRead4K shows the bounds on time and memory.
func BenchmarkFirstRead4K(b *testing.B) {
	screens := patterns(3840, 2160)
	screens["pages"] = tiled(load(b, "page"), 3840, 2160)
	for name, pixels := range screens {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r := New(Config{})
				if _, err := r.Read(b.Context(), pixels); err != nil && !wire.Is(err, wire.TooLarge) {
					b.Fatal(err)
				}
				r.Close()
			}
		})
	}
}
