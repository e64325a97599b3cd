package suite

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"limbic/brain/journal"
	"limbic/brain/plan"
	"limbic/protocol/catalog"
	"limbic/protocol/chain"
	"limbic/protocol/mask"
	"limbic/protocol/wire"
)

// Limits on what is kept of one failure. Steps and records are the last ones.
const (
	maxSteps   = 50
	maxRecords = 100
	maxPayload = 16 << 10 // bytes of one record
	maxPicture = 8 << 20
	lookWithin = 3 * time.Second

	minPrivate = 4 // bytes; a shorter text turns up inside others by chance
)

// Evidence is what there is to know of a case that did not pass.
type Evidence struct {
	Steps      []Step   `json:"steps"` // the last is the one that failed
	URL        string   `json:"url,omitempty"`
	Title      string   `json:"title,omitempty"`
	Screen     string   `json:"screen,omitempty"`
	Screenshot string   `json:"screenshot,omitempty"` // its SHA-256; the picture is in the HTML
	Journal    []Record `json:"journal"`

	picture []byte
}

// Step is a step that a case took.
type Step struct {
	ID    string         `json:"id"`
	Title string         `json:"title,omitempty"`
	Line  int            `json:"line,omitempty"`
	URI   string         `json:"uri"`
	Args  map[string]any `json:"args,omitempty"`
	OK    bool           `json:"ok"` // it went as the plan expected
}

// Record is one of the journal's records.
type Record struct {
	Seq     uint64    `json:"seq"`
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind"`
	URI     string    `json:"uri"`
	Limb    string    `json:"limb"`
	Hash    string    `json:"hash"`
	Payload any       `json:"payload,omitempty"`
}

// explain fills in why a case did not pass, while its session is still there to look at.
func (t *trial) explain(ctx context.Context, outcome *Outcome, result wire.Result, traces []plan.Trace) {
	records, ordinary := t.records()
	private := catalog.SecretValues(t.Secrets)
	// What was typed is shown only if a limb said that it went into an ordinary field.
	hide := func(text string) string {
		if ordinary[text] {
			return text
		}
		private = append(private, text)
		return wire.Mask
	}
	e := &Evidence{Steps: []Step{}, Journal: []Record{}, URL: result.URL, Title: result.Title, Screen: result.Seen}
	var last catalog.Call
	for _, trace := range traces {
		step := Step{ID: trace.ID, Title: trace.Title, Line: trace.Line, URI: trace.URI, OK: trace.Verdict.OK}
		if call, err := catalog.Resolve(trace.URI, trace.Payload); err == nil {
			last, step.Args = call, call.Redacted(hide)
		}
		e.Steps = append(e.Steps, step)
	}
	if last.Action != nil && outcome.Status != Cancelled && result.Error.Code != wire.Offline {
		result.Artifacts = t.look(ctx, e, last, result.Artifacts)
	}
	t.keepPicture(e, result.Artifacts)

	strike := scrubber(private)
	clean := func(text string) string { return mask.Text(strike(text)) }
	e.URL, e.Title, e.Screen = clean(e.URL), clean(e.Title), clean(e.Screen)
	e.Steps = e.Steps[max(len(e.Steps)-maxSteps, 0):]
	for i, step := range e.Steps {
		e.Steps[i].Title = clean(step.Title)
		e.Steps[i].Args, _ = scrub(step.Args, clean).(map[string]any)
	}
	for _, r := range records {
		record := Record{Seq: r.Seq, Time: r.Time, Kind: r.Kind, URI: r.URI, Limb: r.Limb, Hash: fmt.Sprintf("%x", r.Hash[:])}
		if len(r.Payload) > maxPayload {
			record.Payload = fmt.Sprintf("(%d bytes, left out)", len(r.Payload))
		} else if r.Payload != nil {
			record.Payload = scrub(r.Payload, clean)
		}
		e.Journal = append(e.Journal, record)
	}
	outcome.FailedAt, _ = result.Fields["failed_at"].(string)
	outcome.Error = &wire.Error{Code: result.Error.Code, Message: clean(result.Error.Message), Next: clean(result.Error.Next)}
	outcome.Evidence = e
}

