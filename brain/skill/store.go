package skill

import (
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"limbic/brain/plan"
	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

// Dir is the folder of installed skills in a brain's home.
const Dir = "skills"

//go:embed shipped
var shipped embed.FS

// Store is a folder of skills. Those that come with Limbic are in every store, unless one of its own has the name.
type Store string

func (s Store) has(name string) bool {
	_, err := os.Lstat(filepath.Join(string(s), name, FileName))
	return err == nil
}

// Names lists the skills.
func (s Store) Names() ([]string, error) {
	own, err := os.ReadDir(string(s))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	builtIn, err := shipped.ReadDir("shipped")
	var names []string
	for i, entry := range slices.Concat(builtIn, own) {
		if i < len(builtIn) || CheckName(entry.Name()) == nil && s.has(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// Load reads a skill.
func (s Store) Load(name string) (Skill, error) {
	if err := CheckName(name); err != nil {
		return Skill{}, err
	} else if s.has(name) {
		return Read(filepath.Join(string(s), name))
	}
	if data, err := shipped.ReadFile(path.Join("shipped", name, FileName)); err == nil {
		skill, err := Parse(data)
		skill.Shipped = true
		return skill, err
	}
	names, _ := s.Names() // only for the hint
	if near := catalog.Nearest(name, names); near != "" {
		return Skill{}, wire.Errorf(wire.NotFound, "there is no skill %s", name).Then("did you mean %s?", near)
	}
	return Skill{}, wire.Errorf(wire.NotFound, "there is no skill %s", name).Then("brain skill list shows them")
}

// Plan returns a skill's steps.
func (s Store) Plan(name string) (*plan.Plan, error) {
	skill, err := s.Load(name)
	if err == nil && skill.Plan == nil {
		err = wire.Errorf(wire.Unsupported, "the skill %s has instructions for a model, and no steps that run without one", name).
			Then("list its actions under a heading Steps, or record them with brain teach")
	}
	return skill.Plan, err
}

// Free is nil if Save would not have to replace a skill of that name.
func (s Store) Free(name string) error {
	if err := CheckName(name); err != nil {
		return err
	} else if _, err := fs.Stat(shipped, path.Join("shipped", name)); err == nil {
		return wire.Errorf(wire.BadRequest, "a skill %s comes with Limbic, and this one would run in its place", name).Then("choose another name, or give --replace")
	} else if !s.has(name) {
		return nil
	}
	return wire.Errorf(wire.BadRequest, "there is a skill %s already", name).Then("choose another name, or give --replace")
}

// Save writes a skill, and returns the path of its file.
func (s Store) Save(skill Skill, replace bool) (string, error) {
	data, err := skill.Markdown()
	if err == nil {
		_, err = Parse(data)
	}
	if err != nil {
		return "", err
	}
	return s.put(skill.Name, replace, func(dir string) error { return write(filepath.Join(dir, FileName), data, 0o600) })
}

func write(path string, data []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

// put has a skill's folder filled out of sight, and then moves it into place.
func (s Store) put(name string, replace bool, fill func(dir string) error) (string, error) {
	if err := s.Free(name); err != nil && (!replace || CheckName(name) != nil) {
		return "", err
	}
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return "", err
	}
	staged, err := os.MkdirTemp(string(s), ".new-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(staged) }() // what stays is never listed
	fresh, old, dir := filepath.Join(staged, "new"), filepath.Join(staged, "old"), filepath.Join(string(s), name)
	if err := cmp.Or(os.Mkdir(fresh, 0o700), fill(fresh)); err != nil {
		return "", err
	}
	if err := os.Rename(dir, old); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if err := os.Rename(fresh, dir); err != nil {
		_ = os.Rename(old, dir) // there may have been none
		return "", err
	}
	return filepath.Join(dir, FileName), nil
}

// Remove deletes a skill.
func (s Store) Remove(name string) error {
	if CheckName(name) == nil && s.has(name) {
		return os.RemoveAll(filepath.Join(string(s), name))
	}
	if _, err := s.Load(name); err != nil {
		return err
	}
	return wire.Errorf(wire.BadRequest, "the skill %s comes with Limbic", name).Then("it does nothing until it is run; one that you add under its name with --replace takes its place")
}
