package session_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFilePagesStayInTheGrantedFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "open"), 0o700))
	for name, text := range map[string]string{
		"open/index.html":  `<h1>Granted</h1><a href="../opening.html">Out</a>`,
		"open/frames.html": `<h1>Frames</h1><iframe src="index.html"></iframe><iframe src="../opening.html"></iframe>`,
		"open/object.html": `<h1>Object</h1><object data="../opening.html"></object>`,
		"opening.html":     `<title>Private title</title><p>Private words</p>`,
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	must(t, os.Symlink(filepath.Join(dir, "opening.html"), filepath.Join(dir, "open", "link.html")))

	for name, script := range map[string]string{
		"address": `
			navigate?url=file://DIR/open/index.html -> ~Granted
			navigate?url=file://DIR/opening.html -> no_grant
			navigate?url=file://DIR/open/../opening.html -> no_grant
			navigate?url=file://DIR/open/%252e%252e/opening.html -> no_grant
			navigate?url=file://DIR/open/link.html -> no_grant
			navigate?url=file://DIR/ -> no_grant
			file/fetch?url=../opening.html -> no_grant|load_failed|bad_request
			file/download?url=file://DIR/opening.html -> no_grant
			grant browser
			read -> no_grant
			navigate?url=file://DIR/open/index.html -> no_grant`,
		"link": `
			navigate?url=file://DIR/open/index.html
			tabs/open?name=Out -> no_grant
			click?name=Out -> no_grant
			read -> no_grant
			screenshot -> no_grant
			pdf -> no_grant
			eval?expression=document.body.innerText -> no_grant
			tabs/list
			back -> ~Granted`,
		"frame": `
			navigate?url=file://DIR/open/frames.html -> ok|no_grant
			read -> ok|no_grant
			screenshot -> no_grant
			pdf -> no_grant`,
		"object": `
			navigate?url=file://DIR/open/object.html -> ok|no_grant
			screenshot -> no_grant`,
	} {
		t.Run(name, func(t *testing.T) {
			script = "grant browser.eval,files:DIR/open\n" + script + "\nnever Private"
			newUser(t, shared, serve(t, nil)).play(strings.ReplaceAll(script, "DIR", dir))
		})
	}
}
