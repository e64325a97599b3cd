package views

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

// Catalog writes the whole catalogue as json, markdown, prompt or gbnf.
func Catalog(format string) (string, error) {
	switch format {
	case "json":
		rows := make([]string, len(catalog.Actions))
		for i, a := range catalog.Actions {
			rows[i] = compact(Describe(a))
		}
		return "[\n" + strings.Join(rows, ",\n") + "\n]", nil
	case "markdown":
		return markdown(), nil
	case "prompt":
		return Prompt(catalog.Actions), nil
	case "gbnf":
		return grammar(), nil
	}
	return "", wire.Errorf(wire.BadRequest, "there is no format %.40q", format).Then("use json, markdown, prompt or gbnf")
}

// OwnArgs are an action's arguments without its locator's and without those that every command takes.
func OwnArgs(a *catalog.Action) []catalog.Arg {
	return slices.DeleteFunc(slices.Clone(a.Args), func(arg catalog.Arg) bool {
		locates := a.Target != catalog.NoTarget && slices.ContainsFunc(catalog.LocatorArgs, func(l catalog.Arg) bool { return l.Name == arg.Name })
		return locates || isCommon(arg)
	})
}

func isCommon(arg catalog.Arg) bool {
	return !arg.Required && (arg.Name == "expect" || arg.Name == "timeout")
}

func commonArgs() []catalog.Arg {
	var args []catalog.Arg
	for _, a := range catalog.Actions {
		for _, arg := range a.Args {
			if isCommon(arg) && !slices.ContainsFunc(args, func(b catalog.Arg) bool { return b.Name == arg.Name }) {
				args = append(args, arg)
			}
		}
	}
	return args
}

func example(a *catalog.Action) string { return strings.TrimSuffix(a.URI()+"?"+a.Example, "?") }

func kind(a *catalog.Action) string {
	if a.Query {
		return "query"
	}
	return "command"
}

func typeOf(arg catalog.Arg) string {
	if arg.Enum != nil {
		return strings.Join(arg.Enum, " or ")
	}
	return string(arg.Type)
}

func help(arg catalog.Arg) string {
	if arg.Required {
		return arg.Help + " (required)"
	}
	return arg.Help
}

var targeting = map[catalog.Targeting]string{catalog.MayTarget: "optional", catalog.MustTarget: "required"}

// Description is an action as programs see it.
type Description struct {
	URI     string        `json:"uri"`
	Name    string        `json:"name"`
	Kind    string        `json:"kind"` // query or command
	Help    string        `json:"help"`
	Grants  []string      `json:"grants,omitempty"`
	Locator string        `json:"locator,omitempty"` // optional or required
	Args    []describeArg `json:"args"`
	Example string        `json:"example"`
	Phrases []string      `json:"phrases,omitempty"`
}

type describeArg struct {
	Name     string       `json:"name"`
	Type     catalog.Type `json:"type"`
	Help     string       `json:"help"`
	Required bool         `json:"required,omitempty"`
	Enum     []string     `json:"enum,omitempty"`
}

// Describe describes one action for programs.
func Describe(a *catalog.Action) Description {
	d := Description{a.URI(), a.Name(), kind(a), a.Help, a.Grants(), targeting[a.Target], []describeArg{}, example(a), a.Phrases}
	for _, arg := range a.Args {
		d.Args = append(d.Args, describeArg{arg.Name, arg.Type, arg.Help, arg.Required, arg.Enum})
	}
	return d
}

// Explain describes one action and each of its arguments.
func Explain(a *catalog.Action) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s (%s)\n%s.\n", a.URI(), kind(a), a.Help)
	if grants := a.Grants(); grants != nil {
		fmt.Fprintf(&out, "Grants: %s\n", strings.Join(grants, ", "))
	}
	if a.Target != catalog.NoTarget {
		fmt.Fprintf(&out, "Locator: %s (ref, name and role, selector, urn, or x and y)\n", targeting[a.Target])
	}
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, arg := range a.Args {
		_, _ = fmt.Fprintf(table, "  %s\t%s\t%s\n", arg.Name, typeOf(arg), help(arg))
	}
	_ = table.Flush() // into memory
	return out.String() + "Example: " + example(a)
}

// Prompt lists actions for a model, one a line.
func Prompt(actions []*catalog.Action) string {
	var out strings.Builder
	out.WriteString("A command is URI?arg=value&...; scheme://LIMB/resource/verb runs it on that limb. [x] is optional.\n")
	out.WriteString("LOCATOR is ref, name (with role), selector, urn, or x and y; nth and within narrow it. On a screen, all take:\n")
	for _, arg := range commonArgs() {
		fmt.Fprintf(&out, "  [%s] %s\n", arg.Name, arg.Help)
	}
	for _, a := range actions {
		words := []string{a.URI()}
		add := func(word string, required bool) {
			if !required {
				word = "[" + word + "]"
			}
			words = append(words, word)
		}
		if a.Target != catalog.NoTarget {
			add("LOCATOR", a.Target == catalog.MustTarget)
		}
		for _, arg := range OwnArgs(a) {
			add(strings.TrimSuffix(arg.Name+"="+strings.Join(arg.Enum, "|"), "="), arg.Required)
		}
		fmt.Fprintf(&out, "%s: %s\n", strings.Join(words, " "), a.Help)
	}
	return strings.TrimSpace(out.String())
}

