package bus

import (
	"bytes"
	"errors"
	"io"

	"limbic/brain/sight"
	"limbic/protocol/catalog"
	"limbic/protocol/tiles"
	"limbic/protocol/wire"
)

// maxTiles bounds a screen's tiles, which alone among artifacts are held in memory.
const maxTiles = 256 << 20

// store streams a result's artifacts into the journal's store.
func (b *Bus) store(result *wire.Result, call catalog.Call) {
	// Each screenshot gives one artifact, in the order of the steps.
	var formats []string
	for _, c := range append(call.Steps(), call) {
		if c.Action.Verb == "screenshot" {
			format, _ := c.Args["format"].(string)
			formats = append(formats, format)
		}
	}
	for i := range result.Steps { // no bytes came with these, and a limb does not get to name a path
		result.Steps[i].Artifacts = nil
	}
	for i := range result.Artifacts {
		var format string
		if i < len(formats) {
			format = formats[i]
		}
		a := &result.Artifacts[i]
		body := &watched{Reader: a.Body}
		if err := b.storeOne(a, body, format); err != nil {
			if body.err != nil {
				err = wire.Errorf(wire.Offline, "the link broke (%v)", body.err).Then("ask for them again, but do not repeat input that was delivered")
			}
			result.LoseArtifacts(err)
			return
		}
	}
}

func (b *Bus) storeOne(a *wire.Artifact, body io.Reader, format string) error {
	if a.MIME == tiles.MIME {
		if a.Size > maxTiles {
			return wire.Errorf(wire.TooLarge, "the screen has %d bytes, and the limit is %d", a.Size, maxTiles).Then("ask for a region")
		}
		data, err := io.ReadAll(body)
		if err != nil {
			return err
		}
		if a.MIME, data, err = sight.Encode(a.MIME, data, format); err != nil {
			return err
		}
		body = bytes.NewReader(data)
	}
	var err error
	*a, err = b.PutArtifact(a.Name, a.MIME, body)
	return err
}

// watched remembers a failed read, to tell a broken link from a broken disk.
type watched struct {
	io.Reader
	err error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}
