package pinned

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

func TestEveryRowHasAHandler(t *testing.T) {
	for _, action := range catalog.Actions {
		if Handles(action) != (rows[action.URI()] != nil) {
			t.Errorf("%s is pinned with no handler, or the other way round", action.URI())
		}
	}
}

// A look would count as the caller's own, so that a button which has changed its meaning could be pressed.
func TestPressDoesNotLookFirst(t *testing.T) {
	call, err := catalog.Resolve("ui://element/press?element_id=e1", nil)
	if err != nil {
		t.Fatal(err)
	}
	got := Limb{}.Do(t.Context(), wire.Command{}, call, func(_ context.Context, inner catalog.Call) wire.Result {
		if inner.Action.Verb != "click" {
			t.Errorf("it began with %s", inner.Action.URI())
		}
		return wire.Failure(wire.Errorf(wire.Unsupported, "no tree").Then("leave via out"), wire.No)
	})
	if got.OK() || !strings.Contains(got.Error.Next, "desktop://screen/click") {
		t.Errorf("got %+v", got.Error)
	}
}

// These are the outcomes that no real screen gives on demand.
func TestGuardSendsAgainOnlyWhatWasNotDelivered(t *testing.T) {
	const never = time.Hour
	done := wire.Result{Status: wire.OK, Delivered: wire.Yes}
	failed := func(code wire.Code, delivered wire.Delivered) wire.Result {
		return wire.Failure(wire.Errorf(code, "no"), delivered)
	}
	for name, tt := range map[string]struct {
		batches []wire.Result // each must be asked for, and no more
		shows   time.Duration // after the last of them
		blind   wire.Code     // how each look fails
		status  wire.Status
		tries   int
	}{
		"a late effect":         {[]wire.Result{done}, 7 * time.Second, "", wire.OK, 2},
		"no effect":             {[]wire.Result{done}, never, "", wire.Failed, 2},
		"nothing seen to move":  {[]wire.Result{{Status: wire.Noop, Delivered: wire.Yes}}, never, "", wire.Failed, 2},
		"not delivered at once": {[]wire.Result{failed(wire.Busy, wire.No), done}, 0, "", wire.OK, 2},
		"never delivered":       {[]wire.Result{failed(wire.NotFound, wire.No), failed(wire.NotFound, wire.No)}, never, "", wire.Failed, 2},
		"partly delivered":      {[]wire.Result{failed(wire.NotFound, wire.Yes)}, 0, "", wire.Failed, 1},
		"perhaps delivered":     {[]wire.Result{failed(wire.Timeout, wire.Maybe)}, 0, "", wire.Unknown, 1},
		"refused":               {[]wire.Result{failed(wire.PasswordField, wire.No)}, 0, "", wire.Blocked, 1},
		"nothing to check with": {nil, 0, wire.Unsupported, wire.Failed, 0},
		"no look beforehand":    {nil, 0, wire.Timeout, wire.Failed, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				call, err := catalog.Resolve(`guard://batch/run?steps={"op":"type","text":"hunter2"}&expect={"with":{"contains":"hunter2"}}`, nil)
				if err != nil {
					t.Fatal(err)
				}
				sent, from := 0, time.Now().Add(never)
				got := Limb{}.Do(t.Context(), wire.Command{}, call, func(_ context.Context, inner catalog.Call) wire.Result {
					if inner.Action.Query && tt.blind != "" {
						return failed(tt.blind, wire.No)
					} else if inner.Action.Query {
						return wire.Result{Status: wire.OK, Fields: map[string]any{"found": !time.Now().Before(from)}}
					}
					if sent++; sent > len(tt.batches) {
						t.Fatalf("the steps were sent %d times", sent)
					} else if sent == len(tt.batches) {
						from = time.Now().Add(tt.shows)
					}
					return tt.batches[sent-1]
				})
				data, _ := json.Marshal(got)
				if sent != len(tt.batches) || got.Status != tt.status || got.Fields["tries"] != tt.tries || got.Fields["verified"] != got.OK() || strings.Contains(string(data), "hunter2") {
					t.Errorf("after %d batches: %s", sent, data)
				}
			})
		})
	}
}
