//go:build linux

package home

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDirIsAbsoluteAndPrivate(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	t.Setenv("HOME", root)
	if err := os.Mkdir("open", 0o755); err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct{ given, data, want string }{
		{"", "", ".local/share/limbic"},
		{"", root + "/data", "data/limbic"},
		{"new/home", root + "/data", "new/home"},
		{"open", "", "open"},
	} {
		t.Setenv("LIMBIC_HOME", tt.given)
		t.Setenv("XDG_DATA_HOME", tt.data)
		dir, err := Dir()
		if info, _ := os.Stat(dir); err != nil || dir != filepath.Join(root, tt.want) || info.Mode().Perm() != 0o700 {
			t.Errorf("%+v gave %s, %v", tt, dir, err)
		}
	}
}

func TestNoPlaceForStateNamesTheVariable(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", "")
	t.Setenv("XDG_DATA_HOME", "")
	for _, given := range []string{"", file} {
		t.Setenv("LIMBIC_HOME", given)
		if _, err := Dir(); err == nil || !strings.Contains(err.Error(), "set LIMBIC_HOME") {
			t.Errorf("%q gave %v", given, err)
		}
	}
}
