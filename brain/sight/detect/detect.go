// Package detect finds icons and controls in pixels, with a YOLO model in an ONNX
// file that the user chooses. A Python process runs the model and does nothing
// else, so the brain needs no cgo and outlives a runtime that crashes. Text is
// left to package ocr, and joining the two to package sight.
package detect

import (
	"cmp"
	"context"
	"errors"
	"image"
	"time"

	"limbic/protocol/wire"
)

// answerWithin is how long the worker has to load the model, and again for each picture.
const answerWithin = 30 * time.Second

// Config says what a Detector runs.
type Config struct {
	Model  string // the path of the ONNX file
	Python string // an interpreter with onnxruntime; python3 if empty
}

// Detector starts its worker when it is first needed, and again after one has failed.
// It is safe for concurrent use.
type Detector struct {
	config Config
	within time.Duration
	life   context.Context // ends at Close
	end    context.CancelFunc
	turn   chan *worker // holds the worker, or nil, while nobody uses it
}

// New returns a Detector, and starts nothing.
func New(config Config) *Detector {
	config.Python = cmp.Or(config.Python, "python3")
	d := &Detector{config: config, within: answerWithin, turn: make(chan *worker, 1)}
	d.life, d.end = context.WithCancel(context.Background())
	d.turn <- nil
	return d
}

// Close ends the worker. A Read in progress fails, as does any later one.
func (d *Detector) Close() {
	d.end()
	if w := <-d.turn; w != nil {
		w.stop()
	}
	d.turn <- nil
}

// Read returns what the model finds, the surest first. If ctx ends the worker
// carries on, so a model that loads slowly is ready for the next Read.
func (d *Detector) Read(ctx context.Context, pixels *image.RGBA) ([]wire.Sighting, error) {
	var w *worker
	select {
	case w = <-d.turn:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var found []wire.Sighting
	var err error
	done := make(chan struct{})
	go func() { // Close waits for it, by the turn
		defer close(done)
		w, found, err = d.run(w, pixels)
		d.turn <- w
	}()
	select {
	case <-done:
		return found, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// run uses w, or a new worker if it is nil or has died, and returns the one that is left.
func (d *Detector) run(w *worker, pixels *image.RGBA) (_ *worker, _ []wire.Sighting, err error) {
	fresh := w == nil
	if fresh {
		if w, err = start(d.life, d.config, d.within); err != nil {
			return nil, nil, err
		}
	}
	box := newLetterbox(pixels.Rect, image.Pt(w.Width, w.Height))
	output, err := w.infer(box.fill(pixels))
	if errors.Is(err, errDied) && !fresh {
		return d.run(nil, pixels)
	} else if err != nil {
		return nil, nil, err
	}
	found, err := output.sightings(box, w.Names)
	return w, found, err
}
