//go:build linux

package wayland

import (
	"image"
	"os"
)

const (
	maxStride  = 4*maxSide + 1<<12 // bytes in a row
	cornerSide = 8                 // units; a region that is a pixel wide at any scale
)

// shape is how a frame lies in memory.
type shape struct {
	format uint32
	size   image.Point
	stride int
}

func (s shape) bytes() int { return s.stride * s.size.Y }

func (s shape) valid() bool {
	return min(s.size.X, s.size.Y) > 0 && max(s.size.X, s.size.Y) <= maxSide && s.stride >= s.size.X && s.stride <= maxStride
}

// buffer is memory for the compositor to copy frames into. The zero value has none yet.
type buffer struct {
	shape
	id   object
	file *os.File
}

func (d *Driver) fit(b *buffer, s shape) error {
	if !s.valid() {
		return errMalformed
	}
	if b.shape == s {
		return nil
	}
	d.release(b)
	file, err := memoryFile(s.bytes())
	if err != nil {
		return err
	}
	pool := d.create(nil)
	d.sendFile(file, d.shm, shmCreatePool, pool, s.bytes())
	*b = buffer{s, d.create(nil), file}
	d.send(pool, poolCreateBuffer, b.id, 0, s.size.X, s.size.Y, s.stride, s.format)
	d.send(pool, poolDestroy)
	return nil
}

func (d *Driver) release(b *buffer) {
	if b.file != nil {
		d.send(b.id, bufferDestroy)
		_ = b.file.Close()
	}
	*b = buffer{}
}

// frame is one request for an output's pixels.
type frame struct {
	into     *buffer
	corner   bool   // of the output only
	onDamage bool   // wait until something is redrawn
	then     func() // may be nil; called when the compositor ends it

	id       object
	ended    bool
	ready    bool
	inverted bool // the rows run upwards
	damage   []image.Rectangle
}

const maxDamage = 64 // areas kept apart in a frame

func (d *Driver) request(o *output, f *frame) {
	const noCursor, yInvert = 0, 1
	f.id = d.create(func(e *event) {
		if f.ended {
			return
		}
		switch e.opcode {
		case onBuffer:
			if err := d.fit(f.into, shape{e.uint(), e.point(), e.int()}); err != nil {
				d.finish(f)
			} else if f.onDamage {
				d.send(f.id, frameCopyWithDamage, f.into.id)
			} else {
				d.send(f.id, frameCopy, f.into.id)
			}
		case onFlags:
			f.inverted = e.uint()&yInvert != 0
		case onDamage:
			at := e.point()
			if area := (image.Rectangle{at, at.Add(e.point())}); len(f.damage) < maxDamage {
				f.damage = append(f.damage, area)
			} else {
				f.damage[0] = f.damage[0].Union(area)
			}
		case onReady, onFailed:
			f.ready = e.opcode == onReady
			d.finish(f)
		}
	})
	if f.corner {
		d.send(d.copier, screencopyRegion, f.id, noCursor, o.id, 0, 0, cornerSide, cornerSide)
	} else {
		d.send(d.copier, screencopyOutput, f.id, noCursor, o.id)
	}
}

func (d *Driver) finish(f *frame) {
	if d.abandon(f); f.then != nil {
		f.then()
	}
}

func (d *Driver) abandon(f *frame) {
	if !f.ended {
		f.ended = true
		d.send(f.id, frameDestroy)
	}
}
