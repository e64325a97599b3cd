package reflex

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"limbic/protocol/wire"
)

const (
	minSecret  = 4 // bytes; anything shorter would be struck out of ordinary words
	maxSecrets = 64
	mask       = "•"
)

// keepSecret makes the session strike a value out of all later results, since pages
// echo passwords into their text, their addresses and their consoles.
func (s *Session) keepSecret(value string) {
	if len(value) >= minSecret && !slices.Contains(s.secrets, value) {
		s.secrets = append(s.secrets[max(0, len(s.secrets)-maxSecrets):], value)
		s.hide = s.striker()
	}
}

func (s *Session) scrub(result *wire.Result) {
	if s.hide != nil {
		scrubResult(result, s.hide)
	}
}

// striker replaces each secret as it is, quoted, in an address, and cut short.
func (s *Session) striker() *strings.Replacer {
	var pairs []string
	for _, secret := range slices.SortedFunc(slices.Values(s.secrets), func(a, b string) int { return len(b) - len(a) }) {
		quoted := strconv.Quote(secret)
		query := url.QueryEscape(secret)
		for _, form := range []string{secret, quoted[1 : len(quoted)-1], query, formEscapes.Replace(query), strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret)} {
			pairs = append(pairs, form, mask)
			for n := minSecret; n < min(len(form), maxShown); n++ {
				pairs = append(pairs, form[:n]+"…", mask+"…")
			}
		}
	}
	return strings.NewReplacer(pairs...)
}

// formEscapes turns Go's query encoding into a browser's.
var formEscapes = strings.NewReplacer("%2A", "*", "~", "%7E")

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
		var plain any
		if data, err := json.Marshal(value); err == nil && json.Unmarshal(data, &plain) == nil {
			r.Fields[name] = scrubValue(plain, hide)
		}
	}
	for i := range r.Steps {
		scrubResult(&r.Steps[i], hide)
	}
}

func scrubValue(value any, hide *strings.Replacer) any {
	switch v := value.(type) {
	case string:
		return hide.Replace(v)
	case []any:
		for i := range v {
			v[i] = scrubValue(v[i], hide)
		}
	case map[string]any:
		for name := range v {
			v[name] = scrubValue(v[name], hide)
		}
	}
	return value
}
