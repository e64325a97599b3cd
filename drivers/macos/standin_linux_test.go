package macos

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"golang.org/x/image/draw"
)

// machine is the state of the Mac that the stand-in plays.
type machine struct {
	console
	displays []panel
	layout   string // what each key code types

	untrusted, blind, locked, away, headless bool
	prompts                                  []string
	limit                                    float32 // for an answer
	cursor                                   cgPoint
	cleared                                  bool // the clipboard, by this process
}

type panel struct {
	points image.Rectangle
	scale  int
}

// console is the applications, and what they show.
type console interface {
	// apps lists them from front to back.
	apps() []*widget
	// picture may be called at any time.
	picture(points image.Rectangle, scale int) image.Image
	deliver(e event)
	paste() []byte
	copy(text []byte)
}

// widget is an element. Of its values, those that begin with AX are its attributes.
type widget struct {
	values
	pid      int
	number   uint32
	settable []string
	actions  map[string]func() axError
	written  func(name string, value any) // in the place of keeping it
	failure  axError
	asked    []string // each message's attributes
}

func (w *widget) below(name string) []*widget { list, _ := w.values[name].([]*widget); return list }

type event struct {
	kind, button uint32
	at           cgPoint
	code         uint16
	text         []uint16
	wheel        image.Point
	clicks       int64
	step         [2]int64
	flags        *uint64
}

const keyDown, keyUp, scroll = 10, 11, 22

func (s *standIn) AXIsProcessTrusted() bool             { return !s.untrusted }
func (s *standIn) CGPreflightScreenCaptureAccess() bool { return !s.blind }

func (s *standIn) AXIsProcessTrustedWithOptions(options ref) bool {
	both := as[dictionary](s, options)
	s.prompts = append(s.prompts, fmt.Sprint(s.text(both[0][0]), "=", as[bool](s, both[1][0])))
	return !s.untrusted
}

func (s *standIn) CGRequestScreenCaptureAccess() bool {
	s.prompts = append(s.prompts, "capture")
	return !s.blind
}

func (s *standIn) CGSessionCopyCurrentDictionary() ref {
	if s.headless {
		return 0
	}
	session := values{"kCGSSessionOnConsoleKey": !s.away}
	if s.locked {
		session["CGSSessionScreenIsLocked"] = true
	}
	return s.create(session)
}

func (s *standIn) AXUIElementCreateSystemWide() ref {
	everything := &widget{values: values{}, pid: -1}
	for _, app := range s.apps() {
		if app.is("AXFrontmost") && !app.is("asleep") {
			everything.values["AXFocusedApplication"] = app
		}
	}
	return s.create(everything)
}

func (s *standIn) AXUIElementCreateApplication(pid int32) ref {
	for _, app := range s.apps() {
		if app.pid == int(pid) {
			return s.create(app)
		}
	}
	return s.create(&widget{failure: -25204})
}

func (s *standIn) AXUIElementSetMessagingTimeout(id ref, seconds float32) axError {
	if as[*widget](s, id).pid == -1 {
		s.limit = seconds
	}
	return 0
}

// message is any question to an element's application.
func (s *standIn) message(id ref, answer func(*widget) axError) axError {
	s.require(s.limit > 0, "a message that may wait for 6 s")
	if w := as[*widget](s, id); s.untrusted {
		return -25211
	} else if w.failure != 0 {
		return w.failure
	}
	return answer(as[*widget](s, id))
}

func (s *standIn) AXUIElementGetPid(id ref, pid *int32) axError {
	*pid = int32(as[*widget](s, id).pid)
	return 0
}

func (s *standIn) AXUIElementGetWindow(id ref, number *uint32) axError {
	return s.message(id, func(w *widget) axError { *number = w.number; return 0 })
}

func (s *standIn) AXUIElementCopyMultipleAttributeValues(id, names ref, _ uint32, into *ref) axError {
	return s.message(id, func(w *widget) axError {
		var answers []any
		var asked []string
		for _, name := range as[array](s, names) {
			asked, answers = append(asked, s.text(name)), append(answers, w.values[s.text(name)])
		}
		s.require(!secure(w.values) || !slices.Contains(asked, "AXValue"), "a secure field was read")
		w.asked, *into = append(w.asked, strings.Join(asked, " ")), s.create(answers)
		return 0
	})
}

func (s *standIn) AXUIElementCopyElementAtPosition(_ ref, x, y float32, found *ref) axError {
	for _, app := range s.apps() {
		for _, window := range app.below("AXWindows") {
			for _, w := range append(slices.Clone(window.below("AXChildren")), window) {
				if w.number != 0 && w.frame().has(cgPoint{float64(x), float64(y)}) && !w.is("clear") && !w.is("AXMinimized") {
					*found = s.create(&widget{pid: app.pid, values: values{"AXWindow": window, "AXTopLevelUIElement": w}})
					return 0
				}
			}
		}
	}
	return -25212
}

func (s *standIn) AXUIElementCopyActionNames(id ref, into *ref) axError {
	return s.message(id, func(w *widget) axError {
		names := []any{}
		for name := range w.actions {
			names = append(names, name)
		}
		*into = s.create(names)
		return 0
	})
}

