package reflex

import (
	"fmt"
	"slices"
	"strings"

	"limbic/drivers/surface"
)

// maxRemoved is how many removed elements a difference names. The caller needs what is there, not what was.
const maxRemoved = 6

// diff says how the latest tree differs from the one that the caller last saw:
// "~" changed, "+" new or scrolled into view, "-" gone.
func (s *Screen) diff(withFocus bool, limit int) string {
	now, old, scrolled := s.tree, s.shown, s.scrolled
	defer func() { s.scrolled = false; clear(s.retired) }()
	if now.shape == old.shape {
		return ""
	}
	how := style{hide: surface.Focused}
	if withFocus {
		how.hide = 0
	}
	bare := func(t *tree, i int) bool {
		return t.Nodes[i].Name == "" && t.Nodes[i].Value == "" && !takesRef(t.Nodes[i]) || t.Nodes[i].Role == "text" && t.silent(i)
	}

	// Text that was redrawn as it was is no change.
	var gone []int
	redrawn := map[string]int{}
	for i, node := range old.Nodes {
		if (now.index(node.ID) < 0 || s.retired[node.ID] != 0) && !bare(old, i) {
			if gone = append(gone, i); !takesRef(node) {
				redrawn[line("", node, how)]++
			}
		}
	}
	marks, moved := map[int]string{}, now.movedSince(old)
	var changed []int
	for i, node := range now.Nodes {
		was, mark := old.index(node.ID), "+"
		switch {
		case bare(now, i):
			continue
		case was >= 0 && s.retired[node.ID] == 0:
			before := old.Nodes[was]
			if !looksSame(node, before) || moved[i] || withFocus && node.State.Has(surface.Focused) && !before.State.Has(surface.Focused) {
				mark = "~"
			} else if !scrolled || node.State.Has(surface.Offscreen) || !before.State.Has(surface.Offscreen) {
				continue
			}
		case !takesRef(node) && redrawn[line("", node, how)] > 0:
			redrawn[line("", node, how)]--
			continue
		}
		changed, marks[i] = append(changed, i), mark
	}
	gone = slices.DeleteFunc(gone, func(i int) bool {
		text := line("", old.Nodes[i], how)
		redrawn[text]--
		return !takesRef(old.Nodes[i]) && redrawn[text] < 0
	})

	texts, spent := map[int]string{}, 0
	for _, i := range now.byPriority(changed, limit > 0) {
		node := now.Nodes[i]
		was := old.index(node.ID)
		how.options = was < 0 || old.Nodes[was].Hint != node.Hint
		text := marks[i] + " " + s.line(now, i, how)
		if node.State.Has(surface.Checkable) && marks[i] == "~" && !node.State.Has(surface.Checked|surface.Mixed) {
			text += " unchecked"
		}
		if moved[i] && i > 0 && !moved[i-1] && now.Nodes[i-1].Name != "" {
			text += " moved after " + quote(now.Nodes[i-1].Name, maxQuoted)
		} else if moved[i] {
			text += " moved"
		}
		if spent += tokens(text) + 2; limit > 0 && spent > limit {
			break
		}
		texts[i] = text
	}
	var lines []string
	row := -1
	for n, i := range changed {
		text, shown := texts[i]
		if !shown {
			continue
		}
		// A cell means little without its row.
		if item := now.itemOf(i); item >= 0 && item != row && item != i && now.Nodes[item].Role == "row" {
			if name := now.identity(i); name != "" && name != now.Nodes[i].Name {
				lines = append(lines, "row "+quote(name, maxQuoted))
			} else if n+1 < len(changed) && now.holds(item, changed[n+1]) {
				lines = append(lines, "row")
			}
		}
		lines, row = append(lines, text), now.itemOf(i)
	}
	if left := len(changed) - len(texts); left > 0 {
		lines = append(lines, fmt.Sprintf("… %d more changed; analyze shows them", left))
	}
	for _, i := range gone[:min(len(gone), maxRemoved)] {
		node, ref := old.Nodes[i], ""
		if number := s.retired[node.ID]; number != 0 {
			ref = refName(number)
		} else if r := s.refs[node.ID]; r != nil && takesRef(node) {
			ref = refName(r.number)
		}
		lines = append(lines, "- "+line(ref, surface.Node{Role: node.Role, Name: shorten(node.Name, maxQuoted)}, how))
	}
	if len(gone) > maxRemoved {
		lines = append(lines, fmt.Sprintf("- … %d more", len(gone)-maxRemoved))
	}
	return strings.Join(lines, "\n")
}

// movedSince finds the fewest nodes whose moving explains the new order: all that are
// not in the longest run that has kept its old one.
func (t *tree) movedSince(old *tree) map[int]bool {
	var kept, tails []int // tails[n] ends the best run of n+1 nodes
	previous := make([]int, len(t.Nodes))
	was := func(i int) int { return old.index(t.Nodes[i].ID) }
	for i := range t.Nodes {
		if was(i) < 0 {
			continue
		}
		kept = append(kept, i)
		n := len(tails)
		if n > 0 && was(tails[n-1]) > was(i) {
			n, _ = slices.BinarySearchFunc(tails, was(i), func(tail, target int) int { return was(tail) - target })
		}
		if previous[i] = -1; n > 0 {
			previous[i] = tails[n-1]
		}
		if n == len(tails) {
			tails = append(tails, i)
		}
		tails[n] = i
	}
	if len(tails) == len(kept) {
		return nil
	}
	moved := make(map[int]bool, len(kept))
	for _, i := range kept {
		moved[i] = true
	}
	for i := tails[len(tails)-1]; i >= 0; i = previous[i] {
		delete(moved, i)
	}
	return moved
}
