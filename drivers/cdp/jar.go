package cdp

import (
	"context"
	"slices"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/cdproto/target"
)

// Jar is a set of cookies and storage that is kept in memory, apart from the profile's.
type Jar string

// NewJar makes an empty one.
func (b *Browser) NewJar(ctx context.Context) (Jar, error) {
	made, err := do(ctx, b.root, target.CreateBrowserContext, target.CreateBrowserContextParams{DisposeOnDetach: yes})
	if err == nil {
		b.followDownloads(Jar(made.BrowserContextID))
		b.mu.Lock()
		b.jars[Jar(made.BrowserContextID)] = true
		b.mu.Unlock()
	}
	return Jar(made.BrowserContextID), err
}

// DropJar forgets a jar and closes its tabs.
func (b *Browser) DropJar(jar Jar) {
	b.mu.Lock()
	delete(b.jars, jar)
	b.mu.Unlock()
	send(b.root, target.DisposeBrowserContext, target.DisposeBrowserContextParams{BrowserContextID: proto.BrowserContextID(jar)})
}

// Jar names the jar that the tab is in. The profile's own has a name too.
func (t *Tab) Jar() Jar {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	return t.jar
}

// Cookies are a profile's session cookies, which a browser forgets when it ends.
type Cookies struct {
	List []map[string]any `json:"cookies"`
}

// SessionCookies reads them, so that a later launch can stay logged in.
func (b *Browser) SessionCookies(ctx context.Context) Cookies {
	all, _ := do(ctx, b.root, proto.Command[proto.Empty, Cookies]{Method: storage.GetCookies.Method}, none) // without them, it is logged out
	all.List = slices.DeleteFunc(all.List, func(cookie map[string]any) bool { return cookie["session"] != true })
	return all
}

// Restore puts them back.
func (b *Browser) Restore(ctx context.Context, cookies Cookies) {
	if len(cookies.List) > 0 {
		_, _ = do(ctx, b.root, proto.Command[Cookies, proto.Empty]{Method: storage.SetCookies.Method}, cookies) // likewise
	}
}
