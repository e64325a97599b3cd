package wire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"testing"
)

func TestAResultIsOneFlatObject(t *testing.T) {
	result := Result{Status: Noop, Delivered: Yes, Seq: 4, Steps: []Result{{Status: OK, Delivered: No, Fields: map[string]any{"found": true}}}}
	result.Set("value", json.Number("12345678901234567890123"))
	const want = `{"ok":true,"status":"noop","delivered":"yes","seq":4,"steps":[{"ok":true,"status":"ok","delivered":"no","found":true}],"value":12345678901234567890123}`
	if got, err := json.Marshal(result); err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	var back Result
	if err := json.Unmarshal([]byte(want), &back); err != nil {
		t.Fatal(err)
	}
	if again, _ := json.Marshal(back); string(again) != want {
		t.Errorf("passed on, it is %s", again)
	}
}

func TestNoFieldCanTurnAFailureIntoASuccess(t *testing.T) {
	want := Failure(Errorf(Covered, "covered"), No)
	for _, name := range []string{"ok", "status", "Status", "ſtatus", "DELIVERED", "error", "seq"} {
		forged := want
		forged.Set(name, "ok")
		data, _ := json.Marshal(forged)
		var got Result
		if err := json.Unmarshal(data, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("with the field %s: %s, %v", name, data, err)
		}
	}
	var got Result
	if err := json.Unmarshal([]byte(`{"ok":true,"status":"failed"}`), &got); err != nil || got.OK() {
		t.Errorf("ok outweighed the status: %+v, %v", got, err)
	}
}

func TestAFailuresStatus(t *testing.T) {
	for _, tt := range []struct {
		err       error
		delivered Delivered
		status    Status
		code      Code
	}{
		{Errorf(Mismatch, "a"), Yes, Failed, Mismatch},
		{fmt.Errorf("wrapped: %w", Errorf(NoGrant, "a")), No, Blocked, NoGrant},
		{Errorf(PasswordField, "a"), No, Blocked, PasswordField},
		{Errorf(NoGrant, "a"), Maybe, Unknown, NoGrant},
		{context.Canceled, No, Failed, Cancelled},
		{context.DeadlineExceeded, Maybe, Unknown, Timeout},
		{errors.New("a"), No, Failed, Internal},
	} {
		if got := Failure(tt.err, tt.delivered); got.OK() || got.Status != tt.status || got.Error.Code != tt.code {
			t.Errorf("%v, delivered %s, gave %s, %s", tt.err, tt.delivered, got.Status, got.Error.Code)
		}
	}
}
