// Labels measures how many of the labels on real screens are found from pixels alone.
// Run it from the repository's root; README.md gives the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"limbic/brain/sight/ocr"
	"limbic/protocol/wire"
)

var (
	set     = flag.String("set", "held-out", "the screens: tuning or held-out")
	only    = flag.String("only", "", "only the screens whose name holds this")
	keep    = flag.String("keep", "", "a folder to keep captures in and reuse them from, with the sightings drawn on a copy")
	plain   = flag.Bool("plain", true, "also run tesseract on each whole screen")
	verbose = flag.Bool("verbose", false, "list the controls, the missed labels and the wrong words")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "labels:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	if sets[*set] == nil {
		return fmt.Errorf("there is no set %q; choose tuning or held-out", *set)
	}
	folder := *keep
	if folder == "" {
		if folder, err = os.MkdirTemp("", "labels"); err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(folder) }()
	} else if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "screen\tlabels\tfound\twrong words\tfirst ms\tagain ms\tplain: found\twrong words\tms\t")
	var ours, whole score
	for _, s := range sets[*set] {
		if !strings.Contains(s.name, *only) {
			continue
		}
		a, b, err := measure(s, filepath.Join(folder, s.name))
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		row(table, s.name, a, b)
		ours.add(a)
		whole.add(b)
	}
	row(table, "all", ours, whole)
	return table.Flush()
}

func row(table *tabwriter.Writer, name string, ours, whole score) {
	fmt.Fprintf(table, "%s\t%d\t%v\t%d\t%d\t%v\t%d\t\n", name, ours.labels, ours, ours.first.Milliseconds(), ours.again.Milliseconds(),
		whole, whole.first.Milliseconds())
}

func measure(s screen, base string) (ours, whole score, err error) {
	pixels, truth, err := capture(s, base)
	if err != nil {
		return ours, whole, err
	}
	reader := ocr.New(ocr.Config{})
	defer reader.Close()
	var sightings []wire.Sighting
	var times [2]time.Duration
	for i := range times {
		start := time.Now()
		if sightings, err = reader.Read(context.Background(), pixels); err != nil {
			return ours, whole, err
		}
		times[i] = time.Since(start)
	}
	ours = judge(truth, sightings, asOneSighting)
	ours.first, ours.again = times[0], times[1]
	if *verbose {
		fmt.Printf("== %s\nmissed: %q\nwrong: %q\ncontrols: %s\n", s.name, ours.missed, ours.wrong, controls(sightings))
	}
	if *plain {
		start := time.Now()
		words, err := wholeScreen(base + ".png")
		if err != nil {
			return ours, whole, err
		}
		whole = judge(truth, words, amongWords)
		whole.first = time.Since(start)
	}
	return ours, whole, drawOver(pixels, sightings, base+".seen.png")
}

func capture(s screen, base string) (pixels *image.RGBA, truth []node, err error) {
	if _, err := os.Stat(base + ".json"); err != nil {
		cmd := exec.Command("drivers/desk/desk", "x11", "--", "/usr/bin/python3", "bench/labels/capture.py", base, s.command, s.input)
		cmd.Env = append(os.Environ(), "DESK_SIZE=1920x1080")
		if out, err := cmd.CombinedOutput(); err != nil {
			return nil, nil, fmt.Errorf("%w: %s", err, out)
		}
	}
	text, err := os.ReadFile(base + ".json")
	if err != nil {
		return nil, nil, err
	}
	file, err := os.Open(base + ".png")
	if err != nil {
		return nil, nil, err
	}
	picture, err := png.Decode(file)
	if err := errors.Join(err, file.Close(), json.Unmarshal(text, &truth)); err != nil {
		return nil, nil, err
	}
	pixels = image.NewRGBA(picture.Bounds())
	draw.Draw(pixels, pixels.Rect, picture, image.Point{}, draw.Src)
	return pixels, truth, nil
}

// wholeScreen returns the words that tesseract finds with its default settings.
func wholeScreen(file string) (words []wire.Sighting, err error) {
	cmd := exec.Command("tesseract", file, "stdout", "tsv")
	cmd.Env = append(os.Environ(), "OMP_THREAD_LIMIT=1")
	out, err := cmd.Output()
	for line := range strings.Lines(string(out)) {
		if columns := strings.Split(line, "\t"); len(columns) == 12 && columns[0] == "5" {
			number := func(i int) int { n, _ := strconv.Atoi(columns[i]); return n }
			words = append(words, wire.Sighting{Name: columns[11], Box: image.Rect(0, 0, number(8), number(9)).Add(image.Pt(number(6), number(7)))})
		}
	}
	return words, err
}
