package runs

import (
	"testing"
	"time"

	"limbic/brain/plan"
	"limbic/protocol/wire"
)

func TestAnOldRunGoesOnOnlyWhenAskedTo(t *testing.T) {
	for _, tt := range []struct {
		age  time.Duration
		a    args
		want wire.Status
	}{{time.Minute, args{}, wire.OK}, {72 * time.Hour, args{}, wire.NeedsHuman}, {72 * time.Hour, args{Resume: true}, wire.OK}, {72 * time.Hour, args{Past: true}, wire.OK}} {
		record, got := Record{Open: true, Began: time.Now().Add(-tt.age)}, wire.OK
		if _, err := record.goOn(t.Context(), &plan.Plan{}, tt.a, true); err != nil {
			got = wire.Failure(err, wire.No).Status
		}
		if got != tt.want {
			t.Errorf("after %v with %+v it is %s, want %s", tt.age, tt.a, got, tt.want)
		}
	}
}
