package system

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

const (
	entryEnding = ".desktop"
	maxEntry    = 1 << 20 // bytes in a desktop entry
	maxNamed    = 12      // applications in an error
)

// installed is an application's desktop entry.
type installed struct {
	id, dir, class  string
	names, generics []string // in the user's language first
	argv            []string
	broken          error // why there is no argv
	terminal        bool
	unlisted        bool // menus leave it out
}

// entryFolders are those that hold desktop entries. An earlier one hides a later one's entry of the same id.
func entryFolders(getenv func(string) string) (folders []string) {
	own := cmp.Or(getenv("XDG_DATA_HOME"), filepath.Join(userHome(), ".local", "share"))
	for _, dir := range append([]string{own}, filepath.SplitList(cmp.Or(getenv("XDG_DATA_DIRS"), "/usr/local/share:/usr/share"))...) {
		if filepath.IsAbs(dir) {
			folders = append(folders, filepath.Join(dir, "applications"))
		}
	}
	return folders
}

// applications reads the entries afresh, so that one installed a moment ago is among them.
func applications(ctx context.Context, getenv func(string) string) (apps []installed, err error) {
	met := map[string]bool{}
	for _, folder := range entryFolders(getenv) {
		err := fs.WalkDir(os.DirFS(folder), ".", func(rel string, _ fs.DirEntry, _ error) error {
			id, isEntry := strings.CutSuffix(strings.ReplaceAll(rel, "/", "-"), entryEnding)
			if !isEntry || met[id] {
				return ctx.Err()
			}
			path := filepath.Join(folder, rel)
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxEntry {
				return nil
			}
			if text, err := os.ReadFile(path); err == nil {
				met[id] = true
				if app, ok := describe(id, path, parseEntry(string(text)), getenv); ok {
					apps = append(apps, app)
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	return apps, nil
}

func describe(id, path string, k keys, getenv func(string) string) (app installed, ok bool) {
	if k["Type"] != "Application" || k.is("Hidden") || k["Name"] == "" {
		return app, false
	}
	if _, err := exec.LookPath(k["TryExec"]); k["TryExec"] != "" && err != nil {
		return app, false
	}
	locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_MESSAGES"), os.Getenv("LANG")) // which the application inherits
	desktops := filepath.SplitList(getenv("XDG_CURRENT_DESKTOP"))
	here := func(key string) bool {
		return slices.ContainsFunc(strings.Split(k[key], ";"), func(name string) bool { return name != "" && slices.Contains(desktops, name) })
	}
	app = installed{id: id, dir: k["Path"], class: k["StartupWMClass"], terminal: k.is("Terminal"),
		names: k.spellings("Name", locale), generics: k.spellings("GenericName", locale),
		unlisted: k.is("NoDisplay") || here("NotShowIn") || len(desktops) > 0 && k["OnlyShowIn"] != "" && !here("OnlyShowIn")}
	app.argv, app.broken = k.command(path)
	return app, true
}

// launchers start other programs, so their names say nothing of an application.
var launchers = strings.Fields("sh bash dash flatpak snap python python3 perl java wine sudo pkexec gapplication")

// program is the bare name of the application's own program, if its entry tells it.
func (a installed) program() string {
	for _, arg := range a.argv {
		if name := filepath.Base(arg); slices.Contains(launchers, name) || strings.HasPrefix(arg, "-") {
			break
		} else if name != "env" && !strings.Contains(arg, "=") {
			return name
		}
	}
	return ""
}

func fold(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// aliases are what it goes by besides its name and its generic name.
func (a installed) aliases() []string {
	return []string{a.id, a.id + entryEnding, a.id[strings.LastIndexByte(a.id, '.')+1:], a.program()}
}

// fit says how well name fits the application: the higher the better, and 0 for not at all.
func (a installed) fit(name string) int {
	want := fold(name)
	is := func(text string) bool { return fold(text) == want }
	holds := func(text string) bool { return strings.Contains(fold(text), want) }
	tests := []bool{
		slices.ContainsFunc(a.generics, holds) || holds(a.id) || holds(a.program()),
		slices.ContainsFunc(a.names, holds),
		slices.ContainsFunc(a.generics, is),
		slices.ContainsFunc(a.aliases(), is),
		slices.ContainsFunc(a.names, is),
		name == a.id || name == a.id+entryEnding,
	}
	for i, passed := range slices.Backward(tests) {
		if passed {
			return i + 1
		} else if a.unlisted {
			break
		}
	}
	return 0
}

func find(apps []installed, name string) (installed, error) {
	var best []installed
	top := 1
	for _, app := range apps {
		if fit := app.fit(name); fit > top {
			best, top = []installed{app}, fit
		} else if fit == top {
			best = append(best, app)
		}
	}
	switch len(best) {
	case 1:
		return best[0], nil
	case 0:
		return installed{}, notInstalled(slices.DeleteFunc(apps, func(a installed) bool { return a.unlisted }), name)
	}
	return installed{}, wire.Errorf(wire.Ambiguous, "%d applications match %.80q: %s", len(best), name, named(best)).Then("give the id in brackets as the name")
}

func notInstalled(listed []installed, name string) error {
	err := wire.Errorf(wire.NotFound, "no installed application is called %.80q", name)
	near := slices.DeleteFunc(slices.Clone(listed), func(a installed) bool {
		called := fold(strings.Join(slices.Concat(a.names, a.generics, a.aliases()), " "))
		return !slices.ContainsFunc(strings.Fields(name), func(word string) bool {
			return len(word) > 2 && catalog.Nearest(word, strings.Fields(called)) != ""
		})
	})
	switch {
	case len(near) > 0:
		return err.Then("did you mean %s?", named(near))
	case len(listed) > 0:
		return err.Then("give a name alone, with no path or arguments; there are %s", named(listed))
	}
	return err.Then("install one: this machine has no desktop entries")
}

func named(apps []installed) string {
	var names []string
	for _, app := range apps[:min(len(apps), maxNamed)] {
		names = append(names, fmt.Sprintf("%.40q (%.60s)", app.names[0], app.id))
	}
	if len(apps) > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(apps)-maxNamed))
	}
	return strings.Join(names, ", ")
}
