"""A window for tests: app.py KIND FILE.

The kinds gtk4 and qt are a text field whose text is kept in FILE. The kind plate is a
magenta GTK 3 window with a small cyan button near its bottom right, which writes "hit".
"""

import os
import sys

kind, path = sys.argv[1:]


def record(text: str) -> None:
    with open(path + ".new", "w", encoding="utf-8") as file:
        file.write(text)
    os.replace(path + ".new", path)


def qt() -> None:
    from PyQt5.QtWidgets import QApplication, QPlainTextEdit

    app = QApplication(["app", "-platform", "wayland"])
    field = QPlainTextEdit(windowTitle=kind)
    field.textChanged.connect(lambda: record(field.toPlainText()))
    field.show()
    app.exec_()


def gtk() -> None:
    import gi

    gi.require_version("Gtk", "4.0" if kind == "gtk4" else "3.0")
    from gi.repository import GLib, Gtk

    window = Gtk.Window(title=kind, default_width=300, default_height=200)
    if kind == "gtk4":
        field = Gtk.TextView(wrap_mode=Gtk.WrapMode.CHAR)
        field.get_buffer().connect("changed", lambda buffer: record(buffer.props.text))
        window.set_child(field)
        window.present()
    else:
        style = Gtk.CssProvider()
        style.load_from_data(
            b"window { background: #f0f } button { all: unset; background: #0ff; min-width: 4px; min-height: 4px }"
        )
        Gtk.StyleContext.add_provider_for_screen(window.get_screen(), style, Gtk.STYLE_PROVIDER_PRIORITY_USER)
        button = Gtk.Button(halign=Gtk.Align.END, valign=Gtk.Align.END, margin=9)
        button.connect("clicked", lambda _: record("hit"))
        window.add(button)
        window.show_all()
    GLib.MainLoop().run()


if kind == "qt":
    qt()
else:
    gtk()
