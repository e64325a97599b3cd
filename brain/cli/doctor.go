package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"limbic/brain/audit"
	"limbic/brain/box"
	"limbic/brain/daemon"
	"limbic/brain/fleet"
	"limbic/brain/mirror"
	"limbic/brain/sight/detect"
	"limbic/brain/sight/ocr"
	"limbic/brain/views"
	"limbic/drivers/cdp"
	"limbic/limb/screens"
	"limbic/protocol/home"
	"limbic/protocol/pattern"
	"limbic/protocol/wire"
)

type doctorCmd struct{}

// check is one finding. A "warn" limits what Limbic can do here, and a "fail" stops it.
type check struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

type checkup struct {
	*app
	checks []check
}

// add records a check, which has the status ifBad if err is not nil.
func (c *checkup) add(name, detail, ifBad string, err error) bool {
	found := check{name, "ok", detail, ""}
	if err != nil {
		e := wire.AsError(err)
		found = check{name, ifBad, e.Message, e.Next}
		if strings.Contains(e.Next, "brain doctor") { // the usual advice, of no use here
			found.Detail, found.Fix, _ = strings.Cut(e.Message, "; ")
			found.Fix = cmp.Or(found.Fix, "read daemon.log in the home")
		}
	}
	if found.Status == "fail" {
		c.status = exitFailed
	}
	c.checks = append(c.checks, found)
	if !c.json {
		c.print(fmt.Sprintf("%-4s  %-8s  %s", found.Status, name, views.Line(found.Detail, 1000)))
		if found.Fix != "" {
			c.print("      fix:      " + views.Line(found.Fix, 1000))
		}
	}
	return err == nil
}

func (doctorCmd) Run(a *app) error {
	c := &checkup{app: a}
	settings, err := daemon.ReadSettings(nil)
	c.add("settings", cmp.Or(strings.Join(slices.Sorted(maps.Keys(settings)), ", "), "none set"), "fail", err)
	dir, err := home.Dir()
	housed := c.add("home", dir, "fail", err)
	if connection := elsewhere(dir); housed && connection != nil {
		c.connection(&daemon.Client{Home: dir}, connection)
		return c.finish()
	} else if housed {
		if running := c.brain(&daemon.Client{Home: dir, Settings: settings}); running != nil {
			settings = running.Settings
		}
	}
	if settings[daemon.NoLocal] == "" {
		c.screens(settings)
	}
	c.sight(settings)
	return c.finish()
}

func (c *checkup) finish() error {
	if c.json {
		c.printJSON(map[string]any{"ok": c.status == 0, "checks": c.checks})
	}
	return nil
}

// connection checks the way to a brain elsewhere. This machine's own screens and settings play no part.
func (c *checkup) connection(caller *daemon.Client, to *daemon.Connection) {
	defer caller.Close()
	running, err := daemon.Running(c.ctx, caller.Home)
	if running == nil {
		c.add("brain", "", "fail", err)
		return
	}
	c.add("brain", fmt.Sprintf("%s, version %s, by %s, as %s with the role %s; brain doctor on its machine checks the rest", to.Brain.Short(), running.Version, running.Via, to.Name, to.Role), "fail", nil)
	if running.RelayDown != nil {
		c.add("relay", "", "fail", running.RelayDown)
	}
	limbs, _, err := caller.Limbs(c.ctx, "")
	if err != nil {
		c.add("limb", "", "fail", err)
	}
	c.limbs(limbs, running.RelayDown != nil)
}

// brain checks the journal, the daemon, its policy and its limbs, and returns the daemon's status if it runs.
func (c *checkup) brain(caller *daemon.Client) *daemon.Status {
	defer caller.Close()
	if err := hasRoom(caller.Home); err != nil {
		c.add("disk", "", "fail", wire.Errorf(wire.Internal, "%v", err).Then("make room on that disk; the brain refuses effects rather than lose a record, and then goes on by itself"))
	}
	report, err := daemon.Verify(c.ctx, caller.Home, audit.Expect{HashesOnly: true})
	c.add("journal", fmt.Sprintf("%d records verified", report.Records), "fail", damaged(&app{}, err))

	limbs, _, err := caller.Limbs(c.ctx, "")
	running, _ := daemon.Running(c.ctx, caller.Home) // whatever is wrong, err has it
	detail := ""
	if running != nil {
		detail = fmt.Sprintf("version %s, process %d, routes for other machines: %s", running.Version, running.PID, cmp.Or(strings.Join(running.Routes, " "), "none"))
	}
	c.add("daemon", detail, "fail", err)
	if err == nil {
		held, err := caller.Holdings(c.ctx)
		text, warning := held.Describe()
		c.add("storage", text, "warn", cmp.Or(err, warning))
		policy, err := caller.Policy(c.ctx)
		c.add("policy", fmt.Sprintf("rules: %d", len(policy.Rules)), "fail", err)
	}
	if running != nil {
		c.console(running)
	}
	relayDown := running != nil && running.RelayDown != nil
	if relayDown {
		c.add("relay", "", "fail", running.RelayDown)
	} else if running != nil && running.Settings[daemon.Relay] != "" {
		c.add("relay", "the brain is linked to it", "fail", nil)
	}
	if err == nil && running != nil && running.Settings[daemon.Postgres] != "" {
		c.mirror(caller)
	}
	c.limbs(limbs, relayDown)
	if slices.ContainsFunc(limbs, func(l fleet.Limb) bool { return slices.Contains(l.Tags, box.Tag) }) {
		c.boxes(caller)
	}
	return running
}

