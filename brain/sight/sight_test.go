package sight_test

import (
	"bytes"
	"image"
	"image/color"
	"testing"

	_ "image/png"

	"limbic/brain/sight"
	"limbic/protocol/tiles"
	"limbic/protocol/wire"
)

func TestEncode(t *testing.T) {
	screen := image.NewRGBA(image.Rect(0, 0, 201, 99))
	for i := range 201 * 99 {
		screen.Set(i%201, i/201, color.RGBA{byte(i % 201), byte(255 - i/201), 40, 0xff})
	}
	packed, err := tiles.Encode(screen, screen.Rect)
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		format, want string
		tolerance    int
	}{{"", "png", 0}, {"png", "png", 0}, {"jpeg", "jpeg", 8}} {
		mime, data, err := sight.Encode(tiles.MIME, packed, tt.format)
		if err != nil {
			t.Fatal(err)
		}
		got, kind, err := image.Decode(bytes.NewReader(data))
		if err != nil || kind != tt.want || mime != "image/"+kind || got.Bounds() != screen.Rect {
			t.Fatalf("format %q gave %s as %s: %v", tt.format, kind, mime, err)
		}
		for i := range 201 * 99 {
			a, b := color.RGBAModel.Convert(got.At(i%201, i/201)).(color.RGBA), screen.RGBAAt(i%201, i/201)
			r, g, bl := int(a.R)-int(b.R), int(a.G)-int(b.G), int(a.B)-int(b.B)
			if max(r, -r, g, -g, bl, -bl) > tt.tolerance {
				t.Fatalf("%s pixel %d is %v, want %v", kind, i, a, b)
			}
		}
		if again, same, err := sight.Encode(mime, data, "png"); err != nil || again != mime || !bytes.Equal(same, data) {
			t.Errorf("%s did not pass through: %v", mime, err)
		}
	}
	if _, _, err := sight.Encode(tiles.MIME, packed, "gif"); !wire.Is(err, wire.BadRequest) {
		t.Errorf("an unknown format: %v", err)
	}
	if _, _, err := sight.Encode("image/gif", nil, ""); !wire.Is(err, wire.Unsupported) {
		t.Errorf("an unknown type: %v", err)
	}
}
