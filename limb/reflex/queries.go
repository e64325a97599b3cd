package reflex

import (
	"bytes"
	"image"
	"io"
	"slices"
	"strings"
	"time"

	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

// largestShot is the size beyond which model providers shrink an image without saying so.
var largestShot = image.Pt(1920, 1080)

// Read is Look for a verb that needs the tree, which a dialog hides.
func (st *Step) Read() error {
	if err := st.Look(); err != nil {
		return err
	}
	if dialog := st.screen.tree.Dialog; dialog != nil {
		return dialogError(dialog)
	}
	return nil
}

// element waits for an element, without acting on it.
func (st *Step) element(loc Locator, fits fit) (element found, err error) {
	err = st.await(loc, fits, func(target found) (wire.Delivered, error) {
		if element = target.resolved(); element.i < 0 {
			return wire.No, &surface.Obstacle{Code: wire.NotFound, What: "is on no element"}
		}
		return wire.No, nil
	})
	return element, err
}

func analyze(st *Step) error {
	if err := st.Look(); err != nil || st.screen.tree.Dialog != nil {
		return err // the report names the dialog
	}
	chosen := st.screen.tree.all()
	if st.Args.Within != nil {
		scope, err := st.element(*st.Args.Within, isContainer)
		if err != nil {
			return err
		}
		chosen = chosen[:0]
		for _, j := range slices.Compact(slices.Sorted(slices.Values(append(scope.scope(scope.i), scope.i)))) {
			if i := st.screen.tree.index(scope.Nodes[j].ID); i >= 0 { // by ID, since a selector's tree has more nodes
				chosen = append(chosen, i)
			}
		}
	}
	if st.Args.Query != "" {
		if chosen = st.screen.tree.holding(chosen, st.Args.Query); len(chosen) == 0 {
			st.Note("nothing holds that text; a long list may make its rows only when scrolled")
		}
	}
	st.observe(chosen)
	return nil
}

// Element is what find reports.
type Element struct {
	ID    string `json:"id"`
	URN   string `json:"urn"`
	Role  string `json:"role"`
	Name  string `json:"name"`
	Value string `json:"value"`
	Box   Box    `json:"box"`
}

func find(st *Step) error {
	if err := st.Read(); err != nil {
		return err
	}
	var patience time.Duration
	if _, given := st.Call.Args["timeout"]; given {
		patience = st.Call.Timeout()
	}
	var t *tree
	var list []int
	absent := wire.Errorf(wire.NotFound, "")
	err := st.retry(patience, func() (again bool, err error) {
		if t, list, err = st.search(st.Args.Locator, nil); err == nil && len(list) == 0 {
			return true, absent
		}
		return false, err
	})
	if err != nil && !wire.Is(err, wire.NotFound, wire.Stale) {
		return err
	}
	st.Result.Set("found", len(list) > 0)
	st.Result.Set("matches", len(list))
	st.Result.Set("element", nil)
	var lines []string
	for _, i := range list[:min(len(list), maxCandidates)] {
		node, ref := t.Nodes[i], st.screen.refOf(t, i)
		if lines == nil {
			st.Result.Set("element", Element{ref, st.screen.urnOf(node.ID), node.Role, node.Name, node.Value, st.screen.box(node.Box)})
		}
		lines = append(lines, line(ref, node, style{options: true}))
	}
	st.Show(strings.Join(lines, "\n"))
	st.screen.known = st.screen.tree
	return nil
}

func read(st *Step) error {
	if err := st.Read(); err != nil {
		return err
	}
	t := st.screen.tree
	from, to := 0, len(t.Nodes)
	if st.Args.Given() {
		element, err := st.element(st.Args.Locator, nil)
		if err != nil {
			return err
		}
		t, from, to = element.tree, element.i, element.end[element.i]
	}
	render := func(links bool) string {
		if node := t.Nodes[from:to]; st.Args.Given() && len(node) == 1 && isField(node[0]) && !checkable(node[0]) {
			return node[0].Value
		} else if st.Args.Given() && len(node) == 1 && node[0].Value == "" && !checkable(node[0]) {
			return node[0].Name
		}
		return t.markdown(from, to, links)
	}
	text := render(true)
	if want := fold(st.Args.Contains); want != "" {
		plain := render(false)
		st.Result.Set("found", strings.Contains(fold(plain), want))
		if _, left := cut(text, st.limit()); left > 0 { // too long to show whole, so show where it is
			text = linesHolding(plain, want)
			st.Note("only the lines that hold the text are shown")
		}
	}
	st.Result.Set("text", st.Show(text))
	return nil
}

func linesHolding(text, want string) string {
	want = fold(want)
	return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return !strings.Contains(fold(line), want) }), "\n")
}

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
	st.reported = true
	return nil
}

// Attach adds a file to the result.
func (st *Step) Attach(mime, name string, data []byte) {
	st.Result.Artifacts = append(st.Result.Artifacts, wire.Artifact{MIME: mime, Name: name, Size: int64(len(data)), Body: io.NopCloser(bytes.NewReader(data))})
}
