// Package sight turns the pixels that a limb lends into pictures that people and
// models can read. Capturing is left to the limb, and storing to the journal.
package sight

import (
	"bytes"
	"image/jpeg"

	"limbic/protocol/tiles"
	"limbic/protocol/wire"
)

const (
	mimePNG     = "image/png"
	mimeJPEG    = "image/jpeg"
	jpegQuality = 80
)

// Encode returns a picture as an image file, with its media type. Tiles become
// the format, which is "png", "jpeg" or empty for PNG. PNG and JPEG pass through.
func Encode(mime string, data []byte, format string) (string, []byte, error) {
	if format != "" && format != "png" && format != "jpeg" {
		return "", nil, wire.Errorf(wire.BadRequest, "%.40q is not a picture format", format).Then("use png or jpeg")
	}
	if mime == mimePNG || mime == mimeJPEG {
		return mime, data, nil
	}
	if mime != tiles.MIME {
		return "", nil, wire.Errorf(wire.Unsupported, "cannot read a picture of type %.80q", mime).Then("upgrade the brain")
	}
	screen, err := tiles.Decode(data, nil)
	if err != nil {
		return "", nil, err
	}
	if format == "jpeg" {
		var out bytes.Buffer
		err = jpeg.Encode(&out, screen, &jpeg.Options{Quality: jpegQuality})
		return mimeJPEG, out.Bytes(), err
	}
	data, err = encodePNG(screen)
	return mimePNG, data, err
}
