//go:build linux

package system

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"limbic/drivers/drivertest"
	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(errs ...error) {
	for _, err := range errs {
		if err != nil {
			panic(err)
		}
	}
}

func put(path, text string, mode os.FileMode) {
	check(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), mode), os.Chmod(path, mode))
}

func contents(path string) string {
	data, _ := os.ReadFile(path) // one that is missing is empty
	return string(data)
}

// user has a home of their own, whose folder "in" is granted and has Limbic's home inside it.
type user struct {
	*testing.T
	ctx      context.Context
	home, in string
	grants   catalog.Grants
	cmd      wire.Command
}

func newUser(t *testing.T) *user {
	home := t.TempDir()
	u := &user{T: t, ctx: t.Context(), home: home, in: home + "/in", grants: catalog.Grants{"shell", "intents", "files:" + home + "/in"}}
	put(u.in+"/state/limb/a.key", "private", 0o600)
	t.Setenv("HOME", home)
	t.Setenv("LIMBIC_HOME", u.in+"/state")
	return u
}

// do takes more arguments as names and values in turn.
func (u *user) do(uri string, more ...string) wire.Result {
	args := map[string]any{}
	for i := 0; i < len(more); i += 2 {
		args[more[i]] = more[i+1]
	}
	return Do(u.ctx, u.cmd, must(catalog.Resolve(uri, args)), u.grants)
}

// gets wants "STATUS DELIVERED [CODE]", and then parts of the result's JSON.
func (u *user) gets(r wire.Result, want string, parts ...string) wire.Result {
	u.Helper()
	got, all := fmt.Sprint(r.Status, " ", r.Delivered), string(must(json.Marshal(r)))
	if r.Error != nil {
		got += " " + string(r.Error.Code)
	}
	if got != want || r.Error != nil && r.Error.Next == "" {
		u.Errorf("got %.900s\nwant %s", all, want)
	}
	for _, part := range parts {
		if !strings.Contains(all, part) {
			u.Errorf("got %.900s\nwant %s in it", all, part)
		}
	}
	return r
}

func (u *user) sh(command string, more ...string) wire.Result {
	return u.do("shell://process/run", append(more, "command", command)...)
}

// awaitLine waits for a process to write a line to a file.
func (u *user) awaitLine(path string) string {
	u.Helper()
	drivertest.Until(u, path, func() bool { return strings.HasSuffix(contents(path), "\n") })
	return strings.TrimSpace(contents(path))
}

func alive(pid string) bool {
	stat := contents("/proc/" + pid + "/stat")
	return stat != "" && !strings.Contains(stat, ") Z ")
}

func TestEveryRowHasAHandlerBehindAGrant(t *testing.T) {
	u := newUser(t)
	t.Setenv("PATH", t.TempDir())
	u.grants = catalog.DefaultGrants
	for _, action := range catalog.Actions {
		ours := action.Scheme == "shell" || action.Scheme == "fs" || action.Scheme == "intent"
		if Handles(action) != ours || action.Scheme == "intent" && linuxIntents[action.Resource] == nil {
			t.Errorf("%s has the wrong handler", action.URI())
		} else if ours {
			u.gets(u.do(action.URI()+"?"+action.Example), "blocked no no_grant")
		}
	}
	u.cmd.Screen = "vm"
	u.gets(u.sh("true"), "failed no unsupported", "far screen")
}

