"""Telling the formats apart."""

from collections.abc import Sequence
from pathlib import Path

from scanpaint.aerial.folders import files_in
from scanpaint.aerial.labels.boxes import BoxSet
from scanpaint.aerial.labels.coco import is_coco, read_coco
from scanpaint.aerial.labels.lines import read_lines


def read_boxes(data: Path, held_out: Sequence[str] = ()) -> BoxSet:
    """A dataset's folder; or its data.yaml or a COCO file, which stand for the folder."""
    root = data.parent if data.is_file() else data
    if data.is_file() and root.absolute().name.lower() == "annotations":
        root = root.absolute().parent
    if files := [path for path in files_in(root, [".json"]) if is_coco(path)]:
        return read_coco(root, files, held_out)
    return read_lines(root, held_out)
