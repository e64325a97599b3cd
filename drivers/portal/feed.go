package portal

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"limbic/protocol/wire"
)

const maxSide = 16384 // pixels

// passed lists the variables that lead GStreamer to its plugins and to PipeWire.
var passed = strings.Fields(`PATH HOME XDG_RUNTIME_DIR XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME LD_LIBRARY_PATH
	PIPEWIRE_REMOTE PIPEWIRE_RUNTIME_DIR GST_REGISTRY GST_PLUGIN_PATH GST_PLUGIN_PATH_1_0 GST_PLUGIN_SYSTEM_PATH GST_PLUGIN_SYSTEM_PATH_1_0`)

// command finds a program on getenv's PATH, where package exec would search this process's.
func command(ctx context.Context, getenv func(string) string, name string, args ...string) *exec.Cmd {
	path := filepath.Join("/usr/bin", name)
	for _, dir := range filepath.SplitList(getenv("PATH")) {
		if path = filepath.Join("/", dir, name); filepath.IsAbs(dir) {
			if _, err := exec.LookPath(path); err == nil {
				break
			}
		}
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = []string{"LC_ALL=C"}
	for _, name := range passed {
		if value := getenv(name); value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	return cmd
}

func checkGStreamer(ctx context.Context, getenv func(string) string) error {
	for _, need := range []struct{ element, packages string }{
		{"pipewiresrc", "gstreamer1.0-pipewire (Fedora: pipewire-gstreamer, Arch: gst-plugin-pipewire)"},
		{"videoconvert", "gstreamer1.0-plugins-base (Fedora: gstreamer1-plugins-base, Arch: gst-plugins-base)"},
	} {
		err := command(ctx, getenv, "gst-inspect-1.0", need.element).Run() // --exists would also want its version to be GStreamer's
		if _, ran := errors.AsType[*exec.ExitError](err); ran {
			return wire.Errorf(wire.NoDisplay, "this desktop's screen is read with GStreamer, which lacks its plugin %s", need.element).Then("install %s", need.packages)
		} else if err != nil {
			return wire.Errorf(wire.NoDisplay, "this desktop's screen is read with GStreamer, whose programs are missing").
				Then("install gstreamer1.0-tools (Fedora: gstreamer1, Arch: gstreamer) and %s", need.packages)
		}
	}
	return nil
}

// feed is a child process that sends a monitor's frames, which come only when something is redrawn.
type feed struct {
	cancel context.CancelFunc
	origin atomic.Pointer[image.Point] // on the screen, once that is known
	report func(image.Rectangle)
	begun  chan struct{} // closed at the first frame
	done   chan struct{} // closed once the child is gone
	err    error         // why
	size   image.Point
	news   chan struct{}

	mu       sync.Mutex
	frame    []byte
	drawn    time.Time // when the last frame that differed began to arrive
	arriving time.Time // when the frame that is on its way did, or zero
}

// firstLimits is how long each child in turn has for its first frame. One in a thousand or two
// stops for good while its pipeline starts, and the next one works; the last allows for a slow machine.
var firstLimits = []time.Duration{time.Second, 2 * time.Second, 10 * time.Second}

var errLate = errors.New("PipeWire sent no frame")

func startFeed(d *Driver, node uint32) *feed {
	f := &feed{report: d.Report, begun: make(chan struct{}), done: make(chan struct{}), news: make(chan struct{}, 1)}
	var ctx context.Context
	ctx, f.cancel = context.WithCancel(d.bus.life)
	go func() {
		// The kernel ends the child with the thread that started it, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer f.cancel()
		for _, limit := range firstLimits {
			var remote *os.File
			if remote, f.err = d.session.remote(ctx); f.err != nil {
				break
			}
			err := f.run(ctx, d.getenv, node, remote, limit)
			if f.err = errNoFrames(err.Error()); !errors.Is(err, errLate) || f.frame != nil {
				break
			}
			f.size = image.Point{}
		}
		close(f.done)
		f.report(image.Rectangle{}) // whoever waits for a change looks again, which starts a new feed
	}()
	return f
}

// run runs one child, and takes remote over.
func (f *feed) run(ctx context.Context, getenv func(string) string, node uint32, remote *os.File, limit time.Duration) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	source := fmt.Sprintf("pipewiresrc path=%d", node)
	if remote != nil {
		source += " fd=4"
		defer func() { _ = remote.Close() }()
	}
	frames, sink, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = frames.Close() }()
	// The queue drops older frames for a slow reader; without it the compositor would drop the newest.
	cmd := command(ctx, getenv, "gst-launch-1.0", strings.Fields("--verbose --no-fault --no-position "+source+
		" ! video/x-raw ! queue leaky=downstream max-size-buffers=1 max-size-bytes=0 max-size-time=0"+
		" ! videoconvert ! video/x-raw,format=RGBA ! fdsink name=out fd=3 sync=false async=false enable-last-sample=false")...)
	cmd.ExtraFiles = []*os.File{sink, remote}
	prepareChild(cmd, frames)
	log, err := cmd.StdoutPipe()
	if err == nil {
		cmd.Stderr = cmd.Stdout
		err = cmd.Start()
	}
	if _ = sink.Close(); err != nil {
		return err
	}
	late := time.AfterFunc(limit, func() { cancel(fmt.Errorf("%w in %v", errLate, limit)) })
	defer late.Stop()

	var reader sync.WaitGroup
	complaint := ""
	for lines := bufio.NewScanner(log); lines.Scan(); {
		switch size, ok := frameSize(lines.Text()); {
		case ok && f.size == image.Point{}:
			f.size = size
			reader.Go(func() { f.read(frames, late) })
		case ok && size != f.size:
			cancel(errors.New("the monitor changed its size"))
		case strings.HasPrefix(lines.Text(), "ERROR") || strings.HasPrefix(lines.Text(), "WARNING"):
			complaint = cmp.Or(complaint, lines.Text())
		}
	}
	cancel(errors.New(cmp.Or(complaint, "GStreamer ended")))
	_ = cmd.Wait() // it never ends well
	reader.Wait()
	return context.Cause(ctx)
}

