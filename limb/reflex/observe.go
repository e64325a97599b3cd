package reflex

import (
	"fmt"
	"slices"
	"strings"

	"limbic/drivers/surface"
)

// silent reports whether node i is a wrapper that a reader can do without.
func (t *tree) silent(i int) bool {
	node := t.Nodes[i]
	// A label is said by its field.
	for _, j := range []int{i + 1, i - 1} {
		if node.Role == "text" && j >= 0 && j < len(t.Nodes) && isField(t.Nodes[j]) && t.Nodes[j].Name == strings.TrimRight(node.Name, ": ") && node.Name != "" {
			return true
		}
	}
	if node.Name != "" || node.Value != "" || takesRef(node) {
		return false
	}
	if row := t.parent[i]; isCell(node) && t.end[i] == i+1 && row >= 0 && t.end[row] > i+1 {
		return false // an empty cell keeps those after it in their columns
	}
	return isCell(node) || node.Role == "item" || node.Role == "listitem" && t.end[i] <= i+2
}

// observe shows the chosen nodes of the latest tree, as many as the step's limit allows.
func (st *Step) observe(chosen []int) {
	screen, t := st.screen, st.screen.tree
	limit := st.limit()
	how := style{whole: limit == 0 || st.Args.Query != "", options: true}
	chosen = slices.DeleteFunc(chosen, t.silent)
	lines, spent := make(map[int]string, min(len(chosen), defaultLimit)), 0
	for _, i := range t.byPriority(chosen, limit > 0) {
		text := screen.line(t, i, how)
		if node := t.Nodes[i]; st.Args.Query != "" && len(node.Value) > maxShown && !takesRef(node) {
			node.Value = linesHolding(node.Value, st.Args.Query)
			text = line("", node, how)
		}
		if limit > 0 && tokens(text) > limit/2 {
			text = screen.line(t, i, style{options: true})
		}
		if spent += tokens(text) + 1; limit > 0 && spent > limit {
			break
		}
		lines[i] = text
	}

	var out strings.Builder
	var open []int // the shown ancestors of the current line
	last, skipped := -1, 0
	gap := func() {
		if skipped > 0 {
			fmt.Fprintf(&out, "\n… %d more", skipped)
		}
		skipped = 0
	}
	for _, i := range chosen {
		text, shown := lines[i]
		if !shown {
			skipped, last = skipped+1, -1
			continue
		}
		gap()
		for len(open) > 0 && !t.holds(open[len(open)-1], i) {
			open = open[:len(open)-1]
		}
		// A row's cells of plain text share a line.
		if isCell(t.Nodes[i]) && last >= 0 && (last == t.parent[i] || isCell(t.Nodes[last]) && t.parent[last] == t.parent[i]) {
			out.WriteString(" " + text)
		} else {
			out.WriteString("\n" + strings.Repeat(" ", len(open)) + text)
		}
		open, last = append(open, i), i
	}
	gap()
	if len(lines) < len(chosen) {
		st.Note("%d of %d elements, those in view first; for others, analyze with query, within or limit=0, or scroll", len(lines), len(chosen))
	}
	st.Result.Seen, st.reported = strings.TrimPrefix(out.String(), "\n"), true
	screen.shown, screen.known, screen.scrolled = t, t, false
	clear(screen.retired)
}

// byPriority puts first what a person sees: the dialog in front, the rest of the
// viewport, then what follows it, and last what came before.
func (t *tree) byPriority(chosen []int, reorder bool) []int {
	if !reorder {
		return chosen
	}
	var front, behind, after, before []int
	for _, i := range chosen {
		switch state := t.Nodes[i].State; {
		case !state.Has(surface.Offscreen | surface.Background):
			front = append(front, i)
		case !state.Has(surface.Offscreen):
			behind = append(behind, i)
		case t.Nodes[i].Box.Max.Y <= 0:
			before = append(before, i)
		default:
			after = append(after, i)
		}
	}
	slices.Reverse(before)
	return slices.Concat(front, behind, after, before)
}

// holding narrows chosen to the nodes that hold text, with their rows and their ancestors.
func (t *tree) holding(chosen []int, text string) []int {
	text = fold(text)
	keep := make([]bool, len(t.Nodes))
	for _, i := range chosen {
		node := t.Nodes[i]
		if !strings.Contains(fold(node.Name), text) && !strings.Contains(fold(node.Value), text) && node.Role != text &&
			(!node.State.Has(surface.NativeList) || !strings.Contains(fold(node.Hint), text)) {
			continue
		}
		whole := i
		if item := t.itemOf(i); item >= 0 {
			whole = item
		}
		for j := whole; j < min(t.end[whole], whole+maxItem); j++ {
			keep[j] = true
		}
		for up := t.parent[whole]; up >= 0 && !keep[up]; up = t.parent[up] {
			keep[up] = true
			// A row means little without its table's header.
			if head := up + 1; t.Nodes[head].Role == "row" && t.end[head] > head+1 && t.Nodes[head+1].Role == "columnheader" {
				for j := head; j < t.end[head]; j++ {
					keep[j] = true
				}
			}
		}
	}
	return slices.DeleteFunc(chosen, func(i int) bool { return !keep[i] })
}
