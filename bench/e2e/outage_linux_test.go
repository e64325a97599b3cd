package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"limbic/bench/rig"
	"limbic/drivers/drivertest"
	"limbic/protocol/link"
)

func TestLimbComesBack(t *testing.T) {
	for how, end := range map[string]func(*rig.Server) error{
		"stopped": (*rig.Server).Stop,
		"killed":  func(s *rig.Server) error { s.Kill(); return nil },
	} {
		t.Run(how, func(t *testing.T) {
			s := linked(t)
			comesBack := func(after func()) {
				t.Helper()
				links := func() int { return strings.Count(s.limbServer.Log.String(), "msg=linked") }
				before := links()
				after()
				drivertest.Until(t, "the limb to link again", func() bool { return links() > before })
				s.brain.do(pingURI)
			}
			s.brain.awaitRoute(link.RelayQUIC)
			s.brain.do(pingURI)
			comesBack(func() {
				must(t, end(s.relayServer))
				s.relayServer = s.relay.serve("relay", "--listen", s.relayAddr())
			})
			comesBack(func() {
				must(t, end(s.brainServer))
				s.startBrain()
			})
		})
	}
}

func TestNoBrowserIsLeftBehind(t *testing.T) {
	for name, kill := range map[string]func(*trio, *agent) error{
		"limb":       func(s *trio, _ *agent) error { s.limbServer.Kill(); return nil },
		"MCP client": func(_ *trio, a *agent) error { return a.client.Kill() },
		"MCP server": func(_ *trio, a *agent) error { return syscall.Kill(a.server, syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			s := linked(t)
			a := connect(s.brain)
			a.call("browser", object{"action": "navigate", "url": serveSite(t, network{}).url})
			browser := browserOf(s.limb)
			if len(browser) < 3 {
				t.Fatalf("found only the processes %v of a browser with a page open", browser)
			}
			must(t, kill(s, a))
			drivertest.Until(t, "the browser's processes to end", func() bool {
				return !slices.ContainsFunc(browser, running) && len(browserOf(s.limb)) == 0
			})
		})
	}
}

// browserOf returns the processes that name the limb's home, as a browser does its profile, and their children.
func browserOf(limb machine) (pids []int) {
	folders, err := filepath.Glob("/proc/[0-9]*")
	must(limb.t, err)
	for _, folder := range folders {
		if command, _ := os.ReadFile(folder + "/cmdline"); bytes.Contains(command, []byte(limb.Home+"/")) {
			children, _ := os.ReadFile(fmt.Sprintf("%s/task/%s/children", folder, filepath.Base(folder))) // it may have ended
			for _, word := range append(strings.Fields(string(children)), filepath.Base(folder)) {
				pid, err := strconv.Atoi(word)
				must(limb.t, err)
				pids = append(pids, pid)
			}
		}
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}

// running is false for a zombie too, which has no command line: nothing here reaps orphans.
func running(pid int) bool {
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return len(command) > 0
}
