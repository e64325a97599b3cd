package host

import (
	"math"
	"slices"
	"sync"

	"limbic/protocol/tiles"
	"limbic/protocol/wire"
)

// maxPrints is how many of its pictures a limb remembers, at 16 KB for a 1080p screen.
const maxPrints = 24

// viewer is whom a picture was taken for, and of what.
type viewer struct{ session, screen string }

type taken struct {
	*tiles.Print
	viewer viewer
}

// prints are those of the pictures that the limb sent last, oldest first.
type prints struct {
	mu   sync.Mutex
	kept []taken
}

// add remembers now. Of the earlier pictures of its size, it returns the usable
// one that is most like it, and the viewer's last. Either may be nil.
func (p *prints) add(by viewer, now *tiles.Print, usable []wire.PictureID) (base, before *tiles.Print) {
	p.mu.Lock()
	defer p.mu.Unlock()
	least := math.MaxInt
	for _, old := range p.kept {
		if old.Size != now.Size {
			continue
		}
		if old.viewer == by {
			before = old.Print
		}
		if !slices.Contains(usable, old.ID) {
			continue
		}
		area := 0
		for _, part := range now.Diff(old.Print) {
			area += part.Dx() * part.Dy()
		}
		if area <= least {
			base, least = old.Print, area
		}
	}
	p.kept = slices.DeleteFunc(p.kept, func(old taken) bool { return old.ID == now.ID && old.viewer == by })
	p.kept = append(p.kept, taken{now, by})
	p.kept = slices.Delete(p.kept, 0, max(len(p.kept)-maxPrints, 0))
	return base, before
}
