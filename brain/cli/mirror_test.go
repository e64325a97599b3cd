//go:build unix

package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"limbic/brain/daemon"
	"limbic/brain/mirror"
	"limbic/brain/mirror/mirrortest"
)

func TestMirrorAndItsPassword(t *testing.T) {
	t.Parallel()
	server := mirrortest.New(t)
	u := newUser(t, "LIMBIC_HEADLESS=1")
	all := ""
	says := func(want string, args ...string) {
		t.Helper()
		out, _ := u.run(args...)
		has(t, out, want)
		all += out
	}
	says("has no mirror", "do", mirror.URI)
	says("not a valid PostgreSQL URL", "restart", "--postgres", "password="+mirrortest.Password)
	says("restarted", "restart", "--postgres", server.URL("postgres"))
	says("restarted", "restart") // by a caller who is not told the password
	says("kept its old settings", "restart", "--listen", busyPort(t))
	says("ok    mirror", "doctor")

	server.Stop()
	u.must("do", "chat://message/post?text=meanwhile")
	says("check that PostgreSQL runs", "do", mirror.URI)
	server.Start()
	u.env = append(u.env, "LIMBIC_POSTGRES="+server.URL("other"))
	says("another LIMBIC_POSTGRES", "do", mirror.URI)
	u.env = append(u.env, "LIMBIC_POSTGRES="+server.URL("postgres"))
	says("has the journal through record", "do", mirror.URI)
	has(t, server.Query("postgres", "SELECT sender, text FROM chat_view"), "default|meanwhile")

	running, err := daemon.Running(t.Context(), u.home)
	if err != nil {
		t.Fatal(err)
	}
	status, _ := json.Marshal(running)
	export := u.must("log", "export")
	says("stopped", "stop")
	if got := server.Query("postgres", "SELECT line FROM events ORDER BY seq") + server.Query("postgres", "SELECT head FROM events ORDER BY seq DESC LIMIT 1"); got != export {
		t.Errorf("the mirror has\n%s\nand the journal\n%s", got, export)
	}
	log, _ := os.ReadFile(filepath.Join(u.home, "daemon.log"))
	if all += export + string(status) + string(log); strings.Contains(all, mirrortest.Password) {
		t.Errorf("the password is in:\n%s", all)
	}
}
