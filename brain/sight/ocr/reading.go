package ocr

import (
	"image"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/image/draw"
)

const (
	// sure is the confidence from which a first reading needs no second.
	sure = 0.88
	// maxPageWidth keeps a page within tesseract's 16-bit coordinates.
	maxPageWidth = 30000
)

// reading is the text of a line. It is empty for an icon.
type reading struct {
	text       string
	confidence float64
}

// view is a way to lay a crop on a page. Tesseract's mistakes differ from one to the next.
type view struct {
	height  int     // of the text, in pixels
	margin  int     // above and below it
	stretch float64 // of its width
}

var views = []view{{32, 8, 1}, {28, 10, 1.2}, {36, 6, 1.1}}

// page returns the ink enlarged, black on white.
func (v view) page(ink *image.Gray) *image.Gray {
	w, h := ink.Rect.Dx(), ink.Rect.Dy()
	scale := float64(v.height) / float64(max(h, 10))
	// The border lets the edges of the outermost strokes fade as the others do.
	padded := image.NewGray(ink.Rect.Inset(-2))
	draw.Draw(padded, ink.Rect, ink, image.Point{}, draw.Src)
	large := image.NewRGBA(image.Rect(0, 0, min(int(float64(w+4)*scale*v.stretch), maxPageWidth), int(float64(h+4)*scale)))
	draw.CatmullRom.Scale(large, large.Rect, padded, padded.Rect, draw.Src, nil)
	page := image.NewGray(image.Rect(0, 0, large.Rect.Dx()+2*v.margin, max(v.height+2*v.margin, large.Rect.Dy())))
	for i := range page.Pix {
		page.Pix[i] = 255
	}
	top := (page.Rect.Dy() - large.Rect.Dy()) / 2
	for y := range large.Rect.Dy() {
		for x := range large.Rect.Dx() {
			page.Pix[page.PixOffset(x+v.margin, y+top)] -= large.Pix[large.PixOffset(x, y)]
		}
	}
	return page
}

// readCrops reads each crop, and the doubtful ones again in other views.
func readCrops(crops []*image.Gray, recognise func([]*image.Gray) ([][]word, error)) ([]reading, error) {
	tries := make([][]reading, len(crops))
	for _, v := range views {
		var pages []*image.Gray
		var doubtful []int
		for i, crop := range crops {
			if !settled(tries[i]) {
				pages, doubtful = append(pages, v.page(crop)), append(doubtful, i)
			}
		}
		if len(pages) == 0 {
			break
		}
		words, err := recognise(pages)
		if err != nil {
			return nil, err
		}
		for page, i := range doubtful {
			tries[i] = append(tries[i], join(words[page]))
		}
	}
	readings := make([]reading, len(crops))
	for i, crop := range crops {
		readings[i] = judge(tries[i], crop.Rect.Size())
	}
	return readings, nil
}

func join(words []word) (r reading) {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
		r.confidence += w.confidence / float64(len(words))
	}
	r.text = strings.Join(texts, " ")
	return r
}

func settled(tries []reading) bool {
	switch len(tries) {
	case 0:
		return false
	case 1:
		return tries[0].confidence >= sure && len(tries[0].text) > 2
	}
	return tries[0].text == tries[1].text || tries[1].confidence >= sure && len(tries[1].text) > 2
}

// judge picks the best of the readings of a crop, or none if they look like those of a picture.
func judge(tries []reading, size image.Point) reading {
	var best reading
	bestScore, votes := 0.0, 0
	for _, try := range tries {
		score, agreeing := try.confidence, 0
		for _, other := range tries {
			if other.text == try.text {
				score, agreeing = score+0.15, agreeing+1
			}
		}
		if try.text != "" && score > bestScore {
			best, bestScore, votes = try, score, agreeing
		}
	}
	length := utf8.RuneCountInString(best.text)
	letters := 0
	for _, r := range best.text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			letters++
		}
	}
	least := 0.6
	switch {
	case letters == 0 && (length != 1 || !strings.ContainsAny(best.text, "+-=%()/*?<>×÷")):
		return reading{}
	case 2*size.X < 3*size.Y && votes < 2:
		least = sure
	case length > 3 && votes > 1:
		least = 0.3
	}
	if best.confidence < least {
		return reading{}
	}
	return best
}