// AXUIElementPerformAction says yes to an action that is not offered, as Chromium does.
func (s *standIn) AXUIElementPerformAction(id, action ref) axError {
	return s.message(id, func(w *widget) axError {
		if act := w.actions[s.text(action)]; act != nil {
			return act()
		}
		return 0
	})
}

func (s *standIn) AXUIElementIsAttributeSettable(id, name ref, settable *bool) axError {
	return s.message(id, func(w *widget) axError { *settable = slices.Contains(w.settable, s.text(name)); return 0 })
}

func (s *standIn) AXUIElementSetAttributeValue(id, name, to ref) axError {
	return s.message(id, func(w *widget) axError {
		value := as[any](s, to)
		if _, text := value.([]uint16); text {
			value = s.text(to)
		}
		if !slices.Contains(w.settable, s.text(name)) {
			return -25205
		} else if w.written != nil {
			w.written(s.text(name), value)
		} else {
			w.values[s.text(name)] = value
		}
		return 0
	})
}

func (s *standIn) CGWindowListCopyWindowInfo(options, _ uint32) ref {
	list := []any{}
	for _, app := range s.apps() {
		for _, window := range app.below("AXWindows") {
			for _, w := range append(slices.Clone(window.below("AXChildren")), window) {
				if r := w.frame(); w.number != 0 && (options&1 == 0 || !w.is("AXMinimized")) {
					list = append(list, values{"kCGWindowNumber": int(w.number), "kCGWindowOwnerPID": app.pid, "kCGWindowOwnerName": app.text("AXTitle"),
						"kCGWindowName": w.text("AXTitle"), "kCGWindowIsOnscreen": !w.is("AXMinimized"), "kCGWindowLayer": w.values.number("layer"), "kCGWindowAlpha": 1,
						"kCGWindowBounds": values{"X": r.X, "Y": r.Y, "Width": r.Width, "Height": r.Height}})
				}
			}
		}
	}
	return s.create(list)
}

func (s *standIn) CGGetActiveDisplayList(most uint32, ids []uint32, count *uint32) int32 {
	for *count = 0; *count < min(most, uint32(len(s.displays))); *count++ {
		ids[*count] = *count + 1
	}
	return 0
}

func rect(r image.Rectangle) cgRect {
	return cgRect{float64(r.Min.X), float64(r.Min.Y), float64(r.Dx()), float64(r.Dy())}
}

func (s *standIn) CGDisplayBounds(id uint32) cgRect       { return rect(s.displays[id-1].points) }
func (s *standIn) CGDisplayCopyDisplayMode(id uint32) ref { return s.create(s.displays[id-1]) }
func (s *standIn) CGColorSpaceCreateDeviceRGB() ref       { return s.create(struct{}{}) }

func (s *standIn) CGDisplayModeGetPixelWidth(mode ref) uint {
	return uint(as[panel](s, mode).points.Dx() * as[panel](s, mode).scale)
}

func (s *standIn) CGDisplayCreateImage(id uint32) ref {
	d := s.displays[id-1]
	s.mu.Unlock() // a frame must not hold up the second half of a double click
	picture := s.picture(d.points, d.scale)
	s.mu.Lock()
	return s.create(picture)
}

func (s *standIn) CGBitmapContextCreate(pixels []byte, width, height, bits, stride uint, space ref, _ uint32) ref {
	as[struct{}](s, space)
	s.require(bits == 8 && stride >= 4*width && uint(len(pixels)) >= stride*height, "a canvas that is larger than its memory")
	return s.create(&image.RGBA{Pix: pixels, Stride: int(stride), Rect: image.Rect(0, 0, int(width), int(height))})
}

func (s *standIn) CGContextDrawImage(canvas ref, where cgRect, picture ref) {
	to, from := as[*image.RGBA](s, canvas), as[image.Image](s, picture)
	where.Y = float64(to.Rect.Dy()) - where.Y - where.Height
	s.mu.Unlock()
	defer s.mu.Lock()
	draw.NearestNeighbor.Scale(to, where.box(image.Point{}, 1), from, from.Bounds(), draw.Src, nil)
}

// Run is screencapture.
func (s *standIn) Run(_ context.Context, program string, args ...string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var at, size image.Point
	var file string
	if _, err := fmt.Sscanf(program+" "+strings.Join(args, " "), "/usr/sbin/screencapture -x -t png -R%d,%d,%d,%d %s", &at.X, &at.Y, &size.X, &size.Y, &file); err != nil {
		return err
	}
	s.require(!s.blind, "a picture that would show only the wallpaper")
	for _, d := range s.displays {
		if part := (image.Rectangle{at, at.Add(size)}); part.In(d.points) {
			var data bytes.Buffer
			if err := (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&data, s.picture(part, d.scale)); err != nil {
				return err
			}
			return os.WriteFile(file, data.Bytes(), 0o600)
		}
	}
	return fmt.Errorf("could not create image from rect")
}

