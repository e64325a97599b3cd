package todo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"limbic/brain/plan"
	"limbic/protocol/wire"
)

// desk is a TODO.md, with a Host that notes what it was asked to run.
type desk struct {
	*testing.T
	path, home string
	during     func(*Task) []wire.Result
	marked     func(*Task)
	ran, keys  []string
	said       []string
}

func task(title string) string { return "- [ ] " + title + "\n  - `runtime://link/ping`\n" }

func newDesk(t *testing.T, text string) *desk {
	d := &desk{T: t, path: filepath.Join(t.TempDir(), "TODO.md"), home: t.TempDir()}
	d.save(text)
	return d
}

func (d *desk) check(err error) {
	if d.Helper(); err != nil {
		d.Error(err)
	}
}

// save saves as most editors do, by rename.
func (d *desk) save(text string) {
	d.check(os.WriteFile(d.path+"~", []byte(text), 0o640))
	d.check(os.Rename(d.path+"~", d.path))
}

func (d *desk) text() string {
	data, err := os.ReadFile(d.path)
	d.check(err)
	return string(data)
}

func (d *desk) swap(old, with string) { d.save(strings.Replace(d.text(), old, with, 1)) }

func (d *desk) queue() *Queue { return &Queue{Path: d.path, Home: d.home, Host: d} }

func (d *desk) work() {
	d.Helper()
	_, err := d.queue().Work(d.Context())
	d.check(err)
}

func (d *desk) Run(_ context.Context, task *Task, _ *plan.Plan, key string, _ bool) (results []wire.Result) {
	if d.ran, d.keys = append(d.ran, task.Title), append(d.keys, key); d.during != nil {
		results = d.during(task)
	}
	return append(results, wire.Result{Status: wire.OK, Delivered: wire.Yes, Limb: "local"})
}

func (d *desk) Marked(task *Task, _ bool, why *wire.Error) {
	if why != nil {
		d.Warn(why.Error())
	}
	if d.marked != nil {
		d.marked(task)
	}
}

func (d *desk) Warn(text string) { d.said = append(d.said, text) }

func (d *desk) want(ran, marks string) {
	d.Helper()
	got := ""
	for _, mark := range regexp.MustCompile(`- \[(.)\]`).FindAllStringSubmatch(d.text(), -1) {
		got += mark[1]
	}
	if strings.Join(d.ran, "") != ran || got != marks {
		d.Fatalf("%q ran, want %q; the marks are %q, want %q; %q\n%s", d.ran, ran, got, marks, d.said, d.text())
	}
}

func fails(code wire.Code, delivered wire.Delivered) []wire.Result {
	r := wire.Failure(wire.Errorf(code, "it went wrong"), delivered)
	r.Limb = "lab"
	return []wire.Result{r}
}

func TestEachOutcomeHasItsMark(t *testing.T) {
	d := newDesk(t, task("A")+task("B")+"  - [ ] b\n    - `runtime://link/ping`\n"+task("C")+task("D")+"- [ ] never click Pay\n- [ ] All of it\n  - [ ] e\n    - `runtime://link/ping`\n")
	d.during = func(task *Task) []wire.Result {
		return map[string][]wire.Result{"B": fails(wire.NotFound, wire.No), "C": fails(wire.Unconfirmed, wire.Maybe), "D": fails(wire.Offline, wire.No)}[task.Title]
	}
	d.work()
	d.want("ABCDe", "x! ???xx")
	d.work()
	d.want("ABCDe", "x! ???xx")

	d.during = nil
	d.save(regexp.MustCompile(`\[.\] ([ABCD]) `).ReplaceAllString(d.text(), "[ ] $1 "))
	d.work()
	d.want("ABCDeABbCD", "xxxxx?xx")
	if old, now := d.keys[:4], slices.Delete(d.keys[5:], 2, 3); old[0] == now[0] || old[1] == now[1] || old[2] != now[2] || old[3] != now[3] {
		t.Errorf("only a task that was cut short may keep its key: %q, then %q", old, now)
	}
}

