package ocr

// colour is a pixel's red, green and blue, from the lowest byte up.
type colour uint32

func (c colour) channels() (r, g, b int) {
	return int(c & 0xff), int(c >> 8 & 0xff), int(c >> 16 & 0xff)
}

// step is the greatest difference in any channel.
func (c colour) step(other colour) int {
	r, g, b := c.channels()
	r2, g2, b2 := other.channels()
	return max(abs(r-r2), abs(g-g2), abs(b-b2))
}

// contrast weighs the channels as the eye does, which evens out the fringes of subpixel text.
func (c colour) contrast(other colour) int {
	r, g, b := c.channels()
	r2, g2, b2 := other.channels()
	return (5*abs(r-r2) + 8*abs(g-g2) + 3*abs(b-b2)) / 16
}

// lighter reports whether c looks lighter than other.
func (c colour) lighter(other colour) bool { return c.contrast(0) > other.contrast(0) }

// tint sums how far ink is from its paper in each channel. Its proportions are the ink's hue.
type tint [3]int

func tintOf(ink, paper colour) tint {
	r, g, b := ink.channels()
	r2, g2, b2 := paper.channels()
	return tint{abs(r - r2), abs(g - g2), abs(b - b2)}
}

func (t *tint) add(other tint) { *t = tint{t[0] + other[0], t[1] + other[1], t[2] + other[2]} }

func (t tint) differs(other tint) bool {
	apart := 0
	for i := range t {
		apart += abs(100*t[i]/(1+t[0]+t[1]+t[2]) - 100*other[i]/(1+other[0]+other[1]+other[2]))
	}
	return apart >= 10
}

func abs(n int) int { return max(n, -n) }
