package nl

import "limbic/protocol/wire"

// Parse reads one sentence.
func Parse(string, Options) (Command, error) {
	return Command{}, wire.Errorf(wire.Unclear, "the sentence is not a known command").Then("write a URI")
}
