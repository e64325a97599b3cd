package mirror

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"sync"
	"time"

	"limbic/protocol/chain"
)

const (
	copyRows = `COPY events (brain, seq, time, kind, uri, limb, session, id, once, prev, hash, line, payload, head) FROM STDIN`

	// What jsonb can always hold, with room to spare.
	maxDepth    = 100
	maxNumber   = 100 // characters
	maxExponent = 4   // characters
)

// escaper writes a field in COPY's text format. PostgreSQL's text cannot hold NUL, which a line never has.
var escaper = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\x00", "\uFFFD")
})

// writeRow adds a record for copyRows, with the head if that ends there.
func writeRow(rows *bytes.Buffer, brain string, r chain.Record, head chain.Head) {
	for _, field := range []string{
		brain, strconv.FormatUint(r.Seq, 10), r.Time.UTC().Format(time.RFC3339Nano), r.Kind, r.URI, r.Limb, r.Session, r.ID, r.Once,
		r.Prev.String(), r.Hash.String(), string(r.AppendLine(nil)),
	} {
		rows.WriteString(escaper().Replace(field) + "\t")
	}
	signed := ""
	if r.Seq == head.Last {
		signed = string(head.AppendLine(nil))
	}
	rows.WriteString(orNull(jsonb(r.Payload)) + "\t" + orNull(signed) + "\n")
}

func orNull(field string) string {
	if field == "" {
		return `\N`
	}
	return escaper().Replace(field)
}

// jsonb returns a payload in a form that jsonb takes, since one refused row would stop
// the mirror for good. It is "" for a dropped payload. Decoding mends lone surrogates.
func jsonb(payload []byte) string {
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return ""
	}
	data, _ := json.Marshal(tame(value, maxDepth)) // it came from JSON
	return string(data)
}

func tame(value any, depth int) any {
	if depth == 0 {
		return nil
	}
	switch v := value.(type) {
	case string:
		return withoutNUL(v)
	case json.Number:
		if _, exponent, _ := strings.Cut(strings.ToLower(string(v)), "e"); len(v) > maxNumber || len(exponent) > maxExponent {
			return string(v)
		}
	case []any:
		for i, item := range v {
			v[i] = tame(item, depth-1)
		}
	case map[string]any:
		tamed := make(map[string]any, len(v))
		for name, item := range v {
			tamed[withoutNUL(name)] = tame(item, depth-1)
		}
		return tamed
	}
	return value
}

func withoutNUL(text string) string { return strings.ReplaceAll(text, "\x00", "\uFFFD") }
