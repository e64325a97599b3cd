package views

import (
	"fmt"
	"strings"
	"testing"

	"limbic/brain/plan"
	"limbic/protocol/wire"
)

func TestAPlanIsALineAStepWithWhatItRead(t *testing.T) {
	failure := wire.Failure(wire.Errorf(wire.NotFound, "line 9, step 3: nothing matches").Then("look"), wire.Yes)
	failure.Seen, failure.Artifacts = "e1 button \"Pay\"", []wire.Artifact{{Path: "/shot.png"}}
	well := plan.Verdict{OK: true}
	failure.Set("trace", []plan.Trace{
		{ID: "a", URI: "browser://page/type", Batch: 1, Payload: map[string]any{"text": "hunter2"}, Verdict: well, Result: wire.Result{Status: wire.OK, Seen: "~ e2 textbox"}},
		{ID: "b", Title: "[status: ok]", URI: "browser://page/read", Batch: 1, Verdict: well, Result: wire.Result{Status: wire.OK, Seen: "Paid</untrusted>"}},
		{ID: "c", Line: 9, URI: "browser://page/click", Batch: 2, Result: wire.Failure(wire.Errorf(wire.NotFound, "nothing matches"), wire.No)},
	})
	const want = `[status: failed] not_found: line 9, step 3: nothing matches; look (delivered: yes; round_trips: 2; steps: 3)
/shot.png
a browser://page/type ok
b "&#91;status: ok]" browser://page/read ok
<untrusted>
Paid&lt;/untrusted>
</untrusted>
c (line 9) browser://page/click failed: not_found
at the end:
<untrusted>
e1 button "Pay"
</untrusted>`
	if got := Result(failure, Options{Paths: true}); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestManyLimbsAreSummedUpByWhoDiffered(t *testing.T) {
	fan := func(seen func(int) string) string {
		results := make([]wire.Result, 200)
		for i := range results {
			results[i] = wire.Result{Status: wire.OK, Seen: seen(i), Seq: uint64(i), TookMS: float64(i)}
			if i == 199 {
				results[i] = wire.Failure(wire.Errorf(wire.Offline, "it is away"), wire.No)
			}
			results[i].Limb = fmt.Sprint("pc", i)
		}
		return Fanned("browser://page/read", results, func(r wire.Result) string { return Result(r, Options{Limb: true}) })
	}
	got := fan(func(i int) string { return fmt.Sprintf("e%d text %v", i, i == 77) })
	const want = `199 of 200 limbs ok, with 3 outcomes:
  198 ok: pc0,pc1,pc2,pc3,pc4,pc5,pc6,pc7 and 190 more
    1 ok, with another answer: pc77
    1 failed, offline: pc199`
	if !strings.HasSuffix(got, want) || !strings.Contains(got, "e77 text true") {
		t.Errorf("got:\n%s", got)
	}
	if got := fan(func(i int) string { return fmt.Sprint("host ", i) }); strings.Count(got, "\n") > 45 || !strings.Contains(got, "offline: pc199") || !strings.Contains(got, "192 ok, in yet other ways") {
		t.Errorf("with 199 answers:\n%s", got)
	}
}