func TestShell(t *testing.T) {
	u := newUser(t)
	u.gets(u.sh("echo out; echo err >&2"), "ok yes", `"exit_code":0`, `"stdout":"out\n"`, `"stderr":"err\n"`, `"seen":"out\nstderr:\nerr"`)
	u.gets(u.sh("echo half; exit 7"), "failed yes script_failed", `"exit_code":7`, "half")
	u.gets(u.sh("kill -9 $$"), "failed yes script_failed", `"exit_code":137`)
	u.gets(u.sh("-x"), "failed yes script_failed", `"exit_code":127`)
	u.gets(u.sh("cat", "stdin", "tere 茶"), "ok yes", `"stdout":"tere 茶"`)
	u.gets(u.sh("cat"), "ok yes", `"stdout":""`)
	u.gets(u.sh("true", "stdin", strings.Repeat("x", wire.MaxText)), "ok yes")
	u.gets(u.sh("pwd"), "ok yes", `"seen":"`+u.home+`"`)
	for _, dir := range []string{"in", "~/in", u.in} {
		u.gets(u.sh("pwd", "dir", dir), "ok yes", `"seen":"`+u.in+`"`)
	}
	u.gets(u.sh(`printf 'a\377b'`), "ok yes", "a\uFFFDb", "not UTF-8")
	u.gets(u.sh("true", "dir", "absent"), "failed no not_found")
	u.gets(u.sh(" "), "failed no bad_request")
	u.gets(u.sh("a\x00b"), "failed no bad_request")
	u.gets(u.sh("true", "timeout", "0"), "failed no bad_request")
	u.gets(u.sh(strings.Repeat(" ", 200_000)+":"), "failed no too_large")
}

func TestChildrenGetTheCallersDesktopAndNoSecrets(t *testing.T) {
	u := newUser(t)
	for _, name := range []string{"LIMBIC_SECRET_A", "LIMBIC_VNC_PASSWORD", "DISPLAY", "WAYLAND_DISPLAY"} {
		t.Setenv(name, "hunter2")
	}
	u.cmd.Env = map[string]string{"DISPLAY": "callers", "WAYLAND_DISPLAY": "", "LIMBIC_SECRET_B": "hunter2"}
	if r := u.gets(u.sh("env", "limit", "0"), "ok yes", "DISPLAY=callers"); strings.Contains(r.Seen, "hunter2") || strings.Contains(r.Seen, "LIMBIC_") {
		t.Error("a variable was passed on")
	}
}

func TestStoppingEndsTheWholeGroup(t *testing.T) {
	u := newUser(t)
	u.gets(u.sh("tail -f /dev/null", "timeout", "100ms"), "failed yes timeout")

	ctx, cancel := context.WithCancel(u.ctx)
	defer cancel()
	u.ctx = ctx
	result := make(chan wire.Result)
	go func() { result <- u.sh(`trap '' TERM; echo begun; tail -f /dev/null & echo $! >pid; wait`) }()
	child := u.awaitLine(u.home + "/pid")
	cancel()
	u.gets(<-result, "failed yes cancelled", "begun")
	drivertest.Until(t, "the child's end", func() bool { return !alive(child) })
	u.gets(u.sh("true"), "failed no cancelled")
}

func TestABackgroundChildNeitherHangsTheCallNorDies(t *testing.T) {
	u := newUser(t)
	check(syscall.Mkfifo(u.home+"/go", 0o600))
	u.gets(u.sh(`(read x <go; seq 100000 && echo lived >after) & echo started`), "ok yes", `"stdout":"started\n"`, "still running")
	check(os.WriteFile(u.home+"/go", []byte("\n"), 0))
	u.awaitLine(u.home + "/after")
}

func TestLongOutputKeepsItsEndsInBoundedMemory(t *testing.T) {
	u := newUser(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r := u.gets(u.sh("echo first; yes 茶茶 | head -n 10000000; echo last; echo why >&2"), "ok yes", `"cut":true`, "bytes cut]", "70000011 bytes of stdout", `"stderr":"why\n"`)
	runtime.ReadMemStats(&after)
	out := r.Fields["stdout"].(string)
	if !strings.HasPrefix(out, "first\n") || !strings.HasSuffix(out, "last\n") || len(out) > 8100 || strings.ContainsRune(out, utf8.RuneError) {
		t.Errorf("%d bytes: %.40q", len(out), out)
	}
	if grown := after.TotalAlloc - before.TotalAlloc; grown > 4<<20 {
		t.Errorf("it allocated %d bytes", grown)
	}
	for size, cut := range map[int]bool{39: false, 40: false, 41: true} {
		if r := u.sh("printf %"+strconv.Itoa(size)+"s", "limit", "10"); (r.Fields["cut"] == true) != cut || !cut && len(r.Seen) != size {
			t.Errorf("%d bytes gave %+v", size, r)
		}
	}
}
