//go:build linux

package journal

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const childHome = "JOURNAL_TEST_CHILD_HOME"

// child returns a process that runs the current test with childHome set.
func child(t *testing.T, home string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), childHome+"="+home)
	return cmd
}

func TestKillLosesNoAcknowledgedRecord(t *testing.T) {
	if home := os.Getenv(childHome); home != "" {
		j := open(t, home)
		var wg sync.WaitGroup
		for range 16 {
			wg.Go(func() {
				for r, err := j.Append(Entry{Kind: "note"}); err == nil; r, err = j.Append(Entry{Kind: "note"}) {
					fmt.Println(r.Seq, r.Hash)
				}
			})
		}
		wg.Wait()
		return
	}
	home := t.TempDir()
	var acknowledged []string
	for _, after := range []int{1, 30, 100, 250, 600} {
		cmd := child(t, home)
		out, err := cmd.StdoutPipe()
		check(t, errors.Join(err, cmd.Start()))
		for lines, n := bufio.NewScanner(out), 1; lines.Scan(); n++ {
			acknowledged = append(acknowledged, lines.Text())
			if n == after {
				check(t, cmd.Process.Kill())
			}
		}
		if err := cmd.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
			t.Fatalf("the child ended with %v: %q", err, acknowledged)
		}
	}
	j := open(t, home)
	records, err := j.Last(int(j.Head().Last))
	check(t, err)
	stored := map[string]bool{}
	for _, r := range records {
		stored[fmt.Sprint(r.Seq, r.Hash)] = true
	}
	for _, line := range acknowledged {
		if !stored[line] {
			t.Errorf("lost %s", line)
		}
	}
	wantWhole(t, j, len(records))
}

// A limit on file size makes the kernel refuse writes as a full disk does. It
// covers a whole process, hence the child.
func TestFullDiskFailsAppendsAndKeepsTheChain(t *testing.T) {
	home := os.Getenv(childHome)
	if home == "" {
		if out, err := child(t, t.TempDir()).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	j := open(t, home)
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 200 << 10, Max: limit.Max}))
	var (
		wg     sync.WaitGroup
		counts [8]int
	)
	for w := range counts {
		wg.Go(func() {
			for ; ; counts[w]++ {
				if _, err := j.Append(Entry{Kind: KindCommand, ID: fmt.Sprint(w, "-", counts[w])}); err != nil {
					if !strings.Contains(err.Error(), "has room") {
						t.Errorf("Append: %v", err)
					}
					return
				}
			}
		})
	}
	wg.Wait()
	if _, err := j.PutArtifact(strings.NewReader(strings.Repeat("x", 300<<10))); err == nil {
		t.Error("an artifact that did not fit was acknowledged")
	}
	total := 0
	for _, n := range counts {
		total += n
	}
	wantWhole(t, j, total)

	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	fill(t, j, 500)
	check(t, j.Close())
	wantWhole(t, open(t, home), total+500)
}
