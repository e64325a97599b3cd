package cases_test

import (
	"net/http/httptest"
	"testing"

	"limbic/brain/suite/cases"
)

func TestScenariosPassOnOneSiteAtOnce(t *testing.T) {
	brain := open(t, "browser", "browser.upload", "secrets")
	site := httptest.NewServer(cases.Site(cases.SiteOptions{}))
	t.Cleanup(site.Close)
	for _, c := range ofKind(false) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			passes(t, run(t, brain, c, map[string]any{"base": site.URL}, nil))
		})
	}
}
