// Package sighttest draws screens for the tests and benchmarks of what carries and finishes pictures.
package sighttest

import (
	"image"
	"image/color"
	"image/draw"
	"math/rand/v2"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
)

// Screen returns a window full of words on a shaded background. The same seed gives the same words.
func Screen(width, height int, seed uint64) *image.RGBA {
	screen := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		Fill(screen, image.Rect(0, y, width, y+1), color.RGBA{30, byte(60 + 120*y/height), 160, 255})
	}
	window := screen.Rect.Inset(min(width, height) / 8)
	Fill(screen, window, color.White)
	random := rand.New(rand.NewPCG(seed, 0))
	pen := font.Drawer{Dst: screen, Src: image.Black, Face: basicfont.Face7x13}
	for y := window.Min.Y + 16; y < window.Max.Y; y += 20 {
		line := make([]byte, random.IntN(window.Dx()/7+1))
		for i := range line {
			line[i] = "   etaoinshrdlucmwfg"[random.IntN(20)]
		}
		pen.Dot = fixed.P(window.Min.X, y)
		pen.DrawBytes(line)
	}
	return screen
}

// Fill paints a rectangle.
func Fill(screen *image.RGBA, r image.Rectangle, ink color.Color) {
	draw.Draw(screen, r, image.NewUniform(ink), image.Point{}, draw.Src)
}

// Copy returns a picture's pixels, with their corner at the origin.
func Copy(picture image.Image) *image.RGBA {
	pixels := image.NewRGBA(image.Rectangle{Max: picture.Bounds().Size()})
	draw.Draw(pixels, pixels.Rect, picture, picture.Bounds().Min, draw.Src)
	return pixels
}
