// Bench measures Limbic, using the programs that were built beside it.
package main

import (
	"os"

	"github.com/alecthomas/kong"
)

const exitUsage = 2

func main() {
	var cli struct{}
	parser := kong.Must(&cli, kong.Name("bench"), kong.Description("Measures Limbic, using the programs that were built beside it."))
	if _, err := parser.Parse(os.Args[1:]); err != nil {
		parser.Errorf("%v; see `bench --help`", err)
		os.Exit(exitUsage)
	}
}
