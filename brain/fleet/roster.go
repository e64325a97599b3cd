package fleet

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"time"

	"limbic/brain/journal"
	"limbic/limb/host/statefile"
	"limbic/protocol/catalog"
	"limbic/protocol/identity"
	"limbic/protocol/wire"
)

// FileName is the name, in a brain's home, of its list of limbs and invitations.
const FileName = "fleet.json"

// The kinds of record that a fleet journals.
const (
	KindInvite = "invite"
	KindEnrol  = "enrol"
	KindRevoke = "revoke"
	KindClash  = "clash"
)

// Limits on invitations.
const (
	DefaultTTL     = 15 * time.Minute
	MaxTTL         = 30 * 24 * time.Hour
	MaxTags        = 32
	MaxInvitations = 4096 // open at one time

	rosterVersion = 1
	remember      = 7 * 24 * time.Hour // past its expiry, so that an old ticket gets its own error
)

// roster is the stored list. A change is made to a clone, which replaces the
// original once it is on disk.
type roster struct {
	Version     int                   `json:"version"`
	Limbs       map[string]member     `json:"limbs"`       // by name
	Invitations map[string]invitation `json:"invitations"` // by the hash of the secret
}

type member struct {
	Key    identity.PublicKey `json:"key"`
	Tags   []string           `json:"tags,omitempty"`
	Joined time.Time          `json:"joined"`
	Routes []string           `json:"routes,omitempty"` // of its ticket
	// Ledger is set by a clash. From then on, only the copy that was there first is admitted.
	Ledger string `json:"ledger,omitempty"`
}

type invitation struct {
	Name    string    `json:"name"`
	Tags    []string  `json:"tags,omitempty"`
	Routes  []string  `json:"routes,omitempty"`
	Expires time.Time `json:"expires"`
	Spent   bool      `json:"spent,omitempty"`
}

