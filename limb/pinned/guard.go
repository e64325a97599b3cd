package pinned

import (
	"context"
	"maps"
	"time"

	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

// Any query may be a check, and no event says when its answer changes. So it is asked again, ever less often.
const firstPause, longestPause = 20 * time.Millisecond, 320 * time.Millisecond

// task runs the ops as one batch.
func (r *run) task() error {
	err := r.act()
	ops := r.call.Args["steps"].([]map[string]any) // validated
	results := make([]wire.Result, len(r.Steps))
	for i, step := range r.Steps {
		results[i] = wire.Result{Status: step.Status, Delivered: step.Delivered, Error: step.Error, Fields: map[string]any{"op": ops[i]["op"]}}
	}
	r.Set("results", results)
	return err
}

// guard sends the ops and waits for its check.
//
// The ops are sent again only if none was delivered. That the screen did not change
// would not be enough: a payment, or a password at a prompt, may show nothing.
func (r *run) guard() (err error) {
	check, checked := r.call.Check()
	var tries int
	var last *wire.Result
	var already bool
	defer func() {
		if err == nil && already {
			r.AlreadyTrue = true
			r.remark("expect held before the steps, so it is no proof of them")
		}
		r.Set("verified", err == nil && checked && !already)
		r.Set("tries", tries)
		r.Set("verify", r.evidence(last))
	}()
	if !checked {
		tries = 1
		return r.task()
	}
	if last, already = r.ask(check, 0); hopeless(last) || last.Error != nil && last.Error.Code == wire.Timeout {
		return wire.Errorf(last.Error.Code, "expect cannot be checked, so no step was sent: %s", last.Error.Message).Then("%s", last.Error.Next)
	}
	for tries < r.call.Tries() {
		if tries++; r.Delivered == wire.No {
			err = r.task()
		}
		if err != nil && r.Delivered == wire.No && wire.Is(err, wire.NotFound, wire.Covered, wire.Moving, wire.Disabled, wire.Busy) {
			continue
		} else if err != nil {
			return err
		}
		var holds bool
		if last, holds = r.await(check); holds {
			if !already {
				r.Status = wire.OK // the check saw an effect, even if the steps did not
			}
			return nil
		} else if r.ctx.Err() != nil {
			return r.ctx.Err()
		} else if hopeless(last) {
			return wire.Errorf(last.Error.Code, "the steps were sent, but expect could not be checked: %s", last.Error.Message).Then("%s", last.Error.Next)
		}
	}
	if err != nil {
		return err
	}
	return wire.Errorf(wire.ExpectFailed, "expect did not hold within %v", time.Duration(tries)*r.call.Timeout()).
		Then("the steps were delivered once and not repeated, so look before you repeat them")
}

// hopeless reports whether a check failed in a way that waiting will not mend.
func hopeless(answer *wire.Result) bool {
	return answer.Error != nil && !wire.Is(answer.Error, wire.NotFound, wire.Stale, wire.Ambiguous, wire.ExpectFailed, wire.Timeout)
}

// ask makes the check once, and lets it wait by itself for so long.
func (r *run) ask(check catalog.Call, patience time.Duration) (answer *wire.Result, holds bool) {
	check.Args = maps.Clone(check.Args)
	check.Args["timeout"] = patience.String()
	if Handles(check.Action) {
		answer = new(r.Do(r.ctx, r.cmd, check, r.inner))
	} else {
		answer = new(r.inner(r.ctx, check))
	}
	wire.CloseArtifacts(answer.Artifacts)
	answer.Artifacts = nil
	found, says := answer.Fields["found"]
	return answer, answer.OK() && (!says || found == true)
}

// await repeats the check until it holds, or for one timeout.
func (r *run) await(check catalog.Call) (answer *wire.Result, holds bool) {
	deadline := time.Now().Add(r.call.Timeout())
	ctx, cancel := context.WithDeadline(r.ctx, deadline)
	defer cancel()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		answer, holds = r.ask(check, max(0, time.Until(deadline)))
		if holds || hopeless(answer) || ctx.Err() != nil {
			return answer, holds
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done(): // the last look is at the deadline
		}
	}
}

// evidence is the check's last answer, without the words that it was given: they may repeat a password.
func (r *run) evidence(answer *wire.Result) *wire.Result {
	if answer == nil {
		return nil
	}
	with := r.shown()["expect"].(map[string]any)["with"].(map[string]any) // validated
	if _, echoed := answer.Fields["contains"]; echoed {
		answer.Set("contains", with["contains"])
	}
	delete(answer.Fields, "locator")
	if answer.Error != nil {
		answer.Error = &wire.Error{Code: answer.Error.Code, Message: "the check did not hold"}
	}
	answer.Seen = ""
	return answer
}
