"""One small dataset of boxes, in each format."""

import json

import numpy as np
from PIL import Image, ImageDraw

NAMES, WIDTH, HEIGHT = ("ship", "tank"), 160, 120
SPLITS = {"train": ["a", "b", "c"], "val": ["d"]}
BOXES = [(0, 20, 30, 40, 16), (1, 100, 70, 20, 20)]


def corners(x, y, width, height):
    return [x, y, x + width, y, x + width, y + height, x, y + height]


def write_boxes(root, form):
    def write(name, text):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)

    picture = Image.new("RGB", (WIDTH, HEIGHT), "navy")
    for kind, *box in BOXES:
        ImageDraw.Draw(picture).polygon(corners(*box), ("white", "red")[kind])
    for split, stems in SPLITS.items():
        folder = {"coco": f"{split}2017", "dota": f"{split}/images", "lists": "images"}.get(form, f"images/{split}")
        (root / folder).mkdir(parents=True, exist_ok=True)
        for stem in stems:
            picture.putpixel((0, 0), (ord(stem) * 40 % 256,) * 3)
            picture.save(root / folder / f"{stem}.{'png' if form == 'dota' else 'jpg'}")
            if form == "dota":
                rows = [" ".join(map(str, [*corners(*box), NAMES[kind], 0])) for kind, *box in BOXES]
                write(f"{split}/labelTxt/{stem}.txt", "\n".join(["imagesource:GoogleEarth", "gsd:0.5", *rows]))
            elif form != "coco":
                shapes = [
                    corners(x, y, w, h) if form == "obb" else [x + w / 2, y + h / 2, w, h] for _, x, y, w, h in BOXES
                ]
                shares = [(np.reshape(shape, (-1, 2)) / (WIDTH, HEIGHT)).ravel() for shape in shapes]
                rows = [" ".join(map(str, [kind, *own])) for kind, own in enumerate(shares)]
                write(f"{folder.replace('images', 'labels')}/{stem}.txt", "\n".join(rows))
        if form == "lists":
            write(f"{split}.txt", "".join(f"./images/{stem}.jpg\n" for stem in stems))
        if form == "coco":
            boxes = [(number, box) for number in range(len(stems)) for box in BOXES]
            content = {
                "images": [{"id": n, "file_name": f"{stem}.jpg"} for n, stem in enumerate(stems)],
                "categories": [{"id": 7 + n, "name": name} for n, name in enumerate(NAMES)],
                "annotations": [
                    {"id": n, "image_id": image, "category_id": 7 + box[0], "bbox": box[1:]}
                    for n, (image, box) in enumerate(boxes)
                ],
            }
            write(f"annotations/instances_{split}2017.json", json.dumps(content))
    if form in ("yolo", "obb"):
        write("data.yaml", "path: /elsewhere/set\ntrain: images/train\nval: images/val\nnames:\n  0: ship\n  1: tank\n")
    if form == "lists":
        write("classes.txt", "ship\ntank\n")
    return root
