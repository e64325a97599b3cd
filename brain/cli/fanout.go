package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"limbic/brain/daemon"
	"limbic/brain/fleet"
	"limbic/brain/plan"
	"limbic/brain/views"
	"limbic/protocol/wire"
)

// gather runs a command and returns each limb's result. Meanwhile it shows a plan's
// steps as they end, or over several limbs a count on the terminal.
func (a *app) gather(ctx context.Context, caller *daemon.Client, command daemon.Command) (results []wire.Result, stepsShown bool) {
	switch {
	case command.Dry || command.Args["dry"] == true:
	case command.On == "" && !a.json && strings.HasPrefix(command.URI, "proc:"):
		command.Progress = func(news wire.Result) {
			for _, step := range plan.Traces(news) {
				a.print(views.Step(step, views.Options{Limb: step.Result.Limb != news.Limb}))
				stepsShown = true
			}
		}
	case command.On != "" && term.IsTerminal(int(os.Stderr.Fd())):
		const wipe = "\r\x1b[K"
		var steps, ended, failed int
		command.Progress = func(news wire.Result) {
			if news.Fields["trace"] != nil {
				steps++
			} else if ended++; !news.OK() {
				failed++
			}
			line := fmt.Sprintf("limbs: %d ended, %d not ok", ended, failed)
			if steps > 0 {
				line += fmt.Sprintf("; steps: %d", steps)
			}
			fmt.Fprint(os.Stderr, wipe+line)
		}
		defer fmt.Fprint(os.Stderr, wipe)
	}
	caller.Do(ctx, command, func(r wire.Result) { results = append(results, r) })
	return results, stepsShown
}

// show prints a command's results, and lets them count towards the exit status. target is the limb that its URI names.
func (a *app) show(command daemon.Command, target string, results []wire.Result, stepsShown bool) {
	for _, r := range results {
		if a.note(r); a.json {
			a.printJSON(r)
		}
	}
	text := func(r wire.Result) string {
		options := views.Options{Limb: command.On != "" || r.Limb != fleet.Local && r.Limb != target, Paths: true}
		if stepsShown {
			return views.End(r, options)
		}
		return views.Result(r, options)
	}
	switch {
	case a.json:
	case len(results) == 1:
		a.print(text(results[0]))
	default:
		a.print(views.Fanned(command.URI, results, text))
	}
}
