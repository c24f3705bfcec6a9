"""Colours and icons, light and dark."""

from string import Template

import qtawesome
from PySide6.QtGui import QAction, QColor, QIcon, QPalette
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget

ACCENT = "#3d8bfd"
HIGHLIGHT = "#ffb020"
"""The colour of what is drawn over the views."""
CLIP_BOX = "#4cd9a0"
CANVAS = "#14161a"
"""The views' background in both themes, so that pictures are judged against the same dark."""

_LIGHT_AND_DARK = {
    "window": ("#f1f2f5", "#23262c"),
    "field": ("#ffffff", "#191b20"),
    "button": ("#e2e5ea", "#32363f"),
    "line": ("#c8cdd6", "#3a3f49"),
    "text": ("#1d2128", "#e3e6eb"),
    "dim": ("#626b7a", "#949cab"),
}
_STYLE = Template("""
QDialogButtonBox { dialogbuttonbox-buttons-have-icons: 0; }
QToolBar { border: none; padding: 3px; spacing: 2px; background: $window; }
QToolBar::separator { background: $line; width: 1px; height: 1px; margin: 5px; }
QToolButton { border: none; border-radius: 4px; padding: 4px; }
QToolButton:hover { background: $button; }
QToolButton:checked, QToolButton#primary:enabled { background: $accent; color: white; }
QToolButton#primary { padding: 4px 10px; }
QPushButton { background: $button; border: 1px solid $line; border-radius: 4px; padding: 4px 10px; }
QPushButton:hover { border-color: $accent; }
QPushButton:default:enabled { background: $accent; border-color: $accent; color: white; }
QDoubleSpinBox, QLineEdit, QListView { background: $field; border: 1px solid $line; border-radius: 4px; padding: 2px; }
QDoubleSpinBox:focus, QLineEdit:focus { border-color: $accent; }
QCheckBox::indicator:unchecked, QListView::indicator:unchecked {
    background: $field; border: 1px solid $dim; border-radius: 2px; width: 12px; height: 12px; }
QListView::item { padding: 2px; }
QSplitter::handle, QMainWindow::separator { background: $line; width: 2px; height: 2px; }
QDockWidget::title { background: $button; padding: 5px 8px; }
QTabBar::tab { padding: 6px 9px; color: $dim; border-bottom: 2px solid transparent; }
QTabBar::tab:selected { color: $text; border-bottom-color: $accent; }
QProgressBar { background: $field; border: none; border-radius: 4px; }
QProgressBar::chunk { background: $accent; border-radius: 4px; }
QStatusBar { border-top: 1px solid $line; }
QStatusBar::item { border: none; }
QLabel#dim { color: $dim; }
QLabel#complaint { color: #e5484d; }
QLabel#title { font-weight: 600; }
QLabel#notice { color: $dim; background: $canvas; padding: 24px; }
QLabel#legend { color: #c5cbd6; background: $canvas; padding: 4px 8px; }
QFrame#banner { background: $button; border: 1px solid $line; border-left: 3px solid $accent; }
""")


def apply_theme(window: QWidget, dark: bool) -> None:
    colours = {name: pair[dark] for name, pair in _LIGHT_AND_DARK.items()}
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours["button"]), QColor(colours["window"]))
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), colours["text"]),
        ((role.Base, role.ToolTipBase), colours["field"]),
        ((role.PlaceholderText,), colours["dim"]),
        ((role.Highlight, role.Accent, role.Link), ACCENT),
        ((role.HighlightedText,), "white"),
    ):
        for one in roles:
            palette.setColor(one, QColor(colour))
    for one in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, one, QColor(colours["dim"]).darker(130 if dark else 70))
    QApplication.setPalette(palette)
    window.setStyleSheet(_STYLE.substitute(colours, accent=ACCENT, canvas=CANVAS))
    holders: list[QAction | QAbstractButton] = [*window.findChildren(QAction), *window.findChildren(QAbstractButton)]
    for holder in holders:
        if name := holder.property("icon_name"):
            give_icon(holder, name)


def give_icon(holder: QAction | QAbstractButton, name: str) -> None:
    """Set a Material Design icon that follows the theme."""
    holder.setProperty("icon_name", name)
    holder.setIcon(icon_of(name))


def icon_of(name: str) -> QIcon:
    text = QApplication.palette().color(QPalette.ColorRole.Text)
    return qtawesome.icon(f"mdi6.{name}", color=text, color_on="white", color_on_active="white")
