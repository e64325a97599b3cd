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
	"slices"

	"limbic/protocol/wire"
)

const (
	// maxPixels admits an 8K screen.
	maxPixels = 7680 * 4320
	// maxLetters bounds what one Read gives to tesseract, and so its time.
	maxLetters = 12000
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
	recognised int // crops given to tesseract
}

// New returns a Reader. Tesseract starts when it is first needed.
func New(config Config) *Reader {
	return &Reader{
		engines: newEngines(cmp.Or(config.Languages, "eng")),
		seed:    maphash.MakeSeed(),
		turn:    make(chan struct{}, 1),
		fresh:   map[uint64]reading{},
	}
}

// Close ends tesseract. A Read in progress fails, as does any later one.
func (r *Reader) Close() { r.engines.close() }

// Read returns what the pixels show, in reading order. Only lines that it has not seen before
// go to tesseract. Of a screen with more new text than maxLetters it reads the controls and the
// shortest lines, and the next Read goes on from there.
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
	elements := survey(pixels).elements()
	if err := r.recognise(ctx, elements); err != nil {
		return nil, err
	}
	sightings := inReadingOrder(describe(elements))
	for i := range sightings {
		sightings[i].Box = sightings[i].Box.Add(pixels.Rect.Min)
	}
	return sightings, nil
}

// recognise fills in the reading of the elements' lines.
func (r *Reader) recognise(ctx context.Context, elements []*element) error {
	type job struct {
		key   uint64
		rank  int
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
				byKey[key] = &job{key: key, rank: l.letters()}
				jobs = append(jobs, byKey[key])
			}
			byKey[key].lines = append(byKey[key].lines, l)
			if e.role != roleText {
				byKey[key].rank = 0
			}
		}
	}
	slices.SortStableFunc(jobs, func(a, b *job) int { return a.rank - b.rank })
	var crops []*image.Gray
	for i, spent := 0, 0; i < len(jobs) && spent < maxLetters; i++ {
		crops = append(crops, jobs[i].lines[0].ink)
		spent += jobs[i].lines[0].letters() + cropCost
	}
	// What was read before a deadline is kept, so that trying again gets further.
	return r.engines.read(ctx, crops, func(i int, got reading) {
		r.recognised++
		r.remember(jobs[i].key, got)
		for _, l := range jobs[i].lines {
			l.reading, l.read = got, true
		}
	})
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
