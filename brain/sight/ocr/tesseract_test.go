package ocr

import (
	"bufio"
	"context"
	"errors"
	"image"
	"os"
	"reflect"
	"strings"
	"testing"

	"limbic/drivers/drivertest"
	"limbic/protocol/wire"
)

func running(r *Reader) (all []*engine) {
	r.engines.mu.Lock()
	defer r.engines.mu.Unlock()
	for _, e := range r.engines.all {
		if e != nil {
			all = append(all, e)
		}
	}
	return all
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	form := load(t, "qt-form")
	check := func(languages, want string) {
		r := New(Config{Languages: languages})
		defer r.Close()
		if _, err := r.Read(t.Context(), form); !wire.Is(err, wire.Unsupported) || !strings.Contains(wire.AsError(err).Next, want) {
			t.Errorf("got %v, want the advice %q", err, want)
		}
	}
	check("eng+no_such", "apt-get install tesseract-ocr-no-such")
	t.Setenv("PATH", t.TempDir())
	check("", "brain's machine")
}

func TestEnginesStayWarmAndLeaveNoFiles(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	r := newReader(t)
	read(t, r, load(t, "qt-form"))
	first := running(r)
	read(t, r, load(t, "gtk3-form"))
	if len(first) == 0 || running(r)[0] != first[0] {
		t.Error("tesseract was started again")
	}
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
	r.Close()
	if first[0].cmd.ProcessState == nil {
		t.Error("tesseract outlived Close")
	}
	if _, err := r.Read(t.Context(), load(t, "qt-form")); !errors.Is(err, errClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestIdleEnginesEndAndDeadOnesAreReplaced(t *testing.T) {
	r := newReader(t)
	read(t, r, load(t, "qt-form"))
	for _, e := range running(r) {
		_ = e.cmd.Process.Kill()
	}
	r.engines.patience = 0
	if got := summary(read(t, r, load(t, "gtk3-form"))); !strings.Contains(got, newForm) {
		t.Errorf("after a crash: %s", got)
	}
	drivertest.Until(t, "the engines to end", func() bool { return len(running(r)) == 0 })
}

// A brain that is killed closes the pipe, and nothing else.
func TestEngineEndsWithItsInput(t *testing.T) {
	e, err := startEngine("tesseract", "eng")
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(e.names.Close(), e.cmd.Wait()); err != nil {
		t.Errorf("%v: %s", err, e.complaint)
	}
}

func TestCancelledWorkStopsAndTheNextSucceeds(t *testing.T) {
	r := newReader(t)
	form := load(t, "qt-form")
	read(t, r, form)
	crops := make([]*image.Gray, 1000)
	for i := range crops {
		crops[i] = image.NewGray(image.Rect(0, 0, 40, 10))
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := 0
	if err := r.engines.read(ctx, crops, func(int, reading) { done++; cancel() }); !errors.Is(err, context.Canceled) || done == len(crops) {
		t.Errorf("got %v after %d crops", err, done)
	}
	if got := summary(read(t, r, load(t, "gtk3-form"))); !strings.Contains(got, newForm) {
		t.Errorf("afterwards: %s", got)
	}
}

const table = "level\tpage_num\tblock_num\tpar_num\tline_num\tword_num\tleft\ttop\twidth\theight\tconf\ttext\n" +
	"5\t1\t1\t1\t1\t1\t0\t0\t1\t1\t10\told\n" +
	"1\t2\t0\t0\t0\t0\t0\t0\t9\t9\t-1\t\n" +
	"5\t2\t1\t1\t1\t1\t0\t0\t9\t9\t50\tSave\n" +
	"1\t3\t0\t0\t0\t0\t0\t0\t9\t9\t-1\t\n" +
	"1\t4\t0\t0\t0\t0\t0\t0\t1\t1\t-1\t\n"

func TestTable(t *testing.T) {
	got, err := parseTable(bufio.NewScanner(strings.NewReader(table)), 2, 2)
	if want := [][]word{{{"Save", 0.5}}, nil}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := parseTable(bufio.NewScanner(strings.NewReader(table)), 2, 3); err == nil {
		t.Error("a table that was cut short passed")
	}
}

func FuzzTable(f *testing.F) {
	f.Add(table)
	f.Fuzz(func(t *testing.T, table string) {
		pages, _ := parseTable(bufio.NewScanner(strings.NewReader(table)), 2, 2)
		for _, words := range pages {
			for _, w := range words {
				if w.text == "" || w.confidence < 0 || w.confidence > 1 {
					t.Errorf("got %+v", w)
				}
			}
		}
	})
}
