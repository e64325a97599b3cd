package e2e

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"
)

// The suite fails if a scenario fails that its list does not excuse, and also if an excused one passes.
func TestMCPConformance(t *testing.T) {
	brain, address := overHTTP(t)
	target, err := url.Parse(address)
	must(t, err)
	const shim = "./testdata/before-node-22.mjs"
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			token := machine{brain.Machine, t}.token("do")
			// The suite cannot send a token. Host and Origin reach the brain as it sent them.
			proxy := httptest.NewServer(&httputil.ReverseProxy{Director: func(r *http.Request) {
				r.URL.Scheme, r.URL.Host = target.Scheme, target.Host
				r.Header.Set("Authorization", "Bearer "+token)
				r.Header["X-Forwarded-For"] = nil
			}})
			proxy.Config.SetKeepAlivesEnabled(false) // or it closes a request's body that is still being read, which cuts the answer off
			defer proxy.Close()
			ctx, cancel := context.WithTimeout(t.Context(), 4*patience)
			defer cancel()
			suite := brain.Command(ctx, "node", "--import", shim, "--loader", shim, "../../node_modules/.bin/conformance", "server", "--url", proxy.URL+target.Path,
				"--suite", "all", "--spec-version", version, "--expected-failures", "testdata/inapplicable-"+version+".yml")
			// Node drops what a full pipe has not taken when the suite exits.
			log, err := os.Create(filepath.Join(t.TempDir(), "log"))
			must(t, err)
			defer func() { _ = log.Close() }()
			suite.Stdout, suite.Stderr = log, log
			ended := suite.Run()
			out, err := os.ReadFile(log.Name())
			must(t, err)
			if ended != nil || !bytes.Contains(out, []byte("✓ tools-list")) || !bytes.Contains(out, []byte("✓ dns-rebinding-protection")) {
				t.Errorf("the suite ended with %v:\n%s", ended, out)
			}
		})
	}
}
