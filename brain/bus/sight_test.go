package bus

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"limbic/brain/sight/sighttest"
	"limbic/limb/host/hosttest"
	"limbic/protocol/link"
	"limbic/protocol/tiles"
	"limbic/protocol/wire"
)

const shoot = "browser://laptop/page/screenshot"

type reader func(context.Context, *image.RGBA) ([]wire.Sighting, error)

func (r reader) Read(ctx context.Context, pixels *image.RGBA) ([]wire.Sighting, error) {
	return r(ctx, pixels)
}

func digest(pixels *image.RGBA) string {
	return fmt.Sprintf("%v %x", pixels.Rect, sha256.Sum256(pixels.Pix))
}

// digests reads a screen as one text, which tells exactly which pixels the brain had.
var digests = reader(func(_ context.Context, pixels *image.RGBA) ([]wire.Sighting, error) {
	return []wire.Sighting{{Role: "text", Name: digest(pixels)}}, nil
})

func readsRight(ctx context.Context, t *testing.T, eyes wire.Eyes, pixels *image.RGBA) {
	t.Helper()
	if seen, err := eyes.Read(ctx, pixels); err != nil || len(seen) != 1 || seen[0].Name != digest(pixels) {
		t.Errorf("the brain read other pixels: %v, %v", seen, err)
	}
}

func stored(a wire.Artifact) string {
	return digest(sighttest.Copy(must(png.Decode(bytes.NewReader(must(os.ReadFile(a.Path)))))))
}

func showing(screen *image.RGBA) hosttest.Handler {
	return func(_ context.Context, cmd wire.Command) wire.Result {
		result := hosttest.OK()
		result.Artifacts = []wire.Artifact{artifact(tiles.MIME, must(cmd.Eyes.Pack(screen)))}
		return result
	}
}

// meteredLink counts the bytes of its requests' streams, in both directions.
type meteredLink struct {
	link.Link
	bytes *atomic.Int64
}

type meteredStream struct {
	link.Stream
	bytes *atomic.Int64
}

func (l meteredLink) Accept(ctx context.Context) (link.Stream, error) {
	s, err := l.Link.Accept(ctx)
	return meteredStream{s, l.bytes}, err
}

func (s meteredStream) Read(p []byte) (int, error) {
	n, err := s.Stream.Read(p)
	s.bytes.Add(int64(n))
	return n, err
}

func (s meteredStream) Write(p []byte) (int, error) {
	s.bytes.Add(int64(len(p)))
	return s.Stream.Write(p)
}

func TestANearlyStillScreenMovesFewBytes(t *testing.T) {
	r := newRig(t)
	r.Sight.OCR = digests
	l := r.join("laptop")
	l.unplug()
	metered := meteredLink{must(link.Dial(t.Context(), l.key, r.key.Public(), r.listener.Routes())), new(atomic.Int64)}
	var serving sync.WaitGroup
	serving.Go(func() { _ = l.host.Serve(t.Context(), metered) })
	defer serving.Wait()
	defer func() { _ = metered.Close("done") }()
	must(r.Fleet.Await(t.Context(), "laptop"))

	screen := sighttest.Screen(1920, 1080, 1)
	tick := func(seed uint64) { // a clock's worth of text changes
		screen = sighttest.Copy(screen)
		draw.Draw(screen, image.Rect(150, 150, 240, 170), sighttest.Screen(200, 200, seed), image.Pt(25, 25), draw.Src)
	}
	cost := func() int64 {
		result := r.do(request(shoot))
		if check(t, result, wire.OK, wire.Yes, ""); len(result.Artifacts) > 0 && stored(result.Artifacts[0]) != digest(screen) {
			t.Error("the stored picture differs from the screen")
		}
		return metered.bytes.Swap(0)
	}
	l.Handle(showing(screen))
	first, before := cost(), digest(screen)
	if tick(2); digest(screen) == before {
		t.Fatal("the screen did not change")
	}
	l.Handle(showing(screen))
	second := cost()
	tick(3)
	l.Handle(func(ctx context.Context, cmd wire.Command) wire.Result {
		readsRight(ctx, t, cmd.Eyes, screen)
		return hosttest.OK()
	})
	read := cost()
	if t.Logf("%d bytes, then %d, and %d to read it", first, second, read); max(second, read)*20 >= first {
		t.Error("that is 5% or more")
	}
}