func TestATaskThatWasCutShortStartsAgainOnlyWhenAskedTo(t *testing.T) {
	d := newDesk(t, task("A"))
	ctx, cancel := context.WithCancel(t.Context())
	d.during = func(*Task) []wire.Result { cancel(); return fails(wire.Cancelled, wire.Yes) }
	_, err := d.queue().Work(ctx)
	d.check(err)
	d.want("A", "~")
	d.during = nil
	d.swap("link/ping", "local/link/ping")
	for range 2 {
		d.work()
		d.want("A", "?")
		d.swap("[?]", "[ ]")
	}
	fresh := d.queue()
	fresh.Fresh = true
	_, err = fresh.Work(t.Context())
	d.check(err)
	if d.want("AA", "x"); d.keys[0] == d.keys[1] {
		t.Error("a fresh start kept its key")
	}
	d.save("- [~] By hand\n  - `runtime://link/ping`\n")
	d.work()
	d.want("AA", "?")
}

func TestCopiesGetTheirOwnIDs(t *testing.T) {
	const id = " <!-- urn:uriloop:task:7 -->"
	d := newDesk(t, task("A"+id)+strings.Replace(task("A"+id), "[ ]", "[x]", 1)+task("B")+task("B"))
	d.work()
	d.want("ABB", "xxxx")
	ids := regexp.MustCompile(`urn:\S+`).FindAllString(d.text(), -1)
	if ids[1] != "urn:uriloop:task:7" || len(slices.Compact(slices.Sorted(slices.Values(ids)))) != 4 {
		t.Errorf("the ids are %q", ids)
	}
}

func TestEditsWhileATaskRuns(t *testing.T) {
	for name, tt := range map[string]struct {
		edit       func(*desk)
		ran, marks string
	}{
		"a task is added above":   {func(d *desk) { d.save(task("C") + d.text()) }, "ACB", "xxx"},
		"an old buffer is saved":  {func(d *desk) { d.save(task("A") + task("B") + task("C")) }, "ABC", "xxx"},
		"its steps are changed":   {func(d *desk) { d.swap("link/ping", "local/link/ping") }, "AB", "?x"},
		"its mark is set by hand": {func(d *desk) { d.swap("[~]", "[!]") }, "AB", "!x"},
		"it is deleted":           {func(d *desk) { d.save(task("B")) }, "AB", "x"},
		"the next is ticked":      {func(d *desk) { d.swap("[ ] B", "[x] B") }, "A", "xx"},
		"it is copied":            {func(d *desk) { d.save(strings.TrimSuffix(d.text(), task("B")) + d.text()) }, "AB", "x?x"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, task("A")+task("B"))
			d.during = func(*Task) []wire.Result {
				d.during = nil
				_, err := d.queue().Work(t.Context())
				if !wire.Is(err, wire.Busy) {
					t.Errorf("a second run gave %v", err)
				}
				tt.edit(d)
				return nil
			}
			d.work()
			d.want(tt.ran, tt.marks)
		})
	}
}

func TestAnOldBufferDoesNotReopenATask(t *testing.T) {
	old := task("A <!-- urn:limbic:task:7 -->")
	d := newDesk(t, old)
	q := d.queue()
	for _, save := range []struct{ text, ran, marks string }{
		{old, "A", "x"},
		{old + "# More\n", "A", "x"},
		{old + "# More\n", "AA", "x"}, // the mark alone was changed
	} {
		d.save(save.text)
		_, err := q.Work(t.Context())
		d.check(err)
		d.want(save.ran, save.marks)
	}
}

func TestAStreamGoesOnAfterItWasCutShort(t *testing.T) {
	d := newDesk(t, "")
	for _, results := range [][]wire.Result{fails(wire.Unconfirmed, wire.Maybe), nil, nil} {
		d.during = func(*Task) []wire.Result { return results }
		_, err := (&Queue{Data: []byte(task("A")), Home: d.home, Host: d}).Work(t.Context())
		d.check(err)
	}
	if d.want("AAA", ""); d.keys[0] != d.keys[1] || d.keys[1] == d.keys[2] {
		t.Errorf("the keys are %q", d.keys)
	}
}

