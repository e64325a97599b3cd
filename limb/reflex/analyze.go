package reflex

import "slices"

func analyze(st *Step) error {
	if err := st.Survey(); err != nil || st.screen.tree.Dialog != nil {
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
