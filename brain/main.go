// Brain is Limbic's command line, its MCP server and its daemon.
package main

import (
	"os"

	"limbic/brain/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
