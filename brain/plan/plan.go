// Package plan has the one type that every kind of stored work becomes, and the one runner of it.
//
// It knows nothing of limbs or storage: commands go to a Doer. TODO.md and SKILL.md are parsed
// by packages of their own, and package runs keeps track of a run across a crash.
package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

// Schema names the JSON form of a Plan.
const Schema = "schema://runtime/uri-plan.v1"

// Limits.
const (
	MaxSteps = 10_000
	MaxSize  = wire.MaxText // bytes of a plan's file
	MaxTries = 10
)

// Plan is steps to take in turn. Its JSON is uri-plan.v1.
type Plan struct {
	Schema string `json:"schema,omitempty"`
	Goal   string `json:"goal,omitempty"`
	// Vars are the variables with their defaults. One that is nil must be given.
	Vars  map[string]any `json:"vars,omitempty"`
	Steps []Step         `json:"steps"`
}

// Step is one action of a plan.
type Step struct {
	ID     string         `json:"id,omitempty"`    // step_N unless it says, from 1
	Title  string         `json:"title,omitempty"` // for people
	Call   string         `json:"call"`            // a URI, which may have a target and arguments
	With   map[string]any `json:"with,omitempty"`
	Expect *Expectation   `json:"expect_result,omitempty"`
	// Tries bounds the attempts while nothing has been delivered. With zero, only a passing fault gets a second.
	Tries int `json:"tries,omitempty"`
	Line  int `json:"line,omitempty"` // in its file, for messages
}

func (p *Plan) id(i int) string { return cmp.Or(p.Steps[i].ID, "step_"+strconv.Itoa(i+1)) }

// Index returns the place of the step with an id, or -1.
func (p *Plan) Index(id string) int {
	for i := range p.Steps {
		if p.id(i) == id {
			return i
		}
	}
	return -1
}

// where names a step in a message.
func (p *Plan) where(i int) string {
	name := "step " + strconv.Itoa(i+1)
	if p.Steps[i].ID != "" {
		name += fmt.Sprintf(" (%.60s)", p.Steps[i].ID)
	}
	if line := p.Steps[i].Line; line > 0 {
		return fmt.Sprintf("line %d, %s", line, name)
	}
	return name
}

// at puts a place before an error's message.
func at(place string, err error) *wire.Error {
	cause := wire.AsError(err)
	return wire.Errorf(cause.Code, "%s: %s", place, cause.Message).Then("%s", cause.Next)
}

// Text decodes a file that is UTF-8, or UTF-16 with a byte-order mark.
func Text(data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", wire.Errorf(wire.TooLarge, "the file has %d bytes, and the limit is %d", len(data), MaxSize).Then("split it")
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	for n, line := range bytes.Split(text, []byte("\n")) {
		if err != nil || !utf8.Valid(line) || bytes.Contains(line, []byte{0}) || !utf8.Valid(data) && bytes.ContainsRune(line, utf8.RuneError) {
			return "", wire.Errorf(wire.BadRequest, "line %d is not UTF-8", n+1).Then("save the file as UTF-8")
		}
	}
	return string(text), nil
}

// Parse reads uri-plan.v1. A list of steps, or one step alone, is a plan too.
func Parse(data []byte) (*Plan, error) {
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	r := &reader{text: text, Decoder: json.NewDecoder(strings.NewReader(text)), line: 1}
	r.UseNumber()
	p, err := r.plan()
	if err == nil {
		if _, more := r.Token(); !errors.Is(more, io.EOF) {
			err = wire.Errorf(wire.BadRequest, "more follows the plan").Then("keep one plan in a file")
		}
	}
	if _, worded := errors.AsType[*wire.Error](err); err != nil && !worded {
		// The decoder counts from where it resumed, so the whole is read again for the place.
		offset := int64(len(text))
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(any))); ok {
			offset, err = syntax.Offset, syntax
		}
		r.line, r.counted = 1+strings.Count(text[:max(offset-1, 0)], "\n"), len(text)
		err = wire.Errorf(wire.BadRequest, "this is not JSON: %v", err).Then("use straight double quotes, no comments, and no comma before ] or }")
	}
	if err != nil {
		return nil, at("line "+strconv.Itoa(r.line), err)
	}
	return p, nil
}

// reader decodes a plan while it keeps count of the lines.
type reader struct {
	*json.Decoder
	text          string
	line, counted int
	others        []string // the keys of the step in hand that mean nothing here
}

// next moves the count to the value that comes next, and returns its first byte.
func (r *reader) next() byte {
	rest := strings.TrimLeft(r.text[r.InputOffset():], " \t\r\n,:")
	if to := len(r.text) - len(rest); to > r.counted {
		r.line, r.counted = r.line+strings.Count(r.text[r.counted:to], "\n"), to
	}
	return (rest + "\x00")[0]
}