// Sessions take pictures and have them read, in any order and of several sizes, while
// the brain forgets frames, loses replies and restarts.
func TestPicturesAreNeverWrong(t *testing.T) {
	r := newRig(t)
	r.Sight.OCR = digests
	l := r.join("laptop")
	var packed sync.Map // by session: the digests of its last command's pictures
	var serial atomic.Uint64
	l.Handle(func(ctx context.Context, cmd wire.Command) wire.Result {
		random, result := rand.New(rand.NewPCG(serial.Add(1), 0)), hosttest.OK()
		var want []string
		for range 1 + random.IntN(10) {
			screen := sighttest.Screen(150+random.IntN(2), 97, random.Uint64N(2))
			sighttest.Fill(screen, image.Rect(0, 0, 9, 9).Add(image.Pt(random.IntN(3)*70, random.IntN(3)*44)), color.Black)
			switch random.IntN(5) {
			case 0, 1:
				result.Artifacts, want = append(result.Artifacts, artifact(tiles.MIME, must(cmd.Eyes.Pack(screen)))), append(want, digest(screen))
			case 2:
				hasty, giveUp := context.WithCancel(ctx)
				go giveUp()
				_, _ = cmd.Eyes.Read(hasty, screen)
			default:
				if seen, err := cmd.Eyes.Read(ctx, screen); !wire.Is(err, wire.Offline) && (err != nil || seen[0].Name != digest(screen)) {
					t.Errorf("the brain read other pixels: %v, %v", seen, err)
				}
			}
		}
		packed.Store(cmd.Session, want)
		return result
	})
	for _, upset := range []func(){
		func() {},
		func() {
			r.fault.Store(new(beforeReply))
			check(t, r.do(request(shoot)), wire.Failed, wire.No, wire.Offline)
		},
		func() {
			r.stop()
			r.start()
			r.Sight.OCR = digests
		},
	} {
		upset()
		must(r.Fleet.Await(t.Context(), "laptop"))
		var sessions sync.WaitGroup
		for n := range 4 {
			sessions.Go(func() {
				req := request(shoot)
				req.Session = fmt.Sprint("s", n)
				for range 6 {
					result := r.do(req)
					var got []string
					for _, a := range result.Artifacts {
						got = append(got, stored(a))
					}
					if want, _ := packed.Load(req.Session); !result.OK() || fmt.Sprint(got) != fmt.Sprint(want) {
						t.Errorf("got %v (%v), want %v", got, result.Error, want)
					}
				}
			})
		}
		sessions.Wait()
	}
}

func TestChangesAreSinceTheSessionsLastPicture(t *testing.T) {
	r := newRig(t)
	screen := sighttest.Screen(320, 200, 1)
	l := r.join("laptop")
	look := func(session, want string) {
		t.Helper()
		show := showing(sighttest.Copy(screen))
		l.Handle(func(ctx context.Context, cmd wire.Command) wire.Result {
			result := show(ctx, cmd)
			result.Note = fmt.Sprint(cmd.Eyes.(wire.Comparer).Changes(image.Pt(320, 200)))
			return result
		})
		req := request(shoot)
		req.Session = session
		if got := r.do(req).Note; got != want {
			t.Errorf("session %s: %s, want %s", session, got, want)
		}
	}
	look("a", "[] false")
	sighttest.Fill(screen, image.Rect(60, 2, 70, 9), color.Black)
	look("b", "[] false")
	look("b", "[] true")
	look("a", "[(32,0)-(96,32)] true")
}

func TestAReadEndsAtOnce(t *testing.T) {
	for name, want := range map[string]wire.Code{"cancel": wire.Cancelled, "cut": wire.Offline} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			reading, stopped, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
			r.Sight.OCR = reader(func(ctx context.Context, _ *image.RGBA) ([]wire.Sighting, error) {
				close(reading)
				<-ctx.Done()
				close(stopped)
				return nil, ctx.Err()
			})
			l := r.join("laptop")
			l.Handle(func(ctx context.Context, cmd wire.Command) wire.Result {
				_, err := cmd.Eyes.Read(ctx, sighttest.Screen(64, 64, 1))
				ended <- err
				return wire.Failure(err, wire.No)
			})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			result := r.later(ctx, request(shoot))
			if <-reading; name == "cut" {
				l.cut()
			} else {
				cancel()
			}
			if err := <-ended; wire.AsError(err).Code != want {
				t.Errorf("the read ended with %v", err)
			}
			<-stopped
			check(t, <-result, wire.Failed, wire.No, want)
		})
	}
}

func TestAReadFollowsAnUploadAndEndsWithItsCommand(t *testing.T) {
	r := newRig(t)
	r.Sight.OCR = digests
	file := must(r.PutArtifact("rows.csv", "", strings.NewReader(strings.Repeat("a,b\n", 1<<20))))
	screen := sighttest.Screen(300, 200, 1)
	l := r.trusted("laptop")
	l.Handle(func(ctx context.Context, cmd wire.Command) wire.Result {
		if _, err := cmd.Eyes.Read(ctx, screen); !wire.Is(err, wire.Internal) {
			t.Errorf("a read ahead of the file: %v", err)
		}
		if n, err := io.Copy(io.Discard, cmd.Artifacts[0].Body); n != file.Size || err != nil {
			t.Errorf("%d bytes of the file came: %v", n, err)
		}
		wire.CloseArtifacts(cmd.Artifacts)
		readsRight(ctx, t, cmd.Eyes, screen)
		return hosttest.OK()
	})
	check(t, r.do(attach("laptop", file)), wire.OK, wire.Yes, "")
	if _, err := l.Commands()[0].Eyes.Read(t.Context(), screen); !wire.Is(err, wire.Offline) {
		t.Errorf("a read after the command: %v", err)
	}
}

// BenchmarkScreenshot takes a 1080p screen from a limb's pixels to a stored PNG, over QUIC.
func BenchmarkScreenshot(b *testing.B) {
	for _, name := range []string{"nearly still", "all new"} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b)
			screen := sighttest.Screen(1920, 1080, 1)
			r.join("laptop").Handle(showing(screen))
			for i := 0; b.Loop(); i++ {
				screen.Pix[0] = byte(i)
				for y := 0; y < 1080 && name == "all new"; y += tiles.Side {
					sighttest.Fill(screen, image.Rect(0, y, 1920, y+1), color.Gray{byte(i)})
				}
				if result := r.do(request(shoot)); !result.OK() {
					b.Fatal(result.Error)
				}
			}
		})
	}
}
