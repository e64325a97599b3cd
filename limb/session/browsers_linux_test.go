package session_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"limbic/drivers/drivertest"
	"limbic/limb/session"
)

func ownSet(t *testing.T, c session.Config) *session.Set {
	set := session.NewSet(c)
	t.Cleanup(set.Close)
	return set
}

// processes lists those that were given a folder of the test's, and all the other words.
func processes(home string, words ...string) (ids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline") // the pattern is well formed
	for _, file := range files {
		line, _ := os.ReadFile(file) // it may have ended
		match := strings.Contains(string(line), "--user-data-dir="+home)
		for _, word := range words {
			match = match && strings.Contains(string(line), word)
		}
		if id, err := strconv.Atoi(filepath.Base(filepath.Dir(file))); match && err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

func kill(t *testing.T, ids []int) {
	t.Helper()
	if len(ids) == 0 {
		t.Fatal("there is no process to kill")
	}
	for _, id := range ids {
		_ = syscall.Kill(id, syscall.SIGKILL) // it may have gone with its parent
	}
	drivertest.Until(t, "the processes to be reaped", func() bool {
		return !slices.ContainsFunc(ids, func(id int) bool {
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", id))
			return err == nil && !strings.Contains(string(status), "\nPPid:\t1\n") // an orphan is not the browser's to notice
		})
	})
}

func awaitNoBrowser(t *testing.T, home string) {
	t.Helper()
	drivertest.Until(t, "the browser to end", func() bool { return len(processes(home)) == 0 })
}

const login = `<h1></h1><button onclick="document.cookie = 'who=Ada; max-age=3600'; document.cookie = 'visit=1'; location.reload()">Log in</button>
<script>$('h1').textContent = document.cookie || 'Nobody'</script>`

func TestProfilesKeepTheirOwnCookies(t *testing.T) {
	t.Parallel()
	config, s := session.Config{Home: t.TempDir(), Headless: true}, serve(t, pages(login))
	set := ownSet(t, config)
	first := newUser(t, set, s)
	first.play(`
		navigate?url={{here}}/&profile=../work -> bad_request
		navigate?url={{here}}/&profile=work
		click?name=Log in -> ~who=Ada
		tabs/open?url={{here}}/&profile=default -> ~Nobody
		navigate?url={{here}}/&profile=work -> ~who=Ada`)
	first.end()
	first.step("navigate?url={{here}}/&profile=work -> ~visit=1")
	first.end()

	// The browser ends after its last session, and the next finds even the cookies that have no date.
	awaitNoBrowser(t, config.Home)
	newUser(t, set, s).step("navigate?url={{here}}/&profile=work -> ~who=Ada; ~visit=1")

	set.Close()
	if left := processes(config.Home); left != nil {
		t.Errorf("processes %v outlived the set", left)
	}
	newUser(t, ownSet(t, config), s).step("navigate?url={{here}}/&profile=work -> ~who=Ada")
}

func TestTempProfilesAreSeparateAndThrownAway(t *testing.T) {
	t.Parallel()
	s := serve(t, pages(login))
	ada := newUser(t, shared, s)
	ada.play(`
		navigate?url={{here}}/&profile=temp
		click?name=Log in -> ~who=Ada
		tabs/open?url={{here}}/ -> ~who=Ada
		file/download?url={{here}}/say?save=a.txt%26text=mine -> ~"mine"`)
	newUser(t, shared, s).play(`
		tabs/list -> !~{{here}}/
		tabs/switch?urn=` + ada.recall("@(tab)") + ` -> not_found
		navigate?url={{here}}/ -> ~Nobody
		navigate?url={{here}}/&profile=temp -> ~Nobody`)
	ada.end()
	ada.step("navigate?url={{here}}/&profile=temp -> ~Nobody")
}

func TestCrashesAreReportedAndRecoveredFrom(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	set := ownSet(t, session.Config{Home: home, Headless: true})
	for _, victim := range []struct{ name, word string }{{"tab", "--type=renderer"}, {"browser", "--no-startup-window"}} {
		t.Run(victim.name, func(t *testing.T) {
			u := newUser(t, set, serve(t, pages(`<button onclick="hit('before'); fetch('say?hold')">Go</button>
-- next
<button onclick="hit('after')">Go</button>`)))
			u.step("navigate?url={{here}}/")
			ended := make(chan answer)
			go func() { ended <- u.do("click?name=Go&expect=text~Never&timeout=30s") }()
			u.site.await(`{"before":1}`, "", 0)
			kill(t, processes(home, victim.word))
			if a := <-ended; !strings.Contains(a.text, "crashed:") || a.Delivered == "no" {
				t.Errorf("the command under way ended as %s", a.text)
			}
			u.play(`
				click?name=Go -> crashed; ~delivered=no
				analyze -> crashed
				navigate?url={{here}}/next -> ~this is a new tab
				click?ref=e1 -> stale
				click?name=Go
				= {"before": 1, "after": 1}`)
			if tabs := u.step("tabs/list").Seen; strings.Contains(tabs, "\n") {
				t.Errorf("the dead tab is still open:\n%s", tabs)
			}
		})
	}
}

func TestAMissingBrowserIsNamed(t *testing.T) {
	for _, program := range []string{filepath.Join(t.TempDir(), "absent"), "false"} {
		set := ownSet(t, session.Config{Home: t.TempDir(), Browser: program, Headless: true})
		newUser(t, set, serve(t, nil)).step("navigate?url={{here}}/ -> no_browser; ~" + program)
	}
}

// The test runs its own program as the limb that dies, with this variable naming its home.
const doomedHome = "DOOMED_LIMB_HOME"

func TestNothingOutlivesAKilledLimb(t *testing.T) {
	if home := os.Getenv(doomedHome); home != "" {
		newUser(t, session.NewSet(session.Config{Home: home, Headless: true}), serve(t, nil)).step("navigate?url=about:blank&profile=temp")
		fmt.Println("browsing")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	t.Parallel()
	home, scratch := t.TempDir(), shortTempDir(t)
	var folders []int
	for range 10 {
		limb := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		limb.Env = append(os.Environ(), doomedHome+"="+home, "TMPDIR="+scratch)
		_, err := limb.StdinPipe()
		must(t, err)
		out, err := limb.StdoutPipe()
		must(t, err)
		must(t, limb.Start())
		said, _ := bufio.NewReader(out).ReadString('\n')
		running := processes(home)
		must(t, limb.Process.Kill())
		_ = limb.Wait() // it was killed
		if said != "browsing\n" || running == nil {
			t.Fatalf("the limb said %q, with the browser's processes %v", said, running)
		}
		awaitNoBrowser(t, home)
		profiles, _ := filepath.Glob(filepath.Join(home, "*", "*"))
		temporary, _ := filepath.Glob(filepath.Join(scratch, "*hrom*"))
		folders = append(folders, len(profiles)+len(temporary))
	}
	if folders[9] > folders[0] {
		t.Errorf("folders pile up, round by round: %v", folders)
	}
}

// shortTempDir leaves room for the name of a socket, which t.TempDir may not.
func shortTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "limb")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
