package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"limbic/protocol/wire"
)

func TestParse(t *testing.T) {
	p, err := Parse(" xterm, http://localhost:*,,xterm ")
	if err != nil || !slices.Equal(p.Trust, []string{"http://localhost:*", "xterm"}) {
		t.Errorf("got %v, %v", p, err)
	}
	if p, err = Parse("xterm,localhost:8080"); !wire.Is(err, wire.BadRequest) || !strings.Contains(err.Error(), `LIMBIC_TRUST: "localhost:8080"`) || p.Trust != nil {
		t.Errorf("got %v, %v", p, err)
	}
	var many strings.Builder
	for i := range MaxTrust + 1 {
		fmt.Fprintf(&many, "app%d,", i)
	}
	if _, err := Parse(many.String()); !wire.Is(err, wire.TooLarge) {
		t.Errorf("too many: %v", err)
	}
}
