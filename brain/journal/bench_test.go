package journal

import (
	"crypto/rand"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	benchRecords = flag.Int("records", 20_000, "how many records the benchmarks start with")
	benchPayload = fmt.Appendf(nil, `{"status":"ok","seen":%q}`, strings.Repeat("x", 200))
)

// BenchmarkCommand is the two appends of a command that has the journal to itself.
func BenchmarkCommand(b *testing.B) {
	j := open(b, b.TempDir())
	fill(b, j, *benchRecords)
	var took []time.Duration
	for b.Loop() {
		start, e := time.Now(), Entry{URI: "browser://page/click", Limb: "laptop", ID: rand.Text(), Payload: benchPayload}
		for _, e.Kind = range []string{KindCommand, KindResult} {
			add(b, j, e)
		}
		took = append(took, time.Since(start))
	}
	slices.Sort(took)
	b.ReportMetric(float64(took[len(took)/2].Microseconds()), "median-µs")
}

// BenchmarkGroupCommit has 256 callers append at once.
func BenchmarkGroupCommit(b *testing.B) {
	j := open(b, b.TempDir())
	b.SetParallelism(max(1, 256/runtime.GOMAXPROCS(0)))
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := j.Append(Entry{Kind: "note", Payload: benchPayload}); err != nil {
				b.Error(err)
			}
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "records/s")
}

func BenchmarkLongJournal(b *testing.B) {
	path := closedStore(b, *benchRecords)
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			check(b, open(b, strings.TrimSuffix(path, FileName)).Close())
		}
	})
	b.Run("verify", func(b *testing.B) {
		for b.Loop() {
			_, err := VerifyFile(path, owner)
			check(b, err)
		}
		b.ReportMetric(float64(b.N**benchRecords)/b.Elapsed().Seconds(), "records/s")
	})
}
