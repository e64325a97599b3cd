package session

import (
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"limbic/drivers/cdp"
	"limbic/drivers/surface"
	"limbic/limb/reflex"
	"limbic/protocol/wire"
)

// receive puts the command's artifacts on disk, where the browser can read them.
func (p *browserPlace) receive(t *task) (err error) {
	if p.files = t.files; t.files != nil {
		return nil // before it was held
	}
	t.files = map[string]string{}
	p.files = t.files
	for _, artifact := range p.cmd.Artifacts {
		if p.uploads == "" {
			if err := os.MkdirAll(p.set.browsers.uploads, 0o700); err != nil {
				return err
			}
			if p.uploads, err = os.MkdirTemp(p.set.browsers.uploads, ""); err != nil {
				return err
			}
		}
		file, err := os.CreateTemp(p.uploads, "")
		if err != nil {
			return err
		}
		p.files[artifact.SHA256] = file.Name()
		_, err = io.Copy(file, artifact.Body)
		if err := errors.Join(err, file.Close(), artifact.Body.Close()); err != nil {
			return err
		}
	}
	return nil
}

// maxGiven is how many files a session keeps for its pages, which read one only when they send it.
const maxGiven = 32

// named gives an artifact the name that the page will see.
func (p *browserPlace) named(args browserArgs) (string, error) {
	name := args.Filename
	for _, artifact := range p.cmd.Artifacts {
		if artifact.SHA256 == args.Artifact {
			name = cmp.Or(name, artifact.Name)
		}
	}
	switch {
	case p.files[args.Artifact] == "":
		return "", wire.Errorf(wire.NotFound, "the artifact did not come with the command").Then("store the file with brain artifact put FILE")
	case name == "":
		return "", wire.Errorf(wire.BadRequest, "the artifact has no name").Then("give filename, such as report.pdf")
	case !filepath.IsLocal(name) || name == "." || strings.ContainsAny(name, "/\\\x00") || len(name) > 255:
		return "", wire.Errorf(wire.BadRequest, "%.80q cannot name a file", name).Then("give a filename with no folders")
	}
	dir, err := os.MkdirTemp(p.uploads, "")
	if err != nil {
		return "", err
	}
	if p.given = append(p.given, dir); len(p.given) > maxGiven {
		_ = os.RemoveAll(p.given[0]) // likewise
		p.given = p.given[1:]
	}
	return filepath.Join(dir, name), os.Link(p.files[args.Artifact], filepath.Join(dir, name))
}

func (p *browserPlace) attach(st *reflex.Step, args browserArgs) error {
	var paths []string
	if args.Artifact != "" {
		path, err := p.named(args)
		if err != nil {
			return err
		}
		paths = append(paths, path)
	} else if !st.Args.Clear {
		return wire.Errorf(wire.BadRequest, "attach got no artifact").Then("give artifact, or clear=true to take the files away")
	}
	err := st.Use(func(node surface.Node, click func() (wire.Delivered, error)) (wire.Delivered, error) {
		ctx, cancel := st.Context()
		defer cancel()
		return p.tab.SetFiles(ctx, node.ID, paths, click)
	})
	if err != nil {
		return err
	}
	st.Did(wire.Yes)
	return st.Settle()
}

func (p *browserPlace) pdf(st *reflex.Step, _ browserArgs) error {
	if err := st.Read(); err != nil {
		return err
	} else if st.HoldsSecret() {
		return wire.Errorf(wire.Denied, "the page holds a secret, which a PDF could keep").Then("use read or screenshot, which mask it")
	} else if st.HoldsMasked() {
		return wire.Errorf(wire.Denied, "the page shows a password, a card number or a code, which a PDF would keep").Then("use read or screenshot, which mask it")
	}
	ctx, cancel := st.Context()
	defer cancel()
	data, err := p.tab.PDF(ctx)
	if err == nil {
		st.Attach("application/pdf", "page.pdf", data)
		st.Show("")
	}
	return err
}

func (p *browserPlace) fetch(st *reflex.Step, args browserArgs) error {
	address, link, err := p.linked(st, args)
	if err == nil {
		err = st.Read()
	}
	if err == nil {
		err = st.AdmitAddress(address, link)
	}
	if err != nil {
		return err
	}
	ctx, cancel := st.Context()
	defer cancel()
	file, err := p.tab.Fetch(ctx, address)
	if err == nil {
		st.Attach(cmp.Or(bareType(file.MIME), typeOf(file.Name, file.Data)), baseName(file.Name), file.Data)
		st.Show("")
	}
	return err
}

