package daemon

import (
	"context"
	"errors"
	"time"

	"limbic/brain/access"
	"limbic/brain/fleet"
)

// Revoke is fleet.Revoke, and also voids the held steps of those revoked, and signs out the consoles that they carried.
func (b *Brain) Revoke(caller, name string, joined bool) (fleet.Revocation, error) {
	done, err := b.Fleet.Revoke(name, joined)
	b.Bus.Approvals.Revoke(done.Revoked)
	_, unsaved := b.Access.SignOutClient(caller, done.Revoked)
	if err == nil {
		err = unsaved
	}
	return done, err
}

// Loss describes a machine that is out of its owner's hands. It goes by time and not by who made
// what, since only the journal could say that, and the finder of an owner's key can redact it.
type Loss struct {
	For   time.Duration `json:"for"`   // by the brain's clock, up to now
	Names []string      `json:"names"` // of tokens that it held
}

// Swept says what a Loss took away, and which clients and tokens are left.
type Swept struct {
	fleet.Revocation
	access.Ended
	ClientsLeft []string `json:"clients_left,omitempty"`
	TokensLeft  []string `json:"tokens_left,omitempty"`
}

var sweeping = service[Loss, Swept]{"lost", (*Brain).sweep}

// sweep goes round until it finds nothing, because a client can make a token, and a token a client.
func (b *Brain) sweep(ctx context.Context, loss Loss) (all Swept, err error) {
	caller, since := callerOf(ctx).Name, time.Now().Add(-loss.For)
	for found := true; found; {
		members, unrevoked := b.Fleet.RevokeSince(since, caller)
		b.Bus.Approvals.Revoke(members.Revoked)
		ended, unended := b.Access.EndSince(caller, since, loss.Names)
		if err := errors.Join(unrevoked, unended); err != nil {
			return all, err
		}
		all.Revoked, all.Tickets = append(all.Revoked, members.Revoked...), all.Tickets+members.Tickets
		all.Ended = access.Ended{Tokens: append(all.Tokens, ended.Tokens...), Devices: all.Devices + ended.Devices, Password: all.Password || ended.Password}
		found = len(members.Revoked)+members.Tickets+len(ended.Tokens)+ended.Devices > 0
	}
	for _, c := range b.Fleet.Clients() {
		all.ClientsLeft = append(all.ClientsLeft, c.Name)
	}
	all.TokensLeft = b.Access.TokenNames()
	return all, nil
}

// Lost ends each way in that the finder of a machine could have made, or found on it.
func (c *Client) Lost(ctx context.Context, loss Loss) (Swept, error) {
	return sweeping.ask(ctx, c, loss)
}
