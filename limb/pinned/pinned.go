// Package pinned runs the catalogue's rows that stand for a shared verb with its method pinned.
package pinned

import (
	"context"

	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

// Handles reports whether Do runs the action.
func Handles(action *catalog.Action) bool { return false }

// Do runs a call whose action it Handles. inner runs a browser:// or desktop:// call in the command's session.
func Do(ctx context.Context, cmd wire.Command, call catalog.Call, inner func(context.Context, catalog.Call) wire.Result) wire.Result {
	return inner(ctx, call)
}
