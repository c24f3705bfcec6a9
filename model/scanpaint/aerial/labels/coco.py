"""COCO: JSON files that list pictures, classes and boxes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import BaseModel

from scanpaint.aerial.folders import files_in, is_held_out, is_test_split
from scanpaint.aerial.images import size_of
from scanpaint.aerial.labels.boxes import Boxed, BoxSet, Layout, Twin, upright, within
from scanpaint.errors import ScanpaintError, naming
from scanpaint.files import read_json, write_json

ByEnd = dict[tuple[str, ...], list[Path]]
"""Pictures by the last parts of their paths, in lower case."""


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(BaseModel):
    id: int
    name: str


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]
    iscrowd: bool = False


class _File(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def is_coco(path: Path) -> bool:
    """With boxes. A damaged file counts unless it is plainly something else, so that its fault is named."""
    with suppress(ScanpaintError):
        content = read_json(path)
        return isinstance(content, dict) and "categories" in content and bool(content.get("annotations"))
    with naming(path):
        return not (text := path.read_bytes()).strip() or b'"annotations"' in text or b'"file_name"' in text


def read_coco(root: Path, paths: Sequence[Path], held_out: Sequence[str]) -> BoxSet:
    """Of several files that list a picture, the one with most boxes counts. Any val or test file holds it out."""
    files, by_end, listings = {}, defaultdict(list), defaultdict(list)
    for path in paths:
        with naming(path):
            files[path] = _File.model_validate(read_json(path))
    for image in files_in(root):
        parts = tuple(part.lower() for part in image.relative_to(root).parts)
        for first in range(len(parts)):
            by_end[parts[first:]].append(image)
    names = tuple(dict.fromkeys(category.name for file in files.values() for category in file.categories))
    for path, file in files.items():
        is_test = is_test_split(path.stem) or is_held_out(path, root, ())
        for image, size, layout in _pictures_in(path, file, names, by_end):
            listings[image].append(Boxed(image, size, layout, path, is_test or is_held_out(image, root, held_out)))
    pictures = [
        replace(max(own, key=lambda one: len(one.layout.classes)), is_held_out=any(one.is_held_out for one in own))
        for own in listings.values()
    ]
    return BoxSet(root, names, pictures, partial(_add, names, by_end, listings))


def _pictures_in(
    path: Path, file: _File, names: tuple[str, ...], by_end: ByEnd
) -> Iterator[tuple[Path, tuple[int, int], Layout]]:
    """Crowds are no objects, and are left out."""
    classes = {category.id: names.index(category.name) for category in file.categories}
    images = {image.id: _locate(image.file_name, path, by_end) for image in file.images}
    sizes, boxes = {key: size_of(image) for key, image in images.items()}, defaultdict(list)
    for image in file.images:
        if image.width and (image.width, image.height) != (size := sizes[image.id]):
            stated = f"{image.width}×{image.height}"
            raise ScanpaintError(f"{images[image.id]}: it is {size[0]}×{size[1]}, but {path.name} says {stated}")
    for number, box in enumerate(file.annotations, 1):
        with naming(f"{path}: annotation {number}"):
            if box.image_id not in images:
                raise ValueError(f"no image has the id {box.image_id}")
            if box.category_id not in classes:
                raise ValueError(f"no category has the id {box.category_id}")
            if not box.iscrowd:
                boxes[box.image_id].append((classes[box.category_id], within(upright(*box.bbox), sizes[box.image_id])))
    return ((image, sizes[key], Layout.of(boxes[key])) for key, image in images.items())


def _locate(name: str, listed_in: Path, by_end: ByEnd) -> Path:
    """COCO does not say which folder its names count from. Of several, the one most like the file's path is meant."""
    parts = tuple(part.lower() for part in PureWindowsPath(name).parts)
    found = next((by_end[parts[first:]] for first in range(len(parts)) if parts[first:] in by_end), [])
    wanted = {*parts, *(part.lower() for part in listed_in.parts), *listed_in.stem.lower().split("_")}
    misfits = [len({part.lower() for part in path.parts} - wanted) for path in found]
    if not found or misfits.count(min(misfits)) > 1:
        raise ScanpaintError(f"{listed_in}: its picture {name} is {'in several folders' if found else 'missing'}")
    return found[misfits.index(min(misfits))]


def _add(names: tuple[str, ...], by_end: ByEnd, listings: dict[Path, list[Boxed]], twins: Sequence[Twin]) -> None:
    """To each file that has all the boxes of the real picture."""
    by_file = defaultdict(list)
    for twin in twins:
        for listing in listings[twin.real.image]:
            if len(listing.layout.classes) == len(twin.real.layout.classes):
                by_file[listing.labels].append(twin)
    for path, own in by_file.items():
        content, real_boxes = read_json(path), defaultdict(list)
        images, annotations = content["images"], content["annotations"]
        entries = {_locate(image["file_name"], path, by_end): image for image in images}
        ids = {category["name"]: category["id"] for category in content["categories"]}
        image_ids, box_ids = _new_ids(images), _new_ids(annotations)
        for box in annotations:
            real_boxes[box["image_id"]].append(box)
        for real, image, new, keeps_real in own:
            entry, key, (width, height) = entries[real.image], next(image_ids), real.size
            name = entry["file_name"][: -len(real.image.name)] + image.name
            images.append({"id": key, "file_name": name, "width": width, "height": height})
            if missing := {names[kind] for kind in new.classes} - set(ids):
                raise ScanpaintError(f"{path}: it lacks the category {min(missing)}, which another file has")
            boxes = [_annotation(ids[names[kind]], *box) for kind, box in zip(new.classes, new.bounds, strict=True)]
            boxes = real_boxes[entry["id"]] * keeps_real + boxes
            annotations += [box | {"id": next(box_ids), "image_id": key} for box in boxes]
        write_json(path, content)


def _annotation(category: int, left: float, top: float, right: float, bottom: float) -> dict[str, Any]:
    box = [round(float(value), 2) for value in (left, top, right - left, bottom - top)]
    return {"category_id": category, "bbox": box, "area": round(box[2] * box[3], 2), "iscrowd": 0, "segmentation": []}


def _new_ids(entries: list[dict[str, Any]]) -> Iterator[int | str]:
    ids = [entry.get("id") for entry in entries]
    numbers = count(max((int(str(key)) for key in ids if str(key).isdecimal()), default=0) + 1)
    return map(str, numbers) if isinstance(ids[0], str) else numbers
