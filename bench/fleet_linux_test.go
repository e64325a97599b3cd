package main

import (
	"fmt"
	"strings"
	"testing"

	"limbic/bench/rig"
	"limbic/brain/bus"
	"limbic/brain/suite"
	"limbic/protocol/wire"
)

func TestARunningBrainIsUsedAsItIs(t *testing.T) {
	u, site := newUser(t), openPages(t)
	u.serve()
	do := func(uri string, args ...string) wire.Result {
		t.Helper()
		result, _, err := u.Result(t.Context(), uri, args...)
		if u.must(err); !result.OK() {
			t.Fatalf("%s: %v", uri, result.Error)
		}
		return result
	}
	u.has(u.bench(exitBlocked, "run", "--out", "out"), "nothing ran", "LIMBIC_GRANTS=browser,browser.upload,desktop,secrets brain restart")

	// A case sees none of the owner's cookies, and none of its tabs outlives it.
	do("browser://page/navigate", "url="+site.URL)
	u.write("first.json", steps(firstVisit))
	u.write("fails.json", steps(firstVisit, "browser://page/click?name=Nothing&timeout=100ms"))
	u.bench(exitFailed, "run", "first.json", "fails.json", "--out", "out", "--url", site.URL)
	u.ended("out", statuses{"first": suite.Passed, "fails": suite.Failed})
	if tabs := do("browser://tabs/list").Seen; strings.Count(tabs, "urn:") != 1 || strings.Contains(u.read("limbic/"+bus.SessionsFile), "case-") {
		t.Errorf("a case's session is still there: %s", tabs)
	}
	log, err := u.Machine.Run(t.Context(), "brain", "log", "export")
	u.must(err)
	u.has(log, u.report("out").Cases[1].Evidence.Journal[0].Hash)

	u.has(fmt.Sprint(do("scenario://suite/list").Fields["cases"]), "demo-auth", "desktop-qt")
	u.has(fmt.Sprint(do("scenario://suite/show", "name=demo-search").Fields["plan"]), "${base}")
	result := do("scenario://suite/run", "names=demo-search,demo-d*", "timeout=1m")
	if len(result.Artifacts) != len(reportFiles) || fmt.Sprint(result.Fields["passed"]) != "2" {
		t.Errorf("want two passes and three reports: %+v", result)
	}
}

func TestCasesRunOnEachLimbOrSpread(t *testing.T) {
	u := newUser(t)
	u.serve("--listen", "127.0.0.1:0")
	limbs := map[string]*rig.Server{}
	for _, name := range []string{"ada", "bob"} {
		ticket, err := u.Invite(t.Context(), name, "--tag", "qa")
		u.must(err)
		limb, err := newUser(t).Join(t.Context(), ticket)
		u.must(err)
		limbs[name] = limb
		t.Cleanup(func() { u.must(limb.Stop()) })
	}
	u.has(u.bench(exitUsage, "run", "demo-search", "--on", "tag:qa", "--out", "out"), "bench site", "--url")
	u.has(u.bench(exitFailed, "run", "demo-search", "--on", "eve", "--out", "out"), "eve")

	site, err := u.Serve(t.Context(), "bench", "site")
	u.must(err)
	t.Cleanup(func() { u.must(site.Stop()) })
	u.write("only-ada.json", `{"call": "`+ping+`", "expect_result": {"equals": {"limb": "ada"}}}`)
	u.has(u.bench(exitFailed, "run", "demo-search", "only-ada.json", "--on", "tag:qa", "--url", site.Ready, "--out", "out"),
		"3 of 4 passed", "only-ada: passed on ada; failed at step_1 (expect_failed) on bob")

	for _, name := range strings.Fields("1 2 3 4 5") {
		u.write("pings/"+name+".json", steps(ping))
	}
	spread := func(want int) {
		t.Helper()
		u.bench(0, "run", "pings", "--on", "ada,bob", "--spread", "--out", "out")
		report, used := u.report("out"), map[string]bool{}
		for _, o := range report.Cases {
			used[o.Limb] = true
		}
		if report.Total != 5 || len(used) != want {
			t.Errorf("%d runs on %v, want 5 on %d limbs", report.Total, used, want)
		}
	}
	spread(2)
	u.must(limbs["bob"].Stop())
	u.has(u.bench(exitFailed, "run", "pings", "--on", "ada,bob", "--out", "out"), "5 of 10 passed", "(offline) on bob")
	spread(1)
}
