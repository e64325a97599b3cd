package session

import (
	"os"
	"path/filepath"
	"time"

	"limbic/limb/host/statefile"
)

const (
	// refReserve is how far ahead of its session a counter is saved, so that it is seldom written.
	refReserve = 500
	counterAge = 7 * 24 * time.Hour // after which an unused one is dropped
)

// counters is a folder with each session's last ref, in a file of its name. A caller can outlive the
// limb, and must not be given its old refs for new elements. A failure here is not worth a command's.
type counters string

func openCounters(home string) counters {
	dir := filepath.Join(home, "refs")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > counterAge {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return counters(dir)
}

type counter struct {
	Version int    `json:"version"`
	Last    uint32 `json:"last"`
}

func (c counters) load(session string) uint64 {
	var saved counter
	_ = statefile.Load(filepath.Join(string(c), session), 1, &saved)
	return uint64(saved.Last)
}

func (c counters) save(session string, last uint64) {
	_ = os.MkdirAll(string(c), 0o700)
	_ = statefile.Save(filepath.Join(string(c), session), counter{1, uint32(last)})
}
