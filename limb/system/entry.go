package system

import (
	"errors"
	"fmt"
	"strings"
)

// keys are those of a desktop entry's main group, with their escapes undone.
type keys map[string]string

var unescape = strings.NewReplacer(`\s`, " ", `\n`, "\n", `\t`, "\t", `\r`, "\r", `\\`, `\`)

// parseEntry reads a .desktop file. Like desktops, it passes over a line that it cannot read.
func parseEntry(text string) keys {
	k, main := keys{}, false
	for line := range strings.Lines(strings.TrimPrefix(valid(text), "\uFEFF")) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			main = line == "[Desktop Entry]"
		} else if key, value, ok := strings.Cut(line, "="); ok && main && line[0] != '#' {
			k[strings.TrimSpace(key)] = unescape.Replace(strings.TrimSpace(value))
		}
	}
	return k
}

func (k keys) is(key string) bool { return k[key] == "true" || k[key] == "1" }

// spellings lists a key's value in a locale such as pt_BR.UTF-8, best first, and its plain value last.
func (k keys) spellings(key, locale string) (values []string) {
	locale, modifier, _ := strings.Cut(locale, "@")
	locale, _, _ = strings.Cut(locale, ".")
	language, _, _ := strings.Cut(locale, "_")
	for _, tag := range []string{locale + "@" + modifier, locale, language + "@" + modifier, language} {
		if value := k[key+"["+tag+"]"]; value != "" {
			values = append(values, value)
		}
	}
	if k[key] != "" {
		values = append(values, k[key])
	}
	return values
}

// command is the entry's Exec as arguments, for a start with no files. path is the entry's own.
func (k keys) command(path string) (argv []string, err error) {
	words, err := splitExec(k["Exec"])
	if err != nil {
		return nil, err
	}
	for _, word := range words {
		if word == "%i" && k["Icon"] != "" {
			argv = append(argv, "--icon", k["Icon"])
			continue
		}
		var arg strings.Builder
		for rest := word; rest != ""; {
			plain, code, _ := strings.Cut(rest, "%")
			arg.WriteString(plain)
			if code == "" {
				arg.WriteString(rest[len(plain):])
				break
			}
			switch rest = code[1:]; code[0] {
			case '%':
				arg.WriteByte('%')
			case 'c':
				arg.WriteString(k["Name"])
			case 'k':
				arg.WriteString(path)
			case 'f', 'F', 'u', 'U', 'i', 'd', 'D', 'n', 'N', 'v', 'm':
			default:
				return nil, fmt.Errorf("its Exec has the unknown code %.2q", "%"+code)
			}
		}
		if arg.Len() > 0 || word == "" {
			argv = append(argv, arg.String())
		}
	}
	if len(argv) == 0 || argv[0] == "" {
		return nil, errors.New("its Exec names no program")
	}
	return argv, nil
}

// splitExec undoes Exec's quoting. The standard has only double quotes, but desktops take single ones too.
func splitExec(line string) (words []string, err error) {
	var word []byte // nil between words
	var quote byte
	for i := 0; i < len(line); i++ {
		c := line[i]
		if quote == 0 && (c == ' ' || c == '\t' || c == '\n') {
			if word != nil {
				words, word = append(words, string(word)), nil
			}
			continue
		}
		if word == nil {
			word = []byte{}
		}
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == '\\' && i+1 < len(line) && (quote == 0 || quote == '"' && strings.IndexByte("\"`$\\", line[i+1]) >= 0):
			i++
			word = append(word, line[i])
		default:
			word = append(word, c)
		}
	}
	if quote != 0 {
		return nil, errors.New("its Exec has a quote that is never closed")
	} else if word != nil {
		words = append(words, string(word))
	}
	return words, nil
}
