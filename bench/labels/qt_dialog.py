"""Shows one of Qt's own dialogs: qt_dialog.py colour|font|file STYLE POINTS."""

import sys

from PyQt5 import QtWidgets as Qt

kind, style, points = sys.argv[1:]
app = Qt.QApplication(["dialog", "-style", style])
font = app.font()
font.setPointSize(int(points))
app.setFont(font)
if kind == "file":
    Qt.QFileDialog.getOpenFileName(directory="/usr/share", options=Qt.QFileDialog.DontUseNativeDialog)
else:
    {"colour": Qt.QColorDialog, "font": Qt.QFontDialog}[kind]().exec()
