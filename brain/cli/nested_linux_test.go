package cli

import "testing"

func TestADecisionReachesTheProcessThatWasCutShort(t *testing.T) {
	t.Parallel()
	for _, decision := range [][]string{{"--past"}, {"--from", "step_5"}} {
		u, site := newUser(t), newTally(t)
		u.must("run", "--save", "child", u.file("TODO.md", `- [ ] Count
  - 'browser://page/navigate?url=`+site.URL+`'
  - 'browser://page/click?name=One&expect=text~got one'
  - '`+ping+`'
  - 'browser://page/click?name=Hold&expect=text~got hold&timeout=60s'
  - '`+ping+`'
  - 'browser://page/navigate?url=`+site.URL+`/last'`))
		args := []string{"run", u.file("plan.json", `[{"call": "proc://limbic/child"}]`)}
		has(t, u.exits(exitFailed, append(args, decision...)...), "none to go on with")
		first := u.start(u.command(args...))
		<-site.held
		u.kill()
		first.until("[status: unknown]")
		_ = first.Wait()
		has(t, u.exits(exitUnknown, args...), "step 1: step 4")
		has(t, u.exits(exitUnknown, append(args, "--from", "step_1")...), "is not step_4")
		site.want(t, "one hold")
		u.must(append(args, decision...)...)
		site.want(t, "/last")
	}
}

func TestAProcessThatHadEndedGivesItsOutputsAndDoesNotRunAgain(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), newTally(t)
	u.must("run", "--save", "child", u.file("child.json", `[{"id": "go", "call": "browser://page/navigate?url=`+site.URL+`/child"}]`))
	path := u.file("plan.json", `[{"id": "child", "call": "proc://limbic/child"}, {"call": "browser://page/navigate?url=`+site.URL+`"},
		{"call": "browser://page/click?name=Hold&expect=text~got hold&timeout=60s"},
		{"call": "chat://message/post", "with": {"text": "${child.outputs.go.url}"}}]`)
	first := u.start(u.command("run", path))
	<-site.held
	u.kill()
	first.until("[status: unknown]")
	_ = first.Wait()
	u.exits(exitUnknown, "run", path)
	u.must("run", path, "--past")
	site.want(t, "/child hold")
	has(t, u.must("do", "chat://message/list"), site.URL+"/child")
}
