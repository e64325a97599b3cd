// Package approval keeps the questions that wait for an owner, and their answers.
//
// A question's id is made here, so no limb can choose, guess or overwrite one.
// Questions live in memory: a restart voids them all, which errs on the side of
// asking again. Sending an approved step on is left to package bus, and keeping
// agents from Decide to whoever serves it.
package approval

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"limbic/brain/journal"
	"limbic/protocol/wire"
)

// Kind is that of the journal's records about questions. Their payload is a Record.
const Kind = "approval"

// Limits. A question past one of the first two voids the oldest of whoever has the most.
const (
	MaxOpen   = 2048
	MaxEach   = 64 // of one caller on one limb
	maxValues = 64
	maxText   = 16 << 10 // bytes in all of a question's values
	maxName   = 300      // bytes in each of its other texts
)

// State is how far a question has come.
type State string

// The states.
const (
	Asked    State = "asked"
	Approved State = "approved"
	Denied   State = "denied"
	Spent    State = "spent"
)

// Question is a held step. What its Held says is a limb's word, and mostly a page's.
type Question struct {
	ID      string `json:"id"`
	State   State  `json:"state"`
	Limb    string `json:"limb"` // or LIMB.SCREEN
	Session string `json:"session"`
	Caller  string `json:"caller,omitempty"` // the connected client; empty for the brain's own machine
	wire.Held
	Seq     uint64    `json:"seq"` // of the result that raised it
	Expires time.Time `json:"expires"`
	// Work is what its asker needs to go on with it.
	Work any `json:"-"`
}

// Decision is an owner's answer.
type Decision struct {
	ID      string `json:"id"`
	Approve bool   `json:"approve"`
	By      string `json:"by,omitempty"` // the connected client; empty for the brain's own machine
	Via     string `json:"via"`          // the face that asked, such as cli or mcp
}

// Record is a question or its answer in the journal. The result at Seq has the form's values.
type Record struct {
	State  State     `json:"state"`
	Risk   wire.Risk `json:"risk"`
	What   string    `json:"what"`
	Place  string    `json:"place,omitempty"`
	Caller string    `json:"caller,omitempty"`
	Seq    uint64    `json:"seq"`
	By     string    `json:"by,omitempty"`
	Via    string    `json:"via,omitempty"`
}

// Book is safe for concurrent use.
type Book struct {
	journal *journal.Journal

	mu      sync.Mutex
	all     map[string]*Question
	changed chan struct{} // closed at the next change
}

// New returns an empty book.
func New(j *journal.Journal) *Book {
	return &Book{journal: j, all: map[string]*Question{}, changed: make(chan struct{})}
}

// Void is the error for an id that stands for nothing that could still be done.
func Void(id string) *wire.Error {
	return wire.Errorf(wire.Void, "the approval %s is unknown, used or expired, or its session or the brain has ended since", plain(id)).
		Then("look at the screen, and if the step is still wanted send it again, which asks anew")
}

// letters has none that is mistaken for another, and no vowel to spell a word with.
const letters = "bcdfghjkmnpqrstvwxz23456789"

func newID() string {
	id := make([]byte, 6)
	_, _ = rand.Read(id) // it never fails
	for i, b := range id {
		id[i] = letters[int(b)%len(letters)]
	}
	return string(id)
}

func plain(id string) string { return strings.ToLower(strings.TrimSpace(clip(id, 40))) }

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s… (%d more bytes)", strings.ToValidUTF8(text[:limit], ""), len(text)-limit)
}

// bounded copies as much of a description as is kept, and says in it what was left out.
func bounded(h wire.Held) wire.Held {
	kept := wire.Held{Risk: wire.Risk(clip(string(h.Risk), maxName)), Action: clip(h.Action, maxName), Step: h.Step, What: clip(h.What, maxName), Place: clip(h.Place, maxName)}
	if len(h.Box) == 4 {
		kept.Box, kept.Scale = h.Box, h.Scale
	}
	shown := min(len(h.Values), maxValues)
	for _, value := range h.Values[:shown] {
		kept.Values = append(kept.Values, clip(value, maxText/shown))
	}
	if shown < len(h.Values) {
		kept.Values = append(kept.Values, fmt.Sprintf("… (%d more fields)", len(h.Values)-shown))
	}
	return kept
}

// Ask journals a question, and returns it with its id.
func (b *Book) Ask(q Question) (Question, error) {
	// By the wall clock, which goes on while the machine sleeps.
	q.ID, q.State, q.Held, q.Expires = newID(), Asked, bounded(q.Held), time.Now().Add(wire.HoldFor).Round(0)
	if err := b.record(q, Decision{}); err != nil {
		return Question{}, err
	}
	b.lock()
	if b.all[q.ID] != nil {
		b.mu.Unlock()
		return b.Ask(q)
	}
	defer b.mu.Unlock()
	b.all[q.ID] = new(q)
	if own := b.sorted(func(other *Question) bool { return other.Caller == q.Caller && other.machine() == q.machine() }); len(own) > MaxEach {
		delete(b.all, stalest(own).ID)
	} else if len(b.all) > MaxOpen {
		ofCaller := most(b.sorted(func(*Question) bool { return true }), func(q Question) string { return q.Caller })
		delete(b.all, stalest(most(ofCaller, Question.machine)).ID)
	}
	b.announce()
	return q, nil
}