func (s *standIn) CGEventCreate(ref) ref                 { return s.create(&event{at: s.cursor}) }
func (s *standIn) CGEventGetLocation(id ref) cgPoint     { return as[*event](s, id).at }
func (s *standIn) CGEventSetLocation(id ref, at cgPoint) { as[*event](s, id).at = at }
func (s *standIn) CGEventSetFlags(id ref, flags uint64)  { as[*event](s, id).flags = &flags }

func (s *standIn) CGEventCreateMouseEvent(_ ref, kind uint32, at cgPoint, button uint32) ref {
	return s.create(&event{kind: kind, at: at, button: button})
}

func (s *standIn) CGEventCreateKeyboardEvent(_ ref, code uint16, down bool) ref {
	return s.create(&event{kind: map[bool]uint32{true: keyDown, false: keyUp}[down], code: code})
}

func (s *standIn) CGEventCreateScrollWheelEvent2(_ ref, unit, wheels uint32, up, left, _ int32) ref {
	s.require(unit == 1 && wheels == 2, "a wheel's unit or count")
	return s.create(&event{kind: scroll, wheel: image.Pt(int(-left), int(-up))})
}

func (s *standIn) CGEventSetIntegerValueField(id ref, field uint32, value int64) {
	if s.require(field == 1 || field == 4 || field == 5, "the field", field); field == 1 {
		as[*event](s, id).clicks = value
	} else {
		as[*event](s, id).step[field%2] = value
	}
}

func (s *standIn) CGEventKeyboardGetUnicodeString(id ref, _ uint, count *uint, into []uint16) {
	if e, layout := as[*event](s, id), []rune(s.layout); int(e.code) < len(layout) {
		if into[0], *count = uint16(layout[e.code]), 1; *e.flags&(1<<17) != 0 {
			into[0] = uint16(unicode.ToUpper(layout[e.code]))
		}
	}
}

func (s *standIn) CGEventKeyboardSetUnicodeString(id ref, count uint, units []uint16) {
	s.require(count <= 20, "an event would lose the end of its text")
	s.require(!slices.Contains(utf16.Decode(units[:count]), unicode.ReplacementChar) && units[0] >= ' ', "half of a pair, or a control character:", units)
	as[*event](s, id).text = slices.Clone(units[:count])
}

func (s *standIn) CGEventPost(tap uint32, id ref) {
	e := *as[*event](s, id)
	s.require(tap == 0 && e.flags != nil, "an event with whatever flags a person holds")
	s.require(!slices.Contains([]uint32{1, 2, 3, 4, 25, 26}, e.kind) || e.clicks > 0, "a click with no count")
	if s.untrusted || s.locked {
		s.require(slices.Contains([]uint32{keyUp, 2, 4, 26}, e.kind), "input that would vanish, or reach the lock screen")
		return
	}
	if e.kind != keyDown && e.kind != keyUp {
		s.cursor = e.at
	}
	s.deliver(e)
}

func (s *standIn) PasteboardCreate(name ref, board *ref) int32 {
	s.require(s.text(name) == "com.apple.pasteboard.clipboard", "another pasteboard")
	*board = s.create(new(bool)) // whether it is synchronised
	return 0
}

func (s *standIn) PasteboardSynchronize(board ref) uint32 { *as[*bool](s, board) = true; return 0 }
func (s *standIn) PasteboardClear(ref) int32              { s.cleared = true; return 0 }

func (s *standIn) PasteboardGetItemCount(board ref, count *uint) int32 {
	if *count = 1; !*as[*bool](s, board) {
		return -25130
	}
	return 0
}

func (s *standIn) PasteboardGetItemIdentifier(_ ref, index int, item *uintptr) int32 {
	if *item = 789514; index != 1 {
		return -25131
	}
	return 0
}

func (s *standIn) PasteboardCopyItemFlavorData(_ ref, item uintptr, flavor ref, data *ref) int32 {
	text := s.paste()
	if text == nil || item != 789514 || s.text(flavor) != "public.utf8-plain-text" {
		return -25133
	}
	*data = s.create(text)
	return 0
}

func (s *standIn) PasteboardPutItemFlavor(_ ref, _ uintptr, flavor, data ref, _ uint32) int32 {
	if !s.cleared || s.text(flavor) != "public.utf8-plain-text" {
		return -25135
	}
	s.cleared = false
	s.copy(as[[]byte](s, data))
	return 0
}

// part makes an element with a place in points, and more attributes in pairs.
func part(role, title string, box image.Rectangle, more ...any) *widget {
	r := rect(box)
	w := &widget{values: values{"AXRole": role, "AXTitle": title, "AXPosition": cgPoint{r.X, r.Y}, "AXSize": cgSize{r.Width, r.Height}}}
	for pair := range slices.Chunk(more, 2) {
		w.values[pair[0].(string)] = pair[1]
	}
	return w
}

// usLayout has the characters of the key codes from 0.
const usLayout = "asdfhgzxcv§bqweryt123465=97-80]ou[ip\rlj'k;\\,/nm.\t `"
