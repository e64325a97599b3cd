// Package backup puts a brain's home into one file, and makes a home of such a file.
//
// The file is a tar archive whose entries come in this order:
//
//	limbic-backup.json   the format's version, and the time
//	brain.key
//	journal/00000001...  an export in parts, since tar wants each size beforehand
//	the home's other files, under their own names
//	vault-key.age        the vault's key under a passphrase, if one was given
//	end.json             a SHA-256 of all entries before it
//
// Reaching a daemon, and keeping one away, are left to the caller. The archive
// is not encrypted, and its sum finds damage, not forgery: it holds the brain's key.
// The vault's secrets stay sealed in it.
package backup

import (
	"archive/tar"
	"context"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"limbic/brain/access"
	"limbic/brain/bus"
	"limbic/brain/fleet"
	"limbic/brain/functions"
	"limbic/brain/journal"
	"limbic/brain/memory/documents"
	"limbic/brain/policy"
	"limbic/brain/runs"
	"limbic/brain/skill"
	"limbic/brain/todo"
	"limbic/brain/vault"
	"limbic/brain/web/feeds"
	"limbic/protocol/chain"
)

// Kind is the kind of the record that a restore adds to the journal.
const Kind = journal.KindGap

const (
	version = 1

	openingName = "limbic-backup.json"
	keyName     = "brain.key"
	partPrefix  = "journal/"
	wrappedName = "vault-key.age"
	endName     = "end.json"

	partSize = 4 << 20  // bytes of the export in one entry
	maxSmall = 64 << 10 // bytes in the opening, the key or the end
	maxDepth = 32       // folders around a file; it also ends a loop of links
)

type opening struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
}

type end struct {
	SHA256 chain.Hash `json:"sha256"`
}

// Summary describes an archive that proved whole.
type Summary struct {
	Time      time.Time // when the backup began
	Journal   chain.Report
	Artifacts int
	VaultKey  string // under the passphrase; empty if it stayed behind
	// Save and Restore set these: how many secrets the vault has, and whether its key came along.
	Secrets int
	Keyed   bool
}

// carried are the names in a home that an archive holds, besides the key and the journal.
var carried = slices.Concat(carriedFiles, []string{runs.StoreDir, todo.Dir, skill.Dir, journal.ArtifactsDir, bus.LabelsDir, bus.HoldersDir})

var carriedFiles = []string{fleet.FileName, access.FileName, bus.SessionsFile, bus.PauseFile, functions.FileName, documents.FileName, policy.FileName, vault.FileName, feeds.FileName, journal.RetentionFile}

var isSHA = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9a-f]{64}$`) })

// belongs reports whether a file with this path in a home has a place in an
// archive. Locks and files that are still being written have none.
func belongs(name string) bool {
	top, rest, nested := strings.Cut(name, "/")
	switch top {
	case journal.ArtifactsDir, bus.LabelsDir:
		return isSHA().MatchString(rest)
	case bus.HoldersDir:
		_, sha, inside := strings.Cut(rest, "/")
		return nested && (!inside || isSHA().MatchString(sha))
	case runs.StoreDir, todo.Dir:
		return strings.HasSuffix(rest, ".json") && !strings.Contains(rest, "/")
	case skill.Dir:
		return nested && !strings.HasPrefix(rest, ".")
	}
	return name == wrappedName || slices.Contains(carriedFiles, name)
}

func wellFormed(name string) bool { return fs.ValidPath(name) && strings.Count(name, "/") <= maxDepth }

// addHeader puts into an archive's sum all of a header that a restore uses.
func addHeader(sum hash.Hash, h *tar.Header) {
	_, _ = fmt.Fprintf(sum, "%s\x00%o\x00%d\x00", h.Name, h.Mode, h.Size) // a hash takes any write
}

// untilDone is a reader that fails once ctx has ended.
type untilDone struct {
	ctx context.Context
	io.Reader
}

func (r untilDone) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
