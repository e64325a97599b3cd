package session_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"limbic/drivers/drivertest"
	"limbic/limb/session"
)

// TestDesktops plays the cases in testdata/desktop/*.txt, each on a desktop of its own. A case is:
//
//	== NAME: what it shows
//	KIND [VARIABLE=VALUE...] PROGRAM [ARG...], a line for each way in which it is played; see sitter.start
//	--
//	the script; see sitter.play
func TestDesktops(t *testing.T) {
	files, err := filepath.Glob("testdata/desktop/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		for _, text := range strings.Split("\n"+string(data), "\n== ")[1:] {
			title, text, _ := strings.Cut(text, "\n")
			name, _, _ := strings.Cut(title, ":")
			ways, script, _ := strings.Cut(text, "\n--\n")
			for way := range strings.SplitSeq(ways, "\n") {
				t.Run(name+"/"+way, func(t *testing.T) {
					t.Parallel()
					if strings.TrimSpace(script) == "" {
						t.Fatal("the case has no script")
					}
					kind, program, _ := strings.Cut(way, " ")
					s := sit(t, kind)
					s.start(program)
					s.play(script)
				})
			}
		}
	}
}

// sitter is one session at a desktop, whose programs record what is done with them.
type sitter struct {
	*user
	desk    *drivertest.Desktop
	dir     string
	first   *os.Process
	checked int // bytes of the record
}

func sit(t *testing.T, kind string) *sitter {
	t.Helper()
	s := &sitter{dir: t.TempDir(), desk: drivertest.Desk(t, kind, "XDG_DESKTOP_PORTAL_DIR=/nonexistent")}
	set := session.NewSet(session.Config{Home: s.dir})
	t.Cleanup(set.Close)
	s.user = s.join(t, set)
	return s
}

// join starts a session at the sitter's desktop.
func (s *sitter) join(t testing.TB, set *session.Set) *user {
	u := newUser(t, set, &site{here: s.dir}) // so that {{here}} is the folder
	u.scheme, u.noun, u.cmd.Env = "desktop://", "screen/", map[string]string{}
	for _, variable := range s.desk.Env() {
		name, value, _ := strings.Cut(variable, "=")
		u.cmd.Env[name] = value
	}
	return u
}

// start runs a program, and waits for the window whose title ends the line, after " as ".
// A Python file is one of drivertest/apps, and gets the record's name in place of FILE.
func (s *sitter) start(line string) {
	s.t.Helper()
	line, title, _ := strings.Cut(s.site.expand(line), " as ")
	args := []string{"env"}
	for word := range strings.FieldsSeq(line) {
		if strings.HasSuffix(word, ".py") {
			args = append(args, "/usr/bin/python3", drivertest.Path("apps/"+word))
		} else {
			args = append(args, strings.NewReplacer("FILE", filepath.Join(s.dir, "record"), "APPS", drivertest.Path("apps")).Replace(word))
		}
	}
	if process := drivertest.Start(s.t, s.desk.Command(args...)); s.first == nil {
		s.first = process
	}
	s.step("wait_for?expect=title~" + title + "&timeout=20s")
	if !strings.Contains(line, "NO_AT_BRIDGE") {
		drivertest.Until(s.t, "its tree", func() bool { return s.do("analyze?via=tree").Error == nil })
	}
}

func (s *sitter) recorded() string {
	data, err := os.ReadFile(filepath.Join(s.dir, "record"))
	if !errors.Is(err, fs.ErrNotExist) {
		must(s.t, err)
	}
	return string(data[s.checked:])
}

// truth checks that exactly these lines, joined by spaces, were recorded since the last check.
func (s *sitter) truth(want string) {
	s.t.Helper()
	var got string
	defer func() {
		if s.checked += len(got); strings.TrimSpace(got) != want {
			s.t.Fatalf("recorded %s, want %s; the last answer was\n%.1500s", got, want, s.heard[len(s.heard)-1])
		}
	}()
	drivertest.Until(s.t, "the record", func() bool {
		got = strings.ReplaceAll(s.recorded(), "\n", " ")
		return len(got) >= len(want)
	})
}

// play runs a script as user.play does, with these lines besides:
//
//	= LINES       see truth
//	start LINE    see start
//	run COMMAND   run a program to its end
//	freeze, thaw  stop the first program, and let it go on
//	trust APP     let type fill the application's passwords
//	keep NAMES    give the limb only these variables
//	leave         end the session and close its connections, and start another
func (s *sitter) play(script string) {
	s.t.Helper()
	for line := range strings.Lines(script) {
		switch word, rest, _ := strings.Cut(strings.TrimSpace(line), " "); word {
		case "=":
			s.truth(rest)
		case "start":
			s.start(rest)
		case "run":
			s.desk.Run(s.t, "sh", "-c", s.site.expand(rest))
		case "freeze":
			must(s.t, s.first.Signal(syscall.SIGSTOP))
			s.t.Cleanup(func() { _ = s.first.Signal(syscall.SIGCONT) })
		case "thaw":
			must(s.t, s.first.Signal(syscall.SIGCONT))
		case "trust":
			s.cmd.Trust = strings.Fields(rest)
		case "keep":
			for name := range s.cmd.Env {
				if !slices.Contains(strings.Fields(rest), name) {
					delete(s.cmd.Env, name)
				}
			}
		case "leave":
			s.set.Close()
			s.user = s.join(s.t, s.set)
		default:
			s.user.play(line)
		}
	}
}
