package wire

import (
	"strings"
	"testing"
)

func TestTrusts(t *testing.T) {
	patterns := strings.Split("http://127.0.0.1:*,https://*.shop.test,HTTPS://Bank.test/,http://[::1]:8080,KeePass XC,null,*", ",")
	for want, origins := range map[bool]string{
		true: "http://127.0.0.1,http://127.0.0.1:9,https://a.shop.test,https://a.b.shop.test:443,https://bank.test,http://[0::1]:8080,keepass xc",
		false: "https://127.0.0.1,http://127.0.0.1.evil.test,http://127.0.0.1:1@evil.test,http://127.0.0.10,https://shop.test,https://evilshop.test," +
			"https://a.shop.test:444,http://bank.test,https://a.bank.test,https://ban\u212a.test,http://[::1],bank.test,keepass,null,*,,http://127.0.0.1:*",
	} {
		for origin := range strings.SplitSeq(origins, ",") {
			if Trusts(patterns, origin) != want {
				t.Errorf("%q: want %v", origin, want)
			}
		}
	}
}

func TestCheckTrustRefuses(t *testing.T) {
	for _, pattern := range strings.Fields(`* https://* https://*.com http://*.0.0.1 https://a*.test https://a.test/login a.test:80
		ftp://a.test http://a.test:70000 http://u@a.test https://bücher.test http://[:::] null`) {
		if !Is(CheckTrust(pattern), BadRequest) {
			t.Errorf("%q passed", pattern)
		}
	}
}

func FuzzTrusts(f *testing.F) {
	f.Add("https://*.a.test:*", "https://b.a.test:1")
	f.Add("xterm", "XTerm")
	f.Fuzz(func(t *testing.T, pattern, origin string) {
		if Trusts([]string{pattern}, origin) && (CheckTrust(pattern) != nil || strings.Contains(pattern, "://") != strings.Contains(origin, "://")) {
			t.Errorf("%q covers %q", pattern, origin)
		}
	})
}
