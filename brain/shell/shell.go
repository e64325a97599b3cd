// Package shell reads commands from a person at a terminal, or from a script.
//
// It turns each line into the arguments of one of the brain's own commands, and
// keeps history and completes words. Running and printing are left to those commands.
package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"limbic/protocol/wire"
)

// maxScriptLine leaves room for the longest text with all of its bytes escaped.
const maxScriptLine = 4 * wire.MaxText

// Brain is the command line that a shell drives.
type Brain interface {
	// Run runs one command, and gives its exit status.
	Run(ctx context.Context, args []string) int
	// Fail reports an error of the shell's own, and gives its exit status.
	Fail(err error) int
	// Print shows the shell's own answer.
	Print(text string)
	// Names lists what exists of a kind, or nothing if that cannot be learnt at once.
	Names(ctx context.Context, kind Kind) []string
}

// Kind is a kind of thing that has a name.
type Kind int

// The kinds.
const (
	Limbs Kind = iota
	Processes
	Skills
	Scenarios
	Refs // those of the session's last answer that had any
)

// Shell is one run of the shell, all of it in one session.
type Shell struct {
	Brain   Brain
	Home    string
	Session string
}

// Run reads standard input until it ends or says quit, and gives the exit status.
// A script stops at its first failure, with that status, since later lines count on earlier ones.
func (s *Shell) Run(ctx context.Context) int {
	// The caller's context ends at the first Ctrl+C, and the shell must outlive that.
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // nor may one between two commands end it
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return s.converse(ctx)
	}
	ctx, stop = signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	return s.script(ctx, os.Stdin)
}

func (s *Shell) script(ctx context.Context, in io.Reader) int {
	lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxScriptLine)
	for n := 1; ; n++ {
		text, err := await(ctx, func() (string, error) {
			if lines.Scan() {
				return lines.Text(), nil
			} else if lines.Err() == nil {
				return "", io.EOF
			} else if errors.Is(lines.Err(), bufio.ErrTooLong) {
				return "", wire.Errorf(wire.TooLarge, "the line has more than %d bytes", maxScriptLine).Then("send less at a time")
			}
			return "", lines.Err()
		})
		var l line
		if errors.Is(err, io.EOF) {
			return 0
		} else if err == nil {
			l, err = s.translate(text)
		}
		if l.quit {
			return 0
		}
		if status := s.carryOut(ctx, l, err); status != 0 {
			fmt.Fprintf(os.Stderr, "brain: the script stopped at line %d\n", n)
			return status
		}
	}
}

// carryOut does what a line says, unless it could not be read, and gives the exit status.
func (s *Shell) carryOut(ctx context.Context, l line, err error) int {
	switch {
	case err != nil:
		return s.Brain.Fail(err)
	case l.answer != "":
		s.Brain.Print(l.answer)
	case l.args != nil:
		return s.Brain.Run(ctx, l.args)
	}
	return 0
}

// await gives up on read when ctx ends. A read of standard input cannot be
// stopped, so its goroutine is left to the end of the process, which follows at once.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return strings.TrimSpace(text), err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
