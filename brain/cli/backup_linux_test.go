package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

func TestABrainMovesWithItsLimbs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file, count := filepath.Join(dir, "brain.tar"), filepath.Join(dir, "count")
	limb, old, moved, far := build(t, "limb"), newUser(t), newUser(t), newUser(t)
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(old.start(old.command("serve", "--listen", "127.0.0.1:0")).until("ready"))
	if out, err := far.program(limb, "join", strings.TrimSpace(old.must("invite", "lab")), "--grant", "shell").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	running := far.start(far.program(limb, "run"))
	running.until("ready")
	mark := func(u *user, key string) {
		u.must("do", "shell://process/run", fmt.Sprintf("command=printf %s >>%s", key, count), "--on", "lab", "--once", key)
	}
	mark(old, "a")
	sha := strings.TrimSpace(old.must("artifact", "put", old.file("note.txt", "kept")))

	var load sync.WaitGroup
	saved := make(chan struct{})
	load.Go(func() {
		for {
			if out, status := old.run("do", ping, "--on", "all"); status != 0 {
				t.Errorf("a command failed during the backup: %s", out)
			}
			select {
			case <-saved:
				return
			default:
			}
		}
	})
	out, status := old.run("backup", file)
	close(saved)
	load.Wait()
	has(t, out, "wrote", "holds the brain's key", "browser profiles")
	if info, err := os.Stat(file); status != 0 || err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("exit status %d, file %v, %v", status, info, err)
	}
	mark(old, "b")
	has(t, old.exits(exitUsage, "backup", file), "exists")
	has(t, old.exits(exitFailed, "restore", file, "--replace"), "a daemon runs")
	old.must("stop")
	has(t, old.exits(exitUsage, "restore", file), "already has history")
	has(t, old.must("backup", filepath.Join(dir, "idle.tar"), "--json"), `"artifact_count":1`)

	has(t, moved.must("restore", file, "--check"), "whole")
	has(t, moved.must("restore", file), "marks the gap", "would run again")
	moved.must("log", "verify")
	mid := filepath.Join(moved.home, "restoring")
	_ = os.Mkdir(mid, 0o700)
	has(t, moved.exits(exitFailed, "limbs"), "did not finish")
	_ = os.Remove(mid)

	_ = running.Process.Kill() // a new process says when it has linked
	_ = running.Wait()
	moved.start(moved.command("serve", "--listen", address)).until("ready")
	far.start(far.program(limb, "run")).until("ready")
	mark(moved, "a")
	mark(moved, "b") // it came after the backup, which cannot know of it
	if got := contents(count); got != "abb" {
		t.Errorf("the limb ran %q, want abb", got)
	}
	has(t, moved.must("artifact", "get", sha, "-o", filepath.Join(dir, "got"), "--json"), "note.txt")
	has(t, moved.must("log"), "restore", "backup_seq")
	moved.must("log", "verify")
}
