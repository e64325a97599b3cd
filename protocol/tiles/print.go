package tiles

import (
	"hash/maphash"
	"image"
	"slices"

	"limbic/protocol/wire"
)

// Side is the width and height of the squares that are compared.
const Side = 32

// seed is the process's own, so nobody can prepare two tiles that hash alike.
var seed = maphash.MakeSeed()

// Print tells where two pictures differ without their pixels: it has a hash of each square.
type Print struct {
	ID     wire.PictureID // the same for the same pixels, within one process
	Size   image.Point
	hashes []uint64
}

// NewPrint takes the print of a screen whose corner is at the origin.
func NewPrint(screen *image.RGBA) *Print {
	size := screen.Rect.Size()
	across := squares(size.X)
	p := &Print{Size: size, hashes: make([]uint64, across*squares(size.Y))}
	for y := range size.Y {
		row, hashes := screen.Pix[y*screen.Stride:][:4*size.X], p.hashes[y/Side*across:][:across]
		for x := range hashes {
			hashes[x] = fold(hashes[x], maphash.Bytes(seed, row[4*Side*x:min(4*Side*(x+1), len(row))]))
		}
	}
	id := maphash.Comparable(seed, size)
	for _, hash := range p.hashes {
		id = fold(id, hash)
	}
	p.ID = wire.PictureID(max(id>>11, 1))
	return p
}

func squares(pixels int) int { return (pixels + Side - 1) / Side }

// fold adds a hash to those before it, so that their order counts.
func fold(sum, hash uint64) uint64 {
	sum = (sum ^ hash) * 0x9e3779b97f4a7c15
	return sum ^ sum>>32
}

// Diff returns rectangles that cover just the squares that differ from those of old, top first.
func (p *Print) Diff(old *Print) []image.Rectangle {
	bounds := image.Rectangle{Max: p.Size}
	if old.Size != p.Size {
		return []image.Rectangle{bounds}
	}
	var parts []image.Rectangle
	above := map[[2]int]int{} // the latest part with these left and right edges
	across := squares(p.Size.X)
	for i := 0; i < len(p.hashes); i++ {
		if p.hashes[i] == old.hashes[i] {
			continue
		}
		first := i
		for (i+1)%across != 0 && p.hashes[i+1] != old.hashes[i+1] {
			i++
		}
		run := image.Rect(first%across*Side, i/across*Side, (i%across+1)*Side, (i/across+1)*Side).Intersect(bounds)
		edges := [2]int{run.Min.X, run.Max.X}
		if j, ok := above[edges]; ok && parts[j].Max.Y == run.Min.Y {
			parts[j].Max.Y = run.Max.Y
		} else {
			above[edges], parts = len(parts), append(parts, run)
		}
	}
	return parts
}

// Gather joins parts that touch, and then those nearest each other, until there are at most so many.
func Gather(parts []image.Rectangle, most int) []image.Rectangle {
	for gap := 1; ; gap *= 2 {
		var regions []image.Rectangle
		for _, part := range parts {
			for {
				i := slices.IndexFunc(regions, part.Inset(-gap).Overlaps)
				if i < 0 {
					break
				}
				part, regions = part.Union(regions[i]), slices.Delete(regions, i, i+1)
			}
			regions = append(regions, part)
		}
		if parts = regions; len(parts) <= max(most, 1) {
			return parts
		}
	}
}
