package cdp

import (
	"context"
	"mime"
	"net/url"
	"os"
	"path"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

// MaxFetch is the most that Fetch returns. Larger files are downloaded.
const MaxFetch = 5 << 20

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
