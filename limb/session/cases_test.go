package session_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestCases plays the cases in testdata/*.txt, each in a new tab. A case is:
//
//	== NAME: what it shows
//	the page, which is opened first
//	-- NAME
//	any further page
//	--
//	the script; see user.play
func TestCases(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			for _, text := range strings.Split("\n"+string(data), "\n== ")[1:] {
				title, text, _ := strings.Cut(text, "\n")
				name, _, _ := strings.Cut(title, ":")
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					markup, script, _ := strings.Cut(text, "\n--\n")
					if strings.TrimSpace(script) == "" {
						t.Fatal("the case has no script")
					}
					visit(t, markup).play(script)
				})
			}
		})
	}
}

func pages(markup string) map[string]string {
	all := map[string]string{}
	for part := range strings.SplitSeq("\n"+markup, "\n-- ") {
		name, page, _ := strings.Cut(part, "\n")
		all[name] = page
	}
	return all
}

// visit opens a page in a new session of the shared browser.
func visit(t testing.TB, markup string) *user {
	t.Helper()
	u := newUser(t, shared, serve(t, pages(markup)))
	u.step("navigate?url={{here}}/&timeout=30s")
	return u
}
