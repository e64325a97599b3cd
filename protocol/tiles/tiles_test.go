package tiles_test

import (
	"bytes"
	"image"
	"image/draw"
	"math/rand/v2"
	"slices"
	"testing"

	"limbic/protocol/tiles"
	"limbic/protocol/wire"
)

func noise(seed byte, width, height int) *image.RGBA {
	screen := image.NewRGBA(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(screen.Pix)
	for i := 3; i < len(screen.Pix); i += 4 {
		screen.Pix[i] = 0xff
	}
	return screen
}

func encode(t testing.TB, screen *image.RGBA, parts ...image.Rectangle) []byte {
	data, err := tiles.Encode(screen, parts...)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestTilesPaintOverTheLastPicture(t *testing.T) {
	want, next := noise(1, 701, 503), noise(2, 701, 503)
	got, err := tiles.Decode(encode(t, want, want.Rect), nil)
	if err != nil || !bytes.Equal(got.Pix, want.Pix) {
		t.Fatalf("a whole screen differs: %v", err)
	}
	for _, parts := range [][]image.Rectangle{nil, {image.Rect(3, 4, 50, 9), image.Rect(700, 502, 701, 503)}} {
		for _, part := range parts {
			draw.Draw(want, part, next, part.Min, draw.Src)
		}
		if got, err = tiles.Decode(encode(t, next, parts...), got); err != nil || !bytes.Equal(got.Pix, want.Pix) {
			t.Fatalf("after %v the screen differs: %v", parts, err)
		}
	}
}

func TestOnlyWhatChangedIsSent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		screen := noise(1, 1+random.IntN(200), 1+random.IntN(200))
		old, base := noise(1, screen.Rect.Dx(), screen.Rect.Dy()), tiles.NewPrint(screen)
		touched := map[image.Point]bool{}
		for range random.IntN(12) {
			x, y := random.IntN(screen.Rect.Dx()), random.IntN(screen.Rect.Dy())
			screen.Pix[screen.PixOffset(x, y)+random.IntN(3)]++
			touched[image.Pt(x, y).Div(tiles.Side)] = true
		}
		now := tiles.NewPrint(screen)
		data, err := tiles.EncodeOver(screen, now, base)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := tiles.Decode(data, old); err != nil || !bytes.Equal(got.Pix, screen.Pix) || (now.ID == base.ID) != (len(touched) == 0) {
			t.Fatalf("after %v the screen differs, or its id does not: %v", touched, err)
		}
		squares, regions := 0, tiles.Gather(now.Diff(base), 3)
		for _, part := range now.Diff(base) {
			squares += (part.Dx() + tiles.Side - 1) / tiles.Side * ((part.Dy() + tiles.Side - 1) / tiles.Side)
			if len(regions) > 3 || !slices.ContainsFunc(regions, part.In) {
				t.Fatalf("%v is gathered into %v", part, regions)
			}
		}
		if squares != len(touched) {
			t.Fatalf("%d squares are sent for %v", squares, touched)
		}
	}
}

func TestBadPicturesAreRefused(t *testing.T) {
	screen := noise(1, 8, 8)
	good := encode(t, screen, screen.Rect)
	edit := func(at int, with ...byte) []byte {
		return slices.Replace(slices.Clone(good), at, at+len(with), with...)
	}
	for name, tt := range map[string]struct {
		data []byte
		want wire.Code
	}{
		"newer version":  {edit(4, 3), wire.Unsupported},
		"huge screen":    {edit(5, 0xff, 0xff, 0xff, 0xff), wire.TooLarge},
		"tile outside":   {edit(12, 1), wire.Internal},
		"surplus pixels": {edit(18, 7), wire.Internal},
		"flipped pixel":  {edit(60, ^good[60]), wire.Internal},
	} {
		if _, err := tiles.Decode(tt.data, nil); !wire.Is(err, tt.want) {
			t.Errorf("%s: %v, want %s", name, err, tt.want)
		}
	}
	for n := range good {
		if _, err := tiles.Decode(good[:n], nil); err == nil {
			t.Errorf("the first %d bytes passed for a picture", n)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(f, noise(1, 9, 5), image.Rect(0, 0, 9, 2), image.Rect(1, 3, 4, 5)))
	screen := noise(2, 40, 3)
	whole, _ := tiles.EncodeOver(screen, tiles.NewPrint(screen), nil)
	f.Add(whole)
	f.Fuzz(func(t *testing.T, data []byte) {
		if screen, err := tiles.Decode(data, nil); err == nil && (screen.Rect.Empty() || len(screen.Pix) > 4*tiles.MaxPixels) {
			t.Errorf("decoded a screen of %v", screen.Rect)
		}
	})
}
