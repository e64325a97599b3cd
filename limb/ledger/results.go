package ledger

import (
	"bufio"
	"hash/crc32"
	"io"
	"os"
)

// The file of results is a table with one pointer for each slot, then a ring of
// bytes. It is apart from the ids so that their sync does not carry it, and is
// never synced: a pointer's checksum covers the id and the result, so whatever
// is torn, stale or overwritten reads as absent.
const (
	resultsName = "ledger.results"
	pointerSize = 16 // position (8), length (4), checksum (4)
	tableSize   = Capacity * pointerSize
)

type results struct {
	file *os.File
	next uint64 // the next result's position; it counts on past the ring's end
}

func openResults(path string) (*results, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	r := &results{file: file}
	table := bufio.NewReader(io.NewSectionReader(file, 0, tableSize))
	for p := make([]byte, pointerSize); ; {
		if _, err := io.ReadFull(table, p); err != nil {
			return r, nil
		}
		r.next = max(r.next, order.Uint64(p)+uint64(order.Uint32(p[8:])))
	}
}

func checksum(k key, result []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(k[:]), crc32.IEEETable, result)
}

func (r *results) put(number uint64, k key, result []byte) error {
	size := uint64(len(result))
	if size > MaxResult {
		return nil
	}
	if room := ResultBytes - r.next%ResultBytes; size > room {
		r.next += room
	}
	if _, err := r.file.WriteAt(result, int64(tableSize+r.next%ResultBytes)); err != nil {
		return err
	}
	p := order.AppendUint64(make([]byte, 0, pointerSize), r.next)
	p = order.AppendUint32(order.AppendUint32(p, uint32(size)), checksum(k, result))
	r.next += size
	_, err := r.file.WriteAt(p, place(number)*pointerSize)
	return err
}

func (r *results) get(number uint64, k key) ([]byte, bool) {
	p := make([]byte, pointerSize)
	if _, err := r.file.ReadAt(p, place(number)*pointerSize); err != nil || order.Uint32(p[8:]) > MaxResult {
		return nil, false
	}
	result := make([]byte, order.Uint32(p[8:]))
	_, err := r.file.ReadAt(result, int64(tableSize+order.Uint64(p)%ResultBytes))
	return result, err == nil && checksum(k, result) == order.Uint32(p[12:])
}
