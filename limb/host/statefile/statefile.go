// Package statefile keeps a small, versioned JSON file that survives a crash:
// a reader finds the old contents or the new, never a mixture.
//
// It does not lock. Writers that share a file must take turns.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Load reads path into v, whose JSON has the field "version". It refuses any
// other version. If there is no file, the error matches fs.ErrNotExist.
func Load(path string, version int, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var head struct{ Version int }
	if err = json.Unmarshal(data, &head); head.Version > version {
		return fmt.Errorf("%s has version %d, and this program reads version %d; upgrade Limbic", path, head.Version, version)
	}
	if err == nil && head.Version != version {
		err = errors.New("it has no version")
	}
	if err == nil {
		err = json.Unmarshal(data, v)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w); restore it from a backup, or move it aside to start afresh", path, err)
	}
	return nil
}

// Save replaces path with v, which only the owner can read, and returns once it is on disk.
func Save(path string, v any) error {
	if err := save(path, v); err != nil {
		return fmt.Errorf("write %s: %w; check that its disk has room", path, err)
	}
	return nil
}

func save(path string, v any) error {
	dir := filepath.Dir(path)
	tmp, err := os.CreateTemp(dir, filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(tmp.Name()) }() // gone already, unless something failed
	encoder := json.NewEncoder(tmp)
	encoder.SetIndent("", "\t")
	if err := errors.Join(encoder.Encode(v), tmp.Sync(), tmp.Close()); err != nil {
		return err
	}
	if err := os.Rename(tmp.Name(), path); err != nil {
		return err
	}
	if d, err := os.Open(dir); err == nil {
		_ = d.Sync() // not every system can sync a folder
		_ = d.Close()
	}
	return nil
}
