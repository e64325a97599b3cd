package policy

import (
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"limbic/brain/plan"
	"limbic/protocol/catalog"
	"limbic/protocol/uri"
	"limbic/protocol/wire"
)

const (
	version   = "1"
	tagPrefix = "tag:"
	maxItems  = 256 // in one list
	example   = "write a rule like: - deny: {actions: [shell://*]}"
)

func fault(at *yaml.Node, err error) error {
	cause := wire.AsError(err)
	return wire.Errorf(wire.BadRequest, "line %d: %s", at.Line, cause.Message).Then("%s", cause.Next)
}

func bad(at *yaml.Node, message, next string) error {
	return fault(at, &wire.Error{Message: message, Next: next})
}

// parseFile reads a policy file. It guesses nothing, since a rule that is misread protects nobody.
func parseFile(data []byte) (Rules, error) {
	text, err := plan.Text(data)
	if err != nil {
		return nil, err
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err = decoder.Decode(&document); err == nil {
		if err = decoder.Decode(&second); err == nil {
			return nil, bad(&second, "a second document starts", "remove the ---")
		}
	}
	if !errors.Is(err, io.EOF) {
		cause := strings.TrimPrefix(err.Error(), "yaml: ")
		if strings.HasPrefix(cause, "found ") { // the library does not number the first line
			cause = "line 1: " + cause
		}
		return nil, wire.Errorf(wire.BadRequest, "%s", cause).Then("write YAML with plain spaces, and put quotes around a value that starts with *")
	} else if len(document.Content) == 0 {
		return nil, wire.Errorf(wire.BadRequest, "the file is empty").Then("start it with version: %s, or delete it", version)
	}
	root := document.Content[0]
	// Before the keys, which a later version may add to.
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if value := root.Content[i+1]; root.Content[i].Value == "version" && value.Value != version {
			return nil, fault(value, wire.Errorf(wire.BadRequest, "the version is %.20q, and this brain reads %s", value.Value, version).Then("upgrade the brain, or correct it"))
		}
	}
	top, err := mapping(root, "version", "rules")
	switch list := top["rules"]; {
	case err != nil:
		return nil, err
	case top["version"] == nil:
		return nil, bad(root, "the file has no version", "start it with version: "+version)
	case list == nil || list.Tag == "!!null":
		return nil, nil
	case list.Kind != yaml.SequenceNode:
		return nil, bad(list, "rules is not a list", example)
	case len(list.Content) > wire.MaxRules:
		return nil, fault(list, wire.Errorf(wire.TooLarge, "there are %d rules, and the limit is %d", len(list.Content), wire.MaxRules).Then("join some"))
	}
	rules := make(Rules, len(top["rules"].Content))
	for i, node := range top["rules"].Content {
		if rules[i], err = parseRule(node); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

// mapping returns the values of a node that has no keys but the known ones, each once.
func mapping(node *yaml.Node, known ...string) (map[string]*yaml.Node, error) {
	if node.Kind != yaml.MappingNode {
		return nil, bad(node, "keys with values are expected here", "use "+strings.Join(known, ", ")+", each with a colon and a space after it")
	}
	values := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if !slices.Contains(known, key.Value) {
			return nil, fault(key, catalog.UnknownWord("there is no key", key.Value, known))
		} else if values[key.Value] != nil {
			return nil, bad(key, key.Value+" is given twice", "give it once")
		}
		if values[key.Value] = value; value.Alias != nil {
			values[key.Value] = value.Alias
		}
	}
	return values, nil
}

// subjects are the keys that say what a rule is about.
var subjects = []string{"limbs", "origins", "applications", "actions", "risks"}

func parseRule(node *yaml.Node) (rule Rule, err error) {
	for pair := range slices.Chunk(node.Content, 2) {
		if node.Kind == yaml.MappingNode && slices.Contains(subjects, pair[0].Value) {
			return rule, bad(pair[0], pair[0].Value+" is not under allow, ask or deny", "indent it further than that word")
		}
	}
	if _, err := mapping(node, string(wire.Allow), string(wire.Ask), string(wire.Deny)); err != nil {
		return rule, err
	} else if len(node.Content) != 2 {
		return rule, bad(node, "a rule has one of allow, ask and deny", example)
	}
	rule.Line, rule.Verdict = node.Line, wire.Verdict(node.Content[0].Value)
	body := node.Content[1]
	if body.Kind == yaml.ScalarNode && body.Value == "all" {
		return rule, nil
	} else if len(body.Content) == 0 {
		return rule, bad(node, "the rule does not say what it is about", "indent limbs, origins, applications, actions or risks under it, or write "+string(rule.Verdict)+": all")
	}
	lists, err := mapping(body, subjects...)
	if err != nil {
		return rule, err
	}
	for pair := range slices.Chunk(body.Content, 2) {
		key, list := pair[0].Value, lists[pair[0].Value]
		items := list.Content
		if list.Kind != yaml.SequenceNode {
			items = []*yaml.Node{list}
		}
		if len(items) == 0 || len(items) > maxItems {
			return rule, fault(list, wire.Errorf(wire.BadRequest, "%s has %d items", key, len(items)).Then("give 1 to %d, or leave it out to mean any", maxItems))
		}
		for _, item := range items {
			if item.Kind != yaml.ScalarNode {
				return rule, bad(item, key+" has an item that is not text", "put no space after a colon in it, as in tag:NAME")
			} else if item.Tag == "!!null" || strings.TrimSpace(item.Value) == "" {
				return rule, bad(item, key+" has an item that is empty", "fill it in, or leave "+key+" out to mean any")
			} else if err := rule.add(key, strings.TrimSpace(item.Value)); err != nil {
				return rule, fault(item, err)
			}
		}
	}
	if (rule.Limbs != nil || rule.Places != nil || rule.Risks != nil) && slices.ContainsFunc(rule.Patterns, namesFunctions) {
		return rule, bad(node, "a function has no limb, origin, application or risk", "give app:// a rule of its own")
	}
	if (rule.Places != nil || rule.Risks != nil) && rule.Actions != nil && !slices.ContainsFunc(catalog.Actions, func(a *catalog.Action) bool {
		return (onScreen(a) || fetches(a) && rule.Risks == nil || a.Pin != nil && a.Pin.Verb != "") && slices.Contains(rule.Actions, a.URI())
	}) {
		return rule, bad(node, "the rule could never fit: only actions on a screen have an origin, an application or a risk", "give the actions a rule of their own")
	}
	return rule, nil
}

func (r *Rule) add(key, item string) error {
	switch key {
	case "limbs":
		r.Limbs = append(r.Limbs, item)
		return checkLimb(item)
	case "actions":
		return r.addActions(item)
	case "risks":
		known := []string{string(wire.Pay), string(wire.Send), string(wire.Delete), string(wire.Publish)}
		if r.Risks = append(r.Risks, wire.Risk(item)); !slices.Contains(known, item) {
			return catalog.UnknownWord("there is no risk", item, known)
		}
		return nil
	}
	switch r.Places = append(r.Places, item); {
	case strings.Contains(item, ","):
		return wire.Errorf(wire.BadRequest, "%.80q has a comma", item).Then("write a list as [a, b]")
	case key == "origins" && !strings.Contains(item, "://"):
		return wire.Errorf(wire.BadRequest, "%.80q is not an origin", item).Then("write it like https://example.com or https://*.example.com")
	case key == "applications" && strings.Contains(item, "://"):
		return wire.Errorf(wire.BadRequest, "%.80q is not an application's name", item).Then("list it under origins")
	}
	return wire.CheckTrust(item)
}

func checkLimb(item string) error {
	name, _, _ := strings.Cut(item, ".")
	if tag, tagged := strings.CutPrefix(item, tagPrefix); tagged && tag != "" && !strings.ContainsAny(tag, " ,*") || name == "local" {
		return nil
	} else if err := catalog.CheckLimbName(name); err != nil {
		return wire.AsError(err).Then("give a name from brain limbs, or tag:NAME; leave limbs out to mean all")
	}
	return nil
}

func (r *Rule) addActions(pattern string) error {
	if namesFunctions(pattern) {
		return r.addFunctions(pattern)
	}
	found, err := expand(pattern)
	if err != nil {
		return err
	}
	// A resume is judged as the command that it goes on with.
	found = slices.DeleteFunc(found, func(a *catalog.Action) bool { return a.URI() == wire.ResumeURI || a.Brain && r.Verdict == wire.Ask })
	if len(found) == 0 {
		return wire.Errorf(wire.BadRequest, "%s cannot apply to %.80q", r.Verdict, pattern).Then("name the actions that it would carry out on a limb")
	}
	r.Patterns = append(r.Patterns, pattern)
	for _, action := range found {
		r.Actions = append(append(r.Actions, action.URI()), implied[action.URI()]...)
	}
	slices.Sort(r.Actions)
	r.Actions = slices.Compact(r.Actions)
	return nil
}

// expand finds the actions that a URI, a pattern with stars, or a bare verb of the screens stands for.
func expand(pattern string) (found []*catalog.Action, err error) {
	if strings.Contains(pattern, "://") && !strings.Contains(pattern, "*") {
		u, err := uri.Parse(pattern)
		if err != nil {
			return nil, err
		}
		action, target, err := catalog.Lookup(u)
		if err == nil && (target != "" || u.Args != nil || action.Verb != u.Segments[len(u.Segments)-1]) {
			err = wire.Errorf(wire.BadRequest, "%.80q says more than an action, and rules cannot", pattern).Then("write %s, and name a limb under limbs", action.URI())
		}
		return []*catalog.Action{action}, err
	}
	glob := globbed(pattern)
	var known []string
	for _, action := range catalog.Actions {
		if glob.MatchString(action.URI()) || onScreen(action) && action.Name() == pattern {
			found = append(found, action)
		}
		if strings.Contains(pattern, "*") {
			known = append(known, action.Scheme+"://*")
		} else if onScreen(action) {
			known = append(known, action.Name())
		}
	}
	if found == nil {
		return nil, catalog.UnknownWord("no action fits", pattern, slices.Compact(slices.Sorted(slices.Values(known))))
	}
	return found, nil
}
