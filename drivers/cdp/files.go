package cdp

import (
	"cmp"
	"context"
	"mime"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/chromedp/cdproto/browser"
	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

// MaxFetch is the most that Fetch returns. Larger files are downloaded.
const MaxFetch = 5 << 20

const maxEarlier = 32

// Download is a file that a tab has saved, or failed to.
type Download struct {
	URL  string
	Name string // as the server suggested it; not safe as a path
	Path string // empty if it failed
	// Ours is set if the file is in our scratch folder, and not among a person's downloads.
	Ours bool

	ended, told bool
	jar         Jar // none for the profile's own
}

// comingDownload is one that the browser has not announced, which it does once the server has answered.
type comingDownload struct {
	url string    // that the page has asked for
	due time.Time // with none, it is a guess from a navigation that was given up, and holds until then
}

func (b *Browser) followDownloads(jar Jar) {
	// A person's downloads go where they always do.
	params := browser.SetDownloadBehaviorParams{Behavior: "default", EventsEnabled: yes, BrowserContextID: proto.BrowserContextID(jar)}
	if !b.Attached() {
		params.Behavior, params.DownloadPath = "allowAndName", b.scratch
	}
	send(b.root, browser.SetDownloadBehavior, params)
}

func (b *Browser) handleDownload(m *message) {
	on(m, browser.DownloadWillBegin, func(e *browser.EventDownloadWillBegin) {
		for _, tab := range b.tabs {
			if tab.frames[e.FrameID] == nil && string(tab.id) != string(e.FrameID) {
				continue
			}
			if opener := tab.opener; opener != nil && (tab.frames[e.FrameID] == nil || tab.frames[e.FrameID].loader == "") {
				// A window that was opened only to download closes again.
				opener.popups, tab = slices.DeleteFunc(opener.popups, func(popup *Tab) bool { return popup == tab }), opener
			}
			if tab.witnessed(surface.Deed{Act: surface.Downloaded}); tab.session.conn != nil {
				b.downloads[e.GUID] = &Download{URL: e.URL, Name: e.SuggestedFilename, Ours: !b.Attached()}
				if b.jars[tab.jar] {
					b.downloads[e.GUID].jar = tab.jar
				}
				tab.credit(b.downloads[e.GUID])
			}
		}
	})
	on(m, browser.DownloadProgress, func(e *browser.EventDownloadProgress) {
		d := b.downloads[e.GUID]
		if d != nil && e.ReceivedBytes > wire.MaxArtifact && d.Ours {
			send(b.root, browser.CancelDownload, browser.CancelDownloadParams{GUID: e.GUID, BrowserContextID: proto.BrowserContextID(d.jar)})
		}
		if d == nil || e.State == "inProgress" {
			return
		}
		if d.ended = true; e.State == "completed" && d.Ours {
			d.Path = filepath.Join(b.scratch, e.GUID)
		} else if e.State == "completed" {
			d.Path = e.FilePath
		}
		delete(b.downloads, e.GUID)
	})
}

// credit gives a download to the input that asked for it. A redirect hides which that was, so it is the last one only if that set something off.
func (t *Tab) credit(d *Download) {
	address := shorten(d.URL)
	i := slices.Index(t.late, address)
	if len(t.late) == 0 || address == t.coming.url || i < 0 && (t.stirred || t.opening) {
		t.downloads, t.stirred, t.coming = append(t.downloads, d), true, comingDownload{}
		return
	}
	i = max(i, 0)
	t.earlier, t.late = append(t.earlier, d), slices.Delete(t.late, i, i+1)
}

// Downloads returns those that have ended since the last call, and whether any goes on.
func (t *Tab) Downloads() (ended []Download, running bool) {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	t.downloads = slices.DeleteFunc(t.downloads, func(d *Download) bool {
		if d.ended {
			ended = append(ended, *d)
		}
		return d.ended
	})
	return ended, len(t.downloads) > 0 || t.coming.url != ""
}

// setDownloadsAside keeps the latest that nobody has collected.
func (t *Tab) setDownloadsAside() {
	if t.coming.url != "" {
		t.late = keep(t.late, t.coming.url)
	}
	t.earlier, t.downloads, t.coming = append(t.earlier, t.downloads...), nil, comingDownload{}
	for ; len(t.earlier) > maxEarlier; t.earlier = t.earlier[1:] {
		if d := t.earlier[0]; d.Ours && d.Path != "" {
			_ = os.Remove(d.Path) // or it goes with the scratch folder
		}
	}
}

// RecallDownloads lets the downloads of earlier inputs count as the last one's.
func (t *Tab) RecallDownloads() {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	t.earlier, t.downloads = nil, append(t.earlier, t.downloads...)
	if last := len(t.late) - 1; last >= 0 && t.coming.url == "" {
		t.coming.url, t.late = t.late[last], t.late[:last]
	}
}

// EarlierDownloadEnded reports once for each.
func (t *Tab) EarlierDownloadEnded() (news bool) {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	for _, d := range t.earlier {
		news, d.told = news || d.ended && !d.told, d.ended
	}
	return news
}

// Downloading reports whether Downloads has anything to tell.
func (t *Tab) Downloading() bool {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	return len(t.downloads) > 0 || t.coming.url != ""
}

// expectDownload keeps the input from settling until the browser announces its download.
func (t *Tab) expectDownload(address string) {
	if t.watching && len(t.downloads) == 0 {
		t.coming, t.stirred = comingDownload{cmp.Or(address, t.coming.url), time.Now().Add(downloadPatience)}, true
	}
}

// AwaitDownload waits until a download has begun and all have ended.
func (t *Tab) AwaitDownload(ctx context.Context) error {
	ctx, stop := t.whileCalm(ctx)
	defer stop()
	return t.b.until(ctx, func() bool {
		return len(t.downloads) > 0 && !slices.ContainsFunc(t.downloads, func(d *Download) bool { return !d.ended })
	})
}

// File is a small file, in memory.
type File struct {
	Name, MIME string
	Data       []byte
}

// Fetch gets a file from the page's own origin, with its cookies, following no redirect.
func (t *Tab) Fetch(ctx context.Context, address string) (File, error) {
	ctx, stop := t.whileCalm(ctx)
	defer stop()
	w, err := t.enter(ctx, t.top(), nil)
	if err != nil {
		return File{}, err
	}
	got, err := ask[struct {
		Fault       string `json:"fault"`
		Large       bool   `json:"large"`
		Data        []byte `json:"data"`
		MIME        string `json:"mime"`
		Disposition string `json:"disposition"`
	}](ctx, w, "fetch", address, MaxFetch)
	switch {
	case err != nil:
		return File{}, err
	case got.Large:
		return File{}, wire.Errorf(wire.TooLarge, "%.200q is larger than %d MiB", address, MaxFetch>>20).Then("use file_download")
	case got.Fault != "":
		return File{}, wire.Errorf(wire.LoadFailed, "%.200q %s", address, got.Fault).Then("check the address; file_download follows redirects and goes to other sites")
	}
	file := File{MIME: got.MIME, Data: got.Data}
	if _, params, _ := mime.ParseMediaType(got.Disposition); params["filename"] != "" {
		file.Name = params["filename"]
	} else if u, err := url.Parse(address); err == nil {
		file.Name = path.Base(u.Path)
	}
	return file, nil
}

// PDF prints the page.
func (t *Tab) PDF(ctx context.Context) ([]byte, error) {
	ctx, stop := t.whileCalm(ctx)
	defer stop()
	printed, err := do(ctx, t.session, page.PrintToPDF, page.PrintToPDFParams{PrintBackground: yes, PreferCSSPageSize: yes})
	if isRefusal(err) {
		err = wire.Errorf(wire.Unsupported, "the page cannot be printed: %v", err).Then("use screenshot or read")
	}
	return printed.Data, err
}

// picker is a file dialog that the browser held back for us.
type picker struct {
	session session
	input   proto.BackendNodeID
}

// PickerOpened reports whether the last input asked for a file.
func (t *Tab) PickerOpened() bool {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	opened := t.picker != nil
	t.picker = nil
	return opened
}

// SetFiles gives files to a file input, or to the one whose picker opens when click is
// called. No files clears it. The page reads them later, so they must stay where they are.
func (t *Tab) SetFiles(ctx context.Context, node surface.ID, paths []string, click func() (wire.Delivered, error)) (wire.Delivered, error) {
	ctx, stop := t.whileCalm(ctx)
	defer stop()
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil { // the browser would hand the page an empty file
			return wire.No, err
		}
	}
	clicked := wire.No
	s, object, err := t.fileInput(ctx, node, func() (err error) {
		clicked, err = click()
		return err
	})
	if err != nil {
		return clicked, err
	}
	defer send(s, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: object})
	if len(paths) == 0 { // the browser takes an empty list for a cancelled picker
		_, err = do(ctx, s, runtime.CallFunctionOn, runtime.CallFunctionOnParams{ObjectID: object,
			FunctionDeclaration: `function () { this.value = ''; for (const type of ['input', 'change']) this.dispatchEvent(new Event(type, { bubbles: true })); }`})
		return taken(err)
	}
	// The browser would take the file for an empty folder, and say nothing.
	if kind, err := do(ctx, s, runtime.CallFunctionOn, runtime.CallFunctionOnParams{ObjectID: object, FunctionDeclaration: `function () { return this.webkitdirectory; }`}); err != nil {
		return clicked, err
	} else if string(kind.Result.Value) == "true" {
		return clicked, wire.Errorf(wire.Unsupported, "that input takes a folder, and not a file").Then("look for one that takes files")
	}
	_, err = do(ctx, s, dom.SetFileInputFiles, dom.SetFileInputFilesParams{ObjectID: object, Files: paths})
	return taken(err)
}

