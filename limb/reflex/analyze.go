package reflex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"limbic/drivers/surface"
	"limbic/protocol/tiles"
	"limbic/protocol/wire"
)

// maxChanged is how many changed regions analyze tells apart.
const maxChanged = 8

func analyze(st *Step) error {
	var want shot
	if err := st.Call.Decode(&want); err != nil {
		return err
	}
	if err := st.Look(); err != nil || st.screen.tree.Dialog != nil {
		return err // the report names the dialog
	}
	chosen, err := st.narrow()
	if err != nil {
		return err
	}
	asJSON := want.Format == "json"
	if asJSON {
		chosen = st.fitListed(chosen)
	} else {
		st.observe(slices.Clone(chosen))
	}
	if asJSON || want.Format == "text" {
		want.Format = ""
	}
	if want.Marks || want.Grid > 0 || want.Format != "" {
		region, err := st.frame()
		if err != nil {
			return err
		}
		var marked []int
		if want.Marks {
			marked = st.screen.tree.markable(chosen, region)
		}
		if !asJSON {
			marked = st.screen.named(marked, st.Result.Seen)
		}
		if err := st.picture(region, want, marked); err != nil {
			return err
		}
	}
	st.tellChanges()
	if asJSON { // after the picture, whose pixels the boxes are in
		elements := make([]Listed, len(chosen))
		for n, i := range chosen {
			elements[n] = st.listed(i)
		}
		st.Result.Set("elements", elements)
	}
	return nil
}

// tellChanges says where the screen differs from the session's last picture of it, if this
// command has taken one too. It takes none for the purpose.
func (st *Step) tellChanges() {
	desk, ok := st.screen.Surface.(surface.Desk)
	if !ok {
		return
	}
	comparer, ok := desk.Eyes().(wire.Comparer)
	if !ok {
		return
	}
	parts, known := comparer.Changes(st.screen.tree.Size)
	if !known {
		return
	}
	boxes, words := []Box{}, []string{}
	for _, region := range tiles.Gather(parts, maxChanged) {
		box := st.screen.Box(region)
		boxes, words = append(boxes, box), append(words, fmt.Sprintf("%d,%d,%d,%d", box.X, box.Y, box.Width, box.Height))
	}
	if st.Result.Set("changed", boxes); len(boxes) > 0 {
		st.Note("changed since the last picture: %s", strings.Join(words, " and "))
	}
}

// narrow chooses the nodes that within and query ask for.
func (st *Step) narrow() ([]int, error) {
	chosen := st.screen.tree.all()
	if st.Args.Within != nil {
		scope, err := st.element(*st.Args.Within, isContainer)
		if err != nil {
			return nil, err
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
	return chosen, nil
}

// named narrows controls to those that have a line in an observation.
func (s *Screen) named(controls []int, observation string) []int {
	starts := map[string]bool{}
	for line := range strings.Lines(observation) {
		word, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		starts[word] = true
	}
	return slices.DeleteFunc(controls, func(i int) bool {
		r := s.refs[s.tree.Nodes[i].ID]
		return r == nil || !starts[refName(r.number)]
	})
}

// Listed is an element as analyze gives it in JSON.
type Listed struct {
	ID         string   `json:"id"` // its ref
	Role       string   `json:"role"`
	Name       string   `json:"name"`
	Value      string   `json:"value"`
	States     []string `json:"states"`
	Box        Box      `json:"box"`
	Depth      int      `json:"depth"`
	Layer      string   `json:"layer"` // tree, ocr or detect
	Confidence float64  `json:"confidence"`
}

func (st *Step) listed(i int) Listed {
	node := st.screen.tree.Nodes[i]
	l := Listed{st.screen.Ref(i), node.Role, node.Name, node.Value, []string{}, st.screen.Box(node.Box), node.Depth, cmp.Or(node.Layer, "tree"), 1}
	if st.limit() > 0 {
		l.Name, l.Value = shorten(l.Name, maxShown), shorten(l.Value, maxShown)
	}
	if node.Layer != "" {
		l.Confidence = math.Round(float64(node.Confidence)*100) / 100
	}
	for _, s := range stateWords {
		if node.State.Has(s.state) {
			l.States = append(l.States, s.word)
		}
	}
	if node.State.Has(surface.Offscreen) {
		l.States = append(l.States, "offscreen")
	}
	return l
}

// fitListed narrows chosen to those whose JSON the step's limit allows, and counts them as shown.
func (st *Step) fitListed(chosen []int) []int {
	screen, t, limit := st.screen, st.screen.tree, st.limit()
	chosen = slices.DeleteFunc(chosen, t.silent)
	screen.shown, screen.known, screen.scrolled, st.reported = t, t, false, true
	clear(screen.retired)
	if limit == 0 {
		return chosen
	}
	ranked, spent := t.byPriority(chosen, true), 0
	for n, i := range ranked {
		data, _ := json.Marshal(st.listed(i)) // plain data
		if spent += tokens(string(data)) + 1; spent > limit {
			st.Note("%d of %d elements, those in view first; for others, analyze with query, within or limit=0, or scroll", n, len(chosen))
			return slices.Sorted(slices.Values(ranked[:n]))
		}
	}
	return chosen
}
