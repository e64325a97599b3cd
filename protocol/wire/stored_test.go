package wire

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestRecordsHoldNoCredentialsOfAnAddress(t *testing.T) {
	for address, want := range map[string]string{
		"https://a:b@h.test/?q=1&access_token=xyz&n=2":    "https://•@h.test/?q=1&access_token=•&n=2",
		"https://h.test/#ID_Token=a.b-c":                  "https://h.test/#ID_Token=•",
		"see https://h.test/?code=0123456789abcdefg now":  "see https://h.test/?code=• now",
		"https://h.test/?code=US&key=name&token=&a=token": "https://h.test/?code=US&key=name&token=&a=token",
		`e1 textbox "token" = "x"; ==`:                    `e1 textbox "token" = "x"; ==`,
	} {
		var got string
		if data, err := ForRecord(address); err != nil || json.Unmarshal(data, &got) != nil || got != want {
			t.Errorf("%s was stored as %s (%v), want %s", address, data, err, want)
		}
	}
}

func FuzzForRecord(f *testing.F) {
	f.Add("?a=1&token=\"\\<x> ://a:b@c")
	f.Fuzz(func(t *testing.T, text string) {
		if data, err := ForRecord(text); err != nil || !json.Valid(data) {
			t.Fatalf("%q became %s (%v)", text, data, err)
		}
	})
}

func BenchmarkForRecord(b *testing.B) {
	page := strings.Repeat("e12 textbox \"Name\" = \"Ada\" (https://h.test/?page=2&sort=name)\n", 150)
	for b.Loop() {
		_, _ = ForRecord(page)
	}
}
