"""A GTK 3 window that records the buttons and keys that it gets, with a small red button in its last corner: pad.py FILE."""

import json
import sys

import gi

gi.require_versions({"Gdk": "3.0", "Gtk": "3.0"})
from gi.repository import Gdk, GLib, Gtk  # noqa: E402

HEARD = {"button-press-event": "down", "button-release-event": "up", "key-press-event": "key_down", "key-release-event": "key_up", "scroll-event": "wheel"}


def record(**what: object) -> None:
    with open(sys.argv[1], "a", encoding="utf-8") as log:
        log.write(json.dumps(what, sort_keys=True) + "\n")


def heard(_: object, event: Gdk.Event, kind: str) -> bool:
    if kind.startswith("key"):
        record(**{kind: Gdk.keyval_name(event.keyval)})
    elif event.type != Gdk.EventType.DOUBLE_BUTTON_PRESS:
        record(**{kind: "shift" if event.state & Gdk.ModifierType.SHIFT_MASK else "plain"})
    return True


GLib.set_prgname("pad")
pad = Gtk.DrawingArea(can_focus=True, expand=True)
pad.get_accessible().set_name("Pad")
pad.add_events(Gdk.EventMask.BUTTON_PRESS_MASK | Gdk.EventMask.BUTTON_RELEASE_MASK | Gdk.EventMask.SCROLL_MASK)
for signal, name in HEARD.items():
    pad.connect(signal, heard, name)
style = Gtk.CssProvider()
style.load_from_data(b"button { background: #f00; border: none; padding: 0; min-width: 10px; min-height: 10px }")
dot = Gtk.Button(halign=Gtk.Align.END, margin=8, can_focus=False)
dot.get_accessible().set_name("Dot")
dot.get_style_context().add_provider(style, Gtk.STYLE_PROVIDER_PRIORITY_USER)
dot.connect("clicked", lambda _: record(dot=True))
box, window = Gtk.Box(orientation=Gtk.Orientation.VERTICAL), Gtk.Window(title="Pad", default_width=400, default_height=300)
box.add(pad)
box.add(dot)
window.add(box)
window.show_all()
Gtk.main()
