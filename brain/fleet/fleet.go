// Package fleet knows a brain's limbs: who is invited, who is enrolled, and who
// is linked at this moment.
//
// It admits links and carries requests over them. What is sent, what is
// recorded of it, and what a lost reply means are for package bus.
package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"limbic/brain/journal"
	"limbic/protocol/identity"
	"limbic/protocol/link"
	"limbic/protocol/wire"
)

// Local is the name of the built-in limb.
const Local = "local"

// Config says whose fleet it is.
type Config struct {
	Home     string             // the brain's folder
	Brain    identity.PublicKey // goes into tickets
	Journal  *journal.Journal   // told of invitations, enrolments, revocations and clashes
	Log      *slog.Logger       // may be nil
	Routes   []string           // where the brain is reached now; a limb is told the new ones as it links
	RelayErr func() error       // why the brain is not registered with its relay; may be nil
}

// Fleet is a brain's limbs. It is safe for concurrent use.
type Fleet struct {
	Config
	run       string
	ctx       context.Context // ends at Close
	cancel    context.CancelFunc
	workers   sync.WaitGroup
	strangers chan struct{} // a place for each link from a key that is not enrolled

	mu      sync.Mutex
	roster  roster
	local   bool
	conns   map[string]*Conn
	clashes map[string]time.Time
	changed chan struct{} // closed and replaced when a limb links, answers again or is revoked
	onLink  func(*Conn)
}

// Open reads the list of limbs in c.Home.
func Open(c Config) (*Fleet, error) {
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	f := &Fleet{
		Config: c, run: rand.Text(), strangers: make(chan struct{}, maxStrangers),
		conns: map[string]*Conn{}, clashes: map[string]time.Time{}, changed: make(chan struct{}),
	}
	if err := f.roster.load(f.path()); err != nil {
		return nil, err
	}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	return f, nil
}

func (f *Fleet) path() string { return filepath.Join(f.Home, FileName) }

// Close ends every link, and waits until the fleet is still.
func (f *Fleet) Close() {
	f.mu.Lock()
	f.cancel()
	f.mu.Unlock()
	f.workers.Wait()
}

// start runs work until Close has waited for it, unless the fleet is closed.
func (f *Fleet) start(work func()) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() != nil {
		return false
	}
	f.workers.Go(work)
	return true
}

// Limb is a line of `brain limbs`. What a limb says of itself is empty while it is offline.
type Limb struct {
	Name    string     `json:"name"`
	Online  bool       `json:"online"`
	OS      string     `json:"os"`
	Route   link.Route `json:"route"`
	RTTMS   float64    `json:"rtt_ms"`
	Grants  []string   `json:"grants"`
	Tags    []string   `json:"tags"`
	Screens []string   `json:"screens,omitempty"` // those that it proxies, each a target as LIMB.NAME
	Build   string     `json:"build,omitempty"`
	Note    string     `json:"note,omitempty"` // what its owner should know, such as a clash with a clone
}

// Limbs lists the built-in limb, then the enrolled ones by name.
func (f *Fleet) Limbs() []Limb {
	f.mu.Lock()
	defer f.mu.Unlock()
	limbs := []Limb{}
	for _, name := range f.names() {
		limb := Limb{Name: name, Grants: []string{}, Tags: append([]string{}, f.roster.Limbs[name].Tags...)}
		if c := f.live(name); c != nil && c.watch.silent() {
			limb.Note = "it has stopped answering"
		} else if c != nil {
			hello := c.Hello()
			limb.Online, limb.OS, limb.Build, limb.Grants = true, hello.OS, hello.Build, append(limb.Grants, hello.Grants...)
			limb.Screens = hello.Screens
			limb.Route, limb.RTTMS = c.link.Route(), float64(c.link.RTT().Microseconds())/1000
		}
		if at, ok := f.clashes[name]; ok {
			limb.Note = "clash: a second copy of " + name + " was refused at " + at.UTC().Format(time.RFC3339)
		}
		limbs = append(limbs, limb)
	}
	return limbs
}

func (f *Fleet) names() []string {
	names := slices.Sorted(maps.Keys(f.roster.Limbs))
	if f.local {
		return slices.Insert(names, 0, Local)
	}
	return names
}

