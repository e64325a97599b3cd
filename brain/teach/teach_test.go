package teach

import "testing"

func TestAnAddressKeepsNoCredential(t *testing.T) {
	for address, want := range map[string]string{
		"https://ada:pw@a.test/":                       "https://${login}@a.test/",
		"https://a.test/?access_token=abc&tab=2":       "https://a.test/?access_token=${access_token}&tab=2",
		"https://a.test/#code=0123456789abcdef&key=12": "https://a.test/#code=${code}&key=12",
		"https://a.test/?q=secret&code=PL":             "https://a.test/?q=secret&code=PL",
	} {
		args := map[string]any{"url": address}
		if newLesson("a").hideLogin(args); args["url"] != want {
			t.Errorf("%s became %s, want %s", address, args["url"], want)
		}
	}
}
