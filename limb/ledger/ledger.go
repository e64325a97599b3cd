// Package ledger makes a limb act on a command's id at most once.
//
// The limb calls Begin before it acts and Finish after. A repeat of the id gets
// the first result, or learns that the outcome is unknown; it is never told to
// act again, whatever crashed in between. After a cut the brain calls Ask.
//
// The ledger holds the last Capacity ids. To stay safe about older ones it needs
// each command's Stamp. What a result means is left to the caller.
package ledger

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// Limits.
const (
	Capacity    = 8192    // ids remembered
	MaxRunning  = 1024    // ids between Begin and Finish
	MaxResult   = 2 << 20 // bytes; a larger result is not kept
	ResultBytes = 8 << 20 // of the newest results kept
)

// Errors that callers can branch on.
var (
	ErrClosed = errors.New("the ledger is closed")
	ErrInUse  = errors.New("the ledger is open in another process")
	ErrBusy   = errors.New("too many commands are running; try again")
)

// State is what the ledger knows of an id.
type State int

// The states. The zero State comes only with an error.
const (
	// New means that Begin has just recorded the id: act, then call Finish.
	New State = iota + 1
	// Running means that another caller is acting on it. Wait gives its result.
	Running
	// Finished means that Entry.Result is its result.
	Finished
	// Interrupted means that the outcome is unknown: it was begun before a
	// crash, or is too old for its result, or the id itself, to be kept.
	Interrupted
	// Refused means that it was never begun, and now never will be.
	Refused
)

// String returns the state's name in lower case.
func (s State) String() string {
	if s < New || s > Refused {
		return "invalid"
	}
	return [...]string{"new", "running", "finished", "interrupted", "refused"}[s-New]
}

// Entry is the ledger's answer about an id.
type Entry struct {
	State  State
	Result []byte // when Finished; callers must not change it
}

// Stamp says when the brain issued a command: the seq and time of its intent in
// the journal, the same in every message about that id. An id that the ledger
// does not hold is taken as new only if one of the two is later than that of
// every id it has let go, so neither a clock set back nor a journal started
// afresh stops new commands.
//
// The zero Stamp is for a command that has none. Begin then takes an id that it
// does not hold as new, and Ask says Refused only while no id has been let go.
type Stamp struct {
	Seq  uint64
	Time time.Time
}

// key stands for an id of any length.
type key [16]byte

func keyOf(id string) key {
	sum := sha256.Sum256([]byte(id))
	return key(sum[:len(key{})])
}

// run is a command between Begin and Finish.
type run struct {
	number uint64 // of its slot
	done   chan struct{}
	entry  Entry // set before done is closed
}

// Ledger is an open ledger. It is safe for concurrent use.
type Ledger struct {
	// idsMu is held across a sync. Finish takes only mu, so a reply never waits
	// for another session's disk write.
	idsMu sync.Mutex
	ids   *ids

	mu      sync.Mutex
	results *results
	running map[key]*run // nil once closed
}

// Open opens the ledger in the folder dir, and creates it if there is none.
func Open(dir string) (*Ledger, error) {
	l := &Ledger{running: map[key]*run{}}
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		l.ids, err = openIDs(filepath.Join(dir, idsName))
	}
	if err == nil {
		if l.results, err = openResults(filepath.Join(dir, resultsName)); err != nil {
			_ = l.ids.file.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the ledger in %s: %w", dir, err)
	}
	return l, nil
}

// Begin claims id. Only if the State is New, and so on disk, may the caller act.
func (l *Ledger) Begin(id string, at Stamp) (Entry, error) { return l.claim(id, at, false) }

// Ask says what became of id, and never gives New: an id that was never begun
// is Refused from then on, so that a copy still on its way cannot act later.
func (l *Ledger) Ask(id string, at Stamp) (Entry, error) { return l.claim(id, at, true) }

func (l *Ledger) claim(id string, at Stamp, refuse bool) (Entry, error) {
	if id == "" {
		return Entry{}, errors.New("the command has no id")
	}
	k, issued := keyOf(id), markOf(at)
	l.idsMu.Lock()
	defer l.idsMu.Unlock()
	entry, busy, err := l.lookUp(k)
	switch {
	case err != nil || entry.State != 0:
		return entry, err
	case l.ids.mayHaveLost(issued) && (refuse || issued != mark{}):
		return Entry{State: Interrupted}, nil
	case busy && !refuse:
		return Entry{}, ErrBusy
	}
	number, err := l.ids.add(k, issued, refuse)
	if err != nil {
		return Entry{}, fmt.Errorf("write to the ledger: %w; check that its disk is sound", err)
	}
	if refuse {
		return Entry{State: Refused}, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running[k] = &run{number: number, done: make(chan struct{})}
	return Entry{State: New}, nil
}

// lookUp returns the zero Entry for an id that is not held. The caller holds idsMu.
func (l *Ledger) lookUp(k key) (entry Entry, busy bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running == nil {
		return Entry{}, false, ErrClosed
	}
	if l.running[k] != nil {
		return Entry{State: Running}, false, nil
	}
	s, held := l.ids.find(k)
	switch {
	case !held:
		return Entry{}, len(l.running) >= MaxRunning, nil
	case s.refused:
		return Entry{State: Refused}, false, nil
	}
	if result, ok := l.results.get(s.number, k); ok {
		return Entry{State: Finished, Result: result}, false, nil
	}
	return Entry{State: Interrupted}, false, nil
}

// Finish stores the result of an id for which Begin said New, and wakes those
// who wait for it. It does not wait for the disk: a result that is lost, here
// or in a power cut, only turns a later answer into Interrupted. So the caller
// should send the result even if Finish fails.
func (l *Ledger) Finish(id string, result []byte) error {
	k := keyOf(id)
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.running[k]
	switch {
	case l.running == nil:
		return ErrClosed
	case r == nil:
		return fmt.Errorf("command %q is not running", id)
	}
	delete(l.running, k)
	r.entry = Entry{State: Finished, Result: result}
	close(r.done)
	if err := l.results.put(r.number, k, result); err != nil {
		return fmt.Errorf("keep the result of command %q: %w", id, err)
	}
	return nil
}

// Wait returns what became of an id that Begin or Ask found Running, once it no
// longer is.
func (l *Ledger) Wait(ctx context.Context, id string) (Entry, error) {
	k := keyOf(id)
	l.mu.Lock()
	r := l.running[k]
	l.mu.Unlock()
	if r != nil {
		select {
		case <-r.done:
			return r.entry, nil
		case <-ctx.Done():
			return Entry{}, ctx.Err()
		}
	}
	l.idsMu.Lock()
	defer l.idsMu.Unlock()
	entry, _, err := l.lookUp(k)
	if err == nil && entry.State == 0 {
		entry.State = Interrupted
	}
	return entry, err
}

// Close releases the ledger. Commands that are still running become Interrupted.
func (l *Ledger) Close() error {
	l.idsMu.Lock()
	defer l.idsMu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running == nil {
		return nil
	}
	for _, r := range l.running {
		r.entry = Entry{State: Interrupted}
		close(r.done)
	}
	l.running = nil
	return errors.Join(l.results.file.Close(), l.ids.file.Close())
}
