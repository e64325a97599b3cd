//go:build linux

package cli

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"limbic/drivers/drivertest"
)

// formSite reports the body of each post. Its page posts a password at Enter, and a file when one is chosen.
func formSite(t *testing.T) (url string, posted <-chan string) {
	posts := make(chan string, 8)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/post":
			body, _ := io.ReadAll(r.Body)
			posts <- string(body)
		case "/export":
			w.Header().Set("Content-Disposition", `attachment; filename="rows.csv"`)
			_, _ = io.WriteString(w, "a,b\n")
		default:
			_, _ = io.WriteString(w, `<!doctype html><title>Form</title><script>post = body => fetch("/post", {method: "POST", body})</script>
				<input type=password aria-label=Password onkeydown="event.key == 'Enter' && post(value)"><a href=/export>Export</a>
				<input type=file aria-label=File onchange="post(new Blob([files[0].name, ':', files[0]]))">`)
		}
	}))
	t.Cleanup(site.Close)
	return site.URL, posts
}

func TestASecretReachesThePageAndNothingElse(t *testing.T) {
	t.Parallel()
	const password = "correct-horse-battery"
	site, posted := formSite(t)
	u := newUser(t, "LIMBIC_GRANTS=browser,secrets", "LIMBIC_SECRET_SHOP="+password)
	secret := []string{"do", "browser://page/secret", "name=Password", "env=LIMBIC_SECRET_SHOP"}
	said := u.must("do", "browser://page/navigate", "url="+site) + u.must(append(secret, "--dry", "--json")...) +
		u.must(append(secret, "--json", "--once", "a")...) + u.must("do", "browser://page/key", "key=Enter")
	has(t, <-posted, password)

	a := u.agent()
	a.call("browser", `{"action":"navigate","url":"`+site+`"}`)
	said += a.call("browser", `{"action":"batch","steps":[{"action":"secret","name":"Password","env":"LIMBIC_SECRET_SHOP"},{"action":"key","key":"Enter"},{"action":"analyze"}]}`).text()
	has(t, <-posted, password)

	environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", u.pid()))
	if said += u.must("log", "export") + string(environ); err != nil || strings.Contains(said, password) {
		t.Errorf("the password is in (%v):\n%s", err, said)
	}
	u.must("stop")
	err = filepath.WalkDir(u.home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), password) {
				t.Errorf("the password is in %s", path)
			}
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestWhatWasPutOrDownloadedIsAttachedUnderItsName(t *testing.T) {
	t.Parallel()
	site, posted := formSite(t)
	u := newUser(t, "LIMBIC_GRANTS=browser,browser.upload")
	file := filepath.Join(t.TempDir(), "my cv.txt")
	if err := os.WriteFile(file, []byte("hire me"), 0o600); err != nil {
		t.Fatal(err)
	}
	put := strings.TrimSpace(u.must("artifact", "put", file))
	a := u.agent()
	a.call("browser", `{"action":"navigate","url":"`+site+`"}`)
	downloaded := fmt.Sprintf("%x", sha256.Sum256([]byte("a,b\n")))
	has(t, a.call("browser", `{"action":"file_download","name":"Export"}`).text(),
		`file "rows.csv" 4 bytes artifact=`+downloaded+" "+filepath.Join(u.home, "artifacts", downloaded))
	u.must("restart")
	a.call("browser", `{"action":"navigate","url":"`+site+`"}`)
	for sha, want := range map[string]string{put: "my cv.txt:hire me", downloaded: "rows.csv:a,b\n"} {
		has(t, a.call("browser", `{"action":"attach","name":"File","artifact":"`+sha+`"}`).text(), "[status: ok]")
		has(t, <-posted, want)
	}
}

func TestAnInterruptedPutKeepsNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	put := u.command("artifact", "put", "-")
	in, _ := put.StdinPipe()
	p := u.start(put)
	if _, err := in.Write(make([]byte, 8<<20)); err != nil { // more than the pipe and the socket hold
		t.Fatal(err)
	}
	_ = p.Process.Kill()
	u.must("stop")
	top, _ := filepath.Glob(filepath.Join(u.home, "artifacts", "*"))
	partial, _ := filepath.Glob(filepath.Join(u.home, "artifacts", "*", "*"))
	if len(top) != 1 || len(partial) != 0 {
		t.Errorf("the store has %q and %q", top, partial)
	}
}

