"""Pictures with boxes, as COCO, YOLO and DOTA keep them."""

from scanpaint.aerial.labels.boxes import Boxed, BoxSet, Layout, Twin
from scanpaint.aerial.labels.read import read_boxes

__all__ = ["BoxSet", "Boxed", "Layout", "Twin", "read_boxes"]
