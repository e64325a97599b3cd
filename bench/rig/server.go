package rig

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

const patience = 20 * time.Second // for a server to be ready, and again to stop

// Server is a program that runs until it is stopped.
type Server struct {
	Ready   string // what it printed after "ready"
	Process *os.Process
	Log     Buffer // its stderr

	ended chan struct{}
	err   error
}

// Serve starts one of Limbic's programs and waits for its ready line. ctx bounds only that wait.
func (m Machine) Serve(ctx context.Context, program string, args ...string) (*Server, error) {
	cmd := m.Command(context.WithoutCancel(ctx), append([]string{m.Program(program)}, args...)...)
	s, line, err := Start(ctx, cmd)
	if err != nil {
		return nil, err
	}
	rest, ready := strings.CutPrefix(line, "ready")
	if !ready {
		return nil, errors.Join(fmt.Errorf("%s printed %q in place of ready", program, line), s.Stop())
	}
	s.Ready = strings.TrimSpace(rest)
	return s, nil
}

// Start starts any program, and returns the first line that it prints.
func Start(ctx context.Context, cmd *exec.Cmd) (*Server, string, error) {
	s := &Server{ended: make(chan struct{})}
	out, stdout := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, &s.Log, time.Second
	if err := cmd.Start(); err != nil {
		return nil, "", err
	}
	s.Process = cmd.Process
	go func() {
		s.err = cmd.Wait()
		_ = stdout.Close()
		close(s.ended)
	}()
	first := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(out).ReadString('\n')
		first <- line
		_, _ = io.Copy(io.Discard, out)
	}()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case line := <-first:
		if line != "" {
			return s, strings.TrimSpace(line), nil
		}
	case <-ctx.Done():
	}
	err := s.Stop()
	return nil, "", fmt.Errorf("%s did not get ready (%v): %s", cmd.Args[0], errors.Join(err, ctx.Err()), s.Log.String())
}

// Stop sends SIGTERM and waits. It fails unless the program ends cleanly, or was killed before.
func (s *Server) Stop() error {
	_ = s.Process.Signal(syscall.SIGTERM) // it may have ended
	select {
	case <-s.ended:
		return s.err
	case <-time.After(patience):
		s.Kill()
		return fmt.Errorf("still running %v after SIGTERM", patience)
	}
}

// Kill sends SIGKILL and waits.
func (s *Server) Kill() {
	_ = s.Process.Kill() // it may have ended
	<-s.ended
	s.err = nil
}

// ResidentMB returns the program's resident memory, on Linux, in millions of bytes.
func (s *Server) ResidentMB() (float64, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", s.Process.Pid))
	if err != nil {
		return 0, err
	}
	var all, resident int
	_, err = fmt.Sscan(string(statm), &all, &resident)
	return float64(resident*os.Getpagesize()) / 1e6, err
}

// Buffer holds a program's output, and may be read while that grows.
type Buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}
