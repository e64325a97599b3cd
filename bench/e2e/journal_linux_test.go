package e2e

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.etcd.io/bbolt"

	"limbic/brain/daemon"
	"limbic/drivers/drivertest"
	"limbic/protocol/link"
	"limbic/protocol/wire"
)

func TestVerifyNamesTheFirstBadRecord(t *testing.T) {
	brain := newMachine(t)
	server := brain.serve("brain")
	for range 5 {
		brain.do("runtime://link/ping")
	}
	export := bytes.SplitAfter([]byte(brain.run("brain", "log", "export")), []byte("\n"))
	records, head := export[:len(export)-2], export[len(export)-2]
	must(t, server.Stop())
	store, err := os.ReadFile(brain.State("journal.db"))
	must(t, err)

	// A record that is gone is nil.
	for _, tt := range []struct {
		name   string
		damage func(r [][]byte)
		bad    int
	}{
		{"untouched", func([][]byte) {}, 0},
		{"edit", func(r [][]byte) { r[3] = bytes.Replace(r[3], []byte("link/ping"), []byte("link/pong"), 1) }, 4},
		{"edit of a payload", func(r [][]byte) { r[3] = bytes.Replace(r[3], []byte(`"payload":{`), []byte(`"payload":{"a":1,`), 1) }, 4},
		{"removal", func(r [][]byte) { r[4] = nil }, 5},
		{"swap", func(r [][]byte) { r[5], r[6] = r[6], r[5] }, 6},
		{"cut-off end", func(r [][]byte) { clear(r[7:]) }, 8},
	} {
		t.Run(tt.name, func(t *testing.T) {
			brain := machine{brain.Machine, t}
			damaged := slices.Clone(records)
			tt.damage(damaged)

			must(t, os.WriteFile(brain.State("journal.db"), store, 0o600))
			file := filepath.Join(t.TempDir(), "export.jsonl")
			must(t, os.WriteFile(file, append(bytes.Join(damaged, nil), head...), 0o600))
			verifies(brain, tt.bad, "--file", file)

			rewriteStore(t, brain.State("journal.db"), damaged)
			verifies(brain, tt.bad)
		})
	}
	t.Run("export without its head", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "export.jsonl")
		must(t, os.WriteFile(file, bytes.Join(records[:7], nil), 0o600))
		verifies(machine{brain.Machine, t}, 8, "--file", file)
	})
}

func rewriteStore(t *testing.T, path string, records [][]byte) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: patience})
	must(t, err)
	must(t, errors.Join(db.Update(func(tx *bbolt.Tx) (err error) {
		bucket := tx.Bucket([]byte("records"))
		for i, line := range records {
			if key := binary.BigEndian.AppendUint64(nil, uint64(i+1)); line == nil {
				err = errors.Join(err, bucket.Delete(key))
			} else {
				err = errors.Join(err, bucket.Put(key, bytes.TrimSpace(line)))
			}
		}
		return err
	}), db.Close()))
}

// verifies checks that verify names bad as the first bad seq or, for 0, passes.
func verifies(brain machine, bad int, args ...string) {
	t := brain.t
	t.Helper()
	args = append([]string{"brain", "log", "verify"}, args...)
	if bad == 0 {
		contains(t, brain.run(args[0], args[1], args[2:]...), "ok: ")
		return
	}
	brain.refuses(append(args, "--json"), `"damaged"`, fmt.Sprintf(`"seq":%d,`, bad))
}

func TestKilledBrainKeepsWhatItAcknowledged(t *testing.T) {
	const rounds, callers, perRound = 3, 16, 500
	s := linked(t)
	var mu sync.Mutex
	var got []wire.Result
	for range rounds {
		s.brain.awaitRoute(link.RelayQUIC)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		enough := len(got) + perRound
		client := &daemon.Client{Home: s.brain.State()}
		var load sync.WaitGroup
		for range callers {
			load.Go(func() {
				for ctx.Err() == nil {
					client.Do(ctx, daemon.Command{URI: pingURI, Session: "default"}, func(r wire.Result) {
						mu.Lock()
						defer mu.Unlock()
						if r.OK() || r.Seq != 0 { // any other is the client's own word that the brain is gone
							got = append(got, r)
						}
					})
				}
			})
		}
		drivertest.Until(t, "the load to build", func() bool { mu.Lock(); defer mu.Unlock(); return len(got) >= enough })
		s.brainServer.Kill()
		cancel()
		load.Wait()
		client.Close()
		verifies(s.brain, 0)
		s.startBrain()
	}

	verifies(s.brain, 0)
	kept := map[uint64]wire.Result{}
	for line := range strings.Lines(s.brain.run("brain", "log", "export")) {
		var record struct {
			Seq     uint64
			Kind    string
			Payload json.RawMessage
		}
		must(t, json.Unmarshal([]byte(line), &record))
		if record.Kind == "result" {
			var r wire.Result
			must(t, json.Unmarshal(record.Payload, &r))
			kept[record.Seq] = r
		}
	}
	for _, r := range got {
		// The time tells a result from a later one that took the seq of a lost record.
		if record := kept[r.Seq]; record.Status != r.Status || record.TookMS != r.TookMS {
			t.Fatalf("a caller got %+v, and the journal has %+v", r, record)
		}
		delete(kept, r.Seq)
	}
}