func TestAWriterLosesNothingWhileMarksAreWritten(t *testing.T) {
	for name, add := range map[string]func(d *desk, line string){
		"by rename": func(d *desk, line string) { d.save(d.text() + line) },
		"in place":  func(d *desk, line string) { d.check(os.WriteFile(d.path, []byte(line+d.text()), 0)) },
		"by appending": func(d *desk, line string) {
			file, err := os.OpenFile(d.path, os.O_APPEND|os.O_WRONLY, 0)
			d.check(err)
			_, err = file.WriteString(line)
			d.check(err)
			d.check(file.Close())
		},
	} {
		if name != "by rename" && runtime.GOOS != "linux" {
			continue // only leases make such a writer wait
		}
		t.Run(name, func(t *testing.T) {
			const tasks = 10
			var text, ran string
			for i := range tasks {
				text, ran = text+task(fmt.Sprint("T", i)), ran+fmt.Sprint("T", i)
			}
			d := newDesk(t, text)
			// Each mark sets off a burst of saves, which the next mark runs into.
			bursts, lines := make(chan struct{}, 4*tasks), 0
			d.marked = func(*Task) { bursts <- struct{}{} }
			var writer sync.WaitGroup
			writer.Go(func() {
				for range bursts {
					for range 6 {
						lines++
						add(d, fmt.Sprintf("# line %d\n", lines))
					}
				}
			})
			q := d.queue()
			_, err := q.Work(t.Context())
			close(bursts)
			writer.Wait()
			d.check(err)
			d.marked = nil
			_, err = q.Work(t.Context()) // the last saves may have had old marks
			d.check(err)
			for i := 1; i <= lines; i++ {
				if strings.Count(d.text(), fmt.Sprintf("# line %d\n", i)) != 1 {
					t.Fatalf("line %d of %d is lost:\n%s", i, lines, d.text())
				}
			}
			// A saved [~] is resumed by its key, which repeats nothing.
			var first []string
			for i, key := range d.keys {
				if slices.Index(d.keys, key) == i {
					first = append(first, d.ran[i])
				}
			}
			d.ran = first
			d.want(ran, strings.Repeat("x", tasks))
		})
	}
}

func TestALinkAndAModeAreKept(t *testing.T) {
	d := newDesk(t, task("A"))
	before, _ := os.Stat(d.path)
	link := filepath.Join(t.TempDir(), "link.md")
	d.check(os.Symlink(d.path, link))
	_, err := (&Queue{Path: link, Home: d.home, Host: d}).Work(t.Context())
	d.check(err)
	d.want("A", "x")
	if after, _ := os.Stat(link); !os.SameFile(before, after) || after.Mode() != before.Mode() {
		t.Errorf("the file is now %v", after)
	}
}

func TestALineThatIsBeingTypedWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, "")
		q := d.queue()
		q.Watch, q.Settle = true, time.Second
		for _, look := range []struct {
			after time.Duration
			text  string
			runs  bool
		}{
			{0, "", false},
			{0, "- [ ] click Sa", false},
			{3 * time.Second, "- [ ] click Sa", false},
			{0, "- [ ] click Save\n  - `brow\n", false},
			{0, "- [ ] click Save\n  -\n", false},
			{2 * time.Second, "- [ ] click Save as\n", false},
			{time.Second / 2, "# Today\n- [ ] click Save as\n", false},
			{time.Second / 2, "# Tomorrow\n- [ ] click Save as\n", true},
		} {
			time.Sleep(look.after)
			d.save(look.text)
			if _, next, _, err := q.look(); err != nil || (next != nil) != look.runs || d.said != nil {
				t.Fatalf("%q gave %v, %v, %q", look.text, next, err, d.said)
			}
		}
	})
}
