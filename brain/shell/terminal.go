package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"unicode/utf8"

	"golang.org/x/term"

	"limbic/protocol/wire"
)

const (
	prompt = "limbic> "
	// editorLimit is the length in characters past which the line editor drops keys without a word.
	editorLimit = 4096
)

func (s *Shell) converse(ctx context.Context) int {
	past, err := loadHistory(s.Home)
	if err != nil {
		fmt.Fprintln(os.Stderr, "brain: history is not kept:", err)
	}
	// The prompt goes to stderr, so that answers alone can be sent to a file.
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{&keyboard{in: os.Stdin}, os.Stderr}, prompt)
	editor.History = past
	editor.AutoCompleteCallback = func(text string, at int, key rune) (string, int, bool) {
		if key != '\t' {
			return "", 0, false
		}
		head, choices := s.complete(ctx, text[:at])
		if choices != "" {
			_, _ = fmt.Fprintln(editor, choices) // a broken terminal ends the next read
		}
		return head + text[at:], len(head), true
	}
	fmt.Fprintf(os.Stderr, "Session %s. Tab completes; help lists the commands.\n", s.Session)
	for {
		text, err := readLine(ctx, editor)
		var l line
		switch {
		case errors.Is(err, io.EOF):
			fmt.Fprintln(os.Stderr)
			return 0
		case err == nil:
			l, err = s.translate(text)
		case !wire.Is(err, wire.TooLarge):
			return s.Brain.Fail(err)
		}
		if l.quit {
			return 0
		}
		command, stop := signal.NotifyContext(ctx, os.Interrupt)
		s.carryOut(command, l, err)
		stop()
		if err == nil && l.public(func() []string { return s.Brain.Names(ctx, Limbs) }) {
			if err := past.keep(text); err != nil {
				fmt.Fprintln(os.Stderr, "brain: history is not kept:", err)
			}
		}
	}
}

// readLine has the terminal raw only while a line is edited, so that Ctrl+C is a signal while a command runs.
func readLine(ctx context.Context, editor *term.Terminal) (string, error) {
	fd := int(os.Stdin.Fd())
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, cooked) }() // it fails only if the terminal is gone
	if width, height, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
		_ = editor.SetSize(width, height) // as above
	}
	editor.SetBracketedPasteMode(true) // a pasted tab is text
	defer editor.SetBracketedPasteMode(false)
	return await(ctx, func() (string, error) {
		text, err := editor.ReadLine()
		if utf8.RuneCountInString(text) == editorLimit {
			return "", wire.Errorf(wire.TooLarge, "the line was cut at %d characters, so it was not run", editorLimit).Then("pipe it in as a script")
		} else if errors.Is(err, term.ErrPasteIndicator) {
			err = nil
		}
		return text, err
	})
}

// keyboard turns Ctrl+C, which the editor takes for the end of input, into the keys that erase the line.
type keyboard struct {
	in      io.Reader
	pending bytes.Buffer
}

func (k *keyboard) Read(p []byte) (int, error) {
	const ctrlC, ctrlE, ctrlU = "\x03", "\x05", "\x15"
	if k.pending.Len() == 0 {
		n, err := k.in.Read(p)
		if n == 0 {
			return 0, err
		}
		k.pending.Write(bytes.ReplaceAll(p[:n], []byte(ctrlC), []byte(ctrlE+ctrlU)))
	}
	return k.pending.Read(p)
}
