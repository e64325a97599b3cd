package sight

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"

	"github.com/klauspost/compress/zlib"
)

// encodePNG writes an opaque PNG. It exists because image/png tries several
// filters on each row and cannot be given a faster deflate.
func encodePNG(screen *image.RGBA) ([]byte, error) {
	const bitDepth, trueColour, filterUp, level = 8, 2, 2, 2
	width, height := screen.Rect.Dx(), screen.Rect.Dy()

	var pixels bytes.Buffer
	packer, err := zlib.NewWriterLevel(&pixels, level)
	if err != nil {
		return nil, err
	}
	row, above := make([]byte, 1+3*width), make([]byte, 4*width)
	row[0] = filterUp
	for y := range height {
		line := screen.Pix[y*screen.Stride:][:4*width]
		for to, pix, up := row[1:], line, above; len(to) >= 3 && len(pix) >= 4 && len(up) >= 4; to, pix, up = to[3:], pix[4:], up[4:] {
			to[0], to[1], to[2] = pix[0]-up[0], pix[1]-up[1], pix[2]-up[2]
		}
		if _, err := packer.Write(row); err != nil {
			return nil, err
		}
		above = line
	}
	if err := packer.Close(); err != nil {
		return nil, err
	}

	head := binary.BigEndian.AppendUint32(nil, uint32(width))
	head = binary.BigEndian.AppendUint32(head, uint32(height))
	file := appendChunk([]byte("\x89PNG\r\n\x1a\n"), "IHDR", append(head, bitDepth, trueColour, 0, 0, 0))
	file = appendChunk(file, "IDAT", pixels.Bytes())
	return appendChunk(file, "IEND", nil), nil
}

func appendChunk(file []byte, name string, body []byte) []byte {
	file = binary.BigEndian.AppendUint32(file, uint32(len(body)))
	start := len(file)
	file = append(append(file, name...), body...)
	return binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(file[start:]))
}
