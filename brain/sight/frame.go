package sight

import (
	"image"
	"sync"

	"limbic/protocol/tiles"
	"limbic/protocol/wire"
)

// bandRows is the height of a band.
const bandRows = tiles.Side

// frame is a picture that never changes. It shares the bands that it has in
// common with the frame that it was made from, and so their share of a PNG too.
type frame struct {
	id    wire.PictureID
	size  image.Point
	bands []*band
}

// band is whole rows of RGBA pixels.
type band struct {
	pix []byte

	once     sync.Once
	deflated []byte
	checksum uint32 // Adler-32 of what was deflated
}

// paint makes the frame that patch gives over base, which may be nil.
func paint(patch *tiles.Patch, base *frame) (*frame, error) {
	f := &frame{id: patch.ID, size: patch.Bounds.Size()}
	stride := 4 * f.size.X
	f.bands = make([]*band, (f.size.Y+bandRows-1)/bandRows)
	touched := make([]bool, len(f.bands))
	for _, part := range patch.Parts {
		for i := part.Min.Y / bandRows; i*bandRows < part.Max.Y; i++ {
			touched[i] = true
		}
	}
	for i := range f.bands {
		switch {
		case base == nil:
			f.bands[i] = &band{pix: make([]byte, stride*min(bandRows, f.size.Y-i*bandRows))}
		case touched[i]:
			f.bands[i] = &band{pix: append([]byte(nil), base.bands[i].pix...)}
		default:
			f.bands[i] = base.bands[i]
		}
	}
	return f, patch.Paint(func(y int) []byte { return f.bands[y/bandRows].pix[y%bandRows*stride:] })
}

// frameOf takes over an image whose rows have no gaps between them.
func frameOf(picture *image.RGBA) *frame {
	f := &frame{size: picture.Rect.Size()}
	for y := 0; y < f.size.Y; y += bandRows {
		f.bands = append(f.bands, &band{pix: picture.Pix[y*picture.Stride : min(y+bandRows, f.size.Y)*picture.Stride]})
	}
	return f
}

// image returns a copy of the pixels.
func (f *frame) image() *image.RGBA {
	picture := image.NewRGBA(image.Rectangle{Max: f.size})
	for i, b := range f.bands {
		copy(picture.Pix[i*bandRows*picture.Stride:], b.pix)
	}
	return picture
}

// weight is the most memory that the frame can come to need, in bytes.
func (f *frame) weight() int { return (4+3)*f.size.X*f.size.Y + 1<<10 }
