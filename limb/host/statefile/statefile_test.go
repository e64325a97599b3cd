package statefile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLoadReadsOnlyItsOwnVersion(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.json")
	var got struct{ Name string }
	if err := Save(path, map[string]any{"version": 2, "name": "a"}); err != nil {
		t.Fatal(err)
	}
	if err := Load(path, 2, &got); err != nil || got.Name != "a" {
		t.Errorf("got %v, %v", got, err)
	}
	for text, want := range map[string]string{`{"version":3,"name":[]}`: "upgrade", `{}`: "damaged", ``: "damaged", `{"version":2,"name":[]}`: "damaged"} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := Load(path, 2, &got); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
