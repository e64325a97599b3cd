"""An order form in GTK 3 or 4, which appends what is done with it to a file: gtk_form.py 3|4 FILE."""

import json
import sys
from collections.abc import Callable
from typing import Any

import gi

FOUR = sys.argv[1] == "4"
gi.require_version("Gtk", "4.0" if FOUR else "3.0")
from gi.repository import Gio, GLib, Gtk  # noqa: E402

COUNTRIES = ["Estonia", "Ghana", "Peru"]


def record(**what: object) -> None:
    with open(sys.argv[2], "a", encoding="utf-8") as log:
        log.write(json.dumps(what, ensure_ascii=False, sort_keys=True) + "\n")


def button(label: str, clicked: Callable[[], object]) -> Any:
    widget = Gtk.Button(label=label)
    widget.connect("clicked", lambda _: clicked())
    return widget


def ask_coupon(window: Any) -> None:
    dialog = Gtk.Dialog(title="Coupon", transient_for=window, modal=True)
    dialog.add_buttons("Cancel", Gtk.ResponseType.CANCEL, "Apply", Gtk.ResponseType.OK)
    code, row = Gtk.Entry(), Gtk.Grid(column_spacing=12, margin_top=12, margin_start=12, margin_end=12, margin_bottom=12)
    row.attach(Gtk.Label(label="Code"), 0, 0, 1, 1)
    row.attach(code, 1, 0, 1, 1)

    def answered(_: object, response: int) -> None:
        if response == Gtk.ResponseType.OK:
            record(coupon=code.get_text())
        dialog.destroy()

    if FOUR:
        dialog.get_content_area().append(row)
        dialog.connect("response", answered)
        dialog.present()
    else:
        dialog.get_content_area().add(row)
        dialog.show_all()
        answered(dialog, dialog.run())  # a main loop inside the handler, as most GTK 3 programs have


def add_menus(app: Any) -> None:
    export, file, bar = Gio.Menu(), Gio.Menu(), Gio.Menu()
    export.append("As _Text…", "app.text")
    file.append("_Print", "app.print")
    file.append("_Share", "app.share")
    file.append_submenu("_Export", export)
    bar.append_submenu("_File", file)
    for name in ("text", "print", "share"):
        action = Gio.SimpleAction(name=name, enabled=name != "share")
        action.connect("activate", lambda chosen, _: record(menu=chosen.get_name()))
        app.add_action(action)
    app.set_menubar(bar)


def show(app: Any) -> None:
    add_menus(app)
    window = Gtk.ApplicationWindow(application=app, title="Order", show_menubar=True)
    grid = Gtk.Grid(row_spacing=10, column_spacing=16, margin_top=16, margin_start=16, margin_end=16, margin_bottom=16)
    name, city, zip_code, pin = Gtk.Entry(width_chars=30), Gtk.Entry(text="Tartu"), Gtk.Entry(max_length=5), Gtk.Entry(visibility=False)
    if FOUR:
        country = Gtk.DropDown.new_from_strings(COUNTRIES)
    else:
        country = Gtk.ComboBoxText()
        for each in COUNTRIES:
            country.append_text(each)
        country.set_active(0)
    copies, gift, status = Gtk.SpinButton.new_with_range(1, 20, 1), Gtk.CheckButton(label="Gift wrap"), Gtk.Label(label="Not saved")
    rows = {"Name": name, "City": city, "Postcode": zip_code, "PIN": pin, "Country": country, "Copies": copies}
    for row, (label, field) in enumerate(rows.items()):
        grid.attach(Gtk.Label(label=label, xalign=0), 0, row, 1, 1)
        grid.attach(field, 1, row, 3, 1)

    def save() -> None:
        record(
            name=name.get_text(), city=city.get_text(), postcode=zip_code.get_text(), pin=pin.get_text(), gift=gift.get_active(),
            country=COUNTRIES[country.get_selected() if FOUR else country.get_active()], copies=copies.get_value_as_int(),
        )
        status.set_label("Saved for " + name.get_text())

    name.connect("activate", lambda _: record(entered=name.get_text()))
    refund = button("Refund", lambda: record(refund=True))
    refund.set_sensitive(False)
    grid.attach(gift, 1, 6, 3, 1)
    for column, each in enumerate([button("Coupon", lambda: ask_coupon(window)), refund, button("Save", save)]):
        grid.attach(each, 1 + column, 7, 1, 1)
    grid.attach(status, 0, 8, 4, 1)
    if FOUR:
        window.set_child(grid)
        window.present()
    else:
        window.add(grid)
        window.show_all()


GLib.set_prgname("order")
application = Gtk.Application(flags=Gio.ApplicationFlags.NON_UNIQUE)
application.connect("activate", show)
application.run([])
