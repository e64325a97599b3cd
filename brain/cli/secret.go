package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"limbic/brain/daemon"
	"limbic/brain/vault"
	"limbic/brain/views"
	"limbic/protocol/scrub"
	"limbic/protocol/wire"
)

// passphraseVariable gives backup and restore their passphrase where there is no terminal to ask at.
const passphraseVariable = "LIMBIC_BACKUP_PASSPHRASE"

type secretCmd struct {
	List secretListCmd `cmd:"" default:"1" help:"List the secrets' names, and where each may be typed."`
	Set  secretSetCmd  `cmd:"" help:"Store a secret. Its value is read from stdin, or asked for."`
	Rm   secretRmCmd   `cmd:"" help:"Delete a secret, or let a LIMBIC_SECRET_ variable be bound afresh."`
}

type secretSetCmd struct {
	Name   string   `arg:"" help:"What commands will call it, as secret=NAME."`
	Stray  []string `arg:"" optional:"" hidden:""` // caught here, so that no error repeats a value
	Origin []string `required:"" placeholder:"ORIGIN|APP" help:"Where it may be typed, such as https://example.com. Repeat it for several." env:"LIMBIC_VAULT_ORIGIN"`
	TOTP   bool     `name:"totp" help:"The value is a seed, in base32 or as an otpauth:// address, and its current code is what is typed." env:"LIMBIC_VAULT_TOTP"`
}

func (c *secretSetCmd) Run(a *app) error {
	if c.Stray != nil {
		return wire.Errorf(wire.BadRequest, "the value cannot be an argument, which other programs and the shell's history can read").Then("give it on stdin, or leave it out to be asked")
	}
	s := vault.Secret{Listing: vault.Listing{Name: c.Name, Origins: c.Origin, TOTP: c.TOTP}}
	err := s.Listing.Check()
	if err == nil {
		s.Value, err = readValue(a.ctx, "Value of "+c.Name)
	}
	if err == nil {
		err = s.Check()
	}
	if err != nil {
		return err
	}
	brain, err := client(nil)
	if err != nil {
		return err
	}
	defer brain.Close()
	news, err := brain.SetSecret(a.ctx, s)
	if err != nil {
		return err
	}
	a.done(fmt.Sprintf("stored %s for %s", s.Name, strings.Join(s.Origins, ", ")), map[string]any{"secret": s.Listing})
	if news != "" {
		a.warn(news)
	}
	if len(s.Value) < scrub.MinSecret {
		a.warn("a value this short cannot be told from other text, so it will show if a page repeats it")
	}
	for _, origin := range s.Origins {
		if !strings.Contains(origin, "://") && strings.Count(origin, ".") > 0 {
			a.warn(fmt.Sprintf("%s is taken as an application's name; for a site, write https://%[1]s", origin))
		}
	}
	return nil
}

// readValue takes all of stdin but a byte order mark and one line ending, or asks at a terminal.
func readValue(ctx context.Context, prompt string) (string, error) {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return askHidden(ctx, prompt)
	}
	data, err := unlessDone(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, vault.MaxValue+6)) })
	data = strings.TrimPrefix(data, "\ufeff")
	if line, ended := strings.CutSuffix(data, "\n"); ended {
		return strings.TrimSuffix(line, "\r"), err
	}
	return data, err
}

// askHidden reads a line at the terminal without showing it.
func askHidden(ctx context.Context, prompt string) (string, error) {
	fd := int(os.Stdin.Fd())
	shown, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, shown) }() // after an interrupt, the read never does
	defer fmt.Fprintln(os.Stderr)
	fmt.Fprint(os.Stderr, prompt+": ")
	return unlessDone(ctx, func() ([]byte, error) { return term.ReadPassword(fd) })
}

// unlessDone gives up on a read of stdin when ctx ends. The read then ends with the program.
func unlessDone(ctx context.Context, read func() ([]byte, error)) (string, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return string(data), err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

type secretListCmd struct{}

func (secretListCmd) Run(a *app, brain *daemon.Client) error {
	list, err := brain.Secrets(a.ctx)
	if err != nil {
		return err
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, l := range list {
		places := views.Line(strings.Join(l.Origins, ", "), 2000)
		if l.TOTP {
			places += " (one-time codes)"
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\n", l.Name, places) // into memory
	}
	if _ = table.Flush(); len(list) == 0 {
		out.WriteString("the vault is empty; brain secret set NAME --origin ORIGIN adds a secret")
	}
	a.done(strings.TrimSpace(out.String()), map[string]any{"secrets": list})
	return nil
}

type secretRmCmd struct {
	Name string `arg:"" help:"The secret's name."`
}

func (c *secretRmCmd) Run(a *app, brain *daemon.Client) error {
	if err := brain.RemoveSecret(a.ctx, c.Name); err != nil {
		return err
	}
	a.done("removed "+c.Name, map[string]any{"name": c.Name})
	return nil
}

// carrier takes the vault's key into a backup or out of one. A new passphrase is asked for twice.
func (a *app) carrier(isNew bool) vault.Carrier {
	c := vault.Carrier{KeyFile: os.Getenv(vault.KeyVariable), Passphrase: func() (string, error) {
		if given := os.Getenv(passphraseVariable); given != "" || !term.IsTerminal(int(os.Stdin.Fd())) {
			return given, nil
		}
		first, err := askHidden(a.ctx, "Passphrase for the backup's secrets")
		if err != nil || first == "" || !isNew {
			return first, err
		}
		second, err := askHidden(a.ctx, "Once more")
		if err == nil && second != first {
			err = wire.Errorf(wire.BadRequest, "the passphrases differ").Then("run it again")
		}
		return first, err
	}}
	if path, err := filepath.Abs(c.KeyFile); err == nil && c.KeyFile != "" {
		c.KeyFile = path
	}
	return c
}
