package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLogIsBounded(t *testing.T) {
	home := t.TempDir()
	file, err := openLog(home)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	for i := range 3500 {
		if _, err := fmt.Fprintf(boundedLog{file}, "%999d\n", i); err != nil {
			t.Fatal(err)
		}
	}
	old, _ := os.ReadFile(filepath.Join(home, logFile+".1"))
	now, _ := os.ReadFile(filepath.Join(home, logFile))
	lines := strings.Fields(string(old) + string(now))
	if len(old) > maxLog || len(now) > maxLog || len(old) < maxLog/2 || lines[0] != fmt.Sprint(3500-len(lines)) {
		t.Errorf("%d and %d bytes hold %d lines from %s; want the newest, with no gap", len(old), len(now), len(lines), lines[0])
	}
}

func TestDaemonInheritsTheDisplayButNoSecretOrSetting(t *testing.T) {
	for _, name := range []string{"DISPLAY", "LIMBIC_SECRET_PIN", Relay, "KEPT"} {
		t.Setenv(name, "callers")
	}
	env := slices.DeleteFunc(launch{OnDemand: true}.environ("/h"), func(pair string) bool { return !strings.HasSuffix(pair, "=callers") })
	if slices.Sort(env); !slices.Equal(env, []string{"DISPLAY=callers", "KEPT=callers"}) {
		t.Errorf("the daemon would inherit %q", env)
	}
}
