// Package home finds the folder in which Limbic's programs keep their state.
package home

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// Path returns $LIMBIC_HOME, or Limbic's place in the user's data folder, as an absolute path.
func Path() (string, error) {
	dir := os.Getenv("LIMBIC_HOME")
	if dir == "" {
		data, err := dataDir()
		if err != nil {
			return "", fmt.Errorf("no folder for Limbic's state: %w; set LIMBIC_HOME", err)
		}
		dir = filepath.Join(data, "limbic")
	}
	return filepath.Abs(dir)
}

// Dir is Path, but the folder exists afterwards, and only its owner can enter it.
func Dir() (string, error) {
	dir, err := Path()
	if err != nil {
		return "", err
	}
	if err = os.MkdirAll(dir, 0o700); err == nil {
		err = os.Chmod(dir, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("cannot keep Limbic's state: %w; set LIMBIC_HOME to a folder of your own", err)
	}
	return dir, nil
}

func dataDir() (string, error) {
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // LocalAppData: keys must not roam
	case "darwin":
		return os.UserConfigDir()
	}
	user, err := os.UserHomeDir()
	return cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(user, ".local", "share")), err
}