// records returns the case's last records, and the texts that it typed into ordinary fields.
func (t *trial) records() (own []chain.Record, ordinary map[string]bool) {
	ordinary = map[string]bool{}
	var gather func(wire.Result)
	gather = func(result wire.Result) {
		for _, text := range result.Typed {
			ordinary[text] = true
		}
		for _, step := range result.Steps {
			gather(step)
		}
	}
	for after, end := t.after, t.Bus.Journal.Head().Last; after < end; {
		page, _ := t.Bus.Journal.Read(after, journal.MaxPage) // the failure is reported without them
		if len(page) == 0 {
			break
		}
		after += uint64(len(page))
		for _, r := range page {
			if r.Session != t.Session {
				continue
			}
			var result wire.Result
			if r.Kind == journal.KindResult && json.Unmarshal(r.Payload, &result) == nil {
				gather(result)
			}
			own = append(own[max(len(own)+1-maxRecords, 0):], r)
		}
	}
	return own, ordinary
}

// look reads the whole screen, since a step's result has only what it changed.
// It adds a screenshot if there is none, as after a time-out.
func (t *trial) look(ctx context.Context, e *Evidence, call catalog.Call, files []wire.Artifact) []wire.Artifact {
	if steps := call.Steps(); len(steps) > 0 {
		call.Action = steps[0].Action
	}
	analyze, err := catalog.Named(call.Action.Scheme, "analyze")
	if err != nil {
		return files
	}
	ctx, cancel := context.WithTimeout(ctx, lookWithin)
	defer cancel()
	if !slices.ContainsFunc(files, isPicture) {
		files = t.do(ctx, call.Target, analyze.Scheme+"://"+analyze.Resource+"/screenshot", nil).Artifacts
	}
	if seen := t.do(ctx, call.Target, analyze.URI(), nil); seen.OK() {
		e.URL, e.Title, e.Screen = seen.URL, seen.Title, seen.Seen
	}
	return files
}

func isPicture(file wire.Artifact) bool {
	return (file.MIME == "image/png" || file.MIME == "image/jpeg") && file.Size <= maxPicture
}

func (t *trial) keepPicture(e *Evidence, files []wire.Artifact) {
	i := slices.IndexFunc(files, isPicture)
	if i < 0 {
		return
	}
	if file, err := t.Bus.OpenArtifact(files[i].SHA256); err == nil {
		defer func() { _ = file.Body.Close() }() // it was only read
		if data, err := io.ReadAll(file.Body); err == nil {
			e.Screenshot, e.picture = file.SHA256, data
		}
	}
}

// scrubber masks the private texts, also as an address or a quotation would spell them.
func scrubber(private []string) func(string) string {
	var forms []string
	for _, text := range private {
		if len(text) >= minPrivate {
			quoted, _ := json.Marshal(text) // it is a string
			spelled := fmt.Sprintf("%q", text)
			forms = append(forms, text, url.QueryEscape(text), url.PathEscape(text), string(quoted[1:len(quoted)-1]), spelled[1:len(spelled)-1])
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // one may start with another
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, wire.Mask)
	}
	return strings.NewReplacer(pairs...).Replace
}

// scrub returns a value as plain JSON data, with clean applied to each text in it.
func scrub(value any, clean func(string) string) any {
	var walk func(any) any
	walk = func(value any) any {
		switch value := value.(type) {
		case string:
			return clean(value)
		case []any:
			for i, item := range value {
				value[i] = walk(item)
			}
		case map[string]any:
			for name, item := range value {
				value[name] = walk(item)
			}
		}
		return value
	}
	var plain any
	if data, err := json.Marshal(value); err != nil || decode(data, &plain) != nil {
		return nil
	}
	return walk(plain)
}

// Title is a task's title without what its plan types, since a sentence such as "type X into Password" is both.
func Title(title string, p *plan.Plan) string {
	calls, _ := p.Calls(nil) // a fault is reported when the case is checked
	var typed []string
	for _, call := range calls {
		call.Redacted(func(text string) string {
			typed = append(typed, text)
			return text
		})
	}
	return scrubber(typed)(title)
}