// Search finds the actions whose URI, help or phrases hold every word of query.
func Search(query string) []*catalog.Action {
	words := strings.Fields(strings.ToLower(query))
	return slices.DeleteFunc(slices.Clone(catalog.Actions), func(a *catalog.Action) bool {
		text := strings.ToLower(strings.Join(append([]string{a.URI(), a.Name(), a.Help}, a.Phrases...), " "))
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
}

func markdown() string {
	var out strings.Builder
	row := func(cells ...string) {
		for _, cell := range cells {
			out.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		out.WriteString("|\n")
	}
	table := func(args []catalog.Arg) {
		if len(args) > 0 {
			out.WriteString("\n| Argument | Type | Meaning |\n| --- | --- | --- |\n")
		}
		for _, arg := range args {
			row("`"+arg.Name+"`", typeOf(arg), help(arg))
		}
	}
	out.WriteString(`# Actions

<!-- Generated: brain catalog --format markdown > docs/actions.md -->

A command is ` + "`scheme://[limb/]resource/verb?arg=value`" + `. A query changes nothing and may be repeated; a command happens at
most once. In a batch and in an MCP tool, an action goes by the name in brackets after its URI.

## Locators

An action with a locator takes one of ` + "`ref`, `name` (with `role`), `selector`, `urn`, or `x` and `y`" + `.
`)
	table(catalog.LocatorArgs)
	out.WriteString("\n## On every screen action\n")
	table(commonArgs())
	scheme := ""
	for _, a := range catalog.Actions {
		if a.Scheme != scheme {
			scheme = a.Scheme
			fmt.Fprintf(&out, "\n## %s\n", scheme)
		}
		fmt.Fprintf(&out, "\n### `%s` (`%s`)\n\n%s. A %s.", a.URI(), a.Name(), a.Help, kind(a))
		if a.Target != catalog.NoTarget {
			fmt.Fprintf(&out, " A locator is %s.", targeting[a.Target])
		}
		if grants := a.Grants(); grants != nil {
			fmt.Fprintf(&out, " Grants: `%s`.", strings.Join(grants, "`, `"))
		}
		out.WriteString("\n")
		table(OwnArgs(a))
		fmt.Fprintf(&out, "\n```sh\nbrain do '%s'\n```\n", strings.ReplaceAll(example(a), "'", `'\''`))
	}
	out.WriteString("\n## Error codes\n\n| Code | Cause | Remedy |\n| --- | --- | --- |\n")
	for _, code := range wire.Codes {
		row("`"+string(code.Code)+"`", code.Cause, code.Remedy)
	}
	return strings.TrimSpace(out.String())
}

// grammar is a GBNF grammar for one command URI. A constrained model
// cannot leave out a required argument.
func grammar() string {
	var names, rules []string
	for _, a := range catalog.Actions {
		name := strings.ReplaceAll(a.Scheme+"-"+a.Resource+"-"+a.Verb, "_", "-")
		names = append(names, name)
		rule := fmt.Sprintf(`%s ::= "%s://" limb? "%s/%s"`, name, a.Scheme, a.Resource, a.Verb)
		var required, optional []string
		for _, arg := range a.Args {
			if arg.Required {
				required = append(required, pairRule(arg))
			} else {
				optional = append(optional, pairRule(arg))
			}
		}
		more := ""
		if optional != nil {
			more = fmt.Sprintf(` ("&" %s-arg)*`, name)
		}
		switch {
		case required != nil:
			rule += ` "?" `
			if optional != nil {
				rule += fmt.Sprintf(`(%s-arg "&")* `, name)
			}
			rule += strings.Join(required, ` "&" `) + more
		case a.Target == catalog.MustTarget:
			rule += fmt.Sprintf(` "?" %s-arg%s`, name, more)
		case optional != nil:
			rule += fmt.Sprintf(` ("?" %s-arg%s)?`, name, more)
		}
		rules = append(rules, rule)
		if optional != nil {
			rules = append(rules, name+"-arg ::= "+strings.Join(optional, " | "))
		}
	}
	return strings.Join(slices.Concat([]string{"root ::= " + strings.Join(names, " | ")}, rules, []string{
		`limb ::= [a-z0-9] [a-z0-9_.-]* "/"`,
		`text ::= ([^&%\n] | "%" [0-9A-Fa-f] [0-9A-Fa-f])+`,
		`integer ::= "-"? [0-9]+`,
		`boolean ::= "true" | "false"`,
		`duration ::= [0-9]+ ("ms" | "s" | "m")`,
		`region ::= [0-9]+ "," [0-9]+ "," [0-9]+ "," [0-9]+`,
		`expects ::= "!"? ("text" | "url" | "title" | "value" | "element") "~" text`,
	}), "\n")
}

func pairRule(arg catalog.Arg) string {
	value := "text"
	if arg.Enum != nil {
		value = `("` + strings.Join(arg.Enum, `" | "`) + `")`
	} else if slices.Contains([]catalog.Type{catalog.Integer, catalog.Boolean, catalog.Duration, catalog.Region, catalog.Expects}, arg.Type) {
		value = string(arg.Type)
	}
	return strconv.Quote(arg.Name+"=") + " " + value
}
