package cdp

import (
	"context"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"
)

// openShadows hands the page script the closed shadow roots that its hooks could not
// see being made, and looks again if there were any.
func (w *world) openShadows(ctx context.Context, css string) error {
	for w.head.Suspects {
		roots, err := w.closedRoots(ctx)
		if w.head.Suspects = false; err != nil || len(roots) == 0 {
			return err
		}
		for _, root := range roots {
			resolved, err := do(ctx, w.session, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: root, ExecutionContextID: w.id, ObjectGroup: w.api})
			if err != nil {
				return err
			}
			send(w.session, runtime.CallFunctionOn, runtime.CallFunctionOnParams{ObjectID: resolved.Object.ObjectID, FunctionDeclaration: "function () { " + w.api + ".adopt(this) }"})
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
