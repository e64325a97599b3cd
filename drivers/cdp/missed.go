package cdp

import (
	"context"
	"slices"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/domdebugger"
	"github.com/chromedp/cdproto/runtime"
)

// maxListeners bounds how many listening elements of a page that was already running are marked.
const maxListeners = 3000

// catchUp hands the page script what its hooks could not see being made, closed shadow
// roots and listeners, and looks again if there was any.
func (w *world) catchUp(ctx context.Context, css string) error {
	defer func() { w.head.Suspects, w.head.Late = false, false }()
	for w.head.Suspects || w.head.Late {
		missed, err := w.closedRoots(ctx)
		if err == nil && w.head.Late {
			missed = append(missed, w.listeners(ctx)...)
		}
		if err != nil || len(missed) == 0 {
			return err
		}
		resolving := make([]pending[dom.ResolveNodeResult], len(missed))
		for i, node := range missed {
			resolving[i] = send(w.session, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: node, ExecutionContextID: w.id, ObjectGroup: w.api})
		}
		for _, reply := range resolving {
			if resolved, err := reply.wait(ctx); err == nil { // it may be another frame's, or gone
				send(w.session, runtime.CallFunctionOn, runtime.CallFunctionOnParams{ObjectID: resolved.Object.ObjectID, FunctionDeclaration: "function () { " + w.api + ".adopt(this) }"})
			}
		}
		send(w.session, runtime.ReleaseObjectGroup, runtime.ReleaseObjectGroupParams{ObjectGroup: w.api})
		found := w.head.settled
		text, err := ask[string](ctx, w, "look", w.head.Version, css)
		if err == nil {
			err = w.decode(text)
		}
		if w.head.settled = found; err != nil {
			return err
		}
	}
	return nil
}

// closedRoots asks about all the suspects in one call.
func (w *world) closedRoots(ctx context.Context) (roots []proto.BackendNodeID, err error) {
	defer send(w.session, runtime.ReleaseObjectGroup, runtime.ReleaseObjectGroupParams{ObjectGroup: w.api})
	reply, err := do(ctx, w.session, runtime.Evaluate, runtime.EvaluateParams{Expression: w.api + ".suspects()", UniqueContextID: w.unique, ObjectGroup: w.api,
		SerializationOptions: &runtime.SerializationOptions{Serialization: "deep", AdditionalParameters: jsonv2.Value(`{"maxNodeDepth":0,"includeShadowTree":"all"}`)}})
	if err != nil || reply.Result.DeepSerializedValue == nil {
		return nil, err
	}
	type node struct {
		Value struct {
			ID     proto.BackendNodeID `json:"backendNodeId"`
			Mode   string              `json:"mode"`
			Shadow *node               `json:"shadowRoot"`
		} `json:"value"`
	}
	var hosts []node
	err = jsonv2.Unmarshal(reply.Result.DeepSerializedValue.Value, &hosts, lenient)
	for _, host := range hosts {
		if root := host.Value.Shadow; root != nil && root.Value.Mode == "closed" {
			roots = append(roots, root.Value.ID)
		}
	}
	return roots, err
}

// listeners finds the elements that listen for a press. They are only a hint, so a failure gives none.
func (w *world) listeners(ctx context.Context) (elements []proto.BackendNodeID) {
	document, err := w.evaluate(false, "lateDocument").wait(ctx)
	if err != nil || document.Result.ObjectID == "" {
		return nil
	}
	defer send(w.session, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: document.Result.ObjectID})
	all, _ := do(ctx, w.session, domdebugger.GetEventListeners, domdebugger.GetEventListenersParams{ObjectID: document.Result.ObjectID, Depth: new(int64(-1)), Pierce: yes})
	for _, listener := range all.Listeners {
		if slices.Contains([]string{"click", "dblclick", "mousedown", "pointerdown"}, listener.Type) && len(elements) < maxListeners {
			elements = append(elements, listener.BackendNodeID)
		}
	}
	return slices.Compact(elements)
}
