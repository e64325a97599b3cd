package journal

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"limbic/protocol/chain"
)

func wantBad(t *testing.T, what string, err error, seq uint64) {
	t.Helper()
	if damage, ok := errors.AsType[*chain.Damage](err); !ok || damage.Seq != seq {
		t.Errorf("%s: got %v, want first bad seq %d", what, err, seq)
	}
}

// closedStore returns the path of a journal of n records: a pending command
// with a once key, then notes.
func closedStore(t testing.TB, n int) string {
	home := t.TempDir()
	j := open(t, home)
	add(t, j, Entry{Kind: KindCommand, ID: "id", Once: "once"})
	fill(t, j, n-1)
	check(t, j.Close())
	return filepath.Join(home, FileName)
}

func tamper(t *testing.T, path string, edit func(store) error) {
	db, err := bolt.Open(path, 0o600, nil)
	check(t, err)
	check(t, errors.Join(transact(db.Update, edit), db.Close()))
}

func (s store) line(seq uint64) []byte { return bytes.Clone(s.records.Get(seqKey(seq))) }

func TestTamperedStore(t *testing.T) {
	forger := chain.NewKey(otherKey)
	edit := func(seq uint64) func(store) error {
		return func(s store) error {
			return s.records.Put(seqKey(seq), bytes.Replace(s.line(seq), []byte("click"), []byte("clack"), 1))
		}
	}
	cut := func(s store) error { return errors.Join(s.records.Delete(seqKey(5)), s.records.Delete(seqKey(6))) }
	for _, tt := range []struct {
		name      string
		edit      func(store) error
		bad       uint64
		opens     bool
		notInLine bool // an export has no keys or indexes
	}{
		{name: "edit", edit: edit(3), bad: 3, opens: true},
		{name: "edit of the last", edit: edit(6), bad: 6},
		{name: "removal", bad: 2, opens: true, edit: func(s store) error { return s.records.Delete(seqKey(2)) }},
		{name: "swap", bad: 2, opens: true, edit: func(s store) error {
			a, b := s.line(2), s.line(4)
			return errors.Join(s.records.Put(seqKey(2), b), s.records.Put(seqKey(4), a))
		}},
		{name: "payload dropped", bad: 3, opens: true, edit: func(s store) error {
			r, err := s.record(3, nil)
			return errors.Join(err, s.records.Put(seqKey(3), r.Drop().AppendLine(nil)))
		}},
		{name: "cut", edit: cut, bad: 5},
		{name: "cut with the head", bad: 5, edit: func(s store) error { return errors.Join(cut(s), s.meta.Delete(headKey)) }},
		{name: "cut and signed anew", bad: 5, edit: func(s store) error {
			r, err := s.record(4, nil)
			return errors.Join(err, cut(s), s.meta.Put(headKey, forger.Sign(chain.Head{Last: 4, Prev: r.Hash}).AppendLine(nil)))
		}},
		{name: "edit with hashes recomputed", bad: 3, edit: func(s store) error {
			prev, err := s.record(2, nil)
			for seq := uint64(3); seq <= 6; seq++ {
				r, _ := s.record(seq, nil)
				prev = forger.Seal(prev.Hash, r.Header, r.Salt, []byte("{}"))
				err = errors.Join(err, s.records.Put(seqKey(seq), prev.AppendLine(nil)))
			}
			return err
		}},
		{name: "addition", bad: 7, edit: func(s store) error { return s.records.Put(seqKey(7), s.line(6)) }},
		{name: "moved key", bad: 1, opens: true, notInLine: true, edit: func(s store) error {
			return errors.Join(s.records.Put(seqKey(0), s.line(1)), s.records.Delete(seqKey(1)))
		}},
		{name: "pending index", bad: 1, opens: true, notInLine: true, edit: func(s store) error { return s.pending.Delete(indexKey("id")) }},
		{name: "false pending", bad: 4, opens: true, notInLine: true, edit: func(s store) error { return s.pending.Put(indexKey("x"), seqKey(4)) }},
		{name: "once index", bad: 1, opens: true, notInLine: true, edit: func(s store) error { return s.once.Delete(append(indexKey("once"), seqKey(1)...)) }},
		{name: "no buckets", bad: 1, edit: func(s store) error {
			return errors.Join(s.meta.Tx().DeleteBucket(recordsBucket), s.meta.Tx().DeleteBucket(metaBucket))
		}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			path := closedStore(t, 6)
			tamper(t, path, tt.edit)
			before, err := os.ReadFile(path)
			check(t, err)
			_, err = VerifyFile(path, owner)
			wantBad(t, "VerifyFile", err, tt.bad)

			if !tt.opens {
				_, err := Open(filepath.Dir(path), testKey)
				wantBad(t, "Open", err, tt.bad)
				if after, err := os.ReadFile(path); err != nil || !bytes.Equal(before, after) {
					t.Errorf("the damaged store was changed (%v)", err)
				}
				return
			}
			j := open(t, filepath.Dir(path))
			add(t, j, Entry{Kind: "note"})
			_, err = j.Verify()
			wantBad(t, "Verify after an append", err, tt.bad)
			var export bytes.Buffer
			wantBad(t, "Export", j.Export(&export), tt.bad)
			if !tt.notInLine {
				_, err = VerifyExport(&export, owner)
				wantBad(t, "VerifyExport", err, tt.bad)
			}
		})
	}
}

