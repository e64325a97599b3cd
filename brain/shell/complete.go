package shell

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"limbic/protocol/catalog"
	"limbic/protocol/uri"
	"limbic/protocol/wire"
)

// maxShown is how many choices are listed at a time.
const maxShown = 60

// complete extends head, the line up to the cursor. If it cannot, it gives the choices to show.
func (s *Shell) complete(ctx context.Context, head string) (longer, choices string) {
	words, start, _ := split(head)
	word := ""
	if start < len(head) {
		words, word = words[:len(words)-1], words[len(words)-1]
	}
	kept, all := s.candidates(ctx, words, word)
	all = slices.DeleteFunc(all, func(c string) bool {
		return !strings.HasPrefix(kept+c, word) || strings.ContainsFunc(c, unicode.IsControl)
	})
	slices.Sort(all)
	if all = slices.Compact(all); len(all) == 0 {
		return head, ""
	}
	common := all[0]
	for !strings.HasPrefix(all[len(all)-1], common) || !utf8.ValidString(common) {
		common = common[:len(common)-1]
	}
	switch whole := kept + common; {
	case len(all) == 1 && !strings.ContainsAny(whole[max(0, len(whole)-1):], `=/\`):
		return head[:start] + quoted(whole) + " ", ""
	case whole != word:
		return head[:start] + quoted(whole), ""
	case len(all) > maxShown:
		all = append(all[:maxShown], fmt.Sprintf("and %d more", len(all)-maxShown))
	}
	return head, strings.Join(all, "  ")
}

// candidates lists what may follow kept, which is a start of word, after the words before.
func (s *Shell) candidates(ctx context.Context, before []string, word string) (kept string, all []string) {
	if len(before) > 0 && before[len(before)-1] == "--on" {
		return word[:strings.LastIndexByte(word, ',')+1], append(s.Brain.Names(ctx, Limbs), "all")
	}
	if at := slices.IndexFunc(before, func(w string) bool { return strings.Contains(w, "://") }); at >= 0 {
		return s.arguments(ctx, before[at], word)
	}
	if len(before) == 0 {
		kept, all = s.uris(ctx, word)
		if kept == "" {
			all = append(all, commandNames()...)
		}
		return kept, all
	}
	switch first := len(before) == 1; before[0] {
	case "do", "help":
		return s.uris(ctx, word)
	case "run":
		return files(word)
	case "use":
		if first {
			all = s.Brain.Names(ctx, Limbs)
		}
	case "call":
		if first {
			all = toolNames()
		}
	case "scenario", "scenario-plan":
		if first {
			all = s.Brain.Names(ctx, Scenarios)
		}
	}
	return "", all
}

// uris offers a scheme, then its actions, and then the arguments of a query.
func (s *Shell) uris(ctx context.Context, word string) (kept string, all []string) {
	if name, _, query := strings.Cut(word, "?"); query {
		start := max(len(name), strings.LastIndexByte(word, '&')) + 1
		kept, all = s.arguments(ctx, name, word[start:])
		return word[:start] + kept, all
	}
	scheme, path, found := strings.Cut(word, "://")
	if !found {
		for _, action := range catalog.Actions {
			all = append(all, action.Scheme+"://")
		}
		return "", all
	}
	kept = scheme + "://"
	limbs := s.Brain.Names(ctx, Limbs)
	if target, _, more := strings.Cut(path, "/"); more && slices.Contains(limbs, target) {
		kept, limbs = kept+target+"/", nil
	}
	for _, action := range catalog.Actions {
		if action.Scheme == scheme {
			all = append(all, action.Resource+"/"+action.Verb)
		}
	}
	if path != "" { // or else they would hide the one resource that most schemes have
		for _, limb := range limbs {
			all = append(all, limb+"/")
		}
	}
	if scheme == "proc" {
		for _, name := range s.Brain.Names(ctx, Processes) {
			all = append(all, "limbic/"+name)
		}
	}
	return kept, all
}

// arguments offers an action's arguments, or the values of the one that word names.
func (s *Shell) arguments(ctx context.Context, address, word string) (kept string, all []string) {
	u, _ := uri.Parse(address) // what does not parse names no action
	action, _, err := catalog.Lookup(u)
	if err != nil {
		return "", nil
	}
	name, _, named := strings.Cut(word, "=")
	for _, arg := range action.Args {
		if !named {
			all = append(all, arg.Name+"=")
		} else if arg.Name == name {
			return name + "=", s.values(ctx, action, arg)
		}
	}
	return "", all
}

func (s *Shell) values(ctx context.Context, action *catalog.Action, arg catalog.Arg) []string {
	switch {
	case arg.Type == catalog.Boolean:
		return []string{"true", "false"}
	case arg.Type == catalog.Key:
		return slices.Clone(wire.KeyNames)
	case arg.Type == catalog.Locator || arg.Name == "ref":
		return s.Brain.Names(ctx, Refs)
	case arg.Name == "skill":
		return s.Brain.Names(ctx, Skills)
	case action.Scheme == "proc" && arg.Name == "name":
		return s.Brain.Names(ctx, Processes)
	case action.Scheme == "scenario" && strings.HasPrefix(arg.Name, "name"):
		return s.Brain.Names(ctx, Scenarios)
	}
	return slices.Clone(arg.Enum)
}

func files(word string) (dir string, all []string) {
	dir, _ = filepath.Split(word)
	entries, _ := os.ReadDir(filepath.Clean(dir)) // a folder that cannot be read offers nothing
	for _, entry := range entries {
		if entry.IsDir() {
			all = append(all, entry.Name()+"/")
		} else {
			all = append(all, entry.Name())
		}
	}
	return dir, all
}
