package system

import (
	"path/filepath"
	"runtime"
	"strings"
	"unicode/utf8"

	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

func (j *job) shell() error {
	line := j.text("command")
	if strings.TrimSpace(line) == "" {
		return wire.Errorf(wire.BadRequest, "the command is empty").Then("give a command line, such as uname -a")
	} else if runtime.GOOS == "windows" && strings.Contains(strings.TrimSpace(line), "\n") {
		return wire.Errorf(wire.BadRequest, "cmd would run only the first line").Then("join the lines with &")
	}
	cmd := shellCommand(line)
	cmd.Env, cmd.Dir = environ(j.cmd.Env), catalog.ExpandHome(j.text("dir"))
	if !filepath.IsAbs(cmd.Dir) {
		cmd.Dir = filepath.Join(userHome(), cmd.Dir)
	}
	if cmd.Dir != "" && !isDir(cmd.Dir) {
		return wire.Errorf(wire.NotFound, "there is no folder %.200q", cmd.Dir).Then("give a dir that exists on the limb's machine")
	}
	if j.has("stdin") {
		cmd.Stdin = strings.NewReader(j.text("stdin"))
	}
	e, err := j.run(cmd, j.room()/2)
	if e == nil {
		return err
	}
	j.result.Delivered = wire.Yes
	j.show(e)
	if e.lingers {
		j.note("something that it started is still running, and its further output is dropped")
	}
	if err != nil {
		return err
	}
	j.result.Set("exit_code", exitCode(e.ProcessState))
	if !e.Success() {
		return wire.Errorf(wire.ScriptFailed, "the command ended with %v", e.ProcessState).Then("read its output; it may have done part of its work")
	}
	return nil
}

// show gives each stream half of the room, and what the other leaves.
func (j *job) show(e *ended) {
	room := j.room()
	stream := func(name string, own, other output) string {
		text, cut := own.within(room - int(min(other.total, int64(room/2))))
		if cut > 0 {
			j.result.Set("cut", true)
			j.note("%d of the %d bytes of %s were cut from its middle; raise limit, or send it to a file", cut, own.total, name)
		}
		if !utf8.ValidString(text) {
			text = valid(text)
			j.note("bytes of %s that are not UTF-8 were replaced", name)
		}
		j.result.Set(name, text)
		return strings.TrimSuffix(text, "\n")
	}
	j.result.Seen = stream("stdout", e.stdout, e.stderr)
	if stderr := stream("stderr", e.stderr, e.stdout); stderr != "" {
		j.result.Seen = strings.TrimPrefix(j.result.Seen+"\nstderr:\n"+stderr, "\n")
	}
}
