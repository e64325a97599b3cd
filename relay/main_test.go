//go:build unix

package main

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"limbic/protocol/identity"
	"limbic/protocol/link"
)

const runMain = "RELAY_TEST_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(runMain) != "" {
		main()
		return
	}
	m.Run()
}

func command(t *testing.T, home string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = []string{runMain + "=1", "LIMBIC_HOME=" + home}
	return cmd
}

// serveOnce runs cmd until a brain has registered, and returns the link that it printed.
func serveOnce(t *testing.T, cmd *exec.Cmd) string {
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	text, ok := strings.CutPrefix(line, "ready ")
	if !ok {
		t.Fatalf("printed %q", line)
	}
	key := identity.NewKey()
	brain, err := link.Listen(t.Context(), link.ListenConfig{Key: key, Relay: text})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = brain.Close() }()
	limb, err := link.Dial(t.Context(), identity.NewKey(), key.Public(), brain.Routes())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = limb.Close("") }()
	_ = cmd.Process.Signal(syscall.SIGTERM)
	if err := cmd.Wait(); err != nil {
		t.Errorf("after SIGTERM: %v", err)
	}
	return text
}

func TestLinkSurvivesARestart(t *testing.T) {
	home := t.TempDir()
	first := serveOnce(t, command(t, home, "serve", "--listen", "127.0.0.1:0"))
	parsed, _ := identity.ParseRelayLink(first)
	again := command(t, home, "serve")
	again.Env = append(again.Env, "LIMBIC_LISTEN="+strings.TrimPrefix(parsed.URLs[0], "ws://"))
	if second := serveOnce(t, again); second != first {
		t.Errorf("the link went from %s to %s", first, second)
	}
	if files, _ := os.ReadDir(home); len(files) != 1 || files[0].Name() != "relay.key" {
		t.Errorf("the home holds %v", files)
	}
}

func TestQuotasComeFromFlagsAndVariables(t *testing.T) {
	for _, flag := range []string{"brain-channels", "brain-splices", "brain-mbits", "address-rate", "address-unfinished"} {
		cmd := command(t, t.TempDir(), "serve", "--listen", "127.0.0.1:0")
		cmd.Env = append(cmd.Env, "LIMBIC_"+strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))+"=-1")
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "--"+flag+" cannot be -1") {
			t.Errorf("%s: %v, %s", flag, err, out)
		}
	}
}

func TestBadUsage(t *testing.T) {
	for args, want := range map[string]int{"serve": exitUsage, "serve --listen nowhere": 1} {
		cmd := command(t, t.TempDir(), strings.Fields(args)...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want || !strings.Contains(string(out), "--listen") {
			t.Errorf("%s: %v, %s", args, cmd.ProcessState, out)
		}
	}
}