func (f *Fleet) live(name string) *Conn {
	if c := f.conns[name]; c != nil && c.link.Err() == nil {
		return c
	}
	return nil
}

// Select returns, sorted, the limbs that a list such as "a,b", "tag:T" or "all"
// stands for. Offline limbs are among them, and so are names that no limb has:
// a command for those fails by itself.
func (f *Fleet) Select(list string) ([]string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var names []string
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		switch tag, tagged := strings.CutPrefix(item, "tag:"); {
		case item == "":
			return nil, wire.Errorf(wire.BadRequest, "%.80q has an empty name", list).Then("write A,B or tag:T or all")
		case item == "all":
			names = append(names, f.names()...)
		case tagged:
			before := len(names)
			for name, m := range f.roster.Limbs {
				if slices.Contains(m.Tags, tag) {
					names = append(names, name)
				}
			}
			if len(names) == before {
				return nil, wire.Errorf(wire.NotFound, "no limb has the tag %.70q", tag).Then("brain limbs shows the tags; brain invite NAME --tag T gives one")
			}
		default:
			names = append(names, item)
		}
	}
	if len(names) == 0 {
		return nil, wire.Errorf(wire.NotFound, "this brain has no limbs").Then("add one with brain invite NAME")
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Conn returns the link to a limb, or says at once that it is offline or unknown.
func (f *Fleet) Conn(name string) (*Conn, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.conn(name)
}

func (f *Fleet) conn(name string) (*Conn, error) {
	c := f.live(name)
	if c != nil && !c.watch.silent() {
		return c, nil
	}
	if _, enrolled := f.roster.Limbs[name]; enrolled || name == Local && f.local {
		if down := f.RelayDown(); enrolled && down != nil {
			return nil, wire.Errorf(wire.Offline, "the limb %s is offline, and %s", name, down.Message).Then("%s", down.Next)
		}
		if c != nil {
			return nil, wire.Errorf(wire.Offline, "the limb %s has stopped answering", name).Then("repeat in a few seconds; if it stays offline, start limb run on that machine")
		}
		return nil, offline(name)
	}
	if name == Local {
		return nil, wire.Errorf(wire.NotFound, "this brain runs without its built-in limb").Then("choose a limb with brain use LIMB; brain limbs lists them")
	}
	return nil, unknownLimb(name)
}

// RelayDown is nil unless the brain has a relay and no link to it.
func (f *Fleet) RelayDown() *wire.Error {
	if f.RelayErr == nil {
		return nil
	}
	err := f.RelayErr()
	if err == nil {
		return nil
	}
	cause, _, _ := strings.Cut(strings.Join(strings.Fields(err.Error()), " "), ";") // the log has every route's
	return wire.Errorf(wire.Offline, "the brain has no link to its relay (%s)", cause).
		Then("check that relay serve is running and that this machine can reach it; the brain keeps trying")
}

func offline(name string) *wire.Error {
	return wire.Errorf(wire.Offline, "the limb %s is offline", name).Then("start limb run on that machine, then repeat")
}

func unknownLimb(name string) *wire.Error {
	return wire.Errorf(wire.NotFound, "there is no limb %.70q", name).Then("brain limbs lists them, and brain invite NAME adds one")
}

// Await is Conn, but waits for an offline limb until ctx ends.
func (f *Fleet) Await(ctx context.Context, name string) (*Conn, error) {
	for {
		f.mu.Lock()
		c, err := f.conn(name)
		changed := f.changed
		f.mu.Unlock()
		if !wire.Is(err, wire.Offline) {
			return c, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, err
		case <-f.ctx.Done():
			return nil, err
		}
	}
}

func (f *Fleet) resumed() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.announce()
}

// announce wakes every Await. The caller holds f.mu.
func (f *Fleet) announce() {
	close(f.changed)
	f.changed = make(chan struct{})
}

// OnLink has hook called for each limb that is linked now, and for each link
// from now on. It must not block or call the fleet.
func (f *Fleet) OnLink(hook func(*Conn)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.onLink = hook
	for _, c := range f.conns {
		hook(c)
	}
}
