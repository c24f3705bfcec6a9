"""COCO: JSON files that list pictures, classes and boxes."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import count
from pathlib import Path, PureWindowsPath

import numpy as np
from pydantic import BaseModel

from scanpaint.aerial.folders import files_in, is_held_out, is_test_split
from scanpaint.aerial.labels.boxes import Boxed, BoxSet, Layout, Twin, size_of, upright, within
from scanpaint.errors import ScanpaintError, naming
from scanpaint.files import read_json, write_json


class _Image(BaseModel):
    id: int | str
    file_name: str


class _Category(BaseModel):
    id: int
    name: str


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]


class _File(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation] = []


def is_coco(path: Path) -> bool:
    return isinstance(content := read_json(path), dict) and {"images", "categories"} <= set(content)


def read_coco(root: Path, paths: Sequence[Path], held_out: Sequence[str]) -> BoxSet:
    """A picture that any val or test file lists is held out."""
    files, by_name, pictures = {}, defaultdict(list), dict[Path, Boxed]()
    for path in paths:
        with naming(path):
            files[path] = _File.model_validate(read_json(path))
    for image in files_in(root):
        by_name[image.name.lower()].append(image)
    names = tuple(dict.fromkeys(category.name for file in files.values() for category in file.categories))
    for path, file in files.items():
        classes = {category.id: names.index(category.name) for category in file.categories}
        images = {image.id: _locate(image.file_name, path, by_name) for image in file.images}
        sizes, boxes = {key: size_of(image) for key, image in images.items()}, defaultdict(list)
        for number, box in enumerate(file.annotations):
            with naming(f"{path}: annotation {number + 1}"):
                if box.image_id not in images:
                    raise ValueError(f"no image has the id {box.image_id}")
                if box.category_id not in classes:
                    raise ValueError(f"no category has the id {box.category_id}")
                boxes[box.image_id].append((classes[box.category_id], within(upright(*box.bbox), sizes[box.image_id])))
        is_test = is_test_split(path.relative_to(root).as_posix())
        for key, image in images.items():
            if is_test or image not in pictures:
                is_kept = is_test or is_held_out(image, root, held_out)
                pictures[image] = Boxed(image, sizes[key], Layout.of(boxes[key]), path, is_kept)
    return BoxSet(root, names, list(pictures.values()), partial(_add, names, by_name))


def _locate(name: str, listed_in: Path, by_name: dict[str, list[Path]]) -> Path:
    """COCO does not say which folder its names count from. Of several, the one most like the file's path is meant."""
    parts = [part.lower() for part in PureWindowsPath(name).parts] or [""]
    wanted = {*parts, *(part.lower() for part in listed_in.parts), *listed_in.stem.lower().split("_")}
    found = by_name.get(parts[-1], [])
    misfits = [len({part.lower() for part in path.parts} - wanted) for path in found]
    if not found or misfits.count(min(misfits)) > 1:
        raise ScanpaintError(f"{listed_in}: its picture {name} is {'in several folders' if found else 'missing'}")
    return found[int(np.argmin(misfits))]


def _add(names: tuple[str, ...], by_name: dict[str, list[Path]], twins: Sequence[Twin]) -> None:
    for path in dict.fromkeys(real.labels for real, _, _ in twins):
        content = read_json(path)
        images, annotations = content["images"], content.setdefault("annotations", [])
        listed = {_locate(image["file_name"], path, by_name): image["file_name"] for image in images}
        ids = {category["name"]: category["id"] for category in content["categories"]}
        image_ids, box_ids = (
            count(max((entry["id"] for entry in entries if isinstance(entry.get("id"), int)), default=0) + 1)
            for entries in (images, annotations)
        )
        for real, image, layout in (twin for twin in twins if twin[0].labels == path):
            name, (width, height) = listed[real.image][: -len(real.image.name)] + image.name, real.size
            images.append({"id": (key := next(image_ids)), "file_name": name, "width": width, "height": height})
            for kind, (left, top, right, bottom) in zip(layout.classes, layout.bounds.round(2).tolist(), strict=True):
                box = [left, top, round(right - left, 2), round(bottom - top, 2)]
                shape = {"bbox": box, "area": round(box[2] * box[3], 2), "iscrowd": 0, "segmentation": []}
                with naming(path):
                    if names[kind] not in ids:
                        raise ValueError(f"it lacks the category {names[kind]}, which another file has")
                annotations.append({"id": next(box_ids), "image_id": key, "category_id": ids[names[kind]], **shape})
        write_json(path, content)
