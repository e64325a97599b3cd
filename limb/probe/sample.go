package probe

import (
	"image"
	"image/draw"
)

// sample is a picture of the word HELLO, since a blank one would be answered without being read.
func sample() *image.RGBA {
	const dot, margin = 3, 16
	rows := []string{
		"#...#.#####.#.....#......###.",
		"#...#.#.....#.....#.....#...#",
		"#...#.#.....#.....#.....#...#",
		"#####.####..#.....#.....#...#",
		"#...#.#.....#.....#.....#...#",
		"#...#.#.....#.....#.....#...#",
		"#...#.#####.#####.#####..###.",
	}
	pixels := image.NewRGBA(image.Rect(0, 0, len(rows[0])*dot+2*margin, len(rows)*dot+2*margin))
	draw.Draw(pixels, pixels.Rect, image.White, image.Point{}, draw.Src)
	for y, row := range rows {
		for x, mark := range row {
			if mark == '#' {
				draw.Draw(pixels, image.Rect(0, 0, dot, dot).Add(image.Pt(margin+x*dot, margin+y*dot)), image.Black, image.Point{}, draw.Src)
			}
		}
	}
	return pixels
}
