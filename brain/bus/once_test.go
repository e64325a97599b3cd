package bus

import (
	"context"
	"fmt"
	"testing"
	"time"

	"limbic/brain/journal"
	"limbic/limb/host/hosttest"
	"limbic/protocol/wire"
)

func TestACutNeverRepeatsAnEffect(t *testing.T) {
	t.Run("before the request", func(t *testing.T) {
		r := newRig(t)
		laptop := r.join("laptop")
		r.fault.Store(new(beforeRequest))
		check(t, r.do(request(click)), wire.Failed, wire.No, wire.Offline)
		effects(t, laptop, 0)
	})
	t.Run("during the action", func(t *testing.T) {
		r := newRig(t)
		laptop := r.join("laptop")
		started, release := laptop.Hold()
		result := r.later(t.Context(), request(click))
		<-started
		laptop.unplug()
		laptop.plug()
		release()
		check(t, <-result, wire.OK, wire.Yes, "")
		effects(t, laptop, 1)
	})
	t.Run("before the reply", func(t *testing.T) {
		r := newRig(t)
		laptop := r.join("laptop")
		r.fault.Store(new(beforeReply))
		check(t, r.do(request(click)), wire.OK, wire.Yes, "")
		effects(t, laptop, 1)
	})
	t.Run("a query", func(t *testing.T) {
		r := newRig(t)
		laptop := r.join("laptop")
		r.fault.Store(new(beforeReply))
		check(t, r.do(request("browser://laptop/page/read")), wire.Failed, wire.No, wire.Offline)
		effects(t, laptop, 1)
	})
	t.Run("the limb stays away", func(t *testing.T) {
		r := newRig(t)
		r.patience.rejoin = 10 * time.Millisecond
		laptop := r.join("laptop")
		started, release := laptop.Hold()
		pending := r.later(t.Context(), request(click))
		<-started
		laptop.unplug()
		result := <-pending
		check(t, result, wire.Unknown, wire.Maybe, wire.Offline)
		release()
		laptop.plug()
		_, settled := r.awaitResult(result.Seq)
		check(t, settled, wire.OK, wire.Yes, "")
		effects(t, laptop, 1)
	})
	t.Run("another ledger comes back", func(t *testing.T) {
		r := newRig(t)
		laptop := r.join("laptop")
		started, _ := laptop.Hold()
		result := r.later(t.Context(), request(click))
		<-started
		laptop.unplug()
		_ = laptop.host.Close()
		laptop.dir = t.TempDir()
		laptop.open()
		laptop.plug()
		check(t, <-result, wire.Unknown, wire.Maybe, wire.Unconfirmed)
		effects(t, laptop, 1)
	})
}

func TestEveryAnswerIsTrueWhileTheLinkFlaps(t *testing.T) {
	r := newRig(t)
	laptop := r.join("laptop")
	results := map[string]<-chan wire.Result{}
	for round := range 8 {
		conn := must(r.Fleet.Await(t.Context(), "laptop"))
		for i := range 16 {
			name := fmt.Sprint(round, "-", i)
			if results[name] = r.later(t.Context(), request("browser://laptop/page/click?name="+name)); i == round {
				r.do(request("runtime://laptop/link/ping"))
			}
		}
		laptop.cut()
		<-conn.Done()
	}
	got := map[string]wire.Result{}
	for name, result := range results {
		got[name] = <-result
	}
	count := map[any]int{}
	for _, cmd := range laptop.Commands() {
		count[cmd.Args["name"]]++
	}
	for name, result := range got {
		if n := count[name]; n > 1 || result.OK() && n != 1 || result.Delivered == wire.No && n != 0 {
			t.Errorf("%s had %d effects, and gave %+v", name, n, result)
		}
	}
}

func TestACallerThatLeavesStopsTheWork(t *testing.T) {
	r := newRig(t)
	started, _ := r.join("laptop").Hold()
	ctx, cancel := context.WithCancel(t.Context())
	result := r.later(ctx, request(click))
	<-started
	cancel()
	check(t, <-result, wire.Failed, wire.Yes, wire.Cancelled)
	check(t, r.Do(ctx, request(click)), wire.Failed, wire.No, wire.Cancelled)
}

