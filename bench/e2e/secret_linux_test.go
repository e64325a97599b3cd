package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"limbic/protocol/scrub"
	"limbic/protocol/wire"
)

func TestAnEchoedSecretIsKeptNowhere(t *testing.T) {
	t.Parallel()
	const password, seed, variable = `Sloe "gin" & 7 figs`, "JBSWY3DPEHPK3PXP", "damson-Jam-42"
	typed := make(chan string, 16)
	pages := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store") // or the browser would keep what the site says
		switch r.URL.Path {
		case "/typed":
			typed <- r.PostFormValue("value")
		case "/account":
			fmt.Fprint(w, "<!doctype html><p>Your password is ", password, ", or ", variable)
		case "/export":
			fmt.Fprint(w, "password,", password)
		default:
			fmt.Fprint(w, `<!doctype html><input type=password aria-label=Password><input aria-label=Code><script>
				oninput = ({ target: { value } }) => {
					console.log('typed', value, btoa(value), JSON.stringify({ value }), encodeURIComponent(value), value.toUpperCase());
					fetch('/typed', { method: 'POST', body: new URLSearchParams({ value }) });
				}</script>`)
		}
	})
	shop, other := httptest.NewServer(pages), httptest.NewServer(pages)
	t.Cleanup(shop.Close)
	t.Cleanup(other.Close)

	s := &trio{relay: newMachine(t), brain: newMachine(t), limb: newMachine(t)}
	s.brain.Env = []string{"LIMBIC_VAULT_KEY_FILE=" + filepath.Join(s.brain.Home, "key"), "LIMBIC_SECRET_JAM=" + variable}
	s.relayServer = s.relay.serve("relay", "--listen", anyPort)
	s.startBrain()
	s.limb.run("limb", "join", s.brain.invite(limbName).String(), "--grant", "secrets")
	first := s.limb.keep(s.limb.Serve(t.Context(), "limb", "run", "--headless"))
	s.brain.run("brain", "use", limbName)

	var said strings.Builder
	set := func(value string, args ...string) {
		cmd := s.brain.Command(t.Context(), append([]string{s.brain.Program("brain"), "secret", "set", "--origin", shop.URL}, args...)...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("\ufeff"+value+"\r\n"), &said, &said
		must(t, cmd.Run())
	}
	do := func(want wire.Status, verb string, args ...string) string {
		t.Helper()
		r, _, err := s.brain.Result(t.Context(), "browser://"+verb, args...)
		must(t, err)
		data, _ := json.Marshal(r)
		if said.Write(data); r.Status != want {
			t.Fatalf("%s %q gave %s, want %s", verb, args, data, want)
		}
		return string(data)
	}
	set(password, "shop")
	set(seed, "shop-code", "--totp")
	contains(t, s.brain.run("brain", "secret", "list"), "shop-code", shop.URL)

	do(wire.OK, "page/navigate", "url="+shop.URL)
	contains(t, do(wire.Blocked, "page/type", "name=Password", "text=guess"), "secret=shop, secret=shop-code")
	contains(t, do(wire.Failed, "page/secret", "name=Password", "secret=shoq"), "secret=shop,")
	do(wire.Blocked, "local/page/secret", "name=Password", "secret=shop") // it has no grant
	do(wire.OK, "page/secret", "name=Password", "secret=shop")
	do(wire.OK, "page/secret", "name=Code", "secret=shop-code")
	do(wire.OK, "page/secret", "name=Password", "env=LIMBIC_SECRET_JAM")
	if got := [3]string{<-typed, <-typed, <-typed}; got[0] != password || len(got[1]) != 6 || got[2] != variable {
		t.Errorf("the site got %q", got)
	}
	contains(t, do(wire.OK, "page/console"), "typed • •")
	do(wire.OK, "page/navigate", "url="+other.URL)
	do(wire.Blocked, "page/secret", "name=Password", "secret=shop")
	do(wire.Blocked, "page/secret", "name=Password", "env=LIMBIC_SECRET_JAM")

	must(t, first.Stop())
	second := s.limb.keep(s.limb.Serve(t.Context(), "limb", "run", "--headless"))
	contains(t, do(wire.OK, limbName+"/page/navigate", "url="+shop.URL+"/account", "--session=later"), "password is •, or •")
	contains(t, do(wire.OK, limbName+"/page/read", "contains=is Sloe", "--session=later"), `"found":false`)
	contains(t, do(wire.OK, limbName+"/page/read", "contains=or dams", "--session=later"), `"found":false`)
	contains(t, do(wire.OK, limbName+"/file/fetch", "url="+shop.URL+"/export", "--session=later"), "held a secret")
	do(wire.OK, limbName+"/page/read", "contains="+password, "--session=later")
	journal := s.brain.run("brain", "log", "export")
	contains(t, journal, `"change":"set"`, `"change":"bind"`)
	s.brain.run("brain", "log", "verify")
	must(t, second.Stop())
	if len(typed) > 0 {
		t.Errorf("a site also got %q", <-typed)
	}

	secrets := scrub.New(password, seed, variable)
	search := func(where, text string) {
		if secrets.Strike(text) != text || strings.Contains(text, "7 figs") {
			t.Errorf("a secret is in %s", where)
		}
	}
	search("an answer", said.String())
	search("the journal", journal)
	search("a log", s.brainServer.Log.String()+s.relayServer.Log.String()+first.Log.String()+second.Log.String())
	for _, m := range []machine{s.brain, s.limb, s.relay} {
		must(t, filepath.WalkDir(m.Home, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			search(path, strings.ReplaceAll(string(data), "\x00", "")) // so that UTF-16 shows too
			return err
		}))
	}
}
