package cli

import (
	"context"
	"path/filepath"
	"strings"

	"limbic/brain/runs"
	"limbic/brain/shell"
	"limbic/brain/skill"
	"limbic/brain/suite/cases"
	"limbic/protocol/home"
	"limbic/protocol/wire"
)

// maxEcho is how many bytes of an answer the shell searches for refs.
const maxEcho = 1 << 20

type shellCmd struct{ sessionFlag }

func (c *shellCmd) Run(a *app) error {
	if err := wire.CheckSession(c.Session); err != nil {
		return err
	}
	dir, err := home.Dir()
	if err != nil {
		return err
	}
	s := shell.Shell{Brain: shellBrain{a, dir, c.Session}, Home: dir, Session: c.Session}
	a.status = s.Run(a.ctx)
	return nil
}

// shellBrain gives each of a shell's commands an app, and so an exit status, of its own.
type shellBrain struct {
	outer         *app
	home, session string
}

func (b shellBrain) Run(ctx context.Context, args []string) (int, string) {
	var printed strings.Builder
	a := &app{ctx: ctx, json: b.outer.json}
	if a.json {
		args = append([]string{"--json"}, args...)
	}
	if err := a.run(args); err != nil {
		a.fail(err)
	}
	if a.broken != nil {
		b.outer.broken, a.status = a.broken, max(a.status, exitFailed)
	}
	return a.status, printed.String()
}

func (b shellBrain) Fail(err error) int {
	a := &app{json: b.outer.json}
	a.fail(err)
	return a.status
}

func (b shellBrain) Print(text string) { b.outer.done(text, map[string]any{"text": text}) }

func (b shellBrain) Names(ctx context.Context, kind shell.Kind) (names []string) {
	switch kind { // a folder that cannot be read offers nothing
	case shell.Limbs:
		return limbNames(ctx, b.session)
	case shell.Processes:
		names, _ = runs.Store(filepath.Join(b.home, runs.StoreDir)).Names()
	case shell.Skills:
		names, _ = skill.Store(filepath.Join(b.home, skill.Dir)).Names()
	case shell.Scenarios:
		for _, c := range cases.All() {
			names = append(names, c.Name)
		}
	}
	return names
}
