package projection_test

import (
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"limbic/brain/journal"
	"limbic/brain/projection"
)

func open(t *testing.T) *journal.Journal {
	t.Helper()
	j, err := journal.Open(t.TempDir(), ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func record(t *testing.T, j *journal.Journal, kind, uri, payload string, args ...any) {
	t.Helper()
	if _, err := j.Append(journal.Entry{Kind: kind, URI: uri, Limb: "local", Session: "s", Payload: fmt.Appendf(nil, payload, args...)}); err != nil {
		t.Fatal(err)
	}
}

func state(t *testing.T, p *projection.Projector, rebuild bool) projection.State {
	t.Helper()
	s, err := p.State(t.Context(), projection.Kept, rebuild)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestFollowedRestartedAndRebuiltAgree(t *testing.T) {
	j, path := open(t), filepath.Join(t.TempDir(), projection.FileName)
	start := func(j *journal.Journal) *projection.Projector {
		return &projection.Projector{Journal: j, Path: path, Log: slog.New(slog.DiscardHandler)}
	}
	live := start(j)
	for n := range 30 {
		record(t, j, journal.KindCommand, "chat://message/post", `{"args": {"text": "note %d"}}`, n)
		record(t, j, journal.KindCommand, "log://task/mark", `{"args": {"id": "t%d", "status": %q, "title": "Pay"}}`, n%3, []string{"running", "done"}[n%2])
		record(t, j, journal.KindResult, "browser://page/pdf", `{"status": "ok", "title": "page %d", "artifacts": [{"sha256": "%d"}]}`, n, n%2)
		state(t, live, false)
	}
	want := state(t, live, false)
	if len(want.Chat) != 45 || len(want.Tasks) != 3 || want.Tasks[2].Status != "done" || len(want.Sessions) != 1 || want.Sessions[0].Title != "page 29" || len(want.Artifacts) != 2 {
		t.Fatalf("%+v", want)
	}
	restarted, rebuilt := state(t, start(j), false), state(t, live, true)
	if err := os.WriteFile(path, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, got := range map[string]projection.State{"restarted": restarted, "rebuilt": rebuilt, "damaged": state(t, start(j), false)} {
		if !reflect.DeepEqual(got.Lines(), want.Lines()) {
			t.Errorf("%s: %q", name, got.Lines())
		}
	}
	other := open(t)
	for range want.Through {
		record(t, other, "other", "", "{}")
	}
	if got := state(t, start(other), false); len(got.Chat) != 0 {
		t.Errorf("another journal's state was kept: %q", got.Lines())
	}
}
