package journal

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"limbic/protocol/chain"
)

var (
	testKey  = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, 32))
	otherKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, 32))
	owner    = chain.Owner(testKey)
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, home string) *Journal {
	t.Helper()
	j, err := Open(home, testKey)
	check(t, err)
	t.Cleanup(func() { check(t, j.Close()) })
	return j
}

func add(t testing.TB, j *Journal, e Entry) chain.Record {
	t.Helper()
	r, err := j.Append(e)
	check(t, err)
	return r
}

// fill appends n records, in as few commits as may be.
func fill(t testing.TB, j *Journal, n int) {
	t.Helper()
	for i := range n {
		req, err := newRequest(Entry{Kind: "note", URI: "browser://page/click", Limb: "laptop", Payload: fmt.Appendf(nil, `{"n":%d}`, i)})
		check(t, errors.Join(err, j.enqueue(req)))
		if len(j.queue) == MaxPage || i == n-1 {
			j.commitQueued()
			check(t, req.err)
		}
	}
}

func wantWhole(t testing.TB, j *Journal, records int) {
	t.Helper()
	if report, err := j.Verify(); err != nil || report.Records != uint64(records) {
		t.Fatalf("Verify: got %d records, %v; want %d", report.Records, err, records)
	}
}

func seqs(records []chain.Record) (all []uint64) {
	for _, r := range records {
		all = append(all, r.Seq)
	}
	return all
}

func TestConcurrentAppendsMakeOneChain(t *testing.T) {
	const writers, each = 32, 25
	home := t.TempDir()
	j := open(t, home)
	acknowledged := make([]chain.Record, writers*each)
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for i := range each {
				r, err := j.Append(Entry{Kind: KindCommand, ID: fmt.Sprint(w, "-", i)})
				if err != nil || r.ID != fmt.Sprint(w, "-", i) {
					t.Errorf("Append: got %+v, %v", r, err)
					return
				}
				acknowledged[r.Seq-1] = r
			}
		})
	}
	for range 5 {
		if _, err := j.Verify(); err != nil {
			t.Errorf("Verify during appends: %v", err)
		}
	}
	wg.Wait()
	check(t, j.Close())
	if _, err := j.Append(Entry{Kind: "note"}); !errors.Is(err, ErrClosed) {
		t.Errorf("Append after Close: %v", err)
	}

	j = open(t, home)
	stored, err := j.Last(writers * each)
	check(t, err)
	if !slices.EqualFunc(stored, acknowledged, func(a, b chain.Record) bool { return a.Hash == b.Hash }) {
		t.Error("the stored records are not those acknowledged")
	}
	add(t, j, Entry{Kind: "note"})
	wantWhole(t, j, writers*each+1)
}

func TestEntriesAreCheckedAndKeptOnOneLine(t *testing.T) {
	j := open(t, t.TempDir())
	for name, e := range map[string]Entry{
		"no kind":       {},
		"a head's kind": {Kind: chain.KindHead},
		"not JSON":      {Kind: "note", Payload: []byte("{")},
		"large payload": {Kind: "note", Payload: bytes.Repeat([]byte("1"), MaxPayload+1)},
		"large header":  {Kind: "note", URI: strings.Repeat("u", MaxHeader)},
	} {
		if _, err := j.Append(e); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	r := add(t, j, Entry{Kind: "note", URI: "a\n\xff", Payload: []byte("{\n \"a\": \"<\xff>\"\n}\n")})
	if r.URI != "a\n\uFFFD" || string(r.Payload) != "{\"a\":\"<\uFFFD>\"}" {
		t.Errorf("recorded %q, %q", r.URI, r.Payload)
	}
	wantWhole(t, j, 1)
}

func TestReadsArePaged(t *testing.T) {
	j := open(t, t.TempDir())
	const n = MaxPage + 10
	fill(t, j, n)
	for _, tt := range []struct{ after, limit, want int }{{0, n, MaxPage}, {3, 2, 2}, {n - 1, 5, 1}, {n, 5, 0}, {n + 9, 5, 0}} {
		page, err := j.Read(uint64(tt.after), tt.limit)
		if err != nil || len(page) != tt.want || tt.want > 0 && page[0].Seq != uint64(tt.after+1) {
			t.Errorf("Read(%d, %d): got %v, %v", tt.after, tt.limit, seqs(page), err)
		}
	}
	for ask, want := range map[int]int{-1: 0, 0: 0, 3: 3, 2 * n: n} {
		last, err := j.Last(ask)
		if err != nil || len(last) != want || want > 0 && last[want-1].Seq != n {
			t.Errorf("Last(%d): got %d records, %v", ask, len(last), err)
		}
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

// Growing the store waits for open read transactions, so this would deadlock if
// Export held one while it wrote.
func TestSlowExportHoldsNoWriter(t *testing.T) {
	j := open(t, t.TempDir())
	big := Entry{Kind: "note", Payload: fmt.Appendf(nil, "%q", strings.Repeat("x", maxPageBytes))}
	add(t, j, big)
	add(t, j, Entry{Kind: "note"})
	var out bytes.Buffer
	check(t, j.Export(writerFunc(func(b []byte) (int, error) {
		if out.Len() == 0 {
			add(t, j, big)
			add(t, j, big)
		}
		return out.Write(b)
	})))
	if report, err := VerifyExport(&out, owner); err != nil || report.Records != 4 {
		t.Errorf("got %+v, %v", report, err)
	}
	if err := j.Export(writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Export to a closed pipe: %v", err)
	}
}

func TestFollow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := open(t, t.TempDir())
		fill(t, j, 2)
		follow := func(ctx context.Context, got *[]uint64, end *error) {
			for r, err := range j.Follow(ctx, 1) {
				if *end = err; err == nil {
					*got = append(*got, r.Seq)
				}
			}
		}
		var (
			short, long       []uint64
			shortEnd, longEnd error
		)
		ctx, cancel := context.WithCancel(t.Context())
		go follow(ctx, &short, &shortEnd)
		go follow(t.Context(), &long, &longEnd)
		for _, then := range []func(){cancel, func() { check(t, j.Close()) }} {
			synctest.Wait()
			add(t, j, Entry{Kind: "note"})
			synctest.Wait()
			then()
		}
		synctest.Wait()
		if !slices.Equal(short, []uint64{2, 3}) || !errors.Is(shortEnd, context.Canceled) {
			t.Errorf("cancelled follower: %v, %v", short, shortEnd)
		}
		if !slices.Equal(long, []uint64{2, 3, 4}) || !errors.Is(longEnd, ErrClosed) {
			t.Errorf("follower at Close: %v, %v", long, longEnd)
		}
	})
}

