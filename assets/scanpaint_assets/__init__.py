"""Shipped weights, their model cards and the icon."""

from pathlib import Path

FOLDER = Path(__file__).parent
ICON = FOLDER / "icon.svg"