func TestReadStopsAtDamage(t *testing.T) {
	path := closedStore(t, 6)
	tamper(t, path, func(s store) error { return s.records.Put(seqKey(3), s.line(4)) })
	j := open(t, filepath.Dir(path))
	if page, err := j.Read(0, 10); err != nil || len(page) != 2 {
		t.Errorf("got %v, %v; want the two sound records", seqs(page), err)
	}
	_, err := j.Last(10)
	wantBad(t, "Last", err, 3)
}

func TestWrongKeyAndNewerFormatAreRefused(t *testing.T) {
	path := closedStore(t, 2)
	if _, err := Open(filepath.Dir(path), otherKey); err == nil || !strings.Contains(err.Error(), "signed by key") {
		t.Errorf("Open with another key: %v", err)
	}
	tamper(t, path, func(s store) error { return s.meta.Put(versionKey, []byte("2")) })
	_, openErr := Open(filepath.Dir(path), testKey)
	_, verifyErr := VerifyFile(path, owner)
	if strings.Count(fmt.Sprint(openErr, verifyErr), "upgrade") != 2 {
		t.Errorf("got %v and %v, want advice to upgrade", openErr, verifyErr)
	}
	if _, err := VerifyFile(path+".absent", owner); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("VerifyFile of no file: %v", err)
	}
}

func TestFileChangedUnderTheDaemon(t *testing.T) {
	for name, tt := range map[string]struct {
		change func(path string, edited []byte) error
		bad    uint64
	}{
		"in place": {bad: 4, change: func(path string, edited []byte) error { return os.WriteFile(path, edited, 0o600) }},
		"replaced": {bad: 4, change: func(path string, edited []byte) error {
			return errors.Join(os.Remove(path), os.WriteFile(path, edited, 0o600))
		}},
		"emptied": {bad: 1, change: func(path string, _ []byte) error { return os.Truncate(path, 0) }},
		"removed": {bad: 1, change: func(path string, _ []byte) error { return os.Remove(path) }},
	} {
		path := closedStore(t, 6)
		j := open(t, filepath.Dir(path))
		data, err := os.ReadFile(path)
		check(t, err)
		check(t, tt.change(path, bytes.ReplaceAll(data, []byte(`{"n":2}`), []byte(`{"n":9}`))))
		_, err = j.Verify()
		wantBad(t, name, err, tt.bad)
		if _, err := j.Append(Entry{Kind: "note"}); err == nil && name != "in place" {
			t.Errorf("%s: an append was acknowledged", name)
		}
	}
}

