"""The window's labels for the options that the library's messages name by their flags."""

import re

CLOUD_DIALOG = "Reading options"
POSE_DIALOG = "Check and adjust poses"
LABELS = {
    CLOUD_DIALOG: {
        "units": "Units",
        "vertical-units": "Height units",
        "up": "Up axis",
        "crs": "Coordinate system",
        "intensity": "Intensity from",
        "intensity-scale": "Intensity scale",
        "columns": "Columns",
    },
    POSE_DIALOG: {
        "pose-columns": "Columns",
        "angle-unit": "Angles in",
        "convention": "Yaw",
        "camera-axes": "Camera axes",
        "photo-times": "Photo times",
        "pose-crs": "CRS",
        "north": "North",
        "lens": "Lens",
        "photos": "Photos",
        "spacing": "Spacing",
        "height-offset": "Height",
        "shift": "East, north",
        "lever-arm": "Lever arm",
        "turn": "Roll, pitch, yaw",
    },
    "Export cloud": {
        "from-photos": "Use real photos",
        "from-orthophoto": "Orthophoto",
        "measured-only": "Only measured colour",
    },
    "Export orthophoto": {"pixel-size": "Pixel size"},
    "Export picture": {"picture-width": "Size"},
}
"""Each field's label, by the command in the File menu that shows it, and by its command-line flag."""
_WITHOUT_FIELD = {" (--scratch)": "", " give --poses": " open poses", " --edits": " File > Import edits"}


def without_flags(message: str, open_dialog: str = "") -> str:
    """A message from the library with labels in place of its flags, and where to find those fields."""
    for words, replacement in _WITHOUT_FIELD.items():
        message = message.replace(words, replacement)
    for dialog, labels in LABELS.items():
        before = message
        for flag, label in labels.items():
            message = re.sub(rf"(?<=[ (])--{flag}(?!\.?[\w-])", f"“{label}”", message)
        if message != before and dialog != open_dialog:
            message += f"{'' if message.endswith(('.', '?')) else '.'} See File > {dialog}."
    return message
