//go:build unix

package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	stdio "github.com/mark3labs/mcp-go/client"
	sdk "github.com/mark3labs/mcp-go/mcp"
)

func TestProcessesChatAndSnapshot(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.must("do", "proc://limbic/save", "name=greet", `plan={"vars": {"who": null}, "steps": [{"call": "chat://message/post?text=hello ${who}"}]}`)
	u.must("do", "proc://limbic/save", "name=loop", `plan=[{"call": "proc://limbic/loop"}]`)
	follower := u.start(u.command("snapshot", "--follow"))
	follower.until("Nothing has been done yet")
	u.must("do", "proc://uriloop/greet?who=Ada")
	follower.until(`default: "hello Ada"`)

	out, status := u.run("do", "proc://limbic/greet")
	has(t, fmt.Sprint(out, status), "the variable who has no value")
	out, status = u.run("do", "proc://limbic/loop")
	has(t, fmt.Sprint(out, status), "none calls itself")

	a := u.agent()
	has(t, a.call("plan_run", `{"skill": "", "plan": null}`).text(), "greet", "log-in")
	has(t, a.call("plan_run", `{"skill": "greet", "vars": "{\"who\": \"Bo\"}"}`).text(), "[status: ok]")
	has(t, a.call("plan_run", `{"plan": [{"call": "runtime://link/ping"}, {"call": "shell://process/run?command=true"}]}`).text(), "[status: blocked]", "none did")
	has(t, a.call("nl_execute", `{"text": "do not click Delete"}`).text(), "[status: needs_human]")
	has(t, a.call("nl_execute", `{"text": "ping"}`).text(), "[status: ok]")

	c, err := stdio.NewStdioMCPClient("brain", []string{"LIMBIC_HOME=" + u.home}, "mcp")
	if err == nil {
		defer func() { _ = c.Close() }()
		_, err = c.Initialize(t.Context(), sdk.InitializeRequest{})
	}
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"chat": "hello Bo", "state": `"runs":[{`, "tasks": "[]", "registry/gbnf": "root ::="} {
		got, err := c.ReadResource(t.Context(), sdk.ReadResourceRequest{Params: sdk.ReadResourceParams{URI: "limbic://" + name}})
		has(t, fmt.Sprint(got, err), want)
	}
	if live, rebuilt := u.must("snapshot"), u.must("snapshot", "--rebuild"); live != rebuilt || !strings.Contains(live, "greet on local ended as ok") {
		t.Errorf("followed:\n%s\nrebuilt:\n%s", live, rebuilt)
	}
}

func TestShippedSkills(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page := `<form method=post><label>Email <input name=u></label><label>Password <input name=p type=password></label><button>Go</button></form>`
		if r.FormValue("u") == "ada@a.test" && r.FormValue("p") == "sesame-7" {
			page = "<p>Sign out"
		}
		w.Header().Set("Content-Type", "text/html")
		_, _ = w.Write([]byte(page))
	}))
	defer site.Close()
	dir := t.TempDir()
	u := newUser(t, "LIMBIC_GRANTS=secrets,files:"+dir, "LIMBIC_SECRET_SHOP=sesame-7", "LIMBIC_HEADLESS=1")
	run := func(name string, vars ...string) (string, int) {
		args := []string{"skill", "run", name, "--var", "url=" + site.URL}
		for _, pair := range vars {
			args = append(args, "--var", pair)
		}
		return u.run(args...)
	}
	for _, tt := range [][]string{
		{"check-page", "text=Email"},
		{"log-in", "user=ada@a.test", "secret=LIMBIC_SECRET_SHOP", "proof=Sign out"},
		{"save-as-pdf", "path=" + filepath.Join(dir, "a.pdf")},
	} {
		if out, status := run(tt[0], tt[1:]...); status != 0 {
			t.Errorf("%s gave %d:\n%s", tt[0], status, out)
		}
	}
	if data, err := os.ReadFile(filepath.Join(dir, "a.pdf")); !strings.HasPrefix(string(data), "%PDF") {
		t.Errorf("the file starts %.10q (%v)", data, err)
	}
	if log := u.must("log", "export"); strings.Contains(log, "sesame-7") {
		t.Error("the journal holds the password")
	}
}