func TestIndexesSurviveARestart(t *testing.T) {
	home := t.TempDir()
	j := open(t, home)
	for _, e := range []Entry{
		{Kind: KindCommand, ID: "a", Once: "pay"},
		{Kind: KindCommand, ID: "z", Once: "pay2"},
		{Kind: KindResult, ID: "a", Once: "pay"},
		{Kind: KindCommand, ID: "c"},
		{Kind: "note", ID: "c"},
	} {
		add(t, j, e)
	}
	check(t, j.Close())
	j = open(t, home)
	for key, want := range map[string][]uint64{"pay": {1, 3}, "pay2": {2}, "pa": nil, "": nil} {
		if got, err := j.Once(key); err != nil || !slices.Equal(seqs(got), want) {
			t.Errorf("Once(%q): got %v, %v; want %v", key, seqs(got), err, want)
		}
	}
	if got, err := j.Pending(); err != nil || !slices.Equal(seqs(got), []uint64{2, 4}) {
		t.Errorf("Pending: got %v, %v", seqs(got), err)
	}
	wantWhole(t, j, 5)
}

func TestOneProcessAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home := t.TempDir()
		open(t, home)
		_, openErr := Open(home, testKey)
		_, verifyErr := VerifyFile(filepath.Join(home, FileName), owner)
		if !errors.Is(openErr, ErrInUse) || !errors.Is(verifyErr, ErrInUse) {
			t.Errorf("got %v and %v, want ErrInUse", openErr, verifyErr)
		}
	})
}

func TestDigestIsKeyed(t *testing.T) {
	a, b := open(t, t.TempDir()), open(t, t.TempDir())
	other, err := Open(t.TempDir(), otherKey)
	check(t, err)
	defer func() { check(t, other.Close()) }()
	if d := a.Digest("hunter2"); d != b.Digest("hunter2") || d == a.Digest("hunter3") || d == other.Digest("hunter2") {
		t.Error("a digest must depend on the text and the key, and on nothing else")
	}
}

func TestArtifacts(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	j := open(t, home)
	a, err := j.PutArtifact(strings.NewReader("pixels"))
	check(t, err)
	if a.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte("pixels"))) || a.Size != 6 || filepath.Base(a.Path) != a.SHA256 {
		t.Errorf("got %+v", a)
	}
	if _, err := j.PutArtifact(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrClosedPipe))); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failed stream gave %v", err)
	}
	for _, name := range []string{"", "../" + FileName, partialDir, strings.Repeat("0", 64)} {
		if _, _, err := j.OpenArtifact(name); !errors.Is(err, ErrNoArtifact) {
			t.Errorf("OpenArtifact(%q): %v", name, err)
		}
	}

	check(t, os.WriteFile(a.Path, []byte("pixelz"), 0o600))
	if _, _, err := j.OpenArtifact(a.SHA256); err == nil {
		t.Error("a changed artifact was opened")
	}
	_, err = j.PutArtifact(strings.NewReader("pixels"))
	check(t, err)
	f, _, err := j.OpenArtifact(strings.ToUpper(a.SHA256))
	check(t, err)
	check(t, errors.Join(iotest.TestReader(f, []byte("pixels")), f.Close()))

	var files []string
	check(t, filepath.Walk(home, func(path string, info fs.FileInfo, err error) error {
		if err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		if err == nil && !info.IsDir() {
			files = append(files, info.Name())
		}
		return err
	}))
	if !slices.Equal(files, []string{a.SHA256, FileName}) {
		t.Errorf("the home holds %v", files)
	}
}
