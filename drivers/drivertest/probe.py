"""A full-screen GTK 3 window that writes down all the input that it gets.

Records are lines of JSON in the file that the first argument names. Orders are
lines of JSON on standard input, and each is answered by a record of kind "done".
probe.go describes both.
"""

import json
import sys
import threading
from typing import Any, TextIO

import gi

gi.require_version("Gdk", "3.0")
gi.require_version("Gtk", "3.0")
from gi.repository import Gdk, GLib, Gtk  # noqa: E402

QUARTERS = ("#c82828", "#28b43c", "#1e46d2", "#e6d21e")
BUTTONS = {
    Gdk.EventType.BUTTON_PRESS: "press",
    Gdk.EventType.BUTTON_RELEASE: "release",
    Gdk.EventType.DOUBLE_BUTTON_PRESS: "double",
    Gdk.EventType.TRIPLE_BUTTON_PRESS: "triple",
}
KEYS = {Gdk.EventType.KEY_PRESS: "down", Gdk.EventType.KEY_RELEASE: "up"}
HELD = {
    "ctrl+": Gdk.ModifierType.CONTROL_MASK,
    "alt+": Gdk.ModifierType.MOD1_MASK,
    "meta+": Gdk.ModifierType.MOD4_MASK,
    "shift+": Gdk.ModifierType.SHIFT_MASK,
    "caps+": Gdk.ModifierType.LOCK_MASK,
}


