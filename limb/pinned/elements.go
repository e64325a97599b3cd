package pinned

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	"image/draw"
	_ "image/jpeg" // the formats of a stored picture
	_ "image/png"
	"io"
	"maps"
	"slices"
	"strings"

	_ "golang.org/x/image/webp" // and the third

	"limbic/limb/reflex"
	"limbic/protocol/tiles"
	"limbic/protocol/wire"
)

const (
	maxPicture = 64 << 20 // bytes in a stored picture
	maxOutline = 6000     // bytes of the text that goes with a list of elements
)

// element is an entry of analyze's list.
type element struct {
	ID, Role, Name, Value, Layer string
	States                       []string
	Box                          reflex.Box
	Depth                        int
	Confidence                   float64
}

// node is an element as these rows give it.
type node struct {
	ID         string     `json:"id"`
	Role       string     `json:"role"`
	Name       string     `json:"name"`
	Value      string     `json:"value"`
	States     []string   `json:"states,omitempty"`
	Actions    []string   `json:"actions"`
	Bounds     reflex.Box `json:"bounds"`
	Children   []*node    `json:"children"`
	Layer      string     `json:"layer,omitempty"`
	Confidence *float64   `json:"confidence,omitempty"`
}

var (
	pressable = strings.Fields("button link checkbox radio switch tab menuitem menuitemcheckbox menuitemradio option treeitem combobox clickable")
	writable  = strings.Fields("textbox searchbox spinbutton")
)

func (e element) node() *node {
	n := &node{ID: e.ID, Role: e.Role, Name: e.Name, Value: e.Value, States: e.States, Bounds: e.Box, Actions: []string{}, Children: []*node{}}
	switch {
	case e.ID == "" || slices.Contains(e.States, "disabled"):
	case slices.Contains(pressable, e.Role):
		n.Actions = []string{"focus", "press"}
	case slices.Contains(writable, e.Role):
		n.Actions = []string{"focus", "type"}
	}
	return n
}

func (n *node) String() string {
	words := []string{n.ID, n.Role}
	if n.Name != "" {
		words = append(words, fmt.Sprintf("%.200q", n.Name))
	}
	if n.Value != "" {
		words = append(words, fmt.Sprintf("= %.200q", n.Value))
	}
	if b := n.Bounds; n.Confidence != nil {
		words = append(words, fmt.Sprintf("at %d,%d,%d,%d", b.X, b.Y, b.Width, b.Height))
	}
	return strings.TrimSpace(strings.Join(append(words, n.States...), " "))
}

func elementsOf(result wire.Result) (list []element, err error) {
	if result.Error != nil {
		return nil, result.Error
	} else if result.Fields["elements"] == nil && strings.HasPrefix(result.Seen, "+ ") { // analyze shows a dialog in their place
		return nil, wire.Errorf(wire.DialogOpen, "a dialog hides the page").Then("answer it with browser://page/dialog")
	}
	data, err := json.Marshal(result.Fields["elements"])
	if err == nil {
		err = json.Unmarshal(data, &list)
	}
	return list, err
}

// look is act for a row that stands for analyze.
func (r *run) look() ([]element, error) {
	r.Result = r.inner(r.ctx, r.shared)
	list, err := elementsOf(r.Result)
	if err == nil {
		r.Fields, r.Seen = nil, ""
	}
	return list, err
}

// first looks at the tree aside from the row's own call, and gives nil if it has no such element or cannot be read.
func (r *run) first(is func(element) bool) *node {
	call, err := r.call.Elements()
	if err != nil {
		return nil
	}
	list, _ := elementsOf(r.inner(r.ctx, call))
	if i := slices.IndexFunc(list, is); i >= 0 {
		return list[i].node()
	}
	return nil
}

// outline shows nodes to a reader, who is not given the fields.
func (r *run) outline(nodes []*node) {
	var out strings.Builder
	left := 0
	var write func(nodes []*node, indent string)
	write = func(nodes []*node, indent string) {
		for _, n := range nodes {
			if out.Len() > maxOutline {
				left++
			} else {
				out.WriteString(indent + n.String() + "\n")
			}
			write(n.Children, indent+" ")
		}
	}
	write(nodes, "")
	if r.Seen = strings.TrimSuffix(out.String(), "\n"); left > 0 {
		r.remark(fmt.Sprintf("%d more elements are only in the JSON; analyze can show a part", left))
	}
}

func (r *run) remark(text string) { r.Note = strings.TrimPrefix(r.Note+"; "+text, "; ") }

func (r *run) snapshot() error {
	list, err := r.look()
	if err != nil {
		return err
	}
	deepest, limited := r.call.Args["max_depth"].(int)
	root := element{Role: map[string]string{"browser": "page", "desktop": "screen"}[r.call.Surface()], Name: r.Title}.node()
	parents, depths := []*node{root}, []int{-1}
	for _, e := range list {
		for len(depths) > 1 && depths[len(depths)-1] >= e.Depth {
			parents, depths = parents[:len(parents)-1], depths[:len(depths)-1]
		}
		n, parent := e.node(), parents[len(parents)-1]
		if !limited || len(parents) <= deepest {
			parent.Children = append(parent.Children, n)
		}
		parents, depths = append(parents, n), append(depths, e.Depth)
	}
	r.Set("tree", root)
	r.Set("source", r.Via)
	r.outline(root.Children)
	return nil
}

