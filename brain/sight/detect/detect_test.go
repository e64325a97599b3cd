//go:build linux

package detect

import (
	"context"
	"errors"
	"image"
	"image/color"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"limbic/brain/sight/sighttest"
	"limbic/protocol/wire"
)

var python, models string

func TestMain(m *testing.M) {
	var err error
	if python, err = filepath.Abs("../../../.tools/python/bin/python"); err == nil {
		models, err = os.MkdirTemp("", "limbic-models")
	}
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(models) }()
	if out, err := exec.Command(python, "testdata/squares.py", models).CombinedOutput(); err != nil {
		log.Panicf("cannot make the models: %v: %s; install scripts/requirements.txt in .tools/python", err, out)
	}
	m.Run()
}

func open(t *testing.T, model, python string) *Detector {
	d := New(Config{Model: filepath.Join(models, model), Python: python})
	t.Cleanup(d.Close)
	return d
}

// finds checks that d finds three squares, each to within a pixel of the model's input.
func finds(t *testing.T, d *Detector, size image.Point) {
	t.Helper()
	screen := image.NewRGBA(image.Rectangle{Max: size})
	sighttest.Fill(screen, screen.Rect, color.White)
	longest := max(size.X, size.Y)
	square := image.Rect(0, 0, longest/16, longest/20)
	want := map[image.Rectangle]string{
		square.Add(image.Pt(size.X/20, size.Y/10)): "red_square",
		square.Add(size.Div(2)):                    "blue",
		square.Add(size.Sub(square.Max)):           "red_square",
	}
	for box, role := range want {
		sighttest.Fill(screen, box, map[string]color.RGBA{"red_square": {230, 10, 10, 255}, "blue": {10, 10, 230, 255}}[role])
	}
	found, err := d.Read(t.Context(), screen)
	if err != nil || len(found) != len(want) {
		t.Fatalf("on %v it found %v: %v", size, found, err)
	}
	for box, role := range want {
		slack := longest/320 + 1
		if !slices.ContainsFunc(found, func(s wire.Sighting) bool {
			return s.Role == role && s.Layer == "detect" && s.Confidence > 0.9 && s.Box.In(box.Inset(-slack)) && box.Inset(slack).In(s.Box)
		}) {
			t.Errorf("on %v, the %s at %v is not in %v", size, role, box, found)
		}
	}
}

func TestBoxesComeBackToTheirPixels(t *testing.T) {
	for _, model := range []string{"raw.onnx", "final.onnx"} {
		t.Run(model, func(t *testing.T) {
			d := open(t, model, python)
			for _, size := range []image.Point{{1920, 1080}, {720, 1601}, {200, 150}} {
				finds(t, d, size)
			}
			if found, err := d.Read(t.Context(), image.NewRGBA(image.Rect(0, 0, 900, 1))); err != nil || len(found) > 0 {
				t.Errorf("on an empty screen it found %v: %v", found, err)
			}
		})
	}
}

func TestADeadOrHungWorkerIsReplaced(t *testing.T) {
	d, size := open(t, "raw.onnx", python), image.Pt(640, 480)
	signal := func(signal syscall.Signal, within time.Duration) {
		w := <-d.turn
		w.within = within
		if err := w.cmd.Process.Signal(signal); err != nil {
			t.Error(err)
		}
		d.turn <- w
	}
	finds(t, d, size)
	signal(syscall.SIGKILL, answerWithin)
	finds(t, d, size)

	blank := image.NewRGBA(image.Rectangle{Max: size})
	signal(syscall.SIGSTOP, 100*time.Millisecond)
	if _, err := d.Read(t.Context(), blank); !wire.Is(err, wire.Timeout) {
		t.Errorf("a hung worker: %v", err)
	}
	finds(t, d, size)

	signal(syscall.SIGSTOP, time.Hour) // neither the caller nor Close waits that out
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := d.Read(ctx, blank); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a caller that gave up: %v", err)
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	bare := filepath.Join(t.TempDir(), "python")
	err := errors.Join(os.WriteFile(bare, []byte("#!/bin/sh\nexec '"+python+"' -S \"$@\"\n"), 0o700),
		os.WriteFile(filepath.Join(models, "text.onnx"), []byte("not a model"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct{ model, python, want string }{
		{"absent.onnx", python, "cannot read the detector's model"},
		{"text.onnx", python, "does not run as a detector"},
		{"other.onnx", python, "has the shape [1 2 320 320]"},
		{"raw.onnx", bare, "pip install onnxruntime numpy"},
		{"raw.onnx", bare + "-absent", "set LIMBIC_PYTHON"},
		{"raw.onnx", "false", "the detector stopped (exit status 1)"},
	} {
		_, err := open(t, tt.model, tt.python).Read(t.Context(), image.NewRGBA(image.Rect(0, 0, 8, 8)))
		if err == nil || !strings.Contains(wire.AsError(err).Error(), tt.want) {
			t.Errorf("%s with %s: %v, want %q", tt.model, tt.python, err, tt.want)
		}
	}
}

func FuzzSightings(f *testing.F) {
	f.Add(uint8(1), uint8(6), float32(3), float32(math.NaN()))
	f.Add(uint8(6), uint8(9), float32(math.Inf(1)), float32(0.5))
	f.Fuzz(func(t *testing.T, rows, columns uint8, a, b float32) {
		out := tensor{[]int{1, int(rows), int(columns)}, make([]float32, int(rows)*int(columns))}
		for i := range out.numbers {
			out.numbers[i] = []float32{a, b, float32(i), -a, 1}[i%5]
		}
		screen := image.Rect(0, 0, 300, 100)
		found, _ := out.sightings(newLetterbox(screen, image.Pt(64, 64)), nil)
		for _, s := range found {
			if s.Box.Empty() || !s.Box.In(screen) || !(s.Confidence >= 0 && s.Confidence <= 1) {
				t.Errorf("found %+v", s)
			}
		}
	})
}