// The terminal reports the mouse as text: the button, the cell, and M for down or m for up.
func TestComputerUseActionsReachATerminal(t *testing.T) {
	t.Parallel()
	desktop := drivertest.X11(t, drivertest.Options{})
	term := desktop.Terminal(t)
	a := newUser(t, desktop.Env()...).agent()
	at := fmt.Sprintf("[%d,%d]", term.Middle.X, term.Middle.Y)
	do := func(args string) answer {
		t.Helper()
		got := a.call("computer", strings.ReplaceAll(args, "AT", at))
		if got.Result.IsError {
			t.Fatalf("%s: %s", args, got.text())
		}
		return got
	}
	for _, args := range []string{`{"action":"screenshot"}`, `{"action":"zoom","region":[10,20,110,70]}`} {
		if shot := do(args).Result.Content; len(shot) != 2 || shot[1].MimeType != "image/png" {
			t.Fatalf("no image in %.200v", shot)
		}
	}
	do(`{"action":"mouse_move","coordinate":AT}`)
	has(t, do(`{"action":"type","text":"Zoë & 日本"}`).text(), `[status: ok] "Terminal" (changed: `)
	for _, key := range []string{"Return", "ctrl+a", "Tab", "Page_Down"} {
		do(`{"action":"key","text":"` + key + `"}`)
	}
	const reportMouse = "\x1b[?1000h\x1b[?1006h\x1b[5n"
	typed := "Zoë & 日本\n\x01\t\x1b[6~"
	term.Expect(t, typed)

	tty, err := os.Readlink(fmt.Sprintf("/proc/%s/fd/0", strings.TrimSpace(desktop.Run(t, "cat", fmt.Sprintf("/proc/%d/task/%[1]d/children", term.Process.Pid)))))
	if err == nil {
		err = os.WriteFile(tty, []byte(reportMouse), 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	typed += "\x1b[0n" // its answer to the last of those
	term.Expect(t, typed)
	report := regexp.MustCompile(`\x1b\[<(\d+);\d+;\d+([Mm])`)
	for _, step := range []struct{ args, want string }{
		{`{"action":"left_click","coordinate":AT}`, "0M0m"},
		{`{"action":"right_click","coordinate":AT}`, "2M2m"},
		{`{"action":"middle_click","coordinate":AT}`, "1M1m"},
		{`{"action":"double_click","coordinate":AT}`, "0M0m0M0m"},
		{`{"action":"triple_click","coordinate":AT}`, "0M0m0M0m0M0m"},
		{`{"action":"left_click_drag","start_coordinate":[20,20],"coordinate":AT}`, "0M0m"},
		{`{"action":"scroll","coordinate":AT,"scroll_direction":"down","scroll_amount":2}`, "65M65M"},
		{`{"action":"scroll","coordinate":AT,"scroll_direction":"up","scroll_amount":7}`, strings.Repeat("64M", 7)},
	} {
		do(step.args)
		do(`{"action":"key","text":"period"}`)
		typed += step.want + "."
		var got string
		drivertest.Until(t, "the key after "+step.args, func() bool {
			got = report.ReplaceAllString(term.Text(t), "$1$2")
			return strings.Count(got, ".") == strings.Count(typed, ".")
		})
		if got != typed {
			t.Fatalf("after %s the terminal has %q, want %q", step.args, got, typed)
		}
	}
}

func TestACallerWithNoDisplayGetsTheDaemons(t *testing.T) {
	t.Parallel()
	const shot = "desktop://screen/screenshot"
	u := newUser(t, drivertest.X11(t, drivertest.Options{}).Env()...)
	u.must("do", ping)
	u.env = nil
	bare := u.command("do", shot)
	bare.Env = []string{"LIMBIC_HOME=" + u.home, "PATH=" + os.Getenv("PATH")}
	out, _ := bare.CombinedOutput()
	has(t, string(out), "[status: ok]")
	empty, _ := u.run("do", shot)
	has(t, empty, "no_display", "XAUTHORITY", "env setting")
}
