package bus

import (
	"context"
	"slices"

	"limbic/brain/journal"
	"limbic/protocol/catalog"
	"limbic/protocol/scrub"
	"limbic/protocol/wire"
)

// KindChat is the kind of the record of what a task was told, and of what it answered. Its payload is a Chat.
const KindChat = "chat"

// Chat is a message to or from a task.
type Chat struct {
	From string `json:"from"`
	Text string `json:"text"`
}

// forTasks are the brain's own actions that a model at work on a task may use.
var forTasks = []string{catalog.RunURI, "proc://limbic/list", "proc://limbic/show", wire.ResumeURI}

// ForTask narrows c to some limbs, to forTasks, and to the approvals that are asked for under this id.
func (c Caller) ForTask(id string, limbs ...string) Caller {
	c = c.Within(limbs...)
	c.task = id
	return c
}

// inTask is nil unless c is at work on a task, which the action is no part of.
func (c Caller) inTask(action *catalog.Action) error {
	if c.task == "" || !action.Brain || slices.Contains(forTasks, action.URI()) || slices.Contains(forResearch, action.URI()) {
		return nil
	}
	return wire.Errorf(wire.Denied, "%s is not open to a task", action.URI()).Then("do without it")
}

// Scrubbed is text without any secret that the brain knows, or that the job's caller has sent.
func (j Job) Scrubbed(text string) string {
	text = scrub.New(catalog.SecretValues(j.Secrets)...).Strike(text)
	for _, set := range j.bus.scrubbers() {
		text = set.Strike(text)
	}
	return text
}

// Say journals a message of the chat.
func (j Job) Say(id string, chat Chat) error {
	chat.Text = j.Scrubbed(chat.Text)
	payload, err := forJournal(chat)
	if err == nil {
		_, err = j.bus.Journal.Append(journal.Entry{Kind: KindChat, URI: j.Call.Action.URI(), Session: j.Session, ID: id, Payload: payload})
	}
	return err
}

// UntilPaused returns a context that ends, with the pause as its cause, when the owner pauses a limb.
func (b *Bus) UntilPaused(ctx context.Context, limb string) (_ context.Context, release func()) {
	return b.pauses.watch(ctx, limb)
}