// boxes has each box that the brain started try to get out.
func (c *checkup) boxes(caller *daemon.Client) {
	findings, err := caller.CheckBoxes(c.ctx)
	if err != nil {
		c.add("box", "", "fail", err)
	}
	for _, found := range findings {
		if found.Error != nil {
			c.add("box", "", "fail", found.Error)
		} else {
			c.add("box", found.Detail, "fail", nil)
		}
	}
}

// hasRoom writes as much as a large screenshot takes.
func hasRoom(dir string) error {
	file, err := os.CreateTemp(dir, ".room-")
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, 1<<20))
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

func (c *checkup) limbs(limbs []fleet.Limb, relayDown bool) {
	for _, limb := range limbs {
		var err error
		if !limb.Online && relayDown {
			err = wire.Errorf(wire.Offline, "%s is offline", limb.Name).Then("mend the link to the relay first")
		} else if !limb.Online {
			err = wire.Errorf(wire.Offline, "%s is offline", limb.Name).Then("start limb run on it, or forget it with brain revoke %s", limb.Name)
		} else if limb.Paused == "limb" {
			err = wire.Errorf(wire.Paused, "%s is paused at the limb", limb.Name).Then("run limb resume on it")
		} else if limb.Paused != "" {
			err = wire.Errorf(wire.Paused, "%s is paused", limb.Name).Then("run brain resume")
		}
		c.add("limb", strings.TrimSpace(fmt.Sprintf("%s is online (%s) %s", limb.Name, limb.Route, limb.Note)), "warn", err)
	}
}

// mirror has the mirror catch up, which is the only proof that it can.
func (c *checkup) mirror(caller *daemon.Client) {
	ctx, cancel := context.WithTimeout(c.ctx, answerWithin)
	defer cancel()
	caller.Do(ctx, daemon.Command{URI: mirror.URI}, func(result wire.Result) {
		var err error
		if result.Error != nil {
			err = result.Error
		}
		c.add("mirror", result.Note, "fail", err)
	})
}

// screens checks what the built-in limb would drive.
func (c *checkup) screens(settings daemon.Settings) {
	if settings[daemon.CDP] != "" {
		c.add("browser", "left to "+daemon.CDP+", and not tried here", "fail", nil)
	} else {
		path, err := cdp.Find(settings[daemon.Browser])
		if err == nil && runtime.GOOS != "windows" { // where asking opens a window
			path, err = c.identify(path)
		}
		c.add("browser", path, "fail", err)
	}
	ctx, cancel := context.WithTimeout(c.ctx, answerWithin)
	defer cancel()
	can, err := screens.Survey(ctx, os.Getenv)
	display := cmp.Or(os.Getenv("WAYLAND_DISPLAY"), os.Getenv("DISPLAY"))
	tree := cmp.Or(can.Tree, "OCR alone, with no accessibility tree: "+can.NoTree)
	c.add("display", fmt.Sprintf("%s, input by %s, elements by %s", display, can.Input, tree), "warn", err)
}

// sight has OCR and the detector read a blank picture, which needs all that a real one does.
func (c *checkup) sight(settings daemon.Settings) {
	blank := image.NewRGBA(image.Rect(0, 0, 64, 64))
	reader := ocr.New(ocr.Config{Languages: settings[daemon.OCR]})
	defer reader.Close()
	_, err := reader.Read(c.ctx, blank)
	c.add("ocr", "tesseract, with "+cmp.Or(settings[daemon.OCR], "eng"), "warn", err)

	if settings[daemon.Detect] == "" {
		c.add("detector", "none, which is optional; "+daemon.Detect+" names a model", "fail", nil)
		return
	}
	detector := detect.New(detect.Config{Model: settings[daemon.Detect], Python: settings[daemon.Python]})
	defer detector.Close()
	_, err = detector.Read(c.ctx, blank)
	c.add("detector", settings[daemon.Detect], "fail", err)
}

// answerWithin is how long a display or the mirror has to answer, and a browser to print its version.
const answerWithin = 20 * time.Second

// browserVersion matches the line with the four numbers that Chromium and its kin print.
var browserVersion = pattern.Lazy(`.*\d+\.\d+\.\d+\.\d+`)

// identify describes the browser at path, which must run and be one.
func (c *checkup) identify(path string) (string, error) {
	ctx, cancel := context.WithTimeout(c.ctx, answerWithin)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, "--version")
	cmd.WaitDelay = time.Second
	out, _ := cmd.Output() // what it printed decides
	version := browserVersion().Find(out)
	if version == nil {
		return "", wire.Errorf(wire.NoBrowser, "%s --version does not print the version of a Chrome, Chromium or Edge", path).
			Then("run that to see why, or set %s to the path of one", daemon.Browser)
	}
	return fmt.Sprintf("%s (%s)", path, version), nil
}
