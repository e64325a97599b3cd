"""Prints what gtk3-widget-factory's first toggle and first plain field hold: factory.py [clear]. Waits for it to start."""

import json
import sys

import gi

gi.require_version("Atspi", "2.0")
from gi.repository import Atspi, GLib  # noqa: E402

USABLE = (Atspi.StateType.SENSITIVE, Atspi.StateType.SHOWING)


def children(parent: Atspi.Accessible):
    return filter(None, map(parent.get_child_at_index, range(parent.get_child_count())))


def showing(parent: Atspi.Accessible):
    for child in children(parent):
        if all(child.get_state_set().contains(state) for state in USABLE):
            yield child
            yield from showing(child)


def report() -> bool:
    widgets = [widget for app in children(Atspi.get_desktop(0)) for widget in showing(app)]
    toggles = [w for w in widgets if w.get_name() == "togglebutton"]
    fields = [w for w in widgets if w.get_role() == Atspi.Role.TEXT and w.get_parent().get_role() != Atspi.Role.COMBO_BOX]
    if not toggles or not fields:
        return False
    if sys.argv[1:] == ["clear"]:
        fields[0].set_text_contents("")
    box = fields[0].get_extents(Atspi.CoordType.SCREEN)
    print(json.dumps({
        "on": toggles[0].get_state_set().contains(Atspi.StateType.CHECKED),
        "text": Atspi.Text.get_text(fields[0], 0, -1),
        "field": {"x": box.x + box.width // 2, "y": box.y + box.height // 2},
    }))
    return True


Atspi.init()
GLib.timeout_add(50, lambda: True)  # wakes the loop for another look
while not report():
    GLib.MainContext.default().iteration(True)
