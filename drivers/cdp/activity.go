package cdp

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
)

const (
	maxEntries   = 200 // requests, and console lines, kept for each tab
	maxEntryText = 500
)

// Request is one entry of a tab's network log. Headers and bodies are not kept.
type Request struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	Type   string `json:"type"`
	Status int    `json:"status,omitempty"`
	Error  string `json:"error,omitempty"`

	id network.RequestID
}

// activity is what a tab has fetched and printed. b.mu guards it.
type activity struct {
	requests []Request
	console  []string

	watching    bool                       // input has been sent, and has not settled
	stirred     bool                       // a navigation began meanwhile
	loads       map[network.RequestID]bool // scripts and styles begun meanwhile; the page itself follows its fetches
	unreachable string                     // the address whose error page the tab shows
	posted      []string                   // the addresses whose top document was last fetched with POST
	status      int                        // of the top document
}

func keep[T any](list []T, entry T) []T {
	if len(list) == maxEntries {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, entry)
}

func shorten(text string) string {
	if short := fmt.Sprintf("%.*s", maxEntryText, text); short != text {
		return short + "…"
	}
	return text
}

// networkEvent is the part that we use of four large events.
type networkEvent struct {
	RequestID network.RequestID `json:"requestId"`
	FrameID   proto.FrameID     `json:"frameId"`
	LoaderID  string            `json:"loaderId"`
	Type      string            `json:"type"`
	ErrorText string            `json:"errorText"`
	Request   struct {
		Method string `json:"method"`
		URL    string `json:"url"`
	} `json:"request"`
	Response         httpStatus `json:"response"`
	RedirectResponse httpStatus `json:"redirectResponse"`
}

type httpStatus struct {
	Status int `json:"status"`
}

func (t *Tab) handleActivity(m *message) {
	onNetwork := func(method string, handle func(e *networkEvent, logged *Request)) {
		on(m, proto.Event[networkEvent]{Method: method}, func(e *networkEvent) {
			for i := len(t.requests) - 1; i >= 0; i-- {
				if t.requests[i].id == e.RequestID {
					handle(e, &t.requests[i])
					return
				}
			}
			handle(e, new(Request))
		})
	}
	onNetwork(network.RequestWillBeSent.Method, func(e *networkEvent, redirected *Request) {
		if strings.HasPrefix(e.Request.URL, "data:") {
			return
		}
		redirected.Status = e.RedirectResponse.Status
		t.requests = keep(t.requests, Request{Method: e.Request.Method, URL: shorten(e.Request.URL), Type: strings.ToLower(e.Type), id: e.RequestID})
		if e.Type == "Document" && string(e.FrameID) == string(t.id) {
			if t.posted = slices.DeleteFunc(t.posted, func(url string) bool { return url == shorten(e.Request.URL) }); e.Request.Method == "POST" {
				t.posted = keep(t.posted, shorten(e.Request.URL))
			}
		}
		if t.watching && (e.Type == "Script" || e.Type == "Stylesheet") && e.LoaderID != "" { // a worker's has none, and ends in the worker
			if t.loads == nil {
				t.loads = map[network.RequestID]bool{}
			}
			t.loads[e.RequestID] = true
		}
	})
	onNetwork(network.ResponseReceived.Method, func(e *networkEvent, logged *Request) {
		if logged.Status = e.Response.Status; e.Type == "Document" && string(e.FrameID) == string(t.id) {
			t.status = e.Response.Status
		}
	})
	onNetwork(network.LoadingFinished.Method, func(e *networkEvent, _ *Request) { delete(t.loads, e.RequestID) })
	onNetwork(network.LoadingFailed.Method, func(e *networkEvent, logged *Request) {
		if logged.Error = e.ErrorText; e.Type == "Document" && e.ErrorText == "net::ERR_ABORTED" && logged.Status == http.StatusOK {
			t.expectDownload("")
		}
		delete(t.loads, e.RequestID)
	})

	log := func(level, text string) {
		t.console = keep(t.console, level+": "+shorten(text))
	}
	on(m, runtime.ConsoleAPICalled, func(e *runtime.EventConsoleAPICalled) {
		parts := make([]string, len(e.Args))
		for i, arg := range e.Args {
			parts[i] = describeObject(arg)
		}
		log(string(e.Type), strings.Join(parts, " "))
	})
	on(m, runtime.ExceptionThrown, func(e *runtime.EventExceptionThrown) { log("uncaught", describeException(e.ExceptionDetails)) })
}

func describeObject(object *runtime.RemoteObject) string {
	var text string
	if object.Type == "string" && jsonv2.Unmarshal(object.Value, &text, lenient) == nil {
		return text
	}
	if preview := object.Preview; preview != nil && object.Subtype != "error" && object.Subtype != "node" {
		parts := make([]string, len(preview.Properties))
		for i, property := range preview.Properties {
			parts[i] = property.Name + ": " + property.Value
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return cmp.Or(object.Description, string(object.Value), string(object.Type))
}

// Requests returns the tab's latest requests, oldest first.
func (t *Tab) Requests() []Request {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	return slices.Clone(t.requests)
}

// Console returns the tab's latest console lines and uncaught errors, oldest first.
func (t *Tab) Console() []string {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	return slices.Clone(t.console)
}
