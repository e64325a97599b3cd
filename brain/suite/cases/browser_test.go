package cases_test

import (
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"limbic/brain/plan"
	"limbic/brain/suite/cases"
)

func TestScenariosPassTwiceInASessionOnASharedSite(t *testing.T) {
	brain := open(t, "browser", "browser.upload", "secrets")
	base := serve(t)
	for _, c := range ofKind(false) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			passes(t, run(t, brain, c, map[string]any{"base": base}, nil))
			passes(t, run(t, brain, c, map[string]any{"base": base + "/"}, nil))
		})
	}
}

func serve(t *testing.T, breaks ...string) string {
	site := httptest.NewServer(cases.Site(cases.SiteOptions{Break: strings.Join(breaks, ",")}))
	t.Cleanup(site.Close)
	return site.URL
}

// noticedAt is the step at which each break must be noticed.
var noticedAt = map[string]string{
	"search-case": "search", "stale-reference": "match", "lost-quantity": "finish", "lost-checkbox": "save",
	"sort-as-text": "smallest", "double-save": "saved_once", "shared-note": "second", "lasting-session": "locked_out",
}

func TestEachCaseFailsByItsOwnBreakAndNoOther(t *testing.T) {
	brain := open(t, "browser", "browser.upload", "secrets")
	var all sync.WaitGroup
	for _, own := range cases.Breaks {
		// Most wait out a timeout, so all go at once, whatever the number of processors.
		all.Go(func() {
			t.Run(own.Name, func(t *testing.T) {
				c, _ := cases.Named(own.Case)
				others := slices.DeleteFunc(slices.Collect(maps.Keys(noticedAt)), func(name string) bool { return name == own.Name })
				passes(t, run(t, brain, c, map[string]any{"base": serve(t, others...)}, nil))
				result := run(t, brain, c, map[string]any{"base": serve(t, own.Name)}, nil)
				if at := result.Fields["failed_at"]; result.OK() || at != noticedAt[own.Name] {
					t.Errorf("%s failed at %v, want %s: %v", c.Name, at, noticedAt[own.Name], result.Error)
				}
			})
		})
	}
	all.Wait()
}

func TestPolishPagesWork(t *testing.T) {
	p, err := plan.Parse([]byte(`[
		{"call": "browser://page/navigate", "with": {"url": "${base}/"}},
		{"call": "browser://page/click?name=Powitanie&expect=text~Witaj"},
		{"call": "browser://page/click?name=Druga strona&expect=text~Nawigacja zakończona sukcesem"}]`))
	must(t, err)
	passes(t, run(t, open(t, "browser"), cases.Case{Plan: p}, map[string]any{"base": serve(t)}, nil))
}
