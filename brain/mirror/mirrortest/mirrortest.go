//go:build unix

// Package mirrortest runs a real PostgreSQL for a test, on a Unix socket in a folder of its own.
package mirrortest

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// Password is that of the server's one user.
const Password = "sesame-4-mirror"

const nobody = 65534 // PostgreSQL refuses to run as root

// Server is a PostgreSQL that ends with its test.
type Server struct {
	t        testing.TB
	dir, bin string
	cmd      *exec.Cmd
	draining sync.WaitGroup
}

// New makes a server and starts it.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // Debian keeps it off PATH
	initdb, err := exec.LookPath(append(found, "initdb")[0])
	s.must(err)
	s.bin = filepath.Dir(initdb)
	s.dir, err = os.MkdirTemp("/tmp", "limbic-pg-") // short enough for a socket, and within another user's reach
	s.must(err)
	t.Cleanup(func() {
		s.Stop()
		_ = os.RemoveAll(s.dir)
	})
	s.must(os.WriteFile(filepath.Join(s.dir, "password"), []byte(Password), 0o644))
	if os.Geteuid() == 0 {
		s.must(os.Chown(s.dir, nobody, nobody))
	}
	if out, err := s.command("initdb", "-U", "owner", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	s.Start()
	return s
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, name), append(args, "-D", "data")...)
	cmd.Dir, cmd.Env = s.dir, []string{"LC_ALL=C"}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// Start returns once the server takes connections.
func (s *Server) Start() {
	s.t.Helper()
	cmd := s.command("postgres", "-F", "-h", "", "-k", s.dir, "-p", "5432")
	log, err := cmd.StderrPipe()
	s.must(err)
	s.must(cmd.Start())
	s.cmd = cmd
	said := ""
	for lines := bufio.NewScanner(log); !strings.Contains(said, "ready to accept connections"); said += lines.Text() + "\n" {
		if !lines.Scan() {
			s.t.Fatalf("PostgreSQL ended:\n%s", said)
		}
	}
	s.draining.Go(func() { _, _ = io.Copy(io.Discard, log) })
}

// Stop cuts every connection and ends the server.
func (s *Server) Stop() {
	if s.cmd != nil {
		_ = s.cmd.Process.Signal(os.Interrupt)
		s.draining.Wait()
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}

// URL is the address of a database, with the Password.
func (s *Server) URL(database string) string {
	return "postgres://owner:" + Password + "@/" + database + "?port=5432&host=" + s.dir
}

// Try runs SQL, and returns its rows a line each, with | between fields.
func (s *Server) Try(database, sql string) (string, error) {
	conn, err := pgconn.Connect(s.t.Context(), s.URL(database))
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close(s.t.Context()) }()
	results, err := conn.Exec(s.t.Context(), sql).ReadAll()
	var text strings.Builder
	for _, result := range results {
		for _, row := range result.Rows {
			for i, field := range row {
				if i > 0 {
					text.WriteByte('|')
				}
				text.Write(field)
			}
			text.WriteByte('\n')
		}
	}
	return text.String(), err
}

// Query is Try for SQL that must work.
func (s *Server) Query(database, sql string) string {
	s.t.Helper()
	text, err := s.Try(database, sql)
	s.must(err)
	return text
}