// frameSize finds the size of the frames in a line of gst-launch's account of its pipeline.
func frameSize(line string) (size image.Point, ok bool) {
	_, caps, _ := strings.Cut(line, "GstFdSink:out.GstPad:sink: caps = ")
	for field := range strings.SplitSeq(caps, ", ") {
		_, _ = fmt.Sscanf(field, "width=(int)%d", &size.X)
		_, _ = fmt.Sscanf(field, "height=(int)%d", &size.Y)
	}
	return size, min(size.X, size.Y) > 0 && max(size.X, size.Y) <= maxSide
}

func (f *feed) read(frames io.Reader, late *time.Timer) {
	var next []byte
	for {
		if next == nil {
			next = make([]byte, 4*f.size.X*f.size.Y)
		}
		if _, err := io.ReadFull(frames, next[:1]); err != nil {
			return
		}
		f.mu.Lock()
		f.arriving = time.Now()
		f.mu.Unlock()
		if _, err := io.ReadFull(frames, next[1:]); err != nil {
			return
		}
		var areas []image.Rectangle
		if f.frame != nil {
			areas = differences(f.frame, next, f.size)
		}
		f.mu.Lock()
		if f.frame == nil || len(areas) > 0 {
			f.drawn = f.arriving
		}
		f.frame, next, f.arriving = next, f.frame, time.Time{}
		f.mu.Unlock()
		if next == nil {
			late.Stop()
			close(f.begun)
		}
		select {
		case f.news <- struct{}{}:
		default:
		}
		if origin := f.origin.Load(); origin != nil {
			for _, area := range areas {
				f.report(area.Add(*origin))
			}
		}
	}
}

// first waits for a frame, and returns its size.
func (f *feed) first(ctx context.Context) (image.Point, error) {
	select {
	case <-f.begun:
		return f.size, nil
	case <-f.done:
		return image.Point{}, f.err
	case <-ctx.Done():
		return image.Point{}, ctx.Err()
	}
}

// latest lends use the newest frame, once what input drew has paused or it is too
// late for that, and a frame that was on its way by then has come.
func (f *feed) latest(ctx context.Context, input time.Time, use func(frame []byte)) error {
	for asked := time.Now(); ; {
		f.mu.Lock()
		due := input.Add(frameLag)
		if paused := f.drawn.Add(frameGap); f.drawn.After(input) && paused.Before(due) {
			due = paused
		}
		left := time.Until(due)
		fresh := left <= 0 && (f.arriving.IsZero() || f.arriving.After(asked) && f.arriving.After(due))
		if fresh {
			use(f.frame)
		}
		f.mu.Unlock()
		if fresh {
			return nil
		}
		var expired <-chan time.Time
		if left > 0 {
			expired = time.After(left)
		}
		select {
		case <-f.news:
		case <-expired:
		case <-f.done:
			return f.err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *feed) ended() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

func (f *feed) stop() {
	f.cancel()
	<-f.done
}
