package catalog

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"limbic/protocol/wire"
)

func TestParseGrants(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	for list, want := range map[string]string{
		"":                      "browser,desktop",
		"shell":                 "browser,desktop,shell",
		" secrets, browser,,":   "browser,secrets",
		"desktop,desktop":       "desktop",
		"browser,files:reports": "browser,files:" + filepath.Join(dir, "reports"),
		"browser,files:~/a":     "browser,files:" + filepath.Join(dir, "a"),
		"secret":                "did you mean secrets?",
		"files:":                "files:DIR",
	} {
		grants, err := ParseGrants(list)
		if err == nil && strings.Join(grants, ",") != want || err != nil && !strings.Contains(wire.AsError(err).Next, want) {
			t.Errorf("%q gave %q, %v; want %s", list, grants, err, want)
		}
	}
}

func TestEachGrantIsNeededAloneAndInABatch(t *testing.T) {
	for _, action := range Actions {
		if action.Pin != nil { // it needs what the verbs that it stands for do
			continue
		}
		call := resolve(t, action.URI()+"?"+action.Example)
		calls := []Call{call}
		if step := call.Redacted(func(text string) string { return text }); surfaces[action.Scheme] != "" && action.Verb != batch.Verb {
			step["action"] = action.Name()
			outer, _ := Named(action.Scheme, batch.Verb)
			wrapped, err := outer.Bind(map[string]any{"steps": []any{step}})
			if err != nil {
				t.Fatal(err)
			}
			calls = append(calls, wrapped)
		}
		needs := action.Grants()
		for _, call := range calls {
			if err := Grants(needs).Allow(call); err != nil {
				t.Errorf("%s: %v", action.URI(), err)
			}
			for i, grant := range needs {
				err := append(append(Grants{}, needs[:i]...), needs[i+1:]...).Allow(call)
				if _, unknown := ParseGrants(grant); unknown != nil || !wire.Is(err, wire.NoGrant) || !strings.Contains(err.Error(), "limb grant "+grant) {
					t.Errorf("%s without %s gave %v, %v", action.URI(), grant, err, unknown)
				}
			}
		}
	}
	for _, verb := range []string{"secret", "attach", "eval"} {
		if action, _ := Named("browser", verb); DefaultGrants.Allow(Call{Action: action}) == nil {
			t.Errorf("%s is allowed by default", verb)
		}
	}
}

func TestAllowFile(t *testing.T) {
	root := filepath.ToSlash(t.TempDir())
	t.Setenv("LIMBIC_HOME", root+"/in/state")
	if err := errors.Join(
		os.MkdirAll(root+"/in/other/limb", 0o700), os.WriteFile(root+"/in/other/limb/enrolment.json", nil, 0o600), os.Symlink("state", root+"/in/door"),
		os.MkdirAll(root+"/in/a/b", 0o700), os.MkdirAll(root+"/inner", 0o700),
		os.WriteFile(root+"/in/key", nil, 0o600), os.WriteFile(root+"/key", nil, 0o600),
		os.Symlink(root+"/in", root+"/alias"), os.Symlink(root+"/inner", root+"/in/out"), os.Symlink(root+"/in/a/b", root+"/in/deep"),
	); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{
		"/in": true, "/in/key": true, "/alias/key": true, "/alias/absent": true, "/in/a/../key": true,
		"/key": false, "/inner": false, "/in/../key": false, "/in/out": false, "/in/out/absent": false,
		"/in/state": false, "/in/state/limb/absent": false, "/in/door/key": false, "/in/other/limb/a.key": false, "/in/stated": true,
		"/in/out/../key":     false, // the system leaves by the link
		"/in/deep/../../key": false, // a browser drops the dots first
	} {
		for _, dir := range []string{"/in", "/alias"} {
			if err := (Grants{"browser", filesGrant + root + dir}).AllowFile(root + path); (err == nil) != want {
				t.Errorf("%s under files:%s gave %v", path, dir, err)
			}
		}
	}
	if DefaultGrants.AllowFile(root) == nil {
		t.Error("a file is allowed by default")
	}
}
