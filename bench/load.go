package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"limbic/brain/plan"
	"limbic/brain/skill"
	"limbic/brain/suite"
	"limbic/brain/todo"
	"limbic/brain/views"
	"limbic/protocol/wire"
)

const maxDepth = 32 // of folders, which links may nest for ever

// loader gathers the cases that a command line names.
type loader struct {
	cases []suite.Case
	read  map[string]bool // files and folders, by their real paths
	found int             // cases, also those that were named twice
}

// load reads and checks every case. Each word must stand for at least one.
func load(words []string) ([]suite.Case, error) {
	l := &loader{read: map[string]bool{}}
	for _, word := range words {
		before := l.found
		if err := l.word(word); err != nil {
			return nil, err
		} else if l.found == before {
			return nil, wire.Errorf(wire.NotFound, "%s holds no case", word).Then("a case is a plan in a .json file, a task in a TODO.md, or a skill with steps")
		}
	}
	// A name leaves out the folder that was given, so that a baseline holds wherever the files are, unless two would be alike.
	uses := map[string]int{}
	for _, c := range l.cases {
		uses[c.Name]++
	}
	for i, c := range l.cases {
		if uses[c.Name] > 1 && c.Plan != nil {
			l.cases[i].Name = fmt.Sprintf("%s (%s)", c.Name, c.File)
		}
	}
	return l.cases, nil
}

func (l *loader) word(word string) error {
	builtIn, unknown := suite.Match(word)
	for _, c := range builtIn {
		if l.found++; !slices.Contains(l.cases, c) {
			l.cases = append(l.cases, c)
		}
	}
	if unknown == nil {
		return nil
	}
	paths := []string{word}
	if _, err := os.Lstat(word); errors.Is(err, fs.ErrNotExist) {
		if paths, _ = filepath.Glob(word); paths == nil { // not every shell expands one
			return wire.Errorf(wire.NotFound, "%.200q is no file, folder or built-in case", word).Then("%s", wire.AsError(unknown).Next)
		}
	}
	for _, path := range paths {
		if err := l.path(path, "", 0); err != nil {
			return err
		}
	}
	return nil
}

// path reads a file or a folder. Its cases' names start with prefix, and at depth 0 the user has named it.
func (l *loader) path(path, prefix string, depth int) error {
	base := strings.ToLower(filepath.Base(path))
	isPlan, isTODO := filepath.Ext(base) == ".json", filepath.Ext(base) == ".md" && (depth == 0 || strings.Contains(base, "todo"))
	info, err := os.Stat(path)
	switch {
	case depth > 0 && (strings.HasPrefix(base, ".") || base == "node_modules"):
		return nil
	case depth > 0 && (err != nil || !info.IsDir()) && !isPlan && !isTODO && base != strings.ToLower(skill.FileName):
		warnIfCases(path, "its name is not *.json or *todo*.md")
		return nil
	case err != nil:
		return badFile(path, err)
	}
	whole, _ := filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(whole); err == nil {
		whole = resolved
	}
	if l.read[whole] {
		l.found++
		return nil
	}
	l.read[whole] = true
	if info.IsDir() {
		if depth > 0 {
			prefix += filepath.Base(path) + "/"
		}
		return l.folder(path, prefix, depth)
	}
	name := prefix + strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	data, err := readFile(path, plan.MaxSize)
	switch {
	case err != nil:
	case base == strings.ToLower(skill.FileName):
		err = l.skill(path, data)
	case isTODO:
		err = l.tasks(path, name, data)
	default:
		var p *plan.Plan
		if p, err = plan.Parse(data); err == nil {
			l.add(name, path, p)
		}
	}
	if err != nil {
		return badFile(path, err)
	}
	return nil
}

func (l *loader) folder(dir, prefix string, depth int) error {
	entries, err := os.ReadDir(dir)
	switch {
	case err != nil:
		return badFile(dir, err)
	case depth > maxDepth:
		return wire.Errorf(wire.TooLarge, "%s is more than %d folders deep", dir, maxDepth).Then("name a folder nearer to the cases")
	case holdsReport(dir):
		entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return slices.Contains(reportFiles, entry.Name()) })
	}
	// A skill's other files are its own business.
	if i := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), skill.FileName) }); i >= 0 {
		for _, other := range slices.Concat(entries[:i], entries[i+1:]) {
			warnIfCases(filepath.Join(dir, other.Name()), "it is in a skill's folder")
		}
		entries = entries[i : i+1]
	}
	for _, entry := range entries {
		if err := l.path(filepath.Join(dir, entry.Name()), prefix, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// warnIfCases tells of a file that is passed over, if it holds a plan or a task with steps.
func warnIfCases(path, why string) {
	kind := strings.ToLower(filepath.Ext(path))
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || !slices.Contains([]string{".json", ".md", ".markdown", ".txt"}, kind) {
		return
	}
	data, _ := readFile(path, plan.MaxSize) // what cannot be read holds none
	p, err := plan.Parse(data)
	file, _ := todo.Parse(data)
	if err == nil && len(p.Steps) > 0 || file != nil && slices.ContainsFunc(file.Tasks, func(task *todo.Task) bool {
		p, err := task.Plan()
		return err == nil && len(p.Steps) > 0 && p.Steps[0].Line != task.Line
	}) {
		fmt.Fprintf(os.Stderr, "bench: %s has steps, but is left out: %s\n", views.Line(path, 400), why)
	}
}

func (l *loader) add(name, path string, p *plan.Plan) {
	l.found++
	l.cases = append(l.cases, suite.Case{Name: name, File: filepath.ToSlash(filepath.Clean(path)), Plan: p})
}

func (l *loader) skill(path string, data []byte) error {
	s, err := skill.Parse(data)
	if err == nil && s.Plan == nil {
		fmt.Fprintf(os.Stderr, "bench: %s has no steps, so it is no case\n", views.Line(path, 400))
	} else if err == nil {
		l.add(s.Name, path, s.Plan)
	}
	return err
}

// tasks makes a case of each task, whatever its mark.
func (l *loader) tasks(path, name string, data []byte) error {
	file, err := todo.Parse(data)
	if err != nil {
		return err
	}
	uses := map[string]int{}
	for _, task := range file.Tasks {
		if task.Heading {
			continue
		}
		p, err := task.Plan()
		if err != nil {
			return err
		}
		title := task.Title
		if len(p.Steps) > 0 && p.Steps[0].Line == task.Line { // the title is the command
			title = suite.Title(title, p)
			p.Goal = title
		}
		title = strings.Join(strings.Fields(title), " ") // a baseline must outlive an editor's spaces
		if uses[title]++; uses[title] > 1 {
			title += fmt.Sprintf(" (%d)", uses[title])
		}
		l.add(name+": "+title, path, p)
	}
	return nil
}

func readFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		err = wire.Errorf(wire.TooLarge, "it has more than %d bytes", limit).Then("split it")
	}
	return data, err
}

func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// badFile words a file's fault as bad usage.
func badFile(name string, err error) error {
	if e, worded := errors.AsType[*wire.Error](err); worded {
		return wire.Errorf(wire.BadRequest, "%s: %s", name, e.Message).Then("%s", e.Next)
	}
	return wire.Errorf(wire.BadRequest, "%s: %v", name, withoutPath(err)).Then("check the path")
}
