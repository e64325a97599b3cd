package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"limbic/protocol/uri"
	"limbic/protocol/wire"
)

// Pin makes a row another name for a shared verb, with its method fixed. A pin
// with no Verb marks a row that a limb answers about itself.
type Pin struct {
	Verb  string // what it stands for, on either surface
	Gives string // its result's own fields, between spaces
	// shared gives the call that does the work, or no verb if that needs no screen.
	shared func(Call) (verb string, args map[string]any)
}

// Surface is the scheme of the screen that a call of a pinned row works on.
func (c Call) Surface() string {
	if c.Action.Scheme == "browser" || c.Args[surfaceArg.Name] == "page" {
		return "browser"
	}
	return "desktop"
}

// On makes a call of a shared verb on c's surface, with c's timeout. A page has one method, so via is dropped there.
func (c Call) On(verb string, args map[string]any) (Call, error) {
	action, err := Named(c.Surface(), verb)
	if err != nil {
		return Call{}, err
	}
	all := c.some("", timeout.Name)
	if maps.Copy(all, args); c.Surface() == "browser" {
		delete(all, "via")
	}
	call, err := action.Bind(all)
	call.Target = c.Target
	return call, err
}

// Shared gives the call that a call of a pinned row stands for. Its Action is nil if there is none.
func (c Call) Shared() (Call, error) {
	if c.Action.Pin == nil || c.Action.Pin.shared == nil {
		return Call{}, nil
	}
	verb, args := c.Action.Pin.shared(c)
	if verb == "" {
		return Call{}, nil
	}
	if expects, ok := c.Args[expect.Name].([]string); ok {
		args[expect.Name] = expects
	}
	return c.On(verb, args)
}

// Elements gives the call that lists the whole tree of c's surface.
func (c Call) Elements() (Call, error) { return c.On(fromTree(c)) }

// Tries is how many rounds a guard may take.
func (c Call) Tries() int {
	tries, _ := c.Args["tries"].(int)
	return cmp.Or(tries, defaultTries)
}

// Check gives the query by which a guard knows that its steps worked, if it has one.
func (c Call) Check() (check Call, ok bool) {
	given, ok := c.Args[expect.Name].(map[string]any)
	if !ok {
		return Call{}, false
	}
	check = checkOf(given)
	if check.Action.takes(surfaceArg.Name) && check.Target == "" && check.Args[surfaceArg.Name] == nil && c.Surface() == "browser" {
		check.Args[surfaceArg.Name] = "page"
	}
	return check, true
}

func checkOf(bound map[string]any) Call {
	check, _ := Resolve(bound["uri"].(string), bound["with"].(map[string]any)) // validated
	return check
}

// pinnedSteps lists every call that a pinned row may make, as often as it may wait for it.
func (c Call) pinnedSteps() []Call {
	shared, _ := c.Shared() // validated
	if shared.Action == nil {
		return nil
	}
	calls := append(shared.Steps(), shared)
	if !c.Action.takes("tries") {
		return calls
	}
	if check, ok := c.Check(); ok {
		calls = append(append(calls, check.Steps()...), check)
	}
	return slices.Repeat(calls, c.Tries())
}

// AnyTarget stands in a URI for the limb that was asked, which does not know what a brain calls it.
const AnyTarget = "{target}"

// Address adds to the result of a pinned row what only a brain knows: the name of its limb, and where its picture is stored.
func (c Call) Address(result *wire.Result) {
	pin := c.Action.Pin
	if pin == nil || !result.OK() || result.Fields == nil || result.Fields["dry"] != nil {
		return
	}
	if pin.Verb == screenshot.Verb && len(result.Artifacts) > 0 {
		result.Set("artifact_uri", ArtifactPrefix+result.Artifacts[0].SHA256)
	}
	if result.Limb == "" {
		return
	}
	gives := strings.Fields(pin.Gives)
	if slices.Contains(gives, "target") {
		result.Set("target", result.Limb)
	}
	if slices.Contains(gives, "candidates") {
		result.Seen = strings.ReplaceAll(result.Seen, AnyTarget, result.Limb)
		retarget(result.Fields, result.Limb)
	}
}

func retarget(value any, limb string) any {
	switch value := value.(type) {
	case string:
		return strings.Replace(value, AnyTarget, limb, 1)
	case []any:
		for i, item := range value {
			value[i] = retarget(item, limb)
		}
	case map[string]any:
		for name, item := range value {
			value[name] = retarget(item, limb)
		}
	}
	return value
}

// op binds one step of kvm:// or guard://.
func (b binder) op(object map[string]any) (map[string]any, error) {
	name, _ := object["op"].(string)
	if ops[name] == nil {
		return nil, unknownWord("there is no op", name, slices.Sorted(maps.Keys(ops)))
	}
	return b.tagged("op", name, ops[name], object)
}

// bindCheck gives a guard's expect one spelling: a URI with no arguments, and all of them in with.
func bindCheck(raw any) (map[string]any, error) {
	var object map[string]any
	if list := asList(raw); len(list) == 1 { // Gather makes a list of every expect
		object, _ = fromJSON(list[0]).(map[string]any)
	}
	text, isText := object["uri"].(string)
	more, isObject := fromJSON(object["with"]).(map[string]any)
	if object == nil || !isText && object["uri"] != nil || !isObject && object["with"] != nil {
		return nil, wire.Errorf(wire.BadRequest, "a guard's expect is one object").Then(`write it like {"uri": "view://screen/text", "with": {"contains": "Saved"}}`)
	}
	for name := range object {
		if name != "uri" && name != "with" {
			return nil, unknownWord("expect has no argument", name, []string{"uri", "with"})
		}
	}
	text = cmp.Or(text, "view://screen/text")
	u, err := uri.Parse(text)
	if err != nil {
		return nil, err
	}
	action, _, err := Lookup(u)
	if err != nil {
		return nil, err
	}
	// Before its arguments are bound, so that guards cannot nest.
	if onScreen := surfaces[action.Scheme] != "" || action.takes(surfaceArg.Name); !action.Query || !onScreen || action.Loads && action.Pin == nil {
		return nil, wire.Errorf(wire.BadRequest, "expect.uri is %s, which is not a query of a screen", action.URI()).
			Then("use one such as view://screen/text or ui://element/find; a check is repeated, so it must change nothing")
	}
	check, err := Resolve(text, more)
	switch contains, _ := check.Args["contains"].(string); {
	case err != nil:
		return nil, err
	case action.Scheme == "view" && action.takes("contains") && strings.TrimSpace(contains) == "":
		return nil, wire.Errorf(wire.BadRequest, "expect looks for no text, so it could never hold").Then(`add "with": {"contains": TEXT}`)
	case check.Values(Artifact) != nil:
		return nil, wire.Errorf(wire.BadRequest, "expect reads a stored file, which no step can change").Then("let it look at the screen")
	}
	return map[string]any{"uri": action.At(check.Target), "with": check.Args}, nil
}

// asChord joins keys that came as a list or between commas.
func asChord(raw any) (string, error) {
	text, scalar := asText(fromJSON(raw))
	if _, err := wire.ParseChord(text); scalar && err == nil { // such as ctrl+, and a lone comma
		return text, nil
	}
	names := strings.Split(text, ",")
	if !scalar {
		names = nil
		for _, item := range asList(raw) {
			name, _ := asText(item)
			names = append(names, name)
		}
	}
	text = strings.Join(names, "+")
	_, err := wire.ParseChord(text)
	return text, err
}
