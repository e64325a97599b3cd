package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"limbic/brain/daemon"
	"limbic/brain/fleet"
	"limbic/brain/suite"
	"limbic/protocol/catalog"
	"limbic/protocol/home"
	"limbic/protocol/wire"
)

// brain is where a suite runs: the home's daemon, or a brain in this process.
type brain interface {
	do(ctx context.Context, command daemon.Command) wire.Result
	put(ctx context.Context, body io.Reader) (wire.Artifact, error)
	get(ctx context.Context, sha string) ([]byte, error)
	close() error
}

// openBrain starts no daemon.
func openBrain(ctx context.Context, cases []suite.Case, on string) (brain, error) {
	settings, err := daemon.ReadSettings(nil)
	if err != nil {
		return nil, err
	}
	dir, err := home.Path()
	if err != nil {
		return nil, err
	}
	if status, err := daemon.Running(ctx, dir); err != nil {
		return nil, err
	} else if status != nil {
		return running{&daemon.Client{Home: dir, Settings: settings}}, nil
	} else if on != "" && on != fleet.Local && !strings.HasPrefix(on, fleet.Local+".") {
		// Even "all" is refused: a pass on this machine alone would read as a pass on the fleet.
		return nil, wire.Errorf(wire.Offline, "--on needs the brain that knows those limbs, and none is running for %s", dir).Then("start brain serve, or leave --on out")
	}
	return openOwn(ctx, settings, cases)
}

type running struct{ *daemon.Client }

func (b running) do(ctx context.Context, command daemon.Command) (result wire.Result) {
	b.Do(ctx, command, func(r wire.Result) { result = r })
	return result
}

func (b running) put(ctx context.Context, body io.Reader) (wire.Artifact, error) {
	return b.PutArtifact(ctx, suite.JSONFile, body)
}

func (b running) get(ctx context.Context, sha string) (data []byte, err error) {
	// The client would start a daemon in the place of one that has just been stopped.
	if status, err := daemon.Running(ctx, b.Home); err != nil || status == nil {
		return nil, wire.Errorf(wire.Offline, "it was stopped")
	}
	err = b.GetArtifact(ctx, sha, func(file wire.Artifact) (err error) {
		data, err = io.ReadAll(file.Body)
		return err
	})
	return data, err
}

func (b running) close() error {
	b.Close()
	return nil
}

// own is a brain in a throwaway folder, which nothing else can reach.
type own struct {
	*daemon.Brain
	dir string
}

func openOwn(ctx context.Context, settings daemon.Settings, cases []suite.Case) (_ brain, err error) {
	b := own{}
	if b.dir, err = os.MkdirTemp("", "limbic-bench-"); err != nil {
		return nil, err
	}
	state, files := filepath.Join(b.dir, "home"), filepath.Join(b.dir, "files")
	for _, name := range []string{daemon.Listen, daemon.Relay, daemon.NoLocal, daemon.Postgres} {
		delete(settings, name)
	}
	if _, chosen := settings[daemon.Headless]; !chosen {
		settings[daemon.Headless] = "true"
	}
	grants, _ := catalog.ParseGrants(settings[daemon.Grants]) // ReadSettings has checked them
	settings[daemon.Grants] = strings.Join(slices.Concat(grants, suite.Grants(cases, files)), ",")
	if err = errors.Join(os.Mkdir(state, 0o700), os.Mkdir(files, 0o700)); err == nil {
		b.Brain, err = daemon.Open(ctx, state, settings, slog.New(slog.DiscardHandler))
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(b.dir))
	}
	return b, nil
}

func (b own) do(ctx context.Context, command daemon.Command) wire.Result {
	command.Secrets = map[string]string{}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, catalog.SecretPrefix) {
			command.Secrets[name] = value
		}
	}
	return b.Do(ctx, command)[0]
}

func (b own) put(_ context.Context, body io.Reader) (wire.Artifact, error) {
	return b.Bus.PutArtifact("", "", body)
}

func (b own) get(_ context.Context, sha string) ([]byte, error) {
	file, err := b.Bus.OpenArtifact(sha)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(file.Body)
	return data, errors.Join(err, file.Body.Close())
}

func (b own) close() error { return errors.Join(b.Close(), os.RemoveAll(b.dir)) }
