package reflex

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"limbic/protocol/wire"
)

const (
	minSecret  = 4 // bytes; anything shorter would be struck out of ordinary words
	maxSecrets = 64
	mask       = "•"
)

// Secrets are the passwords that a limb has typed. They are struck out of the later results of
// all its sessions, since pages echo them into their text, their addresses and their consoles.
type Secrets struct {
	mu     sync.Mutex
	values []string
	hide   atomic.Pointer[strings.Replacer]
}

// Keep adds one.
func (s *Secrets) Keep(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(value) >= minSecret && !slices.Contains(s.values, value) {
		s.values = append(s.values[max(0, len(s.values)-maxSecrets):], value)
		s.hide.Store(s.striker())
	}
}

// Scrub strikes the secrets from a result.
func (s *Secrets) Scrub(result *wire.Result) {
	if hide := s.hide.Load(); hide != nil {
		scrubResult(result, hide)
	}
}

// striker replaces each secret as it is, quoted, in an address, and cut short.
func (s *Secrets) striker() *strings.Replacer {
	var pairs []string
	for _, secret := range slices.SortedFunc(slices.Values(s.values), func(a, b string) int { return len(b) - len(a) }) {
		quoted := strconv.Quote(secret)
		forms := []string{secret, quoted[1 : len(quoted)-1], oneLine(secret)}
		// What forms, encodeURIComponent, encodeURI and the address bar each leave unescaped.
		for _, kept := range []string{"*", "~", "~!*'()", "~!*()", "~!*'();/?:@&=+$,#", "~!*();/?:@&=+$,#%[]{}|^`\\"} {
			escaped := percent(secret, kept)
			forms = append(forms, escaped, strings.ReplaceAll(escaped, "%20", "+"))
		}
		slices.Sort(forms)
		for _, form := range slices.Backward(slices.Compact(forms)) {
			if len(form) < minSecret {
				continue
			}
			pairs = append(pairs, form, mask)
			for n := minSecret; n < min(len(form), maxShown); n++ {
				pairs = append(pairs, form[:n]+"…", mask+"…")
			}
		}
	}
	return strings.NewReplacer(pairs...)
}

func percent(text, kept string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z' || strings.IndexByte("-_."+kept, b) >= 0 {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return out.String()
}

func scrubResult(r *wire.Result, hide *strings.Replacer) {
	texts := []*string{&r.URL, &r.Title, &r.Seen, &r.Note}
	if r.Error != nil {
		r.Error = new(*r.Error) // it may be shared
		texts = append(texts, &r.Error.Message, &r.Error.Next)
	}
	for i := range r.Typed {
		texts = append(texts, &r.Typed[i])
	}
	for i := range r.Artifacts {
		texts = append(texts, &r.Artifacts[i].Name)
	}
	for _, text := range texts {
		*text = hide.Replace(*text)
	}
	for name, value := range r.Fields {
		data, _ := json.Marshal(value) // plain data
		clean := jsonString.ReplaceAllFunc(data, func(literal []byte) []byte {
			var text string
			if json.Unmarshal(literal, &text) == nil && hide.Replace(text) != text {
				literal, _ = json.Marshal(hide.Replace(text))
			}
			return literal
		})
		if !bytes.Equal(clean, data) {
			r.Fields[name] = json.RawMessage(clean)
		}
	}
	for i := range r.Steps {
		scrubResult(&r.Steps[i], hide)
	}
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
