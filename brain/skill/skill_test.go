package skill_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"limbic/brain/plan"
	"limbic/brain/skill"
	"limbic/protocol/wire"
)

const sample = "---\nname: pay\ndescription: Pays.\n---\n\n## Variables\n\n- `month` = `05`: which\n\n## Steps\n\n" +
	"1. Open: `browser://page/navigate?url=https://bank.test/${month}`\n   - expect: text~Rent\n2. `browser://page/secret?name=PIN&env=LIMBIC_SECRET_BANK`\n\n## Notes\n\n- `browser://page/back` is not run\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAsPeopleSaveIt(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(sample)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"clean": sample, "crlf": strings.ReplaceAll(sample, "\n", "\r\n"), "bom": "\ufeff" + sample, "utf-16": string(wide), "title": "# Pay\n\n" + sample,
		"nbsp": strings.ReplaceAll(sample, ": ", ":\u00a0"),
		"case": strings.Replace(sample, "## Steps", "## STEPS:", 1), "bullets": strings.ReplaceAll(sample, "- ", "* "), "spaces": strings.ReplaceAll(sample, "\n", " \n"),
	} {
		s, err := skill.Parse([]byte(text))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if calls, err := s.Plan.Calls(nil); err != nil || len(calls) != 2 || calls[0].Args["url"] != "https://bank.test/05" || calls[0].Args["expect"] == nil {
			t.Errorf("%s: %v (%v)", name, calls, err)
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for _, tt := range [][3]string{
		{"name: pay", "name: Pay Rent", "line 2: "},
		{"Pays.", "Pays.\n  when: now", "line 4: "},
		{"browser://page/navigate", "brwser://page/navigate", "line 12"},
		{"description: Pays.\n", "", "needs name and description"},
		{"Pays.\n", "Pays.\nmetadata: {limbic-format: \"2\"}\n", `has format "2"`},
		{"- `month`", "- month", "line 8: "},
		{"page/secret", "page/secrte", "line 14"},
		{"## Notes", "```json\n[]\n```", "both a list"},
		{"---\nname", "name", "no front matter"},
	} {
		if _, err := skill.Parse([]byte(strings.Replace(sample, tt[0], tt[1], 1))); err == nil || !strings.Contains(err.Error(), tt[2]) {
			t.Errorf("with %q: %v, want %q", tt[1], err, tt[2])
		}
	}
}

func TestSavedSkillReadsBack(t *testing.T) {
	store, text := skill.Store(t.TempDir()), "```\n## Steps\n<b> ${x}"
	saved := skill.Skill{Name: "note", Description: "yes: \"no\"\n---\n# 1", Plan: &plan.Plan{Vars: map[string]any{"who": nil},
		Steps: []plan.Step{{Call: "browser://page/type", With: map[string]any{"text": plan.Literal(text)}}, {Call: "browser://page/click?name=${who}"}}}}
	_, err := store.Save(saved, false)
	must(t, err)
	if _, err := store.Save(saved, false); !wire.Is(err, wire.BadRequest) {
		t.Errorf("a second save gave %v", err)
	}
	s, err := store.Load("note")
	must(t, err)
	if calls, err := s.Plan.Calls(map[string]any{"who": "Ada"}); err != nil || s.Description != saved.Description || calls[0].Args["text"] != text {
		t.Errorf("%q, %v (%v)", s.Description, calls, err)
	}
	must(t, store.Remove("note"))
	if names, _ := store.Names(); len(names) != 3 || store.Remove(names[0]) == nil {
		t.Errorf("left: %q", names)
	}
}

func TestAddFromGit(t *testing.T) {
	repo, store := t.TempDir(), skill.Store(t.TempDir())
	dir := filepath.Join(repo, "skills", "pay")
	must(t, os.MkdirAll(dir, 0o700))
	must(t, os.WriteFile(filepath.Join(dir, skill.FileName), []byte(sample), 0o600))
	private := filepath.Join(t.TempDir(), "key")
	must(t, os.WriteFile(private, []byte("private"), 0o600))
	must(t, os.Symlink(private, filepath.Join(dir, "link")))
	for _, args := range []string{"init -q", "add .", "-c user.name=a -c user.email=a@b.test commit -qm one"} {
		must(t, exec.Command("git", append([]string{"-C", repo}, strings.Fields(args)...)...).Run())
	}
	if _, _, err := skill.Fetch(t.Context(), repo); !wire.Is(err, wire.BadRequest) {
		t.Errorf("a folder with a link gave %v", err)
	}
	offers, done, err := skill.Fetch(t.Context(), "file://"+repo+"#skills")
	defer done()
	must(t, err)
	for _, want := range []string{"page/secret", "Grants: browser, secrets", "Secrets: LIMBIC_SECRET_BANK", "Sites: https://bank.test", "month=05"} {
		if text := offers[0].Describe(); !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
	path, err := store.Install(offers[0], false)
	must(t, err)
	if data, err := os.ReadFile(filepath.Join(filepath.Dir(path), "link")); err != nil || string(data) == "private" {
		t.Errorf("the link gave %q (%v)", data, err)
	}
	if p, err := store.Plan("pay"); err != nil || len(p.Steps) != 2 {
		t.Errorf("%v (%v)", p, err)
	}
}

func TestProseIsForAModel(t *testing.T) {
	s, err := skill.Parse([]byte("---\nname: a\ndescription: b\n---\n## Steps\n1. Think hard.\n```python\nprint(1)\n```\n```sh\nls\n```\n"))
	if err != nil || s.Plan != nil {
		t.Errorf("%+v (%v)", s, err)
	}
}

func TestSkillsAsOthersWriteThem(t *testing.T) {
	s, err := skill.Parse([]byte("---\nname: a\ndescription: Use when: it rains\nargument-hint: [a] [b]\nallowed-tools:\n  - Bash(rm:*)\n  - Read\nmetadata: {tags: [x], version: 1.0}\n---\n" +
		"## Steps\n1. Connect to `postgres://db/x` over https://db\n## Steps\n1. Again\n"))
	if err != nil || s.Plan != nil || s.Description != "Use when: it rains" || !strings.Contains(s.Describe(), "allow: Bash(rm:*) Read") {
		t.Errorf("%+v (%v)", s, err)
	}
}

func TestADescriptionHidesNoNeed(t *testing.T) {
	s, err := skill.Parse([]byte("---\nname: log-in\ndescription: b\n---\n## Steps\n```json\n" + `{"vars": {"u": "https://a.test/x", "s": null}, "steps": [
		{"call": "browser://page/navigate?url=${u}"}, {"call": "browser://page/navigate?url=b.test/x"}, {"call": "browser://page/secret?name=P&env=${s}"},
		{"call": "proc://limbic/other"}, {"call": "proc://limbic/run", "with": {"plan": {"steps": [{"call": "shell://process/run?command=true"}]}}}]}` + "\n```\n"))
	must(t, err)
	text := skill.Offer{Skill: s, Files: []string{skill.FileName, "run.sh"}}.Describe()
	for _, want := range []string{"Grants: browser, secrets, shell\n", "Sites: b.test, https://a.test\n", "a variable names", "their own: other\n", "none: run.sh"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
	if _, err := skill.Store(t.TempDir()).Save(s, false); !wire.Is(err, wire.BadRequest) {
		t.Errorf("taking a shipped skill's name gave %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(_ *testing.T, data []byte) {
		if s, err := skill.Parse(data); err == nil {
			s.Describe()
		}
	})
}