func TestALimbThatNeverAnswersIsUnknown(t *testing.T) {
	r := newRig(t)
	r.patience = patience{slack: -wire.MaxSettle + 500*time.Millisecond}
	r.join("laptop").Handle(func(context.Context, wire.Command) wire.Result {
		<-t.Context().Done()
		return hosttest.OK()
	})
	check(t, r.do(request(click+"&timeout=0")), wire.Unknown, wire.Maybe, wire.Timeout)
}

func TestOnce(t *testing.T) {
	r := newRig(t)
	laptop := r.join("laptop")
	started, release := laptop.Hold()
	var results []<-chan wire.Result
	for range 8 {
		results = append(results, r.later(t.Context(), once(click, "pay")))
	}
	<-started
	release()
	first := <-results[0]
	for _, pending := range results[1:] {
		result := <-pending
		if check(t, result, wire.OK, wire.Yes, ""); result.Seq != first.Seq {
			t.Errorf("a repeat has seq %d, and the first %d", result.Seq, first.Seq)
		}
	}
	check(t, r.do(once(click+"x", "pay")), wire.Failed, wire.No, wire.BadRequest)
	check(t, r.do(once(clickHere, "pay")), wire.Failed, wire.No, wire.BadRequest)

	laptop.unplug()
	r.crash()
	r.start()
	if again := r.do(once(click, "pay")); again.Seq != first.Seq || !again.OK() || again.Fields["repeated"] != true {
		t.Errorf("after a restart: %+v", again)
	}
	effects(t, laptop, 1)
	effects(t, r.local, 0)
}

func TestOnceRunsAgainOnlyIfNothingWasDelivered(t *testing.T) {
	r := newRig(t)
	laptop := r.join("laptop")
	laptop.unplug()
	check(t, r.do(once(click, "pay")), wire.Failed, wire.No, wire.Offline)
	laptop.plug()
	for _, delivered := range []wire.Delivered{wire.Yes, wire.Maybe} {
		want := wire.Failure(wire.Errorf(wire.Timeout, "slow").Then("look"), delivered)
		laptop.Handle(func(context.Context, wire.Command) wire.Result { return want })
		key := map[wire.Delivered]string{wire.Yes: "pay", wire.Maybe: "other"}[delivered]
		first, second := r.do(once(click, key)), r.do(once(click, key))
		if check(t, second, want.Status, delivered, wire.Timeout); second.Seq != first.Seq {
			t.Errorf("the repeat has seq %d, and the first %d", second.Seq, first.Seq)
		}
	}
	effects(t, laptop, 2)
}

func TestACrashIsSettledFromTheLedger(t *testing.T) {
	r := newRig(t)
	laptop := r.join("laptop")
	started, release := laptop.Hold()
	result := r.later(t.Context(), once(click, "pay"))
	<-started
	unsent := r.newIntent(request(click), "laptop")
	r.begin(request(click), unsent) // the crash comes between this one's record and its sending
	_ = r.Journal.Close()
	laptop.unplug()
	r.crash()
	if (<-result).OK() {
		t.Fatal("a result that is not in the journal was ok")
	}
	release()

	r.start()
	check(t, r.do(once(click, "pay")), wire.Unknown, wire.Maybe, wire.Offline)
	head := r.Journal.Head().Last
	laptop.plug()
	record, settled := r.awaitResult(head)
	check(t, settled, wire.OK, wire.Yes, "")
	second, settled := r.awaitResult(record.Seq)
	if check(t, settled, wire.Failed, wire.No, wire.Offline); second.ID != unsent.header.ID || second.Kind != journal.KindResult {
		t.Errorf("settled %+v", second.Header)
	}
	check(t, r.do(once(click, "pay")), wire.OK, wire.Yes, "")
	if pending := must(r.Journal.Pending()); len(pending) != 0 {
		t.Errorf("%d intents are still pending", len(pending))
	}
	effects(t, laptop, 1)
}
