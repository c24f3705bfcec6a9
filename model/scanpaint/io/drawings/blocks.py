"""A DXF's block references, exploded into the entities that they stand for."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from scanpaint.errors import FormatError, error_context
from scanpaint.io.geojson import MAX_EDITS

MAX_NESTING = 16
BY_BLOCK, BY_LAYER = 0, 256
"""The colour indices that stand for another's colour."""


def check_size(document: Any, source_of: Callable[[Any], str]) -> None:
    """Counts the entities without exploding any: a small file can stand for billions."""
    measured: dict[str, tuple[int, int]] = {}

    def size_of(entity: Any, within: tuple[str, ...]) -> tuple[int, int]:
        """Its number of entities, and its depth of blocks."""
        if entity.dxftype() != "INSERT":
            return 1, 0
        name = entity.dxf.get("name", "")
        if name.lower() in within:
            raise FormatError(f'the block "{name}" contains itself')
        if name not in document.blocks:
            raise FormatError(f'the block "{name}" is not defined')
        if name not in measured and len(within) < MAX_NESTING:
            sizes = [(0, 0), *(size_of(inner, (*within, name.lower())) for inner in document.blocks[name])]
            measured[name] = sum(count for count, _ in sizes), 1 + max(depth for _, depth in sizes)
        if name not in measured or len(within) + measured[name][1] > MAX_NESTING:
            raise FormatError(f"its blocks are nested deeper than the limit of {MAX_NESTING}")
        count, depth = measured[name]
        return max(entity.mcount, 1) * max(count + len(entity.attribs), 1), depth

    total = 0
    for entity in document.modelspace():
        with error_context(source_of(entity)):
            total += size_of(entity, ())[0]
            if total > MAX_EDITS:
                raise FormatError(
                    f"the drawing has more than the limit of {MAX_EDITS:,} entities, with those in blocks"
                )


class Pen(NamedTuple):
    """An entity's own layer, colour and line type, or those that it inherits from its block reference."""

    layer: str = "0"
    colour: int | tuple[int, int, int] = BY_BLOCK
    line_type: str = "BYBLOCK"

    def of(self, entity: Any) -> "Pen":
        """The pen of an entity in a block that is inserted with this one."""
        own = entity.dxf
        if not own.is_supported("layer"):
            return self
        return Pen(
            self.layer if own.layer == "0" else own.layer,
            entity.rgb or (self.colour if own.color == BY_BLOCK else own.color),
            self.line_type if own.linetype.upper() == "BYBLOCK" else own.linetype,
        )


class Placed(NamedTuple):
    entity: Any
    matrix: np.ndarray
    """(4, 4): from its block's coordinates to the drawing's, for row vectors."""
    pen: Pen


def exploded(placed: Placed) -> Iterator[Placed]:
    """The visible entities that one stands for."""
    entity, matrix, pen = placed
    if entity.dxf.is_supported("invisible") and entity.dxf.invisible:
        return
    if entity.dxftype() == "MLINE":
        yield from (Placed(line, matrix, pen) for line in entity.virtual_entities())
    elif entity.dxftype() == "INSERT" and not entity.is_xref():
        for insert in entity.multi_insert() if entity.mcount > 1 else [entity]:
            into_drawing = np.array([*insert.matrix44().rows()]) @ matrix
            for inner in entity.block():
                if inner.dxftype() != "ATTDEF":
                    yield from exploded(Placed(inner, into_drawing, pen.of(inner)))
            yield from (Placed(text, matrix, pen.of(text)) for text in insert.attribs if not text.is_invisible)
    else:
        yield placed