class Probe:
    """The window: four coloured quarters, a patch in the middle, and a field at the top."""

    def __init__(self, log: TextIO) -> None:
        self.log = log
        self.patch = Gdk.RGBA(0, 0, 0, 1)
        self.shown = (0, 0)
        self.text_is_due = False
        self.twin_is_due = False
        self.clipboard = Gtk.Clipboard.get(Gdk.SELECTION_CLIPBOARD)

        self.field = Gtk.TextView(cursor_visible=False, wrap_mode=Gtk.WrapMode.CHAR)
        self.field.get_buffer().connect("changed", self.on_change)
        frame = Gtk.ScrolledWindow(halign=Gtk.Align.CENTER, valign=Gtk.Align.START, margin_top=8)
        frame.set_size_request(160, 40)
        frame.add(self.field)

        self.canvas = Gtk.EventBox()
        self.canvas.add_events(
            Gdk.EventMask.POINTER_MOTION_MASK
            | Gdk.EventMask.BUTTON_PRESS_MASK
            | Gdk.EventMask.BUTTON_RELEASE_MASK
            | Gdk.EventMask.SCROLL_MASK
        )
        self.style = Gtk.CssProvider()
        self.canvas.get_style_context().add_provider(self.style, Gtk.STYLE_PROVIDER_PRIORITY_USER)
        self.canvas.add(frame)
        self.paint()

        screen = Gdk.Display.get_default().get_monitor(0).get_geometry()
        self.window = self.toplevel("Probe", screen.width, screen.height)
        self.window.add(self.canvas)
        self.window.set_decorated(False)
        self.window.fullscreen()
        self.window.show_all()
        self.window.get_window().set_cursor(Gdk.Cursor.new_from_name(self.window.get_display(), "none"))
        self.window.get_frame_clock().connect("after-paint", self.on_paint)
        self.canvas.get_window().set_event_compression(False)
        self.field.grab_focus()

    def record(self, kind: str, **fields: object) -> None:
        self.log.write(json.dumps({"kind": kind, **fields}) + "\n")

    def toplevel(self, title: str, width: int, height: int) -> Gtk.Window:
        def stay(*_: object) -> bool:
            self.record("close", name=title)
            return True

        window = Gtk.Window(title=title, default_width=width, default_height=height)
        window.connect("delete-event", stay)
        return window

    def paint(self) -> None:
        """Paints by a style sheet, since drawing from Python would need pycairo."""
        images = ", ".join(f"image({colour})" for colour in (self.patch.to_string(), *QUARTERS))
        sheet = f"""* {{ background-image: {images}; background-repeat: no-repeat;
            background-size: 10% 10%, 50% 50%, 50% 50%, 50% 50%, 50% 50%;
            background-position: center, left top, right top, left bottom, right bottom; }}"""
        self.style.load_from_data(sheet.encode())

    def on_paint(self, _clock: Gdk.FrameClock) -> None:
        size = (self.canvas.get_allocated_width(), self.canvas.get_allocated_height())
        if size != self.shown:
            self.shown = size
            self.record("shown", x=size[0], y=size[1])

    def on_change(self, buffer: Gtk.TextBuffer) -> None:
        def write() -> None:
            self.text_is_due = False
            self.record("text", name=buffer.props.text)

        if not self.text_is_due:
            self.text_is_due = True
            GLib.idle_add(write, priority=GLib.PRIORITY_HIGH_IDLE)

    def on_event(self, event: Gdk.Event) -> None:
        """Sees each event first. The pointer's go no further, so that no menu opens."""
        kind = event.type
        held = "".join(name for name, mask in HELD.items() if event.get_state()[1] & mask)
        _, x, y = event.get_root_coords()
        if kind in KEYS:
            name = Gdk.keyval_name(event.get_keyval()[1])
            title = Gtk.get_event_widget(event).get_toplevel().get_title()
            self.record(KEYS[kind], name=name, held=held, code=event.get_keycode()[1], window=title)
            if name != "Menu":
                Gtk.main_do_event(event)
        elif kind in BUTTONS:
            self.record(BUTTONS[kind], name=str(event.get_button()[1]), held=held, x=x, y=y)
        elif kind == Gdk.EventType.MOTION_NOTIFY:
            dragging = event.get_state()[1] & Gdk.ModifierType.BUTTON1_MASK
            self.record("drag" if dragging else "move", held=held, x=x, y=y)
        elif kind == Gdk.EventType.SCROLL:
            if direction := self.notch(event.scroll):
                self.record("scroll", name=direction, held=held, x=x, y=y)
        else:
            Gtk.main_do_event(event)

    def notch(self, scroll: Gdk.EventScroll) -> str:
        """Returns a notch's direction. On Wayland GTK 3 swaps left and right, so the smooth twin that follows tells."""
        if scroll.direction != Gdk.ScrollDirection.SMOOTH:
            self.twin_is_due = "Wayland" in type(Gdk.Display.get_default()).__name__
            return "" if self.twin_is_due else str(scroll.direction.value_nick)
        if not self.twin_is_due:
            return ""
        self.twin_is_due = False
        if scroll.delta_x:
            return "right" if scroll.delta_x > 0 else "left"
        return "down" if scroll.delta_y > 0 else "up"

    def obey(self, order: dict[str, Any]) -> None:
        verb, text, answer = order["verb"], order["text"], ""
        if verb == "paint":
            self.patch.parse(text)
            self.paint()
        elif verb == "clear":
            self.field.set_overwrite(False)
            self.field.get_buffer().set_text("")
        elif verb == "copy":
            self.clipboard.set_text(text, -1)
        elif verb == "paste":
            answer = self.clipboard.wait_for_text() or ""
        elif verb == "open":
            self.toplevel(text, 300, 200).show_all()
        Gdk.Display.get_default().sync()
        self.record("done", name=answer)

    def listen(self) -> None:
        for line in sys.stdin.buffer:
            GLib.idle_add(self.obey, json.loads(line))
        GLib.idle_add(Gtk.main_quit)


def main() -> None:
    GLib.set_prgname("probe")
    Gdk.set_program_class("Probe")
    with open(sys.argv[1], "a", encoding="utf-8", buffering=1) as log:
        probe = Probe(log)
        Gdk.event_handler_set(probe.on_event)
        threading.Thread(target=probe.listen, daemon=True).start()
        Gtk.main()


main()
