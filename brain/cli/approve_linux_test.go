package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	stdio "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	sdk "github.com/mark3labs/mcp-go/mcp"

	"limbic/protocol/wire"
)

var approvalID = regexp.MustCompile(`brain approve (\w{6})\b`)

func (u *user) write(path, text string) string {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		u.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		u.Fatal(err)
	}
	return path
}

// held runs a command that must stop for approval, and returns the id.
func (u *user) held(args ...string) string {
	u.Helper()
	out := u.exits(exitNeedsHuman, args...)
	id := approvalID.FindStringSubmatch(out)
	if id == nil {
		u.Fatalf("no id in %s", out)
	}
	return id[1]
}

// askingUser has a policy that asks about the shell. wrote takes what commands have appended to file.
func askingUser(t *testing.T) (u *user, file string, wrote func(want string)) {
	dir := t.TempDir()
	u, file = newUser(t, "LIMBIC_GRANTS=shell,files:"+filepath.Dir(dir)), filepath.Join(dir, "effects")
	u.write(filepath.Join(u.home, "policy.yaml"), "version: 1\nrules:\n  - ask: {actions: shell://*}\n")
	return u, file, func(want string) {
		t.Helper()
		if got, _ := os.ReadFile(file); strings.Join(strings.Fields(string(got)), " ") != want {
			t.Fatalf("the effects are %q, want %q", got, want)
		}
		_ = os.Remove(file)
	}
}

func TestApproveOnATerminalAndGuardThePolicy(t *testing.T) {
	t.Parallel()
	u, file, wrote := askingUser(t)
	var ids []string
	for _, word := range []string{"yes", "no", "later"} {
		ids = append(ids, u.held("do", "shell://process/run", "command=echo "+word+" >>"+file))
	}
	has(t, u.must("approve"), ids[0], ids[2], "on local", "echo later")
	has(t, u.must("approve", "--json"), `"risk":"policy"`)
	terminal, err := pty.Start(u.command("approve"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = terminal.Close() }()
	_, _ = io.WriteString(terminal, "y\nn\n\n")
	said, _ := io.ReadAll(terminal) // it ends in an error when the program does
	has(t, string(said), "approved "+ids[0], "denied "+ids[1], "left open")
	wrote("")
	for i, want := range []int{0, exitBlocked, exitNeedsHuman} {
		u.exits(want, "do", wire.ResumeURI, "id="+ids[i])
	}
	has(t, u.exits(exitFailed, "do", wire.ResumeURI, "id="+ids[0]), "void")
	wrote("yes")

	path := filepath.Join(u.home, "policy.yaml")
	has(t, u.exits(exitBlocked, "do", "fs://file/write", "path="+path, "text=version: 1"), "no grant opens it")
	has(t, u.must("policy"), "line 3: ask shell://*")
	u.write(path, "version: 1\nrules:\n  - ask: {action: shell://*}\n")
	has(t, u.exits(exitUsage, "policy"), "policy.yaml: line 3", "did you mean actions?")
	has(t, u.exits(exitFailed, "doctor"), "fail  policy", "did you mean actions?")
	u.must("log", "verify")
}

func TestTasksGoOnAfterApproval(t *testing.T) {
	t.Parallel()
	u, file, wrote := askingUser(t)
	todo := u.write(file+".md", fmt.Sprintf("- [ ] One\n  - `shell://process/run?command=echo a >>%[1]s`\n  - `shell://process/run?command=echo b >>%[1]s`\n- [ ] Two\n  - `%s`\n", file, ping))
	u.must("approve", u.held("run", todo))
	second := u.held("run", todo)
	u.must("approve", second)
	u.must("do", wire.ResumeURI, "id="+second)
	has(t, u.must("run", todo), "2 done")
	wrote("a b")
}

func TestPlanGoesOnFromItsHeldStep(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var effects []string
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if mu.Lock(); r.Method == http.MethodPost {
			effects = append(effects, r.URL.Path[1:])
		}
		mu.Unlock()
		_, _ = io.WriteString(w, `<!doctype html><title>Shop</title><p id=said></p><button>Next</button><button>Pay now</button><button>Delete order</button><button>Back</button>
			<script>onclick = async e => { const word = e.target.innerText.split(" ")[0]; await fetch("/" + word, {method: "POST"}); said.append(word + "ed ") }</script>`)
	}))
	t.Cleanup(site.Close)
	did := func(want string) {
		t.Helper()
		mu.Lock()
		defer mu.Unlock()
		if got := strings.Join(effects, " "); got != want {
			t.Fatalf("the site got %q, want %q", got, want)
		}
		effects = nil
	}
	u := newUser(t)
	steps := `[{"call":"browser://page/navigate?url=` + site.URL + `"}`
	for _, name := range []string{"Next", "Pay now", "Delete order", "Back"} {
		steps += fmt.Sprintf(`,{"call":"browser://page/click","with":{"name":%q,"expect":"text~%sed"}}`, name, strings.Fields(name)[0])
	}
	plan := u.write(filepath.Join(t.TempDir(), "plan.json"), steps+"]")

	pay := u.held("run", plan)
	if again := u.held("run", plan); again != pay {
		t.Errorf("running it again asked %s beside %s", again, pay)
	}
	has(t, u.must("approve", pay), "may pay", site.URL, `"Pay now"`)
	did("Next")
	remove := u.held("do", wire.ResumeURI, "id="+pay)
	did("Pay")
	u.must("approve", remove)
	u.must("run", plan)
	u.exits(exitFailed, "do", wire.ResumeURI, "id="+remove)
	did("Delete Back")

	// An approval of a run that was given up must not go on with another.
	old := u.held("run", plan)
	u.must("approve", old)
	fresh := u.held("run", plan, "--fresh")
	has(t, u.exits(exitFailed, "do", wire.ResumeURI, "id="+old), "void")
	u.must("deny", fresh)
	u.exits(exitBlocked, "run", plan)
	did("Next Next")
	u.must("log", "verify")
}