// members calls each for the members of an object, which must read the value.
func (r *reader) members(what string, each func(name string) error) error {
	if r.next() != '{' {
		if err := r.Decode(new(any)); err != nil {
			return err
		}
		return wire.Errorf(wire.BadRequest, "%s is not an object", what).Then(`write it like {"call": "browser://page/click", "with": {"name": "Save"}}`)
	}
	_, err := r.Token()
	for seen := map[string]bool{}; err == nil && r.More(); {
		r.next()
		var key json.Token
		if key, err = r.Token(); err != nil {
			break
		}
		name, _ := key.(string)
		if seen[name] {
			return wire.Errorf(wire.BadRequest, "%.40q is given twice", name).Then("give it once")
		}
		seen[name], err = true, each(name)
	}
	if err == nil {
		_, err = r.Token()
	}
	return err
}

func (r *reader) value(name, want string, into any) error {
	err := r.Decode(into)
	if _, wrong := errors.AsType[*json.UnmarshalTypeError](err); wrong {
		return wire.Errorf(wire.BadRequest, "%s is not %s", name, want).Then("correct it")
	}
	return err
}

func (r *reader) plan() (*Plan, error) {
	p := &Plan{}
	if r.next() == '[' {
		return p, r.steps(p)
	}
	alone := Step{Line: r.line}
	err := r.members("the plan", func(name string) error {
		switch name {
		case "schema":
			if err := r.value(name, "text", &p.Schema); err != nil || p.Schema == Schema || p.Schema == "" {
				return err
			}
			return wire.Errorf(wire.Unsupported, "the schema %.80q is not %s", p.Schema, Schema).Then("correct it, or upgrade the brain if it is a newer one")
		case "goal":
			return r.value(name, "text", &p.Goal)
		case "vars":
			return r.value(name, "an object", &p.Vars)
		case "steps":
			return r.steps(p)
		case "call", "uri", "with", "payload", "expect_result", "expect", "tries":
			return r.member(&alone, name)
		}
		r.others = append(r.others, name)
		return r.Decode(new(any))
	})
	switch {
	case err != nil:
	case p.Steps == nil && alone.Call != "":
		p.Steps, err = []Step{alone}, r.dropped(alone)
	case p.Steps != nil && (alone.Call != "" || alone.Expect != nil):
		err = wire.Errorf(wire.BadRequest, "the plan has a call or an expect_result beside its steps").Then("move that into a step")
	}
	return p, err
}

func (r *reader) steps(p *Plan) error {
	if r.next() != '[' {
		return cmp.Or(r.Decode(new(any)), error(wire.Errorf(wire.BadRequest, "steps is not a list").Then("put the steps between [ and ]")))
	}
	_, err := r.Token()
	for err == nil && r.More() {
		r.next()
		step := Step{Line: r.line}
		r.others = nil
		if err = r.members("a step", func(name string) error { return r.member(&step, name) }); err == nil {
			err = r.dropped(step)
		}
		p.Steps = append(p.Steps, step)
	}
	if err == nil {
		_, err = r.Token()
	}
	return err
}

var stepKeys = strings.Fields("id title call uri with payload expect_result tries line comment description note")

func (r *reader) member(step *Step, name string) error {
	twice := wire.Errorf(wire.BadRequest, "%s repeats what the step has under another name", name).Then("give call and with once each")
	switch name {
	case "id":
		return r.value(name, "text", &step.ID)
	case "title":
		return r.value(name, "text", &step.Title)
	case "call", "uri":
		if step.Call != "" {
			return twice
		}
		return r.value(name, "text", &step.Call)
	case "with", "payload":
		if step.With != nil {
			return twice
		}
		return r.value(name, "an object", &step.With)
	case "expect_result":
		var keys map[string]any
		err := r.value(name, "an object", &keys)
		if err == nil && keys != nil {
			step.Expect, err = expectationOf(keys)
		}
		return err
	case "tries":
		return r.value(name, "a number", &step.Tries)
	case "line":
		return r.value(name, "a number", &step.Line)
	}
	if near := catalog.Nearest(name, stepKeys); near != "" && near != name && len(name) > 3 || name == "expect" {
		return noKey(name)
	}
	r.others = append(r.others, name)
	return r.Decode(new(any))
}

func noKey(name string) error {
	return wire.Errorf(wire.BadRequest, "a step has no key %.40q", name).Then("arguments, expect among them, go in with; checks of the result go in expect_result; every step runs")
}

// meant are keys by which other formats give a step arguments, checks or conditions.
var meant = strings.Fields("args arguments params assert verify if when unless condition skip disabled enabled dry dry_run")

// dropped allows a step's other keys, as the format does, but for those whose loss would make a false success.
func (r *reader) dropped(step Step) error {
	for _, name := range r.others {
		if slices.Contains(meant, name) || name != "name" && slices.ContainsFunc(argsOf(step.Call), func(arg catalog.Arg) bool { return arg.Name == name }) && !slices.Contains(stepKeys, name) {
			return noKey(name)
		}
	}
	return nil
}

// JSON is the plan as Parse reads it. Lines are those of the file that it came from.
func (p *Plan) JSON() string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(p) // it holds only what came from JSON or text
	return strings.TrimSpace(out.String())
}

// VarNames lists the plan's variables.
func (p *Plan) VarNames() []string { return slices.Sorted(maps.Keys(p.Vars)) }
