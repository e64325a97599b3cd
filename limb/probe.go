package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"limbic/limb/probe"
)

type probeCommand struct {
	JSON    bool
	Browser string
}

func (c *probeCommand) declare(o options) {
	o.toggle(&c.JSON, "json", "Print one JSON object.")
	o.text(&c.Browser, "browser", "PATH", "The Chrome, Chromium or Edge to look for.")
}

// Run prints what this machine can do.
func (c *probeCommand) Run(ctx context.Context, f folder, _ []string) error {
	report := probe.Machine(ctx, probe.Config{Home: string(f), Browser: c.Browser})
	if c.JSON {
		return json.NewEncoder(os.Stdout).Encode(report)
	}
	_, err := fmt.Println(strings.TrimSuffix(report.String(), "\n"))
	return err
}
