package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"limbic/brain/suite"
	"limbic/protocol/wire"
)

var (
	reportFiles = []string{suite.JSONFile, suite.JUnitFile, suite.HTMLFile}
	// litter is what a file manager leaves in any folder that it has shown.
	litter = []string{".DS_Store", "Thumbs.db", "desktop.ini"}
)

func holdsReport(dir string) bool {
	data, err := readFile(filepath.Join(dir, suite.JSONFile), suite.MaxReport)
	if err == nil {
		_, err = suite.ParseReport(data)
	}
	return err == nil
}

// claim makes sure that the reports can go into dir, and would replace nothing but an earlier
// report. unmake removes the folder if it is new and has stayed empty.
func claim(dir string) (unmake func(), err error) {
	refuse := func(err error) error {
		return wire.Errorf(wire.BadRequest, "the reports cannot go into %s: %v", dir, withoutPath(err)).Then("give --out a new folder, or one with only an earlier report")
	}
	unmake = func() {}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		unmake = func() { _ = os.Remove(dir) } // it fails once there is a report
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return nil, refuse(err)
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return slices.Contains(litter, entry.Name()) })
	for _, entry := range entries {
		if !slices.Contains(reportFiles, entry.Name()) || !entry.Type().IsRegular() {
			return nil, refuse(errors.New("it holds " + entry.Name()))
		}
	}
	if len(entries) > 0 && !holdsReport(dir) {
		return nil, refuse(errors.New("its " + entries[0].Name() + " is not part of a report of this bench"))
	}
	probe, err := os.CreateTemp(dir, "")
	if err == nil {
		err = errors.Join(probe.Close(), os.Remove(probe.Name()))
	}
	if err != nil {
		return nil, refuse(err)
	}
	return unmake, nil
}

// write removes an earlier report first, so that a failure cannot leave parts of two.
func write(dir string, files []suite.File) error {
	for _, name := range slices.Backward(reportFiles) {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, file := range files {
		if err := os.WriteFile(filepath.Join(dir, filepath.Base(file.Name)), file.Data, 0o666); err != nil {
			return err
		}
	}
	return nil
}
