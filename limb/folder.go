package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"limbic/limb/host/statefile"
	"limbic/protocol/catalog"
	"limbic/protocol/identity"
)

const (
	enrolmentFile    = "enrolment.json"
	enrolmentVersion = 1
	editLock         = "enrolment.lock"
	staleLock        = 30 * time.Second // an edit takes milliseconds
	maxRoutes        = 24               // that a limb remembers besides its ticket's
)

// folder is the limb's part of a home.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// enrolment says whom the limb obeys, and how far.
type enrolment struct {
	Version int                `json:"version"`
	Name    string             `json:"name"`
	KeyFile string             `json:"key_file"` // in the same folder
	Brain   identity.PublicKey `json:"brain"`
	Routes  []string           `json:"routes"`            // the ticket's
	Learned []string           `json:"learned,omitempty"` // routes that the brain has told of since
	Grants  catalog.Grants     `json:"grants"`
}

func (e enrolment) routes() []string { return slices.Concat(e.Learned, e.Routes) }

var errNotEnrolled = errors.New("this limb is not enrolled; get a ticket with `brain invite NAME`, then run `limb join TICKET`")

func (f folder) enrolment() (e enrolment, err error) {
	if err = statefile.Load(f.path(enrolmentFile), enrolmentVersion, &e); errors.Is(err, fs.ErrNotExist) {
		err = errNotEnrolled
	}
	return e, err
}

// edit stores the enrolment that change returns. Edits take turns, so that one
// cannot bring back a grant that another has just removed.
func (f folder) edit(change func() (enrolment, error)) error {
	lock := f.path(editLock)
	if info, err := os.Stat(lock); err == nil && time.Since(info.ModTime()).Abs() > staleLock {
		_ = os.Remove(lock) // if it stays, Mkdir says so
	}
	switch err := os.Mkdir(lock, 0o700); {
	case errors.Is(err, fs.ErrNotExist):
		return errNotEnrolled
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("nothing was changed, because another limb command is editing the enrolment; repeat this one (its lock lapses within %v)", staleLock)
	case err != nil:
		return err
	}
	defer func() { _ = os.Remove(lock) }() // otherwise it lapses
	e, err := change()
	if err != nil {
		return err
	}
	return statefile.Save(f.path(enrolmentFile), e)
}

// mergeRoutes keeps the known routes after those that the brain has just told. One of
// them may have carried this link, and a brain does not always know how it is reached.
func mergeRoutes(told, known []string) (routes []string) {
	for _, route := range slices.Concat(told, known) {
		if len(routes) < maxRoutes && !slices.Contains(routes, route) {
			routes = append(routes, route)
		}
	}
	return routes
}

// keepRoutes stores the routes that running has learned, unless the limb has been enrolled anew.
func (f folder) keepRoutes(running enrolment) error {
	if e, err := f.enrolment(); err != nil || slices.Equal(e.Learned, running.Learned) {
		return err
	}
	return f.edit(func() (enrolment, error) {
		e, err := f.enrolment()
		if e.KeyFile == running.KeyFile {
			e.Learned = running.Learned
		}
		return e, err
	})
}
