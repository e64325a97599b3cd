package pinned

import (
	"cmp"
	"crypto/rand"
	"strings"

	"limbic/limb/probe"
	"limbic/protocol/catalog"
	"limbic/protocol/catalog/manual"
	"limbic/protocol/uri"
)

func (r *run) capabilities() error {
	all := manual.Catalog(r.arg("format"))
	r.Set("catalog", all)
	if r.Seen, _ = all.(string); r.Seen == "" {
		r.Seen = manual.Prompt(catalog.Actions)
	}
	return nil
}

func (r *run) explain() error {
	u, err := uri.Parse(r.arg("uri"))
	if err != nil {
		return err
	}
	action, target, err := catalog.Lookup(u)
	if err != nil {
		return err
	}
	asked, _, _ := strings.Cut(r.arg("uri"), "?")
	captures := map[string]any{}
	if target != "" {
		captures["target"] = target
	}
	r.Fields = map[string]any{"uri": asked, "captures": captures, "capability": manual.AsCapability(action)}
	r.Seen = manual.Explain(action)
	return nil
}

// machine probes the screen that the command is for.
func (r *run) machine() probe.Report {
	if r.cmd.Screen != "" {
		look, _ := r.call.On("wait_for", map[string]any{"expect": "!title~" + rand.Text()}) // it is valid, holds at once, and reads no pixels
		return probe.Far(r.ctx, r.cmd.Screen, r.inner(r.ctx, look), r.cmd.Eyes)
	}
	config := r.Probe
	if config.Eyes = r.cmd.Eyes; r.cmd.Env != nil {
		config.Getenv = func(name string) string { return r.cmd.Env[name] }
	}
	return probe.Machine(r.ctx, config)
}

func (r *run) profile() error {
	profile, err := probe.Named(r.arg("profile"), r.machine)
	if err == nil {
		r.Set("profile", profile)
		r.Seen = profile.String()
	}
	return err
}

func (r *run) profiles() error {
	var lines []string
	for _, profile := range probe.Profiles() {
		var usable []string
		for _, m := range profile.Methods {
			if m.Available {
				usable = append(usable, m.Adapter)
			}
		}
		lines = append(lines, profile.ID+": "+cmp.Or(strings.Join(usable, " "), "no method in this build"))
	}
	r.Set("profiles", probe.Profiles())
	r.Seen = strings.Join(lines, "\n")
	return nil
}

func (r *run) health() error {
	report := r.machine()
	profile, err := probe.Named(r.arg("profile"), func() probe.Report { return report })
	if err != nil {
		return err
	}
	r.Fields = map[string]any{"profile": profile.ID, "checks": report.Checks, "passed": report.Passes(profile)}
	if r.Seen = report.String(); profile.ID != probe.Here {
		r.Seen += "\n\n" + profile.String()
	}
	return nil
}

func (r *run) route() error {
	profile, err := probe.Named(r.arg("profile"), r.machine)
	if err != nil {
		return err
	}
	route, err := profile.Route(r.arg("intent"))
	if err != nil {
		return err
	}
	r.Fields = map[string]any{"intent": route.Intent, "target_profile": route.Profile, "selected": route.Selected,
		"candidates": route.Candidates, "verification_uri": route.Verification, "reason": route.Reason}
	r.Seen = route.String()
	return nil
}
