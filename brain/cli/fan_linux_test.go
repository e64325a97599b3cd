package cli

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestALimbThatHadFinishedDoesNotRunAgainAfterAnInterruption(t *testing.T) {
	t.Parallel()
	here, there := t.TempDir(), t.TempDir()
	limb, u, far := build(t, "limb"), newUser(t, "LIMBIC_GRANTS=shell"), newUser(t)
	u.start(u.command("serve", "--listen", "127.0.0.1:0")).until("ready")
	if out, err := far.program(limb, "join", strings.TrimSpace(u.must("invite", "lab")), "--grant", "shell").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	run := far.program(limb, "run")
	run.Env = append(run.Env, "THERE="+there)
	far.start(run).until("ready")
	gate := filepath.Join(there, "gate")
	if err := syscall.Mkfifo(gate, 0o600); err != nil {
		t.Fatal(err)
	}
	follower := u.start(u.command("snapshot", "--follow"))
	follower.until("Nothing has been done yet")

	path := u.file("plan.json", `[{"call": "shell://process/run", "with": {"command": "cd ${THERE:-`+here+`}; printf x >>count; test ! -p gate || cat gate"}}]`)
	first := u.start(u.command("run", path, "--on", "all"))
	held, err := os.OpenFile(gate, os.O_WRONLY, 0) // opens once the far limb is in its step
	if err != nil {
		t.Fatal(err)
	}
	follower.until("on local ended as ok")
	_ = first.Process.Signal(os.Interrupt)
	follower.until("on lab ended as unknown")
	_, _, _ = first.Wait(), held.Close(), os.Remove(gate)

	counts := func(want string) {
		t.Helper()
		if got := contents(filepath.Join(here, "count")) + " " + contents(filepath.Join(there, "count")); got != want {
			t.Fatalf("the limbs counted %q, want %q", got, want)
		}
	}
	u.exits(exitUnknown, "run", path, "--on", "all")
	counts("x x")
	u.must("run", path, "--on", "all", "--past")
	counts("x x")
	u.must("run", path, "--on", "all")
	counts("xx xx")
}

func TestASentenceThatTypesStaysOutOfTheJournal(t *testing.T) {
	t.Parallel()
	u := newUser(t, "LIMBIC_GRANTS=desktop")
	u.run("run", u.file("TODO.md", "- [ ] type \"sesame-7\" into Password\n- [ ] type sesame-7 and log in\n- [ ] ping\n"))
	if log := u.must("log", "export"); strings.Contains(log, "sesame-7") || !strings.Contains(log, "log://task/mark") {
		t.Error(log)
	}
}