type person func(sdk.ElicitationRequest) (*sdk.ElicitationResult, error)

func (p person) Elicit(_ context.Context, r sdk.ElicitationRequest) (*sdk.ElicitationResult, error) {
	return p(r)
}

func TestMCPAsksItsUser(t *testing.T) {
	t.Parallel()
	u, file, wrote := askingUser(t)
	for _, version := range []string{"2025-06-18", sdk.LATEST_PROTOCOL_VERSION} {
		replies := make(chan sdk.ElicitationResponse, 2)
		c := stdio.NewClient(transport.NewStdio("brain", append(u.env, "LIMBIC_HOME="+u.home), "mcp"), stdio.WithElicitationHandler(person(func(r sdk.ElicitationRequest) (*sdk.ElicitationResult, error) {
			has(t, r.Params.Message, "on local", "echo ")
			return &sdk.ElicitationResult{ElicitationResponse: <-replies}, nil
		})))
		if err := c.Start(t.Context()); err != nil {
			t.Fatal(err)
		}
		if got, err := c.Initialize(t.Context(), sdk.InitializeRequest{Params: sdk.InitializeParams{ProtocolVersion: version}}); err != nil || got.ProtocolVersion != version {
			t.Fatalf("%+v, %v", got, err)
		}
		call := func(tool string, args map[string]any, answers ...sdk.ElicitationResponse) string {
			for _, answer := range answers {
				replies <- answer
			}
			got, err := c.CallTool(t.Context(), sdk.CallToolRequest{Params: sdk.CallToolParams{Name: tool, Arguments: args}})
			if err != nil || len(replies) > 0 {
				t.Fatalf("%s: %+v, %v, with %d answers left", version, got, err, len(replies))
			}
			return got.Content[0].(sdk.TextContent).Text
		}
		uri, accept := "shell://process/run?command=echo x >>"+file, sdk.ElicitationResponse{Action: "accept"}
		one := map[string]any{"uri": uri}
		has(t, call("uri_execute", one, sdk.ElicitationResponse{Action: "decline"}), "[status: blocked] denied")
		has(t, call("uri_execute", one, sdk.ElicitationResponse{Action: "accept", Content: map[string]any{"approve": false}}), "[status: blocked] denied")
		has(t, call("uri_execute", one, sdk.ElicitationResponse{Action: "cancel"}), "[status: needs_human]", "brain approve")
		wrote("")
		has(t, call("uri_execute", one, accept), "[status: ok]")
		wrote("x")
		has(t, call("plan_run", map[string]any{"plan": fmt.Sprintf(`[{"call":%q},{"call":%[1]q}]`, uri)}, accept, accept), "[status: ok]")
		wrote("x x")
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	}
	has(t, u.agent().call("uri_execute", `{"uri":"shell://process/run?command=true"}`).text(), "[status: needs_human]", wire.ResumeURI)
	has(t, u.must("log", "export"), `"via":"mcp"`)
}

func TestAnAgentIsNotAskedAndCannotApprove(t *testing.T) {
	t.Parallel()
	u, file, wrote := askingUser(t)
	u.must("restart", "--listen", "127.0.0.1:0")
	far := &user{TB: t, home: filepath.Join(t.TempDir(), "home")}
	ticket, err := u.command("invite", "bot", "--role", "agent", "--tag", "local").Output()
	if err != nil {
		t.Fatal(err)
	}
	far.must("connect", strings.TrimSpace(string(ticket)))
	c := stdio.NewClient(transport.NewStdio("brain", []string{"LIMBIC_HOME=" + far.home}, "mcp"), stdio.WithElicitationHandler(person(func(sdk.ElicitationRequest) (*sdk.ElicitationResult, error) {
		t.Error("an agent's user was asked")
		return &sdk.ElicitationResult{ElicitationResponse: sdk.ElicitationResponse{Action: "accept"}}, nil
	})))
	if err := c.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = c.Close() }()
	if _, err := c.Initialize(t.Context(), sdk.InitializeRequest{}); err != nil {
		t.Fatal(err)
	}
	got, err := c.CallTool(t.Context(), sdk.CallToolRequest{Params: sdk.CallToolParams{Name: "uri_execute", Arguments: map[string]any{"uri": "shell://process/run?command=true"}}})
	if err != nil {
		t.Fatal(err)
	}
	has(t, got.Content[0].(sdk.TextContent).Text, "[status: needs_human]")

	theirs, owners := far.held("do", "shell://process/run", "command=echo a >>"+file), u.held("do", "shell://process/run", "command=echo b >>"+file)
	far.exits(exitBlocked, "approve")
	far.exits(exitBlocked, "approve", theirs)
	has(t, u.must("approve", theirs), "asked by bot")
	u.must("approve", owners)
	far.exits(exitFailed, "do", wire.ResumeURI, "id="+owners)
	far.must("do", wire.ResumeURI, "id="+theirs)
	wrote("a")

	theirs = far.held("do", "shell://process/run", "command=echo c >>"+file)
	u.must("approve", theirs)
	u.must("revoke", "bot")
	has(t, u.exits(exitFailed, "do", wire.ResumeURI, "id="+theirs), "void")
	u.must("do", wire.ResumeURI, "id="+owners)
	wrote("b")
	u.must("pause")
	has(t, u.must("doctor"), "local is paused", "brain resume")
}
