"""A stock room in GTK 3 or 4, with the widgets that a form lacks: gtk_stock.py 3|4 FILE [ROWS]."""

import json
import sys
from typing import Any

import gi

FOUR = sys.argv[1] == "4"
ROWS = int(sys.argv[3]) if len(sys.argv) > 3 else 10_000
gi.require_version("Gtk", "4.0" if FOUR else "3.0")
from gi.repository import Gio, GLib, Gtk  # noqa: E402


def record(**what: object) -> None:
    with open(sys.argv[2], "a", encoding="utf-8") as log:
        log.write(json.dumps(what, ensure_ascii=False, sort_keys=True) + "\n")


def on(widget: Any, signal: str, handler: Any) -> Any:
    widget.connect(signal, lambda *_: handler(widget) and False)
    return widget


def holding(parent: Any, child: Any) -> Any:
    (parent.set_child if FOUR else parent.add)(child)
    return parent


def column(*children: Any) -> Any:
    box = Gtk.Box(orientation=Gtk.Orientation.VERTICAL, spacing=6)
    for child in children:
        (box.append if FOUR else box.add)(child)
    return box


def labelled(label: str, widget: Any) -> Any:
    return column(Gtk.Label(label=label, mnemonic_widget=widget, xalign=0), widget)


def settings() -> Any:
    small, large = (Gtk.CheckButton if FOUR else Gtk.RadioButton)(label="Small"), (Gtk.CheckButton if FOUR else Gtk.RadioButton)(label="Large")
    small.set_active(True)
    (large.set_group if FOUR else large.join_group)(small)
    return column(
        labelled("Alerts", on(Gtk.Switch(halign=Gtk.Align.START), "notify::active", lambda w: record(alerts=w.get_active()))),
        labelled("Level", on(Gtk.Scale.new_with_range(Gtk.Orientation.HORIZONTAL, 0, 100, 1), "value-changed", lambda w: record(level=round(w.get_value())))),
        small,
        on(large, "toggled", lambda w: record(large=w.get_active())),
        holding(Gtk.Expander(label="More"), on(Gtk.Button(label="Reset"), "clicked", lambda _: record(reset=True))),
        labelled("Door", on(Gtk.Entry(visibility=False), "changed", lambda w: record(door=w.get_text()))),
    )


def shelves() -> Any:
    buttons = [on(Gtk.Button(label=f"Shelf {n}"), "clicked", lambda w: record(shelf=w.get_label())) for n in range(60)]
    remark = labelled("Remark", on(Gtk.Entry(), "activate", lambda w: record(remark=w.get_text())))
    return holding(Gtk.ScrolledWindow(), column(*buttons, remark))


def items() -> Any:
    store = Gtk.ListStore(str, str)
    for n in range(ROWS):
        store.insert_with_valuesv(-1, [0, 1], [f"Item {n}", f"{n * 7} g"]) if not FOUR else store.insert_with_values(-1, [0, 1], [f"Item {n}", f"{n * 7} g"])
    # With animations, GTK 3 often stops short on its way to a far row, whoever presses the key.
    Gtk.Settings.get_default().set_property("gtk-enable-animations", False)
    view = Gtk.TreeView(model=store, fixed_height_mode=True)
    for n, title in enumerate(["Item", "Weight"]):
        head = Gtk.TreeViewColumn(title, Gtk.CellRendererText(), text=n)
        head.set_sizing(Gtk.TreeViewColumnSizing.FIXED)
        head.set_fixed_width(200)
        view.append_column(head)
    view.connect("row-activated", lambda _, path, __: record(opened=store[path][0]))
    return holding(Gtk.ScrolledWindow(), view)


def notes() -> Any:
    view = Gtk.TextView()
    on(view.get_buffer(), "changed", lambda text: record(notes=text.get_char_count()))
    return holding(Gtk.ScrolledWindow(), view)


def show(app: Any) -> None:
    tabs = Gtk.Notebook(vexpand=True)
    for name, page in {"Settings": settings, "Shelves": shelves, "Items": items, "Notes": notes}.items():
        tabs.append_page(page(), Gtk.Label(label=name))
    leave = on(Gtk.Button(label="Quit", halign=Gtk.Align.END), "clicked", lambda _: record(quit=True) or app.quit())
    window = holding(Gtk.ApplicationWindow(application=app, title="Stock", default_width=500, default_height=420), column(tabs, leave))
    window.present() if FOUR else window.show_all()


GLib.set_prgname("stock")
application = Gtk.Application(flags=Gio.ApplicationFlags.NON_UNIQUE)
application.connect("activate", show)
application.run([])
