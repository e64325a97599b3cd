package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"limbic/brain/journal"
	"limbic/protocol/chain"
	"limbic/protocol/identity"
	"limbic/protocol/wire"
)

// Check reads a whole archive, and writes nothing.
func Check(ctx context.Context, archive io.Reader) (Summary, error) { return read(ctx, archive, "") }

const anotherCopy = "copy it again, or use another backup"

func damaged(format string, args ...any) error {
	return wire.Errorf(wire.BadRequest, "the backup is damaged: %s", fmt.Sprintf(format, args...)).Then(anotherCopy)
}

// reader is one pass over an archive. As an io.Reader it yields the entry in hand.
type reader struct {
	tar    *tar.Reader
	into   string // the empty folder to fill; none for a check
	sum    hash.Hash
	before chain.Hash // the sum of the entries before this one
	entry  *tar.Header
}

func read(ctx context.Context, archive io.Reader, into string) (s Summary, err error) {
	archive = untilDone{ctx, bufio.NewReaderSize(archive, 256<<10)}
	r := &reader{tar: tar.NewReader(archive), into: into, sum: sha256.New()}
	var o opening
	if err := r.open(&o); err != nil {
		return s, err
	}
	s.Time = o.Time
	if s.Journal, err = r.keyAndJournal(); err != nil {
		return s, err
	}
	for r.entry.Name != endName {
		if !belongs(r.entry.Name) {
			return s, damaged("%.200q has no place in a home", r.entry.Name)
		}
		if strings.HasPrefix(r.entry.Name, journal.ArtifactsDir+"/") {
			s.Artifacts++
		}
		var body io.Reader = r
		if r.entry.Name == wrappedName {
			data, err := r.small()
			if err != nil {
				return s, err
			}
			s.VaultKey, body = string(data), bytes.NewReader(data)
		}
		if err = r.store(body); err == nil {
			err = r.next()
		}
		if err != nil {
			return s, err
		}
	}
	data, err := r.small()
	if err != nil {
		return s, err
	}
	if e := (end{}); json.Unmarshal(data, &e) != nil || e.SHA256 != r.before {
		return s, damaged("its contents do not match its SHA-256")
	}
	return s, r.close(archive)
}

// close checks what follows the last entry, which package tar lets be cut or added to.
func (r *reader) close(archive io.Reader) error {
	const block = 512
	want := int(-r.entry.Size&(block-1)) + 2*block
	rest, err := io.ReadAll(io.LimitReader(archive, int64(want)+1))
	switch {
	case err != nil || len(rest) < want:
		return r.fault(cmp.Or(err, io.EOF))
	case !bytes.Equal(rest, make([]byte, want)):
		return damaged("more follows its end")
	}
	return nil
}

func (r *reader) open(o *opening) error {
	err := r.next()
	if _, unfit := errors.AsType[*wire.Error](err); unfit || err == nil && r.entry.Name != openingName {
		return wire.Errorf(wire.BadRequest, "the file is no backup, or its start is cut off or damaged").Then("give a file as brain backup wrote it, neither compressed nor encrypted")
	} else if err != nil {
		return err
	}
	data, err := r.small()
	if err != nil {
		return err
	}
	// The version counts even if a newer format has changed the other fields.
	switch err := json.Unmarshal(data, o); {
	case o.Version > version:
		return wire.Errorf(wire.Unsupported, "the backup has format version %d, and this program reads up to %d", o.Version, version).Then("upgrade Limbic")
	case err != nil || o.Version != version:
		return damaged("%s cannot be read", openingName)
	}
	return r.next()
}

// keyAndJournal ends with the entry after the journal in hand.
func (r *reader) keyAndJournal() (report chain.Report, err error) {
	if r.entry.Name != keyName {
		return report, damaged("it has no %s", keyName)
	}
	data, err := r.small()
	if err != nil {
		return report, err
	}
	key, err := identity.Parse(keyName, data)
	if err != nil {
		return report, wire.Errorf(wire.BadRequest, "the backup's key is damaged, or in a newer format").Then("%s, or upgrade Limbic", anotherCopy)
	}
	if err = r.store(bytes.NewReader(data)); err == nil {
		err = r.next()
	}
	if err != nil {
		return report, err
	}
	if r.into == "" {
		report, err = journal.VerifyExport(parts{r}, chain.Owner(key.Private()))
	} else {
		report, err = journal.Import(r.into, key.Private(), parts{r})
	}
	if damage, ok := errors.AsType[*chain.Damage](err); ok {
		return report, damaged("its journal is not whole at seq %d: %s", damage.Seq, damage.Reason)
	} else if explained, ok := errors.AsType[*wire.Error](err); ok {
		return report, explained
	}
	return report, err
}

// parts yields the journal's entries as one stream.
type parts struct{ *reader }

func (r parts) Read(p []byte) (int, error) {
	for strings.HasPrefix(r.entry.Name, partPrefix) {
		n, err := r.reader.Read(p)
		if errors.Is(err, io.EOF) {
			err = r.next()
		}
		if n > 0 || err != nil {
			return n, err
		}
	}
	return 0, io.EOF
}

// fault tells an archive that is cut or damaged from a file that cannot be read.
func (r *reader) fault(err error) error {
	where := "at its start"
	if r.entry != nil {
		where = fmt.Sprintf("in or after %.200q", r.entry.Name)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return wire.Errorf(wire.BadRequest, "the backup is cut short, %s", where).Then(anotherCopy)
	} else if _, system := errors.AsType[*fs.PathError](err); system || errors.Is(err, context.Canceled) {
		return err
	}
	return damaged("%v, %s", err, where)
}

// next takes the next entry in hand. There always is one, since the last is known by its name.
func (r *reader) next() error {
	h, err := r.tar.Next()
	switch {
	case err != nil:
		return r.fault(err)
	case !wellFormed(h.Name):
		return damaged("%.200q is not a path inside a home", h.Name)
	case h.Typeflag != tar.TypeReg || h.PAXRecords["GNU.sparse.major"]+h.PAXRecords["GNU.sparse.map"] != "":
		return damaged("%.200q is not a plain file", h.Name)
	}
	r.entry, r.before = h, chain.Hash(r.sum.Sum(nil))
	addHeader(r.sum, h)
	return nil
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.tar.Read(p)
	r.sum.Write(p[:n])
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.fault(err)
	}
	return n, err
}

func (r *reader) small() ([]byte, error) {
	if r.entry.Size > maxSmall {
		return nil, damaged("%s has %d bytes", r.entry.Name, r.entry.Size)
	}
	return io.ReadAll(r)
}

// store checks body, and unless this is only a check writes it as the entry in hand.
func (r *reader) store(body io.Reader) (err error) {
	sum := sha256.New()
	if r.into == "" {
		_, err = io.Copy(sum, body)
	} else {
		err = r.create(io.TeeReader(body, sum))
	}
	if err == nil && misnamed(r.entry.Name, sum) {
		return damaged("%s does not match its SHA-256", r.entry.Name)
	}
	return err
}

func (r *reader) create(body io.Reader) error {
	name, err := filepath.Localize(r.entry.Name)
	if err != nil {
		return wire.Errorf(wire.Unsupported, "this system allows no file called %.200q", r.entry.Name).Then("rename it in the old home, and back up again")
	}
	name = filepath.Join(r.into, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|fs.FileMode(r.entry.Mode&0o100))
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, body); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
