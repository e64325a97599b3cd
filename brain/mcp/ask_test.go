package mcp

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"limbic/brain/approval"
	"limbic/brain/tools"
	"limbic/protocol/wire"
)

// holder is a brain that holds every command after a while, and a user who never decides.
type holder struct {
	brain
	after time.Duration
	asked int
}

func (h *holder) do(context.Context, tools.Command, func(wire.Result)) []wire.Result {
	<-time.After(h.after)
	return []wire.Result{{Status: wire.NeedsHuman, Approval: "k7m2xq"}}
}

func (h *holder) Approvals(context.Context) ([]approval.Question, error) {
	return []approval.Question{{ID: "k7m2xq", State: approval.Asked, Expires: time.Now().Add(time.Minute)}}, nil
}

func (h *holder) Elicit(context.Context, sdk.ElicitationRequest) (*sdk.ElicitationResult, error) {
	h.asked++
	return &sdk.ElicitationResult{ElicitationResponse: sdk.ElicitationResponse{Action: sdk.ElicitationResponseActionCancel}}, nil
}

func TestNobodyIsAskedOnceTheCallHasBeenAnswered(t *testing.T) {
	for after, want := range map[time.Duration]int{patience / 2: 1, 2 * patience: 0} {
		synctest.Test(t, func(t *testing.T) {
			h := &holder{after: after}
			s := &session{brain: h, jobs: newJobs(t.Context())}
			client := server.NewInProcessSessionWithHandlers("client", nil, h, nil)
			client.SetClientCapabilities(sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapability{}})
			core := s.server(false)
			call, end := context.WithCancel(core.WithContext(t.Context(), client))
			core.HandleMessage(call, []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"uri_execute","arguments":{"uri":"browser://page/click?name=Pay"}}}`))
			end()
			if s.jobs.running.Wait(); h.asked != want {
				t.Errorf("a step held after %v was asked about %d times, want %d", after, h.asked, want)
			}
		})
	}
}
