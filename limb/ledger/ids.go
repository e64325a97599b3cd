package ledger

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
)

// The file of ids is a header and a ring of slots, written out in full when it
// is made. Recording an id then changes no file metadata, so it costs one data
// sync and needs no free space.
const (
	idsName    = "ledger.ids"
	version    = 1 // of both files
	headerText = "limbic ledger %d\n"
	headerSize = 4096
	slotSize   = 64 // divides a sector, so no slot lies across two
	idsSize    = headerSize + Capacity*slotSize
)

var order = binary.BigEndian

// mark is a Stamp as it is stored.
type mark struct {
	seq    uint64
	micros int64
}

func markOf(s Stamp) mark {
	if s.Time.IsZero() {
		return mark{seq: s.Seq}
	}
	return mark{s.Seq, s.Time.UnixMicro()}
}

// slot is one recorded id.
type slot struct {
	number uint64 // counts from 1 for ever; 0 in an empty or damaged slot
	key    key
	// high is the latest of all stamps up to this one. It thereby bounds every
	// earlier slot, whether that was overwritten, torn or damaged.
	high    mark
	refused bool
}

func (s slot) encode() []byte {
	b := make([]byte, slotSize)
	order.PutUint64(b, s.number)
	copy(b[8:], s.key[:])
	order.PutUint64(b[24:], s.high.seq)
	order.PutUint64(b[32:], uint64(s.high.micros))
	if s.refused {
		b[40] = 1
	}
	order.PutUint32(b[60:], crc32.ChecksumIEEE(b[:60]))
	return b
}

func decodeSlot(b []byte) slot {
	if order.Uint32(b[60:]) != crc32.ChecksumIEEE(b[:60]) {
		return slot{}
	}
	return slot{
		number: order.Uint64(b), key: key(b[8:24]), refused: b[40] == 1,
		high: mark{order.Uint64(b[24:]), int64(order.Uint64(b[32:]))},
	}
}

// place returns where in the ring the slot with that number goes.
func place(number uint64) int64 { return int64((number - 1) % Capacity) }

type ids struct {
	file   *os.File
	ring   []slot
	newest slot
	first  uint64 // every slot from this number to the newest is in the ring
}

func openIDs(path string) (*ids, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	d := &ids{file: file, ring: make([]slot, Capacity), first: 1}
	if err = lock(file); err == nil {
		err = d.load()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return d, nil
}

func (d *ids) load() error {
	in := bufio.NewReader(io.NewSectionReader(d.file, 0, idsSize))
	header := make([]byte, headerSize)
	_, shortErr := io.ReadFull(in, header)
	var v int
	if _, _ = fmt.Sscanf(string(header), headerText, &v); v > version {
		return fmt.Errorf("it has format version %d and this program reads up to %d; upgrade Limbic", v, version)
	}
	for i, b := 0, make([]byte, slotSize); i < Capacity && shortErr == nil; i++ {
		_, shortErr = io.ReadFull(in, b)
		if s := decodeSlot(b); s.number != 0 && place(s.number) == int64(i) {
			if d.ring[i] = s; s.number > d.newest.number {
				d.newest = s
			}
		}
	}
	switch {
	case shortErr != nil && !errors.Is(shortErr, io.EOF) && !errors.Is(shortErr, io.ErrUnexpectedEOF):
		return shortErr
	case d.newest.number == 0 && len(bytes.Trim(header, "\x00")) == 0:
		return d.format()
	case v != version || shortErr != nil:
		return fmt.Errorf("%s is damaged; delete it once the brain has no command in doubt for this limb", idsName)
	}
	d.first = d.newest.number + 1
	for d.first > 1 && d.ring[place(d.first-1)].number == d.first-1 {
		d.first--
	}
	return nil
}

// format writes the header last, so that a crash leaves a file that is
// formatted again.
func (d *ids) format() error {
	// Block by block: one large write would be cached, and later synced, in large pieces.
	block := make([]byte, headerSize)
	for offset := int64(0); offset < idsSize; offset += headerSize {
		if _, err := d.file.WriteAt(block, offset); err != nil {
			return err
		}
	}
	if err := d.file.Sync(); err != nil {
		return err
	}
	if _, err := d.file.WriteAt(fmt.Appendf(nil, headerText, version), 0); err != nil {
		return err
	}
	dir := filepath.Dir(d.file.Name())
	_ = syncDir(filepath.Dir(dir)) // dir may be new; its parent may not be ours to read
	return errors.Join(d.file.Sync(), syncDir(dir))
}

// find scans the ring, which takes a small part of a sync's time and saves the
// memory of a map.
func (d *ids) find(k key) (slot, bool) {
	for i := range min(d.newest.number, Capacity) {
		if s := &d.ring[i]; s.key == k && s.number != 0 {
			return *s, true
		}
	}
	return slot{}, false
}

// mayHaveLost reports whether an id with that stamp could have been recorded
// and since have left the ring.
func (d *ids) mayHaveLost(issued mark) bool {
	floor := d.ring[place(d.first)].high
	return d.first > 1 && issued.seq <= floor.seq && issued.micros <= floor.micros
}

// add records k durably. After a failure the next add takes the same slot.
func (d *ids) add(k key, issued mark, refused bool) (uint64, error) {
	s := slot{
		number: d.newest.number + 1, key: k, refused: refused,
		high: mark{max(issued.seq, d.newest.high.seq), max(issued.micros, d.newest.high.micros)},
	}
	if _, err := d.file.WriteAt(s.encode(), headerSize+place(s.number)*slotSize); err != nil {
		return 0, err
	}
	if err := syncData(d.file); err != nil {
		return 0, err
	}
	d.ring[place(s.number)], d.newest = s, s
	if s.number-d.first >= Capacity {
		d.first++
	}
	return s.number, nil
}
