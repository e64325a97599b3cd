package host

import (
	"bytes"
	"context"
	"image"
	"io"
	"slices"
	"sync"
	"time"

	"limbic/protocol/link"
	"limbic/protocol/tiles"
	"limbic/protocol/wire"
)

// eyes are one command's wire.Eyes. They speak on its stream, before the reply.
type eyes struct {
	prints  *prints
	stream  link.Stream
	drained <-chan struct{} // closed once no artifact stands before the brain's answers
	parted  <-chan struct{} // closed once the brain can say no more
	over    chan struct{}   // closed once the command has ended
	reading chan struct{}   // full during a Read
	writing chan struct{}   // full while a frame is on its way out
	offered bool            // the brain has sight
	viewer  viewer

	mu     sync.Mutex
	held   []wire.PictureID // by the brain, for this command
	keep   []wire.PictureID // those of held that artifacts build on
	packed wire.PictureID   // the last artifact, which the brain has when it comes to the next
	serial int
	spans  map[image.Point]span // by size
	answer chan *wire.Sight     // to the glimpse with that serial
}

func newEyes(prints *prints, stream link.Stream, drained, parted <-chan struct{}) *eyes {
	return &eyes{
		prints: prints, stream: stream, drained: drained, parted: parted,
		over: make(chan struct{}), reading: make(chan struct{}, 1), writing: make(chan struct{}, 1),
	}
}

// open lends the eyes to a command.
func (e *eyes) open(cmd *wire.Command) {
	e.viewer = viewer{cmd.Session, cmd.Screen}
	if cmd.Eyes, e.offered = e, cmd.Sight != nil; e.offered {
		e.held = cmd.Sight.Held
	}
}

// shut returns once the stream is free for the reply, and keeps it so.
func (e *eyes) shut() {
	close(e.over)
	e.writing <- struct{}{}
}

// span is the last picture of one size before a command, and the last during it.
type span struct{ before, now *tiles.Print }

// remember notes a picture, and returns the best of the usable bases, or nil. The caller holds e.mu.
func (e *eyes) remember(now *tiles.Print, usable []wire.PictureID) *tiles.Print {
	base, before := e.prints.add(e.viewer, now, usable)
	if earlier, ok := e.spans[now.Size]; ok {
		before = earlier.before
	} else if e.spans == nil {
		e.spans = map[image.Point]span{}
	}
	e.spans[now.Size] = span{before, now}
	return base
}

// Changes implements wire.Comparer.
func (e *eyes) Changes(size image.Point) ([]image.Rectangle, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if s := e.spans[size]; s.before != nil {
		return s.now.Diff(s.before), true
	}
	return nil, false
}

// Pack implements wire.Eyes.
func (e *eyes) Pack(pixels *image.RGBA) ([]byte, error) {
	if !e.offered {
		return tiles.Encode(pixels, pixels.Rect)
	}
	now := tiles.NewPrint(pixels)
	e.mu.Lock()
	defer e.mu.Unlock()
	base := e.remember(now, append(slices.Clip(e.held), e.packed))
	data, err := tiles.EncodeOver(pixels, now, base)
	if err != nil {
		return nil, err
	}
	if base != nil && base.ID != e.packed && !slices.Contains(e.keep, base.ID) {
		e.keep = append(e.keep, base.ID)
	}
	e.packed = now.ID
	return data, nil
}

// Read implements wire.Eyes.
func (e *eyes) Read(ctx context.Context, pixels *image.RGBA) ([]wire.Sighting, error) {
	if !e.offered {
		return nil, wire.Errorf(wire.Unsupported, "this brain cannot read text from pixels").Then("upgrade the brain, or give x and y from a screenshot")
	}
	select {
	case <-e.drained:
	default: // the answer would wait behind them for ever
		return nil, wire.Errorf(wire.Internal, "the limb tried to read the screen before it had taken the command's files").Then("send the files in a command of their own")
	}
	if err := e.take(ctx, e.reading); err != nil {
		return nil, err
	}
	defer func() { <-e.reading }()
	if err := e.take(ctx, e.writing); err != nil {
		return nil, err
	}
	glimpse, data, answer, err := e.prepare(pixels)
	if err != nil {
		<-e.writing
		return nil, err
	}
	go func() { // a frame that has begun must be finished, even if nobody waits; shut waits for it
		defer func() { <-e.writing }()
		_ = e.stream.SetWriteDeadline(time.Now().Add(transferWithin))
		body := wire.Artifact{Size: glimpse.Size, Body: io.NopCloser(bytes.NewReader(data))}
		if wire.WriteFrame(e.stream, wire.Reply{Glimpse: glimpse}, body) != nil {
			_ = e.stream.Close()
		}
	}()
	select {
	case sight := <-answer:
		if sight.Error != nil {
			return nil, sight.Error
		}
		return sight.Sightings[:min(len(sight.Sightings), wire.MaxSightings)], nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-e.parted:
	case <-e.over:
	}
	return nil, errBlind()
}

func errBlind() error {
	return wire.Errorf(wire.Offline, "the brain reads this screen's pixels, and can no longer be reached").Then("repeat what was not delivered, once brain limbs shows the limb online")
}

// take waits for a turn.
func (e *eyes) take(ctx context.Context, turn chan<- struct{}) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-e.parted:
	case <-e.over:
	}
	return errBlind()
}

// prepare packs the next glimpse, and returns where its answer will come.
func (e *eyes) prepare(pixels *image.RGBA) (*wire.Glimpse, []byte, <-chan *wire.Sight, error) {
	now := tiles.NewPrint(pixels)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.serial == wire.MaxGlimpses {
		return nil, nil, nil, wire.Errorf(wire.TooLarge, "the command has read the screen %d times, which is the limit", wire.MaxGlimpses).Then("split it into several commands")
	}
	data, err := tiles.EncodeOver(pixels, now, e.remember(now, e.held))
	if err != nil {
		return nil, nil, nil, err
	}
	e.serial++
	e.held, e.answer = slices.Clone(e.keep), make(chan *wire.Sight, 1)
	return &wire.Glimpse{Serial: e.serial, Size: int64(len(data)), Keep: e.held}, data, e.answer, nil
}

// hear takes the brain's answer, unless a later glimpse has overtaken it.
func (e *eyes) hear(sight *wire.Sight) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.answer != nil && sight.Serial == e.serial {
		e.answer <- sight
		e.held, e.answer = sight.Held, nil
	}
}
