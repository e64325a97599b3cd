package main

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"limbic/protocol/wire"
)

// node is an element as the accessibility tree has it.
type node struct {
	Name, Text string
	Label      bool // its name is drawn as text
	Box        [4]int
}

// holds reports whether a click on the sighting lands on the element, or on a control around it.
func (n node) holds(s wire.Sighting) bool {
	box := image.Rect(n.Box[0], n.Box[1], n.Box[2], n.Box[3])
	return s.Box.Min.Add(s.Box.Max).Div(2).In(box) || (s.Role == "button" || s.Role == "combobox") && box.In(s.Box)
}

type score struct {
	labels, words int
	missed, wrong []string
	first, again  time.Duration
}

func (s *score) add(other score) {
	s.labels, s.words, s.first, s.again = s.labels+other.labels, s.words+other.words, s.first+other.first, s.again+other.again
	s.missed, s.wrong = append(s.missed, other.missed...), append(s.wrong, other.wrong...)
}

// String gives two cells of the table.
func (s score) String() string {
	found := s.labels - len(s.missed)
	return fmt.Sprintf("%d (%.1f%%)\t%d of %d", found, 100*float64(found)/float64(max(1, s.labels)), len(s.wrong), s.words)
}

// words drops case and punctuation.
func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// asOneSighting is the test for the reader: one sighting is the whole label and no more.
func asOneSighting(label []string, on []wire.Sighting) bool {
	return slices.ContainsFunc(on, func(s wire.Sighting) bool {
		return slices.Equal(words(s.Name), label) || slices.Equal(words(s.Value), label)
	})
}

// amongWords is the easier test for plain tesseract, which does not part labels: the words are there in a row.
func amongWords(label []string, on []wire.Sighting) bool {
	var all []string
	for _, s := range on {
		all = append(all, words(s.Name)...)
	}
	return strings.Contains(" "+strings.Join(all, " ")+" ", " "+strings.Join(label, " ")+" ")
}

// judge counts the labels that were found, and the words that nothing at their place has in its name or text.
func judge(truth []node, sightings []wire.Sighting, found func([]string, []wire.Sighting) bool) (s score) {
	for _, n := range truth {
		if n.Label {
			s.labels++
			if !found(words(n.Name), slices.DeleteFunc(slices.Clone(sightings), func(seen wire.Sighting) bool { return !n.holds(seen) })) {
				s.missed = append(s.missed, n.Name)
			}
		}
	}
	for _, seen := range sightings {
		for _, word := range words(seen.Name + " " + seen.Value) {
			s.words++
			if !slices.ContainsFunc(truth, func(n node) bool { return n.holds(seen) && slices.Contains(words(n.Name+" "+n.Text), word) }) {
				s.wrong = append(s.wrong, word)
			}
		}
	}
	return s
}

func controls(sightings []wire.Sighting) string {
	var all []string
	for _, s := range sightings {
		if s.Role != "text" {
			all = append(all, s.Role+"("+s.Name+map[bool]string{true: "=" + s.Value}[s.Value != ""]+map[bool]string{true: "on"}[s.Checked]+")")
		}
	}
	return strings.Join(all, " ")
}

var pens = map[string]color.RGBA{
	"text": {255, 0, 0, 255}, "button": {0, 170, 0, 255}, "textbox": {0, 0, 255, 255},
	"combobox": {255, 140, 0, 255}, "checkbox": {255, 0, 255, 255}, "radio": {0, 200, 200, 255},
}

func drawOver(pixels *image.RGBA, sightings []wire.Sighting, file string) error {
	for _, s := range sightings {
		box := s.Box.Inset(-1)
		for y := box.Min.Y; y < box.Max.Y; y++ {
			for x := box.Min.X; x < box.Max.X; x++ {
				if !image.Pt(x, y).In(s.Box) {
					pixels.SetRGBA(x, y, pens[s.Role])
				}
			}
		}
	}
	var encoded bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&encoded, pixels); err != nil {
		return err
	}
	return os.WriteFile(file, encoded.Bytes(), 0o600)
}
