package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"limbic/brain/skill"
	"limbic/brain/views"
	"limbic/protocol/home"
	"limbic/protocol/wire"
)

type skillCmd struct {
	List skillListCmd `cmd:"" default:"1" help:"List the skills."`
	Show skillShowCmd `cmd:"" help:"Show what a skill will do."`
	Add  skillAddCmd  `cmd:"" help:"Install the skills in a folder or a git repository, and show what they will do."`
	Run  skillRunCmd  `cmd:"" help:"Run a skill."`
	Rm   skillRmCmd   `cmd:"" help:"Delete a skill."`
}

func skills() (skill.Store, error) {
	dir, err := home.Dir()
	return skill.Store(filepath.Join(dir, skill.Dir)), err
}

type skillListCmd struct{}

func (skillListCmd) Run(a *app) error {
	store, err := skills()
	if err != nil {
		return err
	}
	names, err := store.Names()
	if err != nil {
		return err
	}
	var out strings.Builder
	table, listed := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0), []skill.Skill{}
	for _, name := range names {
		found, err := store.Load(name)
		if err != nil {
			found.Description = "cannot be read: " + err.Error()
		}
		found.Name, found.Plan = name, nil
		listed = append(listed, found)
		_, _ = fmt.Fprintf(table, "%s\t%s\n", name, views.Line(found.Description, 200)) // into memory
	}
	_ = table.Flush()
	a.done(strings.TrimSpace(out.String()), map[string]any{"skills": listed})
	return nil
}

type skillName struct {
	Name string `arg:"" help:"The skill's name."`
}

type skillShowCmd struct{ skillName }

func (c *skillShowCmd) Run(a *app) error {
	store, err := skills()
	if err != nil {
		return err
	}
	found, err := store.Load(c.Name)
	if err == nil {
		a.done(found.Describe(), map[string]any{"skill": found})
	}
	return err
}

type skillAddCmd struct {
	Source  string   `arg:"" help:"A folder, a SKILL.md, or a git URL, which may end in #FOLDER."`
	Only    []string `help:"Install only the skills with these names." placeholder:"NAME"`
	Replace bool     `help:"Replace a skill that has the same name."`
	Dry     bool     `help:"Show what they will do, and install nothing."`
}

func (c *skillAddCmd) Run(a *app) error {
	store, err := skills()
	if err != nil {
		return err
	}
	offers, done, err := skill.Fetch(a.ctx, c.Source)
	defer done()
	if err != nil {
		return err
	}
	var names []string
	for _, offer := range offers {
		if slices.Contains(names, offer.Name) && (c.Only == nil || slices.Contains(c.Only, offer.Name)) {
			return wire.Errorf(wire.BadRequest, "two skills there are called %s", offer.Name).Then("give the folder of one")
		}
		names = append(names, offer.Name)
	}
	if i := slices.IndexFunc(c.Only, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
		return wire.Errorf(wire.NotFound, "there is no skill %.70q there", c.Only[i]).Then("it has %s", views.Line(strings.Join(names, ", "), 2000))
	}
	offers = slices.DeleteFunc(offers, func(offer skill.Offer) bool { return c.Only != nil && !slices.Contains(c.Only, offer.Name) })
	for _, offer := range offers {
		if offer.Fault != nil {
			fault := wire.AsError(offer.Fault)
			return wire.Errorf(fault.Code, "%s", fault.Message).Then("%s, or choose the others with --only", cmp.Or(fault.Next, "correct it"))
		} else if err := store.Free(offer.Name); err != nil && !c.Replace && !c.Dry {
			return err
		}
	}
	for _, offer := range offers {
		text, path := offer.Describe(), ""
		if !c.Dry {
			if path, err = store.Install(offer, c.Replace); err != nil {
				return err
			}
			text += "\nInstalled as " + path + "; nothing has been run."
		}
		a.done(text, map[string]any{"skill": offer, "path": path})
	}
	return nil
}

type skillRmCmd struct{ skillName }

func (c *skillRmCmd) Run(a *app) error {
	store, err := skills()
	if err == nil {
		err = store.Remove(c.Name)
	}
	if err == nil {
		a.done("deleted "+c.Name, map[string]any{"deleted": c.Name})
	}
	return err
}
