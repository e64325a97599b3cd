package bullets

import (
	"strings"
	"testing"

	"limbic/brain/plan"
)

func TestSteps(t *testing.T) {
	for markdown, want := range map[string]string{
		"Prose about `browser://page/click`.\n\n1. Open it: `browser://page/back`\n   - expect: url~a\n   - expect: `!text~b c`\n": `[{"title":"Open it","call":"browser://page/back","with":{"expect":["url~a","!text~b c"]},"line":12}]`,
		"- expect: text~“Paid”": `[{"call":"browser://page/wait_for","with":{"expect":["text~Paid"]},"line":10}]`,
		"- `input://lab/keyboard/type?text=a`\n- `runtime://link/ping`\n- expect: text~a": `{"call":"desktop://lab/screen/wait_for","with":{"expect":["text~a"]},"line":12}]`,
		"- `ui://chrome/element/find?name=a`\n- `runtime://link/ping`\n- expect: text~a":  `"browser://chrome/page/wait_for"`,
		"- `browser://page/type?text=a ← b <!-- c -->` ← d":                               `[{"call":"browser://page/type?text=a ← b <!-- c -->","line":10}]`,
		"- ``browser://page/type?text=a`b``":                                              "\"browser://page/type?text=a`b\"",
		"- Open the site\n- Pay":                                                          `"steps":null`,
		"- `browser://page/back`\n- Pay":                                                  "line 11: this item is neither",
	} {
		steps, err := Steps(markdown, 10)
		got := (&plan.Plan{Steps: steps}).JSON()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gave %s, want %s", markdown, got, want)
		}
	}
}
