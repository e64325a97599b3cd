// Package ocr finds the labels and the controls on a screen that is known only by its pixels.
//
// Tesseract misses most labels when it is given a whole screen, so the layout is worked out
// here: the screen is split into flat surfaces, the ink on each is gathered into lines, controls
// are told by their shape, and tesseract sees one clean line at a time. Text that lies directly
// on a photograph has no surface and is not found. Pairing a label with its field is left to the limb.
package ocr

import (
	"cmp"
	"context"
	"hash/maphash"
	"image"

	"limbic/protocol/wire"
)

const (
	// maxPixels admits an 8K screen.
	maxPixels = 7680 * 4320
	// maxLetters bounds what one Read gives to tesseract, and so its time. A 1080p terminal holds about half as many.
	maxLetters = 48000
	// cropCost is what a crop costs beside its letters, counted in letters.
	cropCost = 4
	// maxRemembered bounds each of the cache's two generations.
	maxRemembered = 8192
)

// Config is what the owner may choose.
type Config struct {
	// Languages are tesseract's names joined by "+", such as "eng+deu". The default is "eng".
	Languages string
}

// Reader reads screens. It is safe for concurrent use.
type Reader struct {
	engines *engines
	seed    maphash.Seed
	// turn is held for a whole Read: one already uses every engine, and the next finds its crops cached.
	turn       chan struct{}
	fresh, old map[uint64]reading
	budget     int // letters for one Read
	recognised int // crops given to tesseract
}

// New returns a Reader. Tesseract starts when it is first needed.
func New(config Config) *Reader {
	return &Reader{
		engines: newEngines(cmp.Or(config.Languages, "eng")),
		seed:    maphash.MakeSeed(),
		turn:    make(chan struct{}, 1),
		budget:  maxLetters,
		fresh:   map[uint64]reading{},
	}
}

// Close ends tesseract. A Read in progress fails, as does any later one.
func (r *Reader) Close() { r.engines.close() }

// Read returns what the pixels show, in reading order. Only lines that it has not seen before
// go to tesseract. It fails rather than leave out part of a crowded screen, which would pass for absent.
// What it read before maxLetters or a deadline is kept, so the next Read gets further.
func (r *Reader) Read(ctx context.Context, pixels *image.RGBA) ([]wire.Sighting, error) {
	if size := pixels.Rect.Size(); size.X*size.Y > maxPixels {
		return nil, wire.Errorf(wire.TooLarge, "a screen of %dx%d pixels is too large to read", size.X, size.Y).
			Then("Make it 7680x4320 or smaller.")
	}
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := r.engines.check(ctx); err != nil {
		return nil, err
	}
	scene := survey(pixels)
	if scene.cut {
		return nil, wire.Errorf(wire.TooLarge, "the screen has too much fine detail to be read").Then("Take a screenshot, and act by x and y.")
	}
	elements := scene.elements()
	if err := r.recognise(ctx, elements); err != nil {
		return nil, err
	}
	var sightings []wire.Sighting
	for _, s := range inReadingOrder(describe(elements)) {
		s.Box = s.Box.Add(pixels.Rect.Min)
		sightings = append(sightings, s.Sighting)
	}
	return sightings, nil
}

// recognise fills in the reading of the elements' lines.
func (r *Reader) recognise(ctx context.Context, elements []*element) error {
	type job struct {
		key   uint64
		lines []*line
	}
	var jobs []*job
	byKey := map[uint64]*job{}
	for _, e := range elements {
		for _, l := range e.lines {
			if l.read {
				continue
			}
			key := maphash.Bytes(r.seed, l.ink.Pix) + uint64(l.ink.Stride)
			if l.reading, l.read = r.recall(key); l.read {
				continue
			}
			if byKey[key] == nil {
				byKey[key] = &job{key: key}
				jobs = append(jobs, byKey[key])
			}
			byKey[key].lines = append(byKey[key].lines, l)
		}
	}
	var crops []*image.Gray
	for i, spent := 0, 0; i < len(jobs) && spent < r.budget; i++ {
		crops = append(crops, jobs[i].lines[0].ink)
		spent += jobs[i].lines[0].letters() + cropCost
	}
	err := r.engines.read(ctx, crops, func(i int, got reading) {
		r.recognised++
		r.remember(jobs[i].key, got)
		for _, l := range jobs[i].lines {
			l.reading, l.read = got, true
		}
	})
	if err == nil && len(crops) < len(jobs) {
		return wire.Errorf(wire.TooLarge, "the screen has more new text than one look reads: %d lines of %d are left", len(jobs)-len(crops), len(jobs)).
			Then("Look again, which goes on from there, or act by x and y.")
	}
	return err
}

func (r *Reader) recall(key uint64) (reading, bool) {
	got, ok := r.fresh[key]
	if !ok {
		if got, ok = r.old[key]; ok {
			r.remember(key, got)
		}
	}
	return got, ok
}

func (r *Reader) remember(key uint64, got reading) {
	if len(r.fresh) >= maxRemembered {
		r.old, r.fresh = r.fresh, map[uint64]reading{}
	}
	r.fresh[key] = got
}
