"""Starts a program on the current X11 desktop and saves NAME.png and NAME.json: capture.py NAME COMMAND INPUT.

The JSON lists what AT-SPI says is showing. Its labels are the names that are drawn as text. AT-SPI does not say which
those are, so a name counts if its role has a caption, it is one line of at most 40 characters with a letter or a digit,
its box lies within all its ancestors and under no open menu, and the box could hold it: 4 pixels a character, and for a
button with more than three characters a shape wider than an icon's. A hidden name that passes counts as a miss.
"""

import json
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

import gi

gi.require_version("Atspi", "2.0")
from gi.repository import Atspi, GLib  # noqa: E402

BUTTONS = {"push button", "toggle button", "check box", "radio button"}
CAPTIONED = BUTTONS | {
    "label", "static", "menu", "menu item", "check menu item", "radio menu item", "page tab",
    "table cell", "table column header", "list item", "tree item",
}
CLIPPING = {"frame", "dialog", "scroll pane", "viewport", "document web", "list", "table", "tree", "tree table"}
SCREEN = (0, 0, 1920, 1080)
PATIENCE = 120  # seconds
Box = tuple[int, int, int, int]


def meet(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def xdotool(*args: str) -> str:
    return subprocess.run(["xdotool", *args], capture_output=True, text=True, check=False).stdout


def children(node: Any) -> list[Any]:
    return [each for each in map(node.get_child_at_index, range(node.get_child_count())) if each]


def walk(node: Any, clip: Box, corner: tuple[int, int] | None, depth: int = 0) -> Iterator[dict[str, Any]]:
    """GTK 4 marks nothing as showing and measures from its window's corner, which is then given. Its captions are all labels."""
    role, name = node.get_role_name(), (node.get_name() or "").strip()
    if not node.get_state_set().contains(Atspi.StateType.VISIBLE if corner else Atspi.StateType.SHOWING):
        return
    if "Component" not in node.get_interfaces():
        for child in children(node):
            yield from walk(child, clip, corner, depth + 1)
        return
    at = node.get_extents(Atspi.CoordType.WINDOW if corner else Atspi.CoordType.SCREEN)
    x, y = at.x + (corner or (0, 0))[0], at.y + (corner or (0, 0))[1]
    box = (x, y, x + at.width, y + at.height)
    if role == "menu":
        clip = SCREEN
    inner = [each for child in children(node) for each in walk(child, meet(clip, box) if role in CLIPPING else clip, corner, depth + 1)]
    for each in inner:
        each["menu"] |= "menu" in role
    if at.width > 0 and at.height > 0 and x > -SCREEN[2]:
        text = Atspi.Text.get_text(node, 0, Atspi.Text.get_character_count(node)) if "Text" in node.get_interfaces() else ""
        if role == "combo box" and "Selection" in node.get_interfaces() and (chosen := Atspi.Selection.get_selected_child(node, 0)):
            text = chosen.get_name()
        seen = meet(clip, box)  # a row may be wider than its list
        label = (
            (role == "label" if corner else role in CAPTIONED) and 0 < len(name) <= 40 and "\n" not in name and any(map(str.isalnum, name))
            and seen[:2] == box[:2] and seen[3] == box[3] and seen[2] - x >= 0.8 * at.width
            and at.width >= 4 * len(name) and at.height >= 8
            and (role not in BUTTONS or len(name) <= 3 or at.width > 1.5 * at.height)
            and not any(each["label"] and (each["name"] == name or role not in ("menu", "page tab")) for each in inner)
        )
        # The window manager draws the title above the window.
        box = (x, y - 30, *box[2:]) if depth == 0 else box
        yield {"role": role, "name": name, "text": text, "label": label, "menu": "menu" in role, "box": box}
    yield from inner


def showing() -> list[dict[str, Any]]:
    nodes: list[dict[str, Any]] = []
    for app in children(Atspi.get_desktop(0)):
        app.clear_cache()
        corner = None
        if app.get_toolkit_name().lower() == "gtk" and app.get_toolkit_version().startswith("4"):
            window = xdotool("getactivewindow").strip()
            facts = subprocess.run(["xwininfo", "-id", window or "0"], capture_output=True, text=True, check=False).stdout
            x, y = [int(line.split()[-1]) for line in facts.splitlines() if "Absolute" in line] or (0, 0)
            corner = (x, y)
        for window in children(app):
            nodes += walk(window, SCREEN, corner)
    items = [each["box"] for each in nodes if each["role"].endswith("menu item")]
    for node in nodes:
        if not node["menu"] and any((m := meet(node["box"], item))[0] < m[2] and m[1] < m[3] for item in items):
            node["label"] = False
    return nodes


def settled() -> list[dict[str, Any]]:
    """Programs announce no end to their drawing, so this waits for the same labels three times."""
    seen, deadline = [], time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        try:
            nodes = showing()
        except GLib.Error:  # a node went away during the walk
            nodes = []
        seen.append([each for each in nodes if each["label"]])
        if seen[-1] and seen[-3:] == [seen[-1]] * 3:
            return nodes
        time.sleep(1)
    sys.exit("the program showed no steady labels")


out, command, keys = sys.argv[1:]
subprocess.Popen(command, shell=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)  # the desktop ends it
xdotool("mousemove", "1919", "1079")
truth = settled()
if keys:
    xdotool(*shlex.split(keys))
    truth = settled()
subprocess.run(["scrot", "--overwrite", out + ".png"], check=True)
with open(out + ".json", "w", encoding="utf-8") as file:
    json.dump(truth, file)
