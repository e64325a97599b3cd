package desktop

import (
	"image"
	"testing"
	"testing/synctest"
	"time"
)

func TestSettle(t *testing.T) {
	const limit, ms = 2 * time.Second, time.Millisecond
	button, video := image.Rect(10, 10, 90, 40), image.Rect(400, 300, 900, 600)
	for _, tt := range []struct {
		name   string
		video  time.Duration // between its frames
		frames int           // that each input draws on the button, 10 ms apart
		took   time.Duration
		want   effect
	}{
		{"nothing", 0, 0, reaction, effect{}},
		{"one redraw", 0, 1, 10*ms + quiet, effect{changed: button, stirred: true}},
		{"a transition", 0, 20, 200*ms + quiet, effect{changed: button, stirred: true}},
		{"beside a video", 33 * ms, 1, 10*ms + quiet, effect{changed: button, stirred: true}},
		{"only the video", 16 * ms, 0, reaction, effect{stirred: true}},
		{"endless", 0, 300, limit, effect{changed: button, stirred: true, pending: true}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newMotion()
				draw := func(area image.Rectangle, every time.Duration, frames int) {
					for range frames {
						select {
						case <-time.After(every):
							m.record(area)
						case <-t.Context().Done():
							return
						}
					}
				}
				if tt.video > 0 {
					go draw(video, tt.video, 1000)
				}
				// Inputs in a steady row must not be taken for an animation.
				for range 5 {
					if err := m.learn(t.Context()); err != nil {
						t.Fatal(err)
					}
					m.begin()
					start := time.Now()
					go draw(button, 10*ms, tt.frames)
					got, err := m.settle(t.Context(), rest{start: start, limit: limit})
					got.rested = time.Time{}
					if took := time.Since(start); err != nil || got != tt.want || took != tt.took {
						t.Fatalf("%+v after %v (%v), want %+v after %v", got, took, err, tt.want, tt.took)
					}
					if got.pending {
						break
					}
				}
			})
		})
	}
}