func (r *roster) load(path string) error {
	if err := statefile.Load(path, rosterVersion, r); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (r roster) clone() roster {
	next := roster{rosterVersion, map[string]member{}, map[string]invitation{}}
	maps.Copy(next.Limbs, r.Limbs)
	maps.Copy(next.Invitations, r.Invitations)
	maps.DeleteFunc(next.Invitations, func(_ string, i invitation) bool { return time.Since(i.Expires) > remember })
	return next
}

func (r roster) nameOf(key identity.PublicKey) (string, bool) {
	for name, m := range r.Limbs {
		if m.Key == key {
			return name, true
		}
	}
	return "", false
}

func secretHash(secret identity.Secret) string {
	hash := secret.Hash()
	return hex.EncodeToString(hash[:])
}

// commit stores and journals a change that lets someone in. If either fails,
// nothing has changed. The caller holds f.mu.
func (f *Fleet) commit(next roster, kind, name string, details map[string]any) error {
	if err := statefile.Save(f.path(), next); err != nil {
		return err
	}
	if err := f.record(kind, name, details); err != nil {
		return errors.Join(err, statefile.Save(f.path(), f.roster.clone()))
	}
	f.roster = next
	return nil
}

func (f *Fleet) record(kind, name string, details map[string]any) error {
	payload, err := json.Marshal(details)
	if err == nil {
		_, err = f.Journal.Append(journal.Entry{Kind: kind, Limb: name, Payload: payload})
	}
	return err
}

var tagPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.=-]{0,62}$`)

// Invite returns a ticket with which one machine can enrol as name, over one of
// the routes, within ttl (DefaultTTL if that is zero).
func (f *Fleet) Invite(name string, tags []string, ttl time.Duration, routes []string) (identity.Ticket, error) {
	if err := checkInvitation(name, tags, ttl, routes); err != nil {
		return identity.Ticket{}, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, taken := f.roster.Limbs[name]; taken {
		return identity.Ticket{}, nameTaken(name)
	}
	next, open, now := f.roster.clone(), 0, time.Now()
	for _, i := range next.Invitations {
		if !i.Spent && now.Before(i.Expires) {
			open++
		}
	}
	if open >= MaxInvitations {
		return identity.Ticket{}, wire.Errorf(wire.Busy, "%d invitations are open, which is the limit", open).Then("withdraw some with brain revoke NAME, or let them expire")
	}
	i := invitation{Name: name, Routes: routes, Tags: slices.Compact(slices.Sorted(slices.Values(tags))), Expires: now.Add(cmp.Or(ttl, DefaultTTL)).UTC()}
	ticket := identity.Ticket{Brain: f.Brain, Routes: routes, Secret: identity.NewSecret(), Expires: i.Expires.Truncate(time.Second), Name: name}
	next.Invitations[secretHash(ticket.Secret)] = i
	if err := f.commit(next, KindInvite, name, map[string]any{"tags": i.Tags, "expires": i.Expires}); err != nil {
		return identity.Ticket{}, err
	}
	return ticket, nil
}

func checkInvitation(name string, tags []string, ttl time.Duration, routes []string) error {
	if err := catalog.CheckLimbName(name); err != nil {
		return err
	}
	for _, tag := range tags {
		if !tagPattern.MatchString(tag) {
			return wire.Errorf(wire.BadRequest, "%.70q cannot be a tag", tag).Then("use up to 63 letters, digits, dots, =, - and _")
		}
	}
	switch {
	case len(tags) > MaxTags:
		return wire.Errorf(wire.TooLarge, "there are %d tags, and the limit is %d", len(tags), MaxTags).Then("give fewer")
	case ttl < 0 || ttl > MaxTTL:
		return wire.Errorf(wire.BadRequest, "a ticket cannot last %v", ttl).Then("give a time of up to %v, such as 15m", MaxTTL)
	case len(routes) == 0:
		return wire.Errorf(wire.BadRequest, "no limb could reach this brain, which listens on no network").
			Then("start it with brain serve --listen ADDR or --relay LINK, then invite again")
	}
	return nil
}

func nameTaken(name string) error {
	return wire.Errorf(wire.BadRequest, "a limb named %s is enrolled already", name).Then("invite another name, or run brain revoke %s first", name)
}

// enrol spends a ticket, and returns the name that key has from now on.
func (f *Fleet) enrol(key identity.PublicKey, secret []byte) (string, error) {
	var hash string
	if len(secret) == len(identity.Secret{}) {
		hash = secretHash(identity.Secret(secret))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	i, invited := f.roster.Invitations[hash]
	name, enrolled := f.roster.nameOf(key)
	_, taken := f.roster.Limbs[i.Name]
	const again = "get a new one with brain invite NAME"
	switch {
	case !invited:
		return "", wire.Errorf(wire.NotFound, "the brain does not know this ticket: it was withdrawn, or is very old").Then(again)
	case i.Spent && enrolled && name == i.Name: // the first reply was lost
		return name, nil
	case i.Spent:
		return "", wire.Errorf(wire.BadRequest, "this ticket is spent: it has been used already, and works only once").Then(again)
	case !time.Now().Before(i.Expires):
		return "", wire.Errorf(wire.BadRequest, "this ticket expired at %s", i.Expires.Format(time.RFC3339)).Then(again)
	case enrolled:
		return "", wire.Errorf(wire.BadRequest, "this key is enrolled already, as %s", name).Then("join with a new key, or run brain revoke %s first", name)
	case taken:
		return "", nameTaken(i.Name)
	}
	next := f.roster.clone()
	i.Spent = true
	next.Invitations[hash], next.Limbs[i.Name] = i, member{Key: key, Tags: i.Tags, Routes: i.Routes, Joined: time.Now().UTC()}
	return i.Name, f.commit(next, KindEnrol, i.Name, map[string]any{"key": key, "tags": i.Tags})
}

// newRoutes lists the brain's routes that were not in a limb's ticket. Repeating the
// others would undo the work of an owner who had changed them to lead through a proxy.
func (f *Fleet) newRoutes(name string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.Routes), func(route string) bool { return slices.Contains(f.roster.Limbs[name].Routes, route) })
}

// Revoke forgets a limb's key, cuts its link, and withdraws any open invitation
// to that name. The limb is shut out even if the disk then gives an error.
func (f *Fleet) Revoke(name string) error {
	if name == Local {
		return wire.Errorf(wire.BadRequest, "the built-in limb cannot be revoked").Then("start the brain with --no-local, or narrow LIMBIC_GRANTS")
	}
	conn, err := f.forget(name)
	if conn != nil {
		_ = conn.link.Close("revoked") // the limb hears why when it next says hello
	}
	return err
}

func (f *Fleet) forget(name string) (*Conn, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	next := f.roster.clone()
	m, enrolled := next.Limbs[name]
	before := len(next.Invitations)
	maps.DeleteFunc(next.Invitations, func(_ string, i invitation) bool { return i.Name == name && !i.Spent })
	details := map[string]any{"invitations": before - len(next.Invitations)}
	if enrolled {
		details["key"] = m.Key
	} else if before == len(next.Invitations) {
		return nil, unknownLimb(name)
	}
	conn := f.conns[name]
	delete(next.Limbs, name)
	delete(f.conns, name)
	delete(f.clashes, name)
	f.roster = next
	f.announce()
	if err := statefile.Save(f.path(), next); err != nil {
		return conn, fmt.Errorf("%s is shut out only until the brain restarts: %w", name, err)
	}
	if err := f.record(KindRevoke, name, details); err != nil {
		return conn, fmt.Errorf("%s is revoked, but the journal does not show it: %w", name, err)
	}
	return conn, nil
}
