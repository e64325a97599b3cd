package x11

import (
	"context"
	"encoding/binary"
	"errors"
	"image"
	"math"
	"math/bits"
	"net"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/shm"
	"github.com/jezek/xgb/xproto"

	"limbic/protocol/wire"
)

// pixelFormat is how the server lays out the screen's pixels.
type pixelFormat struct {
	size, pad int // bytes in a pixel, and what a row is a multiple of
	masks     [3]uint32
}

func (d *Driver) pixelFormat() (pixelFormat, error) {
	var f pixelFormat
	for _, format := range d.setup.PixmapFormats {
		if format.Depth == d.screen.RootDepth {
			f.size, f.pad = int(format.BitsPerPixel)/8, int(format.ScanlinePad)/8
		}
	}
	for _, depth := range d.screen.AllowedDepths {
		for _, v := range depth.Visuals {
			if v.VisualId == d.screen.RootVisual && v.Class == xproto.VisualClassTrueColor {
				f.masks = [3]uint32{v.RedMask, v.GreenMask, v.BlueMask}
			}
		}
	}
	if f.size == 0 || f.pad == 0 || min(f.masks[0], f.masks[1], f.masks[2]) == 0 || d.setup.ImageByteOrder != xproto.ImageOrderLSBFirst {
		return f, wire.Errorf(wire.Unsupported, "the screen's pixels are not little-endian true colour").Then("run the X server at depth 24")
	}
	return f, nil
}

func (f pixelFormat) stride(width int) int { return (width*f.size + f.pad - 1) / f.pad * f.pad }

// convert may reuse raw.
func (f pixelFormat) convert(raw []byte, size image.Point) *image.RGBA {
	bounds, stride := image.Rectangle{Max: size}, f.stride(size.X)
	if f.size == 4 && f.masks == [3]uint32{0xff0000, 0xff00, 0xff} {
		for pix := raw; len(pix) >= 4; pix = pix[4:] {
			binary.LittleEndian.PutUint32(pix, binary.BigEndian.Uint32(pix)>>8|0xff<<24)
		}
		return &image.RGBA{Pix: raw, Stride: stride, Rect: bounds}
	}
	out := image.NewRGBA(bounds)
	for y := range size.Y {
		for x := range size.X {
			var word [4]byte
			copy(word[:], raw[y*stride+x*f.size:][:f.size])
			pix := out.Pix[out.PixOffset(x, y):]
			for i, mask := range f.masks {
				shift := bits.TrailingZeros32(mask)
				pix[i] = byte(xgb.Get32(word[:]) & mask >> shift * 0xff / (mask >> shift))
			}
			pix[3] = 0xff
		}
	}
	return out
}

// Capture returns the pixels of a region, without the pointer.
func (d *Driver) Capture(ctx context.Context, region image.Rectangle) (*image.RGBA, error) {
	return call(ctx, d, func() (*image.RGBA, error) {
		format, err := d.pixelFormat()
		if err != nil {
			return nil, err
		}
		length := format.stride(region.Dx()) * region.Dy()
		raw, err := d.captureShared(region, length)
		if err != nil {
			raw, err = d.capturePlain(region)
		}
		if _, refused := errors.AsType[xgb.Error](err); refused || err == nil && len(raw) < length {
			return nil, wire.Errorf(wire.Unsupported, "the X server would not give the pixels of %v", region).
				Then("repeat if the screen was being resized; Xwayland's screen cannot be captured")
		}
		if err != nil {
			return nil, err
		}
		return format.convert(raw, region.Size()), nil
	})
}

func (d *Driver) capturePlain(r image.Rectangle) ([]byte, error) {
	reply, err := xproto.GetImage(d.conn, xproto.ImageFormatZPixmap, xproto.Drawable(d.root),
		int16(r.Min.X), int16(r.Min.Y), uint16(r.Dx()), uint16(r.Dy()), math.MaxUint32).Reply()
	if err != nil {
		return nil, err
	}
	return reply.Data, nil
}

// captureShared lends the server a file in memory, for this picture only. A
// System V segment would not do: in a container its id may name someone else's.
func (d *Driver) captureShared(r image.Rectangle, length int) ([]byte, error) {
	const attachFD = 6
	if _, local := d.sock.Conn.(*net.UnixConn); !local || d.noShm {
		return nil, errors.ErrUnsupported
	}
	file, rights, err := sharedFile()
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if err := file.Truncate(int64(length)); err != nil {
		return nil, err
	}
	if d.segment == 0 {
		if d.segment, err = shm.NewSegId(d.conn); err != nil {
			return nil, err
		}
	}
	body := make([]byte, 8)
	xgb.Put32(body, uint32(d.segment))
	d.sock.rights = rights
	if err := d.request("MIT-SHM", attachFD, body, false).Check(); err != nil {
		d.noShm = true
		return nil, err
	}
	defer shm.Detach(d.conn, d.segment)
	if _, err := shm.GetImage(d.conn, xproto.Drawable(d.root), int16(r.Min.X), int16(r.Min.Y), uint16(r.Dx()), uint16(r.Dy()),
		math.MaxUint32, xproto.ImageFormatZPixmap, d.segment, 0).Reply(); err != nil {
		return nil, err
	}
	raw := make([]byte, length)
	_, err = file.ReadAt(raw, 0)
	return raw, err
}
