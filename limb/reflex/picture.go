package reflex

import (
	"bytes"
	"image"
	"io"

	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

// largestShot is the size beyond which model providers shrink an image without saying so.
var largestShot = image.Pt(1920, 1080)

func screenshot(st *Step) error {
	if err := st.Read(); err != nil {
		return err
	}
	screen := st.screen
	whole := image.Rectangle{Max: screen.tree.Size}
	region := whole
	if box := st.Args.Region; box != nil {
		region = image.Rectangle{screen.point(box[0], box[1]), screen.point(box[0]+box[2], box[1]+box[3])}
	}
	if st.Args.Given() {
		if st.Args.Region != nil {
			return wire.Errorf(wire.BadRequest, "screenshot got both a region and an element").Then("give one of them")
		}
		element, err := st.element(st.Args.Locator, nil)
		if err == nil && (!element.node().Box.In(whole) || element.node().State.Has(surface.Offscreen)) {
			if _, err = st.send(element, surface.Input{Kind: surface.Reveal}, nil); err == nil {
				err = st.Settle()
			}
			if err == nil {
				element, err = st.element(st.Args.Locator, nil)
			}
		}
		if err != nil {
			return err
		}
		region = element.node().Box
	}
	if region = region.Intersect(whole); region.Empty() {
		size := screen.box(whole)
		return wire.Errorf(wire.BadRequest, "that lies outside the screen, which is %dx%d", size.Width, size.Height).Then("give a region on it")
	}
	scale := min(1, float64(largestShot.X)/float64(region.Dx()), float64(largestShot.Y)/float64(region.Dy()))
	size := scaled(region.Size(), scale)
	size = image.Pt(max(size.X, 1), max(size.Y, 1))
	ctx, cancel := st.patient(0)
	defer cancel()
	picture, err := screen.Surface.Capture(ctx, region, size, st.Args.Format)
	if err != nil {
		return err
	}
	if region == whole {
		screen.scale = scale
	} else {
		st.Result.Set("region", screen.box(region))
	}
	st.Result.Set("width", size.X)
	st.Result.Set("height", size.Y)
	st.Attach(picture.MIME, "", picture.Data)
	st.Result.Artifacts[len(st.Result.Artifacts)-1].Draw = &wire.Drawing{Format: st.Args.Format}
	st.reported = true
	return nil
}

// Attach adds a file to the result.
func (st *Step) Attach(mime, name string, data []byte) {
	st.Result.Artifacts = append(st.Result.Artifacts, wire.Artifact{MIME: mime, Name: name, Size: int64(len(data)), Body: io.NopCloser(bytes.NewReader(data))})
}