// Whatever happens to the file's bytes, verifying and opening it must either
// find every record or give an error.
func TestDamagedFileNeverCrashesOrPasses(t *testing.T) {
	const n = 40
	path := closedStore(t, n)
	sound, err := os.ReadFile(path)
	check(t, err)
	pageSize := os.Getpagesize()
	sound = sound[:min(len(sound), (len(bytes.TrimRight(sound, "\x00"))/pageSize+1)*pageSize)]
	pages := len(sound) / pageSize

	failures := 0
	try := func(what string, data []byte) {
		check(t, os.WriteFile(path, data, 0o600))
		report, err := VerifyFile(path, owner)
		_, isDamage := errors.AsType[*chain.Damage](err)
		if err == nil && report.Records != n || err != nil && !isDamage && !strings.Contains(err.Error(), "upgrade") {
			t.Errorf("%s: VerifyFile gave %d records, %v", what, report.Records, err)
		}
		if err != nil {
			failures++
		}
		j, openErr := Open(filepath.Dir(path), testKey)
		if errors.Is(openErr, ErrInUse) {
			t.Fatalf("%s: a lock was left behind", what)
		} else if openErr != nil {
			return
		}
		_, _ = j.Append(Entry{Kind: "note"})
		check(t, j.Close())
		if after, afterErr := VerifyFile(path, owner); afterErr == nil && after.Records <= n && err != nil {
			t.Errorf("%s: opening hid this: %v", what, err)
		}
	}
	for size := 0; size < len(sound); size += pageSize / 2 {
		try(fmt.Sprint("cut to ", size), sound[:size])
	}
	random := rand.New(rand.NewPCG(1, 2))
	for page := range pages {
		start := page * pageSize
		looped := bytes.Clone(sound)
		native.PutUint16(looped[start+8:], branchPage)
		native.PutUint64(looped[start+pageHeader+8:], uint64(page))
		try(fmt.Sprint("page ", page, " as its own child"), looped)
		try(fmt.Sprint("page ", page, " zeroed"), slices.Concat(sound[:start], make([]byte, pageSize), sound[start+pageSize:]))
		for range 20 {
			data, at, value := bytes.Clone(sound), start+random.IntN(128), byte(random.IntN(256)>>random.IntN(8))
			data[at] = value
			try(fmt.Sprint("byte ", at, " set to ", value), data)
		}
	}
	if failures < pages {
		t.Errorf("only %d changes did damage, so the test proves little", failures)
	}
}

func TestExport(t *testing.T) {
	j := open(t, t.TempDir())
	fill(t, j, 4)
	var out strings.Builder
	check(t, j.Export(&out))
	clean := out.String()
	lines := slices.Collect(strings.Lines(clean))

	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF and BOM":     "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"blank lines":      "\uFEFF\n" + strings.ReplaceAll(clean, "\n", "\n\n \t\r\n"),
		"no final newline": strings.TrimSuffix(clean, "\n"),
	} {
		report, err := VerifyExport(strings.NewReader(text), chain.Trust{})
		if err != nil || report.Records != 4 || !report.Signer.Equal(testKey.Public()) {
			t.Errorf("%s: got %+v, %v", name, report, err)
		}
	}
	for name, tt := range map[string]struct {
		text string
		bad  uint64
	}{
		"empty":           {"", 1},
		"no head":         {strings.Join(lines[:4], ""), 5},
		"cut in a line":   {lines[0] + lines[1][:50], 2},
		"cut to the head": {lines[0] + lines[4], 2},
		"head moved up":   {strings.Join(lines[:3], "") + lines[4] + lines[3], 4},
		"two heads":       {clean + lines[4], 5},
		"text after":      {clean + "ok\n", 5},
		"added field":     {strings.Replace(clean, `"seq":3,`, `"seq":3,"approved":true,`, 1), 3},
		"endless line":    {lines[0] + strings.Repeat("x", maxLine+1), 2},
	} {
		_, err := VerifyExport(strings.NewReader(tt.text), owner)
		wantBad(t, name, err, tt.bad)
	}
}

func FuzzVerifyFile(f *testing.F) {
	sound, err := os.ReadFile(closedStore(f, 20))
	check(f, err)
	path := filepath.Join(f.TempDir(), FileName)
	f.Add(uint8(4), uint8(8), []byte{1})
	f.Fuzz(func(t *testing.T, page, offset uint8, patch []byte) {
		data := bytes.Clone(sound)
		copy(data[(int(page)*os.Getpagesize()+int(offset))%len(data):], patch)
		check(t, os.WriteFile(path, data, 0o600))
		if report, err := VerifyFile(path, owner); err == nil && report.Records != 20 {
			t.Errorf("verified with %d records", report.Records)
		}
	})
}
