package skill

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"limbic/brain/views"
	"limbic/protocol/catalog"
)

var site = regexp.MustCompile(`https?://[^/\s"?#\\]+`)

// Describe says what a skill will do. It goes by the steps, and not by what their author says of them.
func (s Skill) Describe() string {
	lines := []string{s.Name + ": " + s.Description}
	if s.Plan == nil {
		return views.Line(lines[0], 2*maxDescription) + "\nIt has instructions for a model, and no steps that run without one."
	}
	needs := map[string][]string{}
	for i, step := range s.Plan.Steps {
		line := fmt.Sprintf("%3d. %s", i+1, step.Call)
		for _, name := range slices.Sorted(maps.Keys(step.With)) {
			var value strings.Builder
			encoder := json.NewEncoder(&value)
			encoder.SetEscapeHTML(false)
			_ = encoder.Encode(step.With[name]) // it came from JSON
			line += " " + name + "=" + strings.TrimSpace(value.String())
		}
		lines, needs["Sites"] = append(lines, line), append(needs["Sites"], site.FindAllString(line, -1)...)
	}
	calls, _ := s.Plan.Calls(s.Plan.Blanks()) // Parse has checked it
	for _, call := range calls {
		for _, c := range append(call.Steps(), call) {
			needs["Grants"] = append(needs["Grants"], c.Action.Grants()...)
			if c.Action.Scheme == "fs" {
				needs["Grants"] = append(needs["Grants"], "files:DIR")
			}
		}
		if call.Target != "" {
			needs["Limbs"] = append(needs["Limbs"], call.Target)
		}
		needs["Secrets"] = append(needs["Secrets"], slices.DeleteFunc(call.Values(catalog.Secret), func(name string) bool { return name == catalog.SecretPrefix+"X" })...)
	}
	for _, name := range s.Plan.VarNames() {
		if value := s.Plan.Vars[name]; value != nil {
			name = fmt.Sprintf("%s=%v", name, value)
		}
		needs["Variables"] = append(needs["Variables"], name)
	}
	for _, kind := range []string{"Variables", "Grants", "Secrets", "Sites", "Limbs"} {
		if list := slices.Compact(slices.Sorted(slices.Values(needs[kind]))); len(list) > 0 {
			lines = append(lines, kind+": "+strings.Join(list, ", "))
		}
	}
	for i, line := range lines { // nothing is cut, so that nothing can hide behind a long line
		lines[i] = line[:len(line)-len(strings.TrimLeft(line, " "))] + views.Line(line, len(line))
	}
	return strings.Join(lines, "\n")
}
