"""The order form of gtk_form.py, in Qt: qt_form.py FILE."""

import json
import sys

from PyQt5 import QtWidgets as Qt


def record(**what: object) -> None:
    with open(sys.argv[1], "a", encoding="utf-8") as log:
        log.write(json.dumps(what, ensure_ascii=False, sort_keys=True) + "\n")


def save() -> None:
    record(
        name=name.text(), city=city.text(), postcode=zip_code.text(), pin=pin.text(), gift=gift.isChecked(),
        country=country.currentText(), copies=copies.value(),
    )
    status.setText("Saved for " + name.text())


def ask_coupon() -> None:
    dialog = Qt.QInputDialog(window, windowTitle="Coupon")
    dialog.setLabelText("Code")
    dialog.setOkButtonText("Apply")
    if dialog.exec():
        record(coupon=dialog.textValue())


app = Qt.QApplication(["order"])
window, body = Qt.QMainWindow(windowTitle="Order"), Qt.QWidget()
window.setCentralWidget(body)
file = window.menuBar().addMenu("&File")
file.addAction("&Print", lambda: record(menu="print"))
file.addAction("&Share", lambda: record(menu="share")).setEnabled(False)
file.addMenu("&Export").addAction("As &Text…", lambda: record(menu="text"))

name, city, zip_code = Qt.QLineEdit(minimumWidth=260), Qt.QLineEdit("Tartu"), Qt.QLineEdit(maxLength=5)
pin, country, copies = Qt.QLineEdit(echoMode=Qt.QLineEdit.Password), Qt.QComboBox(), Qt.QSpinBox(minimum=1, maximum=20)
gift, status, buttons = Qt.QCheckBox("Gift wrap"), Qt.QLabel("Not saved"), Qt.QHBoxLayout()
country.addItems(["Estonia", "Ghana", "Peru"])
name.returnPressed.connect(lambda: record(entered=name.text()))
buttons.addWidget(Qt.QPushButton("Coupon", clicked=ask_coupon))
buttons.addWidget(Qt.QPushButton("Refund", clicked=lambda: record(refund=True), enabled=False))
buttons.addWidget(Qt.QPushButton("Save", clicked=save))
form = Qt.QFormLayout(body)
for label, field in {"Name": name, "City": city, "Postcode": zip_code, "PIN": pin, "Country": country, "Copies": copies}.items():
    form.addRow(label, field)
form.addRow("", gift)
form.addRow("", buttons)
form.addRow(status)
window.show()
app.exec()
