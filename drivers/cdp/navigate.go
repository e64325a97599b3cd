package cdp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"limbic/protocol/wire"
)

// leave starts a navigation, and waits until its document is parsed or it has come to nothing.
func (t *Tab) leave(ctx context.Context, start func(context.Context) error) (wire.Delivered, error) {
	ctx, stop := t.whileCalm(ctx)
	defer stop()
	if ctx.Err() != nil {
		return wire.No, context.Cause(ctx)
	}
	if t.hung {
		send(t.session, page.StopLoading, none)
		send(t.session, runtime.TerminateExecution, none)
	}
	t.begin()
	top := t.top()
	t.b.mu.Lock()
	top.leaving, t.navigated, t.status = true, true, 0
	t.b.mu.Unlock()
	err := start(ctx)
	if err == nil {
		err = t.b.until(ctx, func() bool { return !top.leaving })
	}
	if err == nil {
		err = t.parsed(ctx)
	}
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	top.leaving = top.leaving && t.dialog != nil // until the page's question is answered
	switch {
	case err == nil && t.unreachable != "" && len(t.downloads) == 0:
		return wire.No, loadFailure(t.unreachable, "it cannot be reached")
	case err == nil, wire.Is(err, wire.DialogOpen) && t.dialog != nil && t.dialog.Kind != "beforeunload":
		return wire.Yes, nil
	case wire.Is(err, wire.LoadFailed, wire.BadRequest, wire.DialogOpen):
		return wire.No, err
	case ctx.Err() == context.DeadlineExceeded:
		send(t.session, page.StopLoading, none) // or it would hold up every later call
		return wire.Yes, wire.Errorf(wire.Timeout, "the page did not load in time").Then("try a longer timeout")
	case errors.Is(err, context.Canceled):
		send(t.session, page.StopLoading, none)
	}
	return wire.Maybe, err
}

// parsed waits until the top document is, following any script that sends it on.
func (t *Tab) parsed(ctx context.Context) (err error) {
	var w *world
	for again := true; again; again = isRefusal(err) {
		if w, err = t.enter(ctx, t.top(), w); err == nil {
			_, err = ask[any](ctx, w, "parsed")
		}
	}
	return err
}

// begin opens a list of pending work for something other than input.
func (t *Tab) begin() {
	t.watch()
	t.aim = aim{}
	top := t.top()
	t.b.mu.Lock()
	w := top.world
	t.b.mu.Unlock()
	if w != nil {
		w.evaluate(true, "arm")
	}
}

func loadFailure(url, reason string) error {
	return wire.Errorf(wire.LoadFailed, "%.200q did not load: %s", url, reason).Then("check the address, and that the limb's machine can reach it")
}

// Navigate opens an address. One that turns out to be a download leaves the page as it is.
func (t *Tab) Navigate(ctx context.Context, url string) (wire.Delivered, error) {
	return t.leave(ctx, func(ctx context.Context) error {
		reply, err := do(ctx, t.session, page.Navigate, page.NavigateParams{URL: url})
		switch {
		case isRefusal(err):
			return wire.Errorf(wire.BadRequest, "%.200q cannot be opened: %v", url, err).Then("give a whole address, such as https://example.com")
		case err == nil && reply.IsDownload:
			return t.b.until(ctx, func() bool { return len(t.downloads) > 0 })
		case reply.ErrorText == "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
			return loadFailure(url, "the server answered with an error and no page")
		case reply.ErrorText != "":
			return loadFailure(url, strings.TrimPrefix(reply.ErrorText, "net::"))
		}
		return err
	})
}

// Go moves through the history: back by -1, forward by 1.
func (t *Tab) Go(ctx context.Context, by int) (wire.Delivered, error) {
	history, err := do(ctx, t.session, page.GetNavigationHistory, none)
	if err != nil {
		return wire.No, err
	}
	i := int(history.CurrentIndex) + by
	if i < 0 || i >= len(history.Entries) || i == 0 && history.Entries[0].URL == "about:blank" {
		return wire.No, wire.Errorf(wire.NotFound, "this tab's history ends here").Then("use navigate")
	}
	return t.leave(ctx, func(ctx context.Context) error {
		_, err := do(ctx, t.session, page.NavigateToHistoryEntry, page.NavigateToHistoryEntryParams{EntryID: history.Entries[i].ID})
		return err
	})
}

// Reload loads the page again.
func (t *Tab) Reload(ctx context.Context) (wire.Delivered, error) {
	return t.leave(ctx, func(ctx context.Context) error {
		_, err := do(ctx, t.session, page.Reload, page.ReloadParams{})
		return err
	})
}

// Posted returns the page's address if it is the answer to a form, which Reload would send again, and otherwise "".
func (t *Tab) Posted() string {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	if address, _, _ := strings.Cut(t.url, "#"); slices.Contains(t.posted, shorten(address)) {
		return address
	}
	return ""
}

// Status returns the HTTP status of the last document that the top frame fetched, or zero.
func (t *Tab) Status() int {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	return t.status
}

// Answer closes the page's dialog. A prompt that is given no text gets the one that it suggested.
func (t *Tab) Answer(ctx context.Context, accept bool, text *string) (wire.Delivered, error) {
	t.b.mu.Lock()
	open := t.dialog
	text = cmp.Or(text, new(t.suggested))
	t.b.mu.Unlock()
	if open == nil {
		return wire.No, wire.Errorf(wire.NotFound, "no dialog is open").Then("a dialog drawn in the page is closed by clicking its buttons")
	}
	t.watch()
	if top := t.top(); accept && open.Kind == "beforeunload" {
		t.b.mu.Lock()
		top.requested = time.Now()
		t.b.mu.Unlock()
	}
	_, err := do(ctx, t.session, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: accept, PromptText: *text})
	if err == nil {
		err = t.b.until(ctx, func() bool { return t.dialog != open })
	}
	return taken(err)
}

// Eval runs JavaScript in the page's own world, and returns its value as JSON.
func (t *Tab) Eval(ctx context.Context, expression string) (json.RawMessage, wire.Delivered, error) {
	ctx, stop := t.whileCalm(ctx)
	defer stop()
	if ctx.Err() != nil {
		return nil, wire.No, context.Cause(ctx)
	}
	t.begin()
	reply, err := do(ctx, t.session, runtime.Evaluate, runtime.EvaluateParams{Expression: expression, AwaitPromise: yes, ReturnByValue: yes, UserGesture: yes})
	switch {
	case ctx.Err() == context.DeadlineExceeded:
		send(t.session, runtime.TerminateExecution, none)
		return nil, wire.Yes, wire.Errorf(wire.Timeout, "the script did not end in time").Then("try a longer timeout")
	case isRefusal(err):
		return nil, wire.Yes, wire.Errorf(wire.ScriptFailed, "the script gave no value: %v", err).Then("return something that JSON can hold")
	case err != nil:
		delivered, err := taken(err)
		return json.RawMessage("null"), delivered, err
	case reply.ExceptionDetails != nil:
		return nil, wire.Yes, wire.Errorf(wire.ScriptFailed, "the script threw %.300q", describeException(reply.ExceptionDetails)).Then("correct it")
	}
	if odd := reply.Result.UnserializableValue; odd != "" { // NaN, Infinity or a BigInt
		return json.RawMessage(strconv.Quote(string(odd))), wire.Yes, nil
	}
	value := jsonv2.Value(cmp.Or(string(reply.Result.Value), "null"))
	_ = value.Format(lenient) // undoes the browser's escaping of all that is not ASCII
	return json.RawMessage(value), wire.Yes, nil
}
