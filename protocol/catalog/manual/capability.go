package manual

import (
	"strings"

	"limbic/protocol/catalog"
)

// Capability is an action in the form of schema://runtime/capability-catalog.v1.
type Capability struct {
	URIPattern     string           `json:"uri_pattern"`
	Title          string           `json:"title"`
	Description    string           `json:"description"`
	Kind           string           `json:"kind"`
	InputSchema    map[string]any   `json:"input_schema"`
	OutputSchema   map[string]any   `json:"output_schema"`
	Idempotent     bool             `json:"idempotent"`
	SideEffects    []string         `json:"side_effects"`
	Preconditions  []string         `json:"preconditions"`
	Postconditions []string         `json:"postconditions"`
	Examples       []map[string]any `json:"examples"`
	Priority       int              `json:"priority"`
	Tags           []string         `json:"tags"`
	Safety         string           `json:"safety"`
}

// usualPriority is that of every action, since no two share a URI.
const usualPriority = 100

// AsCapability describes one action.
func AsCapability(a *catalog.Action) Capability {
	c := Capability{
		URIPattern: a.Scheme + "://{target}/" + a.Resource + "/" + Kind(a) + "/" + a.Verb,
		Title:      strings.ReplaceAll(a.Name(), "_", " "), Description: Help(a), Kind: Kind(a),
		InputSchema: inputSchema(a.Args), Idempotent: a.Query, Priority: usualPriority, Tags: []string{a.Scheme, a.Resource}, Safety: "read-only",
		SideEffects: []string{}, Preconditions: []string{}, Postconditions: []string{}, Examples: []map[string]any{{"uri": Example(a)}},
	}
	outputs := map[string]any{"ok": typed("boolean"), "status": typed("string"), "delivered": typed("string")}
	if a.Pin != nil {
		for name := range strings.FieldsSeq(a.Pin.Gives) {
			outputs[name] = map[string]any{}
		}
	}
	c.OutputSchema = map[string]any{"type": "object", "properties": outputs, "required": []string{"ok"}}
	if needs := needs(a, ""); needs != "" {
		c.Preconditions = []string{needs[1:]}
	}
	if !a.Query {
		c.Safety, c.SideEffects = "needs-verification", []string{"acts on the machine, at most once"}
		c.Postconditions = []string{"repeat a failure only if delivered is no"}
	}
	return c
}

func typed(name string) map[string]any { return map[string]any{"type": name} }

var jsonTypes = map[catalog.Type]any{
	catalog.Integer: "integer", catalog.Boolean: "boolean", catalog.Check: "object",
	catalog.Fields: "array", catalog.Steps: "array", catalog.Ops: "array",
	catalog.Expects: []string{"array", "string"}, catalog.Keys: []string{"array", "string"}, catalog.Words: []string{"array", "string"},
	catalog.Region: []string{"array", "object", "string"}, catalog.Locator: []string{"object", "string"},
}

func inputSchema(args []catalog.Arg) map[string]any {
	properties, required := map[string]any{}, []string{}
	for _, arg := range args {
		property := map[string]any{"type": "string", "description": arg.Help}
		if kind := jsonTypes[arg.Type]; kind != nil {
			property["type"] = kind
		}
		if arg.Enum != nil {
			property["enum"] = arg.Enum
		}
		if properties[arg.Name] = property; arg.Required {
			required = append(required, arg.Name)
		}
	}
	return map[string]any{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}

// Catalog gives the whole catalogue as json, markdown, prompt, or tools: one function that takes any URI.
func Catalog(format string) any {
	switch format {
	case "markdown":
		return Markdown()
	case "prompt":
		return Prompt(catalog.Actions)
	case "tools":
		return []any{map[string]any{"type": "function", "function": map[string]any{
			"name": "uri_runtime_call", "description": Prompt(catalog.Actions),
			"parameters": map[string]any{"type": "object", "required": []string{"uri"},
				"properties": map[string]any{"uri": typed("string"), "payload": typed("object")}},
		}}}
	}
	capabilities := make([]Capability, len(catalog.Actions))
	for i, a := range catalog.Actions {
		capabilities[i] = AsCapability(a)
	}
	return map[string]any{"schema": "schema://runtime/capability-catalog.v1", "capabilities": capabilities}
}
