package cdp

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/browser"
	proto "github.com/chromedp/cdproto/cdp"

	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

const (
	maxEarlier = 32
	// latePatience is how long a download that was asked for is awaited: the page may have cancelled it in silence.
	latePatience = 5 * time.Minute
)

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

	recalled bool // an earlier input asked for it, and any other of theirs will do
	mixed    bool // one has come that may be this one or an earlier input's
}

// saving is what a tab has downloaded, and what it awaits. b.mu guards it.
type saving struct {
	downloads []*Download      // of the last input
	coming    comingDownload   // likewise
	navigated bool             // the last input asked for a navigation, which may turn into a download
	earlier   []*Download      // which no later input may claim
	late      []comingDownload // of earlier inputs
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
			opener := tab.opener
			inPopup := opener != nil && (tab.frames[e.FrameID] == nil || tab.frames[e.FrameID].loader == "")
			if inPopup { // a window that was opened only to download closes again
				opener.popups, tab = slices.DeleteFunc(opener.popups, func(popup *Tab) bool { return popup == tab }), opener
			}
			if tab.witnessed(surface.Deed{Act: surface.Downloaded}); tab.session.conn != nil {
				b.downloads[e.GUID] = &Download{URL: e.URL, Name: e.SuggestedFilename, Ours: !b.Attached()}
				if b.jars[tab.jar] {
					b.downloads[e.GUID].jar = tab.jar
				}
				tab.credit(b.downloads[e.GUID], inPopup)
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

// credit gives a download to the input that asked for it. The browser names only the address where a link
// with `download` ended, so after a redirect that is known only if no other download is awaited.
func (t *Tab) credit(d *Download, inPopup bool) {
	address := shorten(d.URL)
	t.late = slices.DeleteFunc(t.late, func(c comingDownload) bool { return time.Since(c.due) > latePatience })
	i := slices.IndexFunc(t.late, func(c comingDownload) bool { return c.url == address })
	switch {
	case len(t.late) == 0, address == t.coming.url, t.coming.recalled, inPopup, i < 0 && t.navigatedTo(d.URL):
		t.downloads, t.stirred, t.coming = append(t.downloads, d), true, comingDownload{}
	case i < 0 && t.coming.url != "":
		t.earlier, t.coming = append(t.earlier, d), comingDownload{mixed: true}
	default:
		i = max(i, 0)
		t.earlier, t.late = append(t.earlier, d), slices.Delete(t.late, i, i+1)
	}
}

func (t *Tab) navigatedTo(address string) bool {
	address, _, _ = strings.Cut(address, "#")
	return t.navigated && slices.ContainsFunc(t.requests, func(r Request) bool { return r.Type == "document" && r.URL == shorten(address) })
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
	return ended, t.downloading()
}

// setDownloadsAside keeps the latest that nobody has collected.
func (t *Tab) setDownloadsAside() {
	if t.coming.url != "" {
		t.late = keep(t.late, comingDownload{url: t.coming.url, due: t.coming.due})
	}
	t.saving = saving{earlier: append(t.earlier, t.downloads...), late: t.late}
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
		t.coming, t.late = t.late[last], t.late[:last]
	}
	t.coming.recalled, t.coming.mixed = true, false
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
	return t.downloading()
}

func (t *Tab) downloading() bool { return len(t.downloads) > 0 || t.coming.url != "" || t.coming.mixed }

// expectDownload keeps the input from settling until the browser announces its download.
func (t *Tab) expectDownload(address string) {
	if t.watching && len(t.downloads) == 0 {
		t.coming, t.stirred = comingDownload{url: cmp.Or(address, t.coming.url), due: time.Now().Add(downloadPatience)}, true
	}
}

// AwaitDownload waits until a download has begun and all have ended.
func (t *Tab) AwaitDownload(ctx context.Context) error {
	ctx, stop := t.whileCalm(ctx)
	defer stop()
	var mixed bool
	err := t.b.until(ctx, func() bool {
		mixed = t.coming.mixed
		return mixed || len(t.downloads) > 0 && !slices.ContainsFunc(t.downloads, func(d *Download) bool { return !d.ended })
	})
	if mixed {
		return wire.Errorf(wire.Mismatch, "a download came through a redirect, and may be this one or an earlier one that was still awaited").
			Then("use file_download with no target until you have both, and tell them apart by name")
	}
	return err
}