func (q Question) machine() string {
	limb, _, _ := strings.Cut(q.Limb, ".")
	return limb
}

func (q Question) open() bool { return q.State == Asked || q.State == Approved }

// stalest prefers one that is over to the oldest.
func stalest(questions []Question) Question {
	return questions[max(slices.IndexFunc(questions, func(q Question) bool { return !q.open() }), 0)]
}

// most returns the largest group of questions that share a key.
func most(questions []Question, key func(Question) string) (largest []Question) {
	groups := map[string][]Question{}
	for _, q := range questions {
		if groups[key(q)] = append(groups[key(q)], q); len(groups[key(q)]) > len(largest) {
			largest = groups[key(q)]
		}
	}
	return largest
}

func (b *Book) record(q Question, d Decision) error {
	payload, err := wire.ForRecord(Record{q.State, q.Risk, q.What, q.Place, q.Caller, q.Seq, d.By, clip(d.Via, maxName)})
	if err == nil {
		_, err = b.journal.Append(journal.Entry{Kind: Kind, URI: q.Action, Limb: q.machine(), Session: q.Session, ID: q.ID, Payload: payload})
	}
	return err
}

// lock takes b.mu, and forgets what has expired.
func (b *Book) lock() {
	b.mu.Lock()
	now := time.Now()
	b.drop(func(q *Question) bool { return !now.Before(q.Expires) })
}

func (b *Book) drop(such func(*Question) bool) {
	before := len(b.all)
	if maps.DeleteFunc(b.all, func(_ string, q *Question) bool { return such(q) }); len(b.all) < before {
		b.announce()
	}
}

func (b *Book) announce() {
	close(b.changed)
	b.changed = make(chan struct{})
}

func (b *Book) sorted(such func(*Question) bool) []Question {
	found := []Question{}
	for _, q := range b.all {
		if such(q) {
			found = append(found, *q)
		}
	}
	slices.SortFunc(found, func(x, y Question) int { return cmp.Compare(x.Seq, y.Seq) })
	return found
}

// List returns the questions that are unanswered, or approved and unspent, oldest first. changed is
// closed when the list should be read again. That a question has reached its Expires may not close it.
func (b *Book) List() (open []Question, changed <-chan struct{}) {
	b.lock()
	defer b.mu.Unlock()
	return b.sorted((*Question).open), b.changed
}

// Get finds a question by its id, in any case.
func (b *Book) Get(id string) (Question, bool) {
	id = plain(id)
	return b.find(func(q *Question) bool { return q.ID == id })
}

// RaisedBy finds the question of a result in the journal.
func (b *Book) RaisedBy(seq uint64) (Question, bool) {
	return b.find(func(q *Question) bool { return q.Seq == seq })
}

func (b *Book) find(such func(*Question) bool) (Question, bool) {
	b.lock()
	defer b.mu.Unlock()
	if found := b.sorted(such); len(found) > 0 {
		return found[0], true
	}
	return Question{}, false
}

// Decide journals an answer, and only then lets it count. An approval may be
// withdrawn until it is spent; a denial is final.
func (b *Book) Decide(d Decision) (Question, error) {
	b.lock()
	defer b.mu.Unlock()
	q := b.all[plain(d.ID)]
	switch {
	case q == nil || q.State == Spent:
		return Question{}, Void(d.ID).Then("brain approve lists the open questions")
	case q.State == Denied && d.Approve:
		return Question{}, wire.Errorf(wire.Denied, "%s has been denied, which is final", q.ID).Then("let the caller send the step again, which asks anew")
	}
	next := *q
	if next.State = Denied; d.Approve {
		next.State = Approved
	}
	if next.State != q.State {
		if err := b.record(next, d); err != nil {
			return Question{}, err
		}
		*q = next
		b.announce()
	}
	return next, nil
}

// Spend uses up an approval, and reports whether there was one to use.
func (b *Book) Spend(id string) bool { return b.move(id, Approved, Spent) }

// Refund undoes Spend, for a step that never reached its limb.
func (b *Book) Refund(id string) { b.move(id, Spent, Approved) }

func (b *Book) move(id string, from, to State) bool {
	b.lock()
	defer b.mu.Unlock()
	q := b.all[id]
	if q == nil || q.State != from {
		return false
	}
	q.State = to
	b.announce()
	return true
}

// Revoke voids the questions that these clients raised, and those on these limbs.
func (b *Book) Revoke(names []string) {
	b.lock()
	defer b.mu.Unlock()
	b.drop(func(q *Question) bool { return slices.Contains(names, q.Caller) || slices.Contains(names, q.machine()) })
}

// End voids the questions of a session that has ended.
func (b *Book) End(session string) {
	b.lock()
	defer b.mu.Unlock()
	b.drop(func(q *Question) bool { return q.Session == session })
}
