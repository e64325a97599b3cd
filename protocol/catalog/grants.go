package catalog

import (
	"path/filepath"
	"slices"
	"strings"

	"limbic/protocol/wire"
)

// Grants are what a limb's owner allows a brain to do there.
type Grants []string

// DefaultGrants are those of a limb whose owner named none.
var DefaultGrants = Grants{"browser", "desktop"}

const filesGrant = "files:"

var grantNames = strings.Fields("browser desktop secrets browser.upload browser.eval browser.tabs.close clipboard intents shell")

// ParseGrants reads a comma-separated list, and returns it sorted and in full.
// The list adds to DefaultGrants, unless it names one of them: then it has only
// those that it names. So "shell" is the defaults and the shell, while "browser"
// leaves the desktop out.
func ParseGrants(list string) (Grants, error) {
	var grants Grants
	for grant := range strings.SplitSeq(list, ",") {
		grant = strings.TrimSpace(grant)
		dir, files := strings.CutPrefix(grant, filesGrant)
		switch {
		case grant == "":
			continue
		case files && dir != "":
			dir, err := filepath.Abs(dir)
			if err != nil {
				return nil, err
			}
			grant = filesGrant + dir
		case !slices.Contains(grantNames, grant):
			return nil, unknownWord("there is no grant", grant, append(slices.Clip(grantNames), filesGrant+"DIR"))
		}
		grants = append(grants, grant)
	}
	if !slices.ContainsFunc(grants, DefaultGrants.Has) {
		grants = append(grants, DefaultGrants...)
	}
	slices.Sort(grants)
	return slices.Compact(grants), nil
}

// Has reports whether the grant is among g.
func (g Grants) Has(grant string) bool { return slices.Contains(g, grant) }

// Need is nil if g has the grant, and otherwise says how to add it.
func (g Grants) Need(grant, purpose string) error {
	if g.Has(grant) {
		return nil
	}
	return missing(grant, purpose)
}

func missing(grant, purpose string) error {
	return wire.Errorf(wire.NoGrant, "%s needs the grant %s, which this limb does not have", purpose, grant).
		Then("its owner can add it with limb grant %s, or for the built-in limb with LIMBIC_GRANTS and brain restart", grant)
}

// Allow is nil if g covers the call and all of its steps.
func (g Grants) Allow(call Call) error {
	for _, c := range append(call.Steps(), call) {
		for _, grant := range c.Action.Grants() {
			if err := g.Need(grant, c.Action.URI()); err != nil {
				return err
			}
		}
	}
	return nil
}

// AllowFile is nil if path lies in a granted folder, once links are followed. A
// system follows a link before a ".." and a browser after, so both readings must.
func (g Grants) AllowFile(path string) error {
	if g.holds(followLinks(path)) && g.holds(followLinks(filepath.Clean(path))) {
		return nil
	}
	return missing(filesGrant+"DIR", "a local file")
}

func (g Grants) holds(path string) bool {
	return slices.ContainsFunc(g, func(grant string) bool {
		dir, files := strings.CutPrefix(grant, filesGrant)
		if !files {
			return false
		}
		rel, err := filepath.Rel(followLinks(dir), path)
		return err == nil && filepath.IsLocal(rel)
	})
}

// followLinks resolves as much of path as exists.
func followLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	dir, name := filepath.Split(strings.TrimRight(filepath.ToSlash(path), "/"))
	if dir == "" || name == "" {
		return path
	}
	return filepath.Join(followLinks(dir), name)
}
