package sight

import (
	"bytes"
	"encoding/binary"
	"hash/adler32"
	"hash/crc32"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/flate"
)

const (
	deflateLevel = 2
	maxDeflaters = 4 // goroutines for one picture
)

var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, deflateLevel) // the level is valid
	return w
}}

// png writes an opaque PNG. Each band is deflated by itself and only once, which
// image/png cannot do, so a screen that has hardly changed costs hardly anything.
func (f *frame) png() []byte {
	const bitDepth, trueColour = 8, 2
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxDeflaters) {
		workers.Go(func() {
			for i := next.Add(1); i <= int64(len(f.bands)); i = next.Add(1) {
				b := f.bands[i-1]
				b.once.Do(func() { b.deflate(f.size.X) })
			}
		})
	}
	workers.Wait()

	stream, checksum := [][]byte{{0x78, 0x01}}, uint32(1) // zlib's header, and the Adler-32 of nothing
	for _, b := range f.bands {
		stream = append(stream, b.deflated)
		checksum = joinAdler(checksum, b.checksum, len(b.pix)/(4*f.size.X)*(1+3*f.size.X))
	}
	lastBlock := []byte{0x01, 0, 0, 0xff, 0xff} // stored and empty
	pixels := bytes.Join(append(stream, binary.BigEndian.AppendUint32(lastBlock, checksum)), nil)

	head := binary.BigEndian.AppendUint32(nil, uint32(f.size.X))
	head = binary.BigEndian.AppendUint32(head, uint32(f.size.Y))
	file := append(make([]byte, 0, len(pixels)+64), "\x89PNG\r\n\x1a\n"...)
	file = appendChunk(file, "IHDR", append(head, bitDepth, trueColour, 0, 0, 0))
	return appendChunk(appendChunk(file, "IDAT", pixels), "IEND", nil)
}

// deflate compresses the band's rows into blocks that end on a whole byte and refer to nothing before them.
func (b *band) deflate(width int) {
	const filterNone, filterUp = 0, 2
	var out bytes.Buffer
	packer := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(packer)
	packer.Reset(&out)
	sum := adler32.New()
	row, above := make([]byte, 1+3*width), make([]byte, 4*width)
	row[0] = filterNone // the row above is another band's
	for rest := b.pix; len(rest) > 0; rest = rest[4*width:] {
		line := rest[:4*width]
		for to, pix, up := row[1:], line, above; len(to) >= 3 && len(pix) >= 4 && len(up) >= 4; to, pix, up = to[3:], pix[4:], up[4:] {
			to[0], to[1], to[2] = pix[0]-up[0], pix[1]-up[1], pix[2]-up[2]
		}
		_, _ = packer.Write(row) // to memory, like the two below
		_, _ = sum.Write(row)
		row[0], above = filterUp, line
	}
	_ = packer.Flush()
	b.deflated, b.checksum = bytes.Clone(out.Bytes()), sum.Sum32()
}

// joinAdler gives the Adler-32 of two runs of bytes from that of each, and the length of the second.
func joinAdler(first, second uint32, length int) uint32 {
	const prime = 65521
	carried := uint64(first&0xffff) + prime - 1 // each sum of bytes starts at 1
	low := (carried + uint64(second&0xffff)) % prime
	high := (uint64(first>>16) + uint64(second>>16) + carried*uint64(length)) % prime
	return uint32(high<<16 | low)
}

func appendChunk(file []byte, name string, body []byte) []byte {
	file = binary.BigEndian.AppendUint32(file, uint32(len(body)))
	start := len(file)
	file = append(append(file, name...), body...)
	return binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(file[start:]))
}