func fold(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

func (r *run) find() error {
	locator := maps.Clone(r.call.Args)
	maps.DeleteFunc(locator, func(name string, value any) bool {
		return value == "" || !slices.Contains([]string{"role", "name", "text", "contains", "element_id", "id"}, name)
	})
	if len(locator) == 0 {
		return wire.Errorf(wire.BadRequest, "find has no criterion").Then("give role, name, text or element_id")
	}
	list, err := r.look()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(list, func(e element) bool {
		is := func(name, own string) bool { return r.arg(name) == "" || r.arg(name) == own }
		words := fold(e.Name + " " + e.Value)
		return is("role", e.Role) && is("element_id", e.ID) && is("id", e.ID) && (r.arg("name") == "" || fold(r.arg("name")) == fold(e.Name)) &&
			strings.Contains(words, fold(r.arg("text"))) && strings.Contains(words, fold(r.arg("contains")))
	})
	r.Fields = map[string]any{"found": i >= 0, "element": nil, "locator": locator}
	if i >= 0 {
		r.Set("element", list[i].node())
		r.Seen = list[i].node().String()
	}
	return nil
}

func (r *run) text() error {
	region, partial := r.call.Args["region"].([]int)
	if !partial {
		if err := r.act(); err != nil {
			return err
		}
	} else if err := r.textIn(image.Rect(region[0], region[1], region[0]+region[2], region[1]+region[3])); err != nil {
		return err
	}
	r.Set("contains", r.call.Args["contains"])
	r.Set("found", r.Fields["found"]) // null, if nothing was looked for
	return nil
}

// textIn reads the elements whose middle lies in a region.
func (r *run) textIn(region image.Rectangle) error {
	list, err := r.look()
	if err != nil {
		return err
	}
	var lines []string
	for _, e := range list {
		if line := strings.TrimSpace(e.Name + " " + e.Value); line != "" && image.Pt(e.Box.X+e.Box.Width/2, e.Box.Y+e.Box.Height/2).In(region) {
			lines = append(lines, line)
		}
	}
	text := strings.Join(slices.Compact(lines), "\n")
	if r.Set("text", text); fold(r.arg("contains")) != "" {
		r.Set("found", strings.Contains(fold(text), fold(r.arg("contains"))))
	}
	if r.Seen = fmt.Sprintf("%.*s", maxOutline, text); r.Seen != text {
		r.remark("the rest is only in the JSON; ask for a smaller region")
	}
	return nil
}

func (r *run) parse() (err error) {
	var list []element
	source := "screen"
	switch {
	case r.shared.Action == nil:
		source = "artifact"
		list, err = r.read(r.cmd.Artifacts)
	case r.shared.Action.Verb == "screenshot":
		if err = r.act(); err == nil {
			shots := r.Artifacts
			r.Artifacts, r.Fields = nil, nil
			list, err = r.read(shots)
		}
	default:
		list, err = r.look()
	}
	if err != nil {
		return err
	}
	nodes := make([]*node, len(list))
	for i, e := range list {
		nodes[i] = e.node()
		nodes[i].Layer, nodes[i].Confidence = e.Layer, &e.Confidence
	}
	r.Set("source", source)
	r.Set("elements", nodes)
	r.outline(nodes)
	return nil
}

// read asks the brain what a picture shows. Its elements are on no screen, so they have no ids.
func (r *run) read(files []wire.Artifact) ([]element, error) {
	if len(files) != 1 || r.cmd.Eyes == nil {
		wire.CloseArtifacts(files)
		return nil, wire.Errorf(wire.Unsupported, "the brain did not lend its sight, or did not send the picture").Then("upgrade the brain")
	}
	pixels, err := decode(files[0])
	if err != nil {
		return nil, err
	}
	sightings, err := r.cmd.Eyes.Read(r.ctx, pixels)
	list := make([]element, len(sightings))
	for i, s := range sightings {
		list[i] = element{Role: s.Role, Name: s.Name, Value: s.Value, Layer: s.Layer, Confidence: s.Confidence,
			Box: reflex.Box{X: s.Box.Min.X, Y: s.Box.Min.Y, Width: s.Box.Dx(), Height: s.Box.Dy()}}
		if s.Checked {
			list[i].States = []string{"checked"}
		}
	}
	return list, err
}

func decode(file wire.Artifact) (*image.RGBA, error) {
	data, err := io.ReadAll(io.LimitReader(file.Body, maxPicture))
	if err = cmp.Or(err, file.Body.Close()); err != nil {
		return nil, err
	}
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	if file.Size > maxPicture || err == nil && int64(size.Width)*int64(size.Height) > tiles.MaxPixels {
		return nil, wire.Errorf(wire.TooLarge, "the picture has more than %d bytes or %d pixels", maxPicture, tiles.MaxPixels).Then("give a smaller one")
	}
	var picture image.Image
	if err == nil {
		picture, _, err = image.Decode(bytes.NewReader(data))
	}
	if err != nil || picture.Bounds().Empty() {
		return nil, wire.Errorf(wire.BadRequest, "the file is not a whole PNG, JPEG or WebP").Then("give the artifact_uri of a capture, or what brain artifact put prints for a picture")
	}
	pixels := image.NewRGBA(image.Rectangle{Max: picture.Bounds().Size()})
	draw.Draw(pixels, pixels.Rect, image.White, image.Point{}, draw.Src) // for what is transparent
	draw.Draw(pixels, pixels.Rect, picture, picture.Bounds().Min, draw.Over)
	return pixels, nil
}