func (t *Tab) fileInput(ctx context.Context, node surface.ID, click func() error) (session, runtime.RemoteObjectID, error) {
	chain := t.chainTo(node)
	if chain == nil {
		return session{}, "", errStale
	}
	t.watch()
	w := chain[0].world
	handle, err := w.evaluate(false, "fileInput", uint32(node)).wait(ctx)
	if err != nil {
		return session{}, "", err
	} else if handle.Result.ObjectID != "" {
		t.aim = aim{chain: chain}
		return w.session, handle.Result.ObjectID, nil
	}
	if t.b.Attached() { // a person's own pickers must open as usual
		send(w.session, page.SetInterceptFileChooserDialog, page.SetInterceptFileChooserDialogParams{Enabled: true})
		defer send(w.session, page.SetInterceptFileChooserDialog, page.SetInterceptFileChooserDialogParams{Enabled: false})
	}
	if err := click(); err != nil {
		return session{}, "", err
	}
	var opened *picker
	if !t.b.within(ctx, wire.MaxSettle, func() bool { opened, t.picker = t.picker, nil; return opened != nil }) || opened.input == 0 {
		return session{}, "", wire.Errorf(wire.Unsupported, "the target was clicked, but it opened no file input's picker").Then("name the file input, or the button that opens its picker")
	}
	resolved, err := do(ctx, opened.session, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: opened.input})
	if err != nil {
		return session{}, "", err
	}
	return opened.session, resolved.Object.ObjectID, nil
}
