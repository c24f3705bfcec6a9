"""The outlines of text, in a font that is shipped so that a legend is the same on every machine."""

from functools import cache
from typing import Any

import numpy as np
import shapely
from shapely import affinity

import scanpaint_assets

LINE_SPACING = 1.5
"""Heights of a capital from one baseline to the next."""
_CURVE = np.linspace(0, 1, 5)[1:, None]


def text_outline(text: str) -> shapely.Geometry:
    """Centred lines of text, whose capitals are 1 high. The last baseline is at y = 0."""
    letters = []
    for row, line in enumerate(reversed(text.splitlines())):
        glyphs = [_glyph(character) for character in line]
        starts = np.cumsum([0, *(advance for _, advance in glyphs)])
        for (outline, _), start in zip(glyphs, starts - starts[-1] / 2, strict=False):
            letters.append(affinity.translate(outline, start, row * LINE_SPACING))
    return shapely.union_all(letters)


@cache
def _glyph(character: str) -> tuple[shapely.Geometry, float]:
    """A character's outline and advance. One that the font lacks is a crossed box."""
    from fontTools.pens.basePen import decomposeQuadraticSegment
    from fontTools.pens.recordingPen import DecomposingRecordingPen

    font = _font()
    glyphs = font.getGlyphSet()
    glyph = glyphs[font.getBestCmap().get(ord(" " if character.isspace() else character), ".notdef")]
    glyph.draw(pen := DecomposingRecordingPen(glyphs))
    rings: list[list[Any]] = []
    for operator, points in pen.value:
        if operator == "moveTo":
            rings.append([*points])
        elif operator == "qCurveTo":
            for control, end in decomposeQuadraticSegment(points):
                rings[-1].extend(
                    (1 - _CURVE) ** 2 * rings[-1][-1] + _CURVE * (2 * (1 - _CURVE) * control + _CURVE * end)
                )
        else:
            rings[-1].extend(points)
    capital = font["OS/2"].sCapHeight
    contours = [shapely.Polygon(np.divide(ring, capital)) for ring in rings if len(ring) > 2]
    holes, shells = ([one.buffer(0) for one in contours if one.exterior.is_ccw == is_hole] for is_hole in (True, False))
    return shapely.union_all(shells) - shapely.union_all(holes), glyph.width / capital


@cache
def _font() -> Any:
    from fontTools.ttLib import TTFont

    font = TTFont(scanpaint_assets.FOLDER / "legends.ttf")
    font.ensureDecompiled()  # tables are otherwise read on first use, which threads would race for
    return font
