package teach

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"limbic/brain/plan"
	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

// stopLimit is how long a limb may take to end a recording. After it, the steps that have come so far are kept.
const stopLimit = 20 * time.Second

// Watching is a demonstration to record.
type Watching struct {
	Name    string // of the skill, for naming its secrets
	Desktop bool
	URL     string // where a browser starts, unless it is empty
	// Do runs a command on the limb, always in one session.
	Do func(ctx context.Context, uri string, args map[string]any) wire.Result
	// Started is called once the limb is watching, and Each for each step as it is understood, with its notes.
	Started func()
	Each    func(n int, step plan.Step, notes []string)
}

// Record watches until ctx ends or the limb stops. Once it has started, whatever goes wrong is only a note on the steps so far.
func Record(ctx context.Context, w Watching) (*Lesson, error) {
	scheme, at := "browser", "teach://page/"
	if w.Desktop {
		scheme, at = "desktop", "teach://screen/"
	}
	if w.URL != "" {
		if opened := w.Do(ctx, "browser://page/navigate", map[string]any{"url": w.URL}); !opened.OK() {
			return nil, opened.Error
		}
	}
	var taught []wire.Taught
	var lesson *Lesson
	take := func(result wire.Result) error {
		if !result.OK() {
			return result.Error
		}
		var news struct {
			From   int
			Taught []wire.Taught
			Ended  string
		}
		data, _ := json.Marshal(result.Fields) // it came as JSON
		if json.Unmarshal(data, &news) != nil || news.From < 0 || news.From > len(taught) {
			return wire.Errorf(wire.Internal, "the limb's steps make no sense").Then("check that it is up to date")
		}
		old := taught
		taught = slices.Concat(old[:news.From], news.Taught)
		lesson = newLesson(w.Name)
		for i, step := range taught {
			if i == 0 && w.URL != "" && step.Action == "navigate" && step.Args != nil {
				step.Args["url"] = w.URL // as it was before any redirect
			}
			noted := len(lesson.Notes)
			if err := lesson.learn(scheme, step); err != nil {
				return err
			}
			if i >= len(old) || old[i].Action != step.Action || old[i].Note != step.Note {
				w.Each(i+1, lesson.Plan.Steps[i], lesson.Notes[noted:])
			}
		}
		if news.Ended != "" {
			return wire.Errorf(wire.Cancelled, "%s", news.Ended)
		}
		return nil
	}
	started := w.Do(ctx, at+"start", nil)
	if !started.OK() {
		return nil, started.Error
	}
	w.Started()
	cut := take(started)
	for cut == nil && ctx.Err() == nil {
		if polled := w.Do(ctx, at+"steps", map[string]any{"after": len(taught)}); ctx.Err() == nil {
			cut = take(polled)
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopLimit)
	defer cancel()
	cut = cmp.Or(cut, take(w.Do(ctx, at+"stop", nil)))
	switch {
	case lesson == nil || len(lesson.Plan.Steps) == 0:
		return nil, cmp.Or(cut, error(wire.Errorf(wire.NotFound, "nothing was done, so there is no skill").Then("do the task before you press Enter")))
	case cut != nil:
		lesson.Notes = append(lesson.Notes, "the recording ended early, so the skill may lack steps: "+wire.AsError(cut).Message)
	}
	return lesson, nil
}

func (l *Lesson) learn(scheme string, step wire.Taught) error {
	action, err := catalog.Named(scheme, step.Action)
	if err != nil {
		return err
	}
	args := literal(step.Args)
	switch step.Ask {
	case "":
		if step.Note != "" {
			l.note("%s", step.Note)
		}
	case "env":
		args["env"] = l.secret(args["name"])
	case "artifact":
		args["artifact"] = l.variable(nil, "file", "the file was not recorded; brain artifact put FILE prints its value")
	default:
		args[step.Ask] = l.variable(args["name"], "answer", step.Note)
	}
	l.hideLogin(args)
	l.add(action.URI(), args)
	return nil
}