// download starts one by a click or an address, or with neither waits for those under way.
func (p *browserPlace) download(st *reflex.Step, args browserArgs) (err error) {
	switch {
	case args.URL != "" && st.Args.Given():
		_, _, err = p.linked(st, args)
	case args.URL != "":
		var address string
		if address, err = p.address(args.URL); err == nil {
			err = st.AdmitAddress(address, "")
		}
		if err == nil {
			err = p.load(st, func(ctx context.Context) (wire.Delivered, error) { return p.tab.Navigate(ctx, address) })
		}
		if err == nil && !p.tab.Downloading() {
			err = wire.Errorf(wire.NotFound, "the address opened as a page, and not as a download").Then("use file_fetch with the same url to get its bytes")
		}
	case st.Args.Given():
		var from string
		if err = st.Use(func(_ surface.Node, click func() (wire.Delivered, error)) (wire.Delivered, error) {
			from, _ = p.tab.Info()
			return click()
		}); err != nil {
			return err
		}
		err = st.Settle()
		if at, _ := p.tab.Info(); err == nil && at != from && !p.tab.Downloading() && p.noteStatus(st) {
			err = wire.Errorf(wire.LoadFailed, "the click led to an error page, and to no download").Then("go back, and try again later")
		}
	default:
		if err = st.Look(); err != nil {
			return err
		}
		if p.tab.RecallDownloads(); !p.tab.Downloading() {
			err = wire.Errorf(wire.NotFound, "no download is under way").Then("give the link or button that starts it, or its url")
		}
	}
	if err != nil {
		return err
	}
	ctx, cancel := st.Context()
	defer cancel()
	if err := p.tab.AwaitDownload(ctx); errors.Is(err, context.DeadlineExceeded) && p.tab.Downloading() {
		return wire.Errorf(wire.Timeout, "the download has not ended").Then("use file_download with no target, and a longer timeout, to wait for it; or start it again")
	} else if errors.Is(err, context.DeadlineExceeded) {
		return wire.Errorf(wire.NotFound, "the click started no download").Then("look at what it did instead")
	} else if err != nil {
		return err
	}
	st.Did(wire.Yes)
	st.Result.Pending = false
	return p.collectDownloads(st, p.tab)
}

// collectDownloads hands over the downloads that have ended, and tells of one that failed.
func (p *browserPlace) collectDownloads(st *reflex.Step, tab *cdp.Tab) (failure error) {
	ended, running := tab.Downloads()
	for _, download := range ended {
		artifact, err := openDownload(download)
		if err == nil && strings.HasPrefix(download.URL, "file:") { // a granted page may link out of its folder
			if err = p.permit(download.URL); err != nil {
				_ = artifact.Body.Close() // it was only opened
			}
		}
		if err != nil {
			failure = wire.Errorf(wire.LoadFailed, "the download of %.100q failed, or was larger than %d MiB", download.Name, wire.MaxArtifact>>20).Then("check that the file is there, and try again")
			if wire.Is(err, wire.Mismatch) {
				failure = err
			}
			continue
		}
		st.Note("downloaded %.100q", artifact.Name)
		st.Result.Artifacts = append(st.Result.Artifacts, artifact)
	}
	if running && st.Call.Action.Verb != "batch" {
		st.Note("a download is under way; file_download with no target waits for it")
	}
	if tab.EarlierDownloadEnded() {
		st.Note("an earlier download has ended; file_download with no target gets it")
	}
	return failure
}

func openDownload(download cdp.Download) (wire.Artifact, error) {
	file, err := os.Open(download.Path)
	if err != nil {
		return wire.Artifact{}, err
	}
	body := downloaded{file, download.Ours}
	info, err := file.Stat()
	if err != nil || info.Size() > wire.MaxArtifact {
		return wire.Artifact{}, errors.Join(err, body.Close(), os.ErrInvalid)
	}
	head := make([]byte, 512)
	n, _ := file.ReadAt(head, 0) // a short file is fine
	kind := typeOf(download.Name, head[:n])
	if kind == "application/pdf" && (n == 0 || bareType(http.DetectContentType(head[:n])) == "text/html") {
		_ = body.Close() // it is of no use
		return wire.Artifact{}, wire.Errorf(wire.Mismatch, "%.100q is empty or a web page, and no PDF", download.Name).Then("check that the site is still logged in")
	}
	return wire.Artifact{MIME: kind, Name: baseName(download.Name), Size: info.Size(), Body: body}, nil
}

// downloaded is a file that, if it is ours, goes once it has been sent.
type downloaded struct {
	*os.File
	ours bool
}

func (d downloaded) Close() error {
	err := d.File.Close()
	if d.ours {
		err = errors.Join(err, os.Remove(d.Name()))
	}
	return err
}

func typeOf(name string, head []byte) string {
	return bareType(cmp.Or(mime.TypeByExtension(filepath.Ext(name)), http.DetectContentType(head)))
}

func bareType(contentType string) string {
	bare, _, _ := mime.ParseMediaType(contentType) // empty if it is none
	return bare
}

// baseName keeps a server from suggesting a path.
func baseName(name string) string {
	return strings.TrimLeft(name[strings.LastIndexAny(name, `/\`)+1:], ".")
}
