package sight

import (
	"slices"
	"sync"
	"time"
)

// Limits on the frames that a brain keeps, so that limbs need only send what changed.
const (
	maxCached  = 512 << 20 // bytes over all limbs, by frame.weight
	maxFrames  = 1024      // over all limbs
	maxPerLink = 6         // frames that no command holds
	keepFor    = 2 * time.Minute
)

type entry struct {
	*frame
	link any
	pins int // the commands that hold it
	used time.Time
}

// cache keeps recent frames. A frame that a command holds is never dropped, and
// still counts towards the limits: when they are reached, a new frame is not kept.
type cache struct {
	mu      sync.Mutex
	entries []*entry // the most lately used last
	weight  int
	timer   *time.Timer
}

// pinAll holds the latest frames of a link.
func (c *cache) pinAll(link any) (pinned []*entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range slices.Backward(c.entries) {
		if e.link == link && len(pinned) < maxPerLink {
			e.pins++
			pinned = append(pinned, e)
		}
	}
	return pinned
}

// pin keeps a frame and holds it. It returns nil if there is no room.
func (c *cache) pin(link any, f *frame) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	fresh := &entry{frame: f, link: link}
	if i := slices.IndexFunc(c.entries, func(e *entry) bool { return e.link == link && e.id == f.id }); i >= 0 {
		fresh = c.entries[i]
		c.remove(i)
	}
	full := func() bool { return c.weight+fresh.weight() > maxCached || len(c.entries) >= maxFrames }
	own := 0
	for _, e := range c.entries {
		if e.link == link {
			own++
		}
	}
	c.drop(func(e *entry) bool {
		if e.link != link {
			return false
		}
		own--
		return own+1 >= maxPerLink
	})
	if c.drop(func(*entry) bool { return full() }); full() {
		return nil
	}
	fresh.pins++
	fresh.used = time.Now()
	c.entries, c.weight = append(c.entries, fresh), c.weight+fresh.weight()
	if c.timer == nil {
		c.timer = time.AfterFunc(keepFor, c.expire)
	}
	return fresh
}

func (c *cache) unpin(entries ...*entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range entries {
		e.pins--
	}
}

// drop forgets the frames that match and that no command holds, oldest first. The caller holds c.mu.
func (c *cache) drop(match func(*entry) bool) {
	for i := 0; i < len(c.entries); {
		if e := c.entries[i]; e.pins == 0 && match(e) {
			c.remove(i)
		} else {
			i++
		}
	}
}

func (c *cache) remove(i int) {
	c.weight -= c.entries[i].weight()
	c.entries = slices.Delete(c.entries, i, i+1)
}

func (c *cache) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(func(e *entry) bool { return time.Since(e.used) >= keepFor })
	if len(c.entries) == 0 {
		c.timer = nil
	} else if c.timer != nil {
		c.timer.Reset(keepFor / 4)
	}
}

func (c *cache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Stop()
	}
	c.entries, c.weight, c.timer = nil, 0, nil
}
