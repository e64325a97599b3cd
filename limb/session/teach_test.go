package session

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"limbic/drivers/surface"
	"limbic/limb/reflex"
)

func TestARecordingEndsByItselfAndKeepsItsSteps(t *testing.T) {
	for _, tt := range []struct {
		heeded bool
		lasts  time.Duration
		why    string
	}{{false, lease, "nobody asked"}, {true, maxRecording, "may last"}} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			var watched time.Duration
			r := record(t.Context(), func(ctx context.Context, tell func(surface.Deed)) error {
				tell(surface.Deed{Act: surface.Visited, Text: "http://localhost/"})
				<-ctx.Done()
				watched = time.Since(began)
				return nil
			}, reflex.NewSession(&reflex.Secrets{}, 0).NewLesson(false, ""))
			for tt.heeded && r.report(0).Fields["ended"] == nil {
				r.await(t.Context(), 1)
			}
			<-r.done
			r.end()
			if said := fmt.Sprint(r.report(0).Fields); watched != tt.lasts || !strings.Contains(said, tt.why) || !strings.Contains(said, "http://localhost/") {
				t.Errorf("it watched for %v, want %v, and said %s", watched, tt.lasts, said)
			}
		})
	}
}
