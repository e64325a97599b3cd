package todo

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"limbic/brain/plan"
	"limbic/protocol/wire"
)

const (
	// patience bounds the wait for another program to finish with the file, or to put it back.
	patience = 2 * time.Second
	// retry is the pause between two looks, since no system announces that a file is free.
	retry = 2 * time.Millisecond
)

var errHeld = errors.New("another program has the file open, or keeps replacing it")

// edit gives a file's bytes to change, and stores what that returns unless it is nil. With write false it only reads.
//
// Editors take no locks, so no edit of theirs may depend on one. The file is changed in place, and never
// replaced: a save by rename then always wins, and it is the mark that is made again. A save in place is
// kept out by the system while the file is held.
func edit(path string, write bool, change func([]byte) ([]byte, error)) error {
	deadline := time.Now().Add(patience)
	ticker := time.NewTicker(retry)
	defer ticker.Stop()
	for ; ; <-ticker.C {
		late := time.Now().After(deadline)
		if err := editOnce(path, write, late, change); late || !errors.Is(err, errHeld) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
}

func editOnce(path string, write, share bool, change func([]byte) ([]byte, error)) (err error) {
	file, err := hold(path, write, share)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	read := func() ([]byte, error) { return io.ReadAll(io.NewSectionReader(file, 0, plan.MaxSize+1)) }
	old, err := read()
	if err != nil {
		return err
	}
	changed, err := change(old)
	if err != nil || changed == nil {
		return err
	} else if len(changed) > plan.MaxSize {
		return wire.Errorf(wire.TooLarge, "the file has no room for another id").Then("move finished tasks out of it")
	}
	// Where the file could not be held, this leaves a writer only the instant before the write.
	if now, err := read(); err != nil || !bytes.Equal(now, old) {
		return errors.Join(err, errHeld)
	}
	if err := overwrite(file, old, changed); err != nil {
		return errors.Join(err, overwrite(file, changed, old)) // a full disk must not leave half a file
	}
	return file.Sync()
}

// overwrite writes only the stretch that differs, which for a mark is one character.
func overwrite(file *os.File, old, changed []byte) error {
	from, to := 0, len(changed)
	for from < min(len(old), to) && old[from] == changed[from] {
		from++
	}
	for len(old) == len(changed) && to > from && old[to-1] == changed[to-1] {
		to--
	}
	if _, err := file.WriteAt(changed[from:to], int64(from)); err != nil || len(changed) >= len(old) {
		return err
	}
	return file.Truncate(int64(len(changed)))
}

func open(path string, write bool) (*os.File, error) {
	if write {
		return os.OpenFile(path, os.O_RDWR, 0)
	}
	return os.Open(path)
}
