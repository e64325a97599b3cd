"""The stock room of gtk_stock.py in Qt, with a tree, a context menu and a dialog that is not modal: qt_stock.py FILE [ROWS]."""

import json
import sys

from PyQt5 import QtCore, QtGui
from PyQt5 import QtWidgets as Qt

ROWS = int(sys.argv[2]) if len(sys.argv) > 2 else 10_000


def record(**what: object) -> None:
    with open(sys.argv[1], "a", encoding="utf-8") as log:
        log.write(json.dumps(what, ensure_ascii=False, sort_keys=True) + "\n")


def page(*rows: tuple[str, Qt.QWidget]) -> Qt.QWidget:
    body = Qt.QWidget()
    form = Qt.QFormLayout(body)
    for label, widget in rows:
        form.addRow(label, widget)
    return body


def button(label: str, **what: object) -> Qt.QPushButton:
    return Qt.QPushButton(label, clicked=lambda: record(**what))


app = Qt.QApplication(["stock"])
tabs = Qt.QTabWidget()
window = page(("", tabs), ("", Qt.QPushButton("Quit", clicked=lambda: record(quit=True) or app.quit())))
window.setWindowTitle("Stock")

finder = Qt.QDialog(window, windowTitle="Finder")
Qt.QVBoxLayout(finder).addWidget(button("Search", search=True))
tabs.addTab(page(
    ("", Qt.QCheckBox("Alerts", toggled=lambda on: record(alerts=on))),
    ("Level", Qt.QSlider(QtCore.Qt.Horizontal, maximum=100, valueChanged=lambda level: record(level=level))),
    ("", Qt.QRadioButton("Small", checked=True)),
    ("", Qt.QRadioButton("Large", toggled=lambda on: record(large=on))),
    ("Door", Qt.QLineEdit(echoMode=Qt.QLineEdit.Password, textChanged=lambda text: record(door=text))),
    ("", button("Reset", reset=True)),
    ("", Qt.QPushButton("Find", clicked=finder.show)),
), "Settings")

shelves, remark = Qt.QScrollArea(widgetResizable=True), Qt.QLineEdit()
remark.returnPressed.connect(lambda: record(remark=remark.text()))
shelves.setWidget(page(*[("", button(f"Shelf {n}", shelf=f"Shelf {n}")) for n in range(60)], ("Remark", remark)))
tabs.addTab(shelves, "Shelves")

model = QtGui.QStandardItemModel()
model.setHorizontalHeaderLabels(["Item", "Weight"])
for n in range(ROWS):
    model.appendRow([QtGui.QStandardItem(f"Item {n}"), QtGui.QStandardItem(f"{n * 7} g")])
table = Qt.QTableView(editTriggers=Qt.QTableView.NoEditTriggers, doubleClicked=lambda at: record(opened=at.data()))
table.setModel(model)
context = Qt.QMenu(table)
context.addAction("Discard", lambda: record(discarded=table.currentIndex().data()))
table.setContextMenuPolicy(QtCore.Qt.CustomContextMenu)
# The cell is selected at once, and the menu comes later, as it does on a busy machine.
table.customContextMenuRequested.connect(lambda _: QtCore.QTimer.singleShot(80, lambda: context.popup(QtGui.QCursor.pos())))
tabs.addTab(table, "Items")

notes = Qt.QPlainTextEdit()
notes.textChanged.connect(lambda: record(notes=len(notes.toPlainText())))
tabs.addTab(notes, "Notes")

tree = Qt.QTreeWidget(headerHidden=True, itemClicked=lambda item: record(place=item.text(0)))
Qt.QTreeWidgetItem(Qt.QTreeWidgetItem(tree, ["Cellar"]), ["Rack"])
for n in range(80):
    Qt.QTreeWidgetItem(tree, [f"Room {n}"])
tabs.addTab(tree, "Places")

window.resize(500, 420)
window.show()
app.exec()
