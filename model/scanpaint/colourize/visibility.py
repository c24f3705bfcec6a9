"""Which points belong to the surface that each pixel shows, and how sharply the pixel shows them."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from scanpaint.colourize.sheets import GROUND, GROUND_HEIGHT, LOOSE, SHEET, Sheets, sheets_of
from scanpaint.kernels import kernel
from scanpaint.raster import Raster
from scanpaint.raster.occlusion import SMOOTH_SCATTER


class Sight(NamedTuple):
    """Images, row by row, each with one more pixel at its end that sees nothing, for points outside the picture."""

    kind: np.ndarray
    """Of the point that the pixel shows."""
    distance: np.ndarray
    limit: np.ndarray
    """(3, pixels): the distance up to which points of each kind belong to the pixel's surface."""
    blur: np.ndarray
    """The metres of its surface that the pixel spans."""
    say: np.ndarray
    """In a blend."""


class Margins(NamedTuple):
    """What a view forgives, in metres."""

    ground: float
    """The ground's thickness."""
    grazing: float
    """The least slope, in metres for each metre, at which it still sees the ground."""
    foliage: float
    """The depth of a crown's outer layer."""
    outline: float
    """How far a loose thing may reach past its points."""
    step: float
    """How much nearer it must be to hide anything."""
    beside_foliage: float
    """The say, from 0 to 1, of pixels within that reach."""


GENERATED = Margins(ground=0.3, grazing=0.0, foliage=0.6, outline=0.0, step=0.3, beside_foliage=0.05)
"""A generated picture shows the points themselves, so only a few pixels at an outline are in doubt."""
PHOTOGRAPHED = Margins(ground=0.04, grazing=0.03, foliage=0.0, outline=0.1, step=0.13, beside_foliage=0.0)
"""A photo also shows what the scanner missed, and where it is in doubt there is generated colour to fall back on."""

_UNSEEN = 255
_NOISE = 0.05
_BLEED, _FEATHER, _WIDEST = 2, 16, 40
"""Pixels: how far colours run across an outline, how far a view fades before one, and the most a point covers."""


def sight_of(raster: Raster, margins: Margins = GENERATED) -> Sight:
    cloud, lens, sheets = raster.cloud, raster.camera.lens, sheets_of(raster.cloud)
    surface, index = raster.surface, raster.surface.index
    distance, height, rays = (image.cpu().numpy() for image in (surface.distance, surface.height, surface.rays))
    kind, slab_of, scatter = _look_up(index, sheets, cloud.scatter)
    # Thick ground shows through itself. The picture there is of ground all the same.
    kind[(index < 0) & (raster.index >= 0) & (height < GROUND_HEIGHT / 2)] = GROUND
    across, down = (np.sin(np.pi * (np.arange(size, dtype="f4") + 0.5) / size) ** 4 for size in index.shape[::-1])
    say = down[:, None] * across ** (not lens.panoramic) * ~(_on_skyline(index >= 0) & (rays[2] > 0))
    _doubt_outlines(kind, distance, scatter, lens.fx, margins, say)
    _feather(kind, distance, say)
    limit, blur = _surfaces(kind, distance, scatter, rays[2], lens.fx, margins, say)
    eye = cloud.frame.to_local(raster.camera.position)
    backs = _backs_of_sheets(slab_of, distance, rays, eye, sheets.slabs, lens.fx, blur)
    limits = np.zeros((3, index.size + 1), np.float32)
    np.minimum(limit.reshape(3, -1), (backs * (say > 0)).ravel(), out=limits[:, :-1])
    kind, distance, blur, say = (np.pad(image.ravel(), (0, 1)) for image in (kind, distance, blur, say))
    return Sight(kind, distance, limits, blur, say)


@kernel
def _look_up(index: np.ndarray, sheets: Sheets, scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Images of kind, slab and scatter."""
    kinds, slab_of = np.full(index.shape, _UNSEEN, np.uint8), np.full(index.shape, -1, np.int32)
    scatters = np.zeros(index.shape, np.float32)
    for row in range(index.shape[0]):
        for column in range(index.shape[1]):
            point = index[row, column]
            if point >= 0:
                kinds[row, column] = sheets.kind[point]
                if sheets.kind[point] == SHEET:
                    slab_of[row, column] = sheets.slab_of[point]
                elif sheets.kind[point] == LOOSE:
                    scatters[row, column] = scatter[point]
    return kinds, slab_of, scatters


def _on_skyline(seen: np.ndarray) -> np.ndarray:
    """The pixels along the top of everything, where a picture fades into its sky."""
    top = np.where(seen.any(axis=0), seen.argmax(axis=0), len(seen))
    closed = ndimage.maximum_filter1d(ndimage.minimum_filter1d(top, 13), 13 + 2 * _BLEED)
    return np.arange(len(seen))[:, None] < np.where(closed > _BLEED, closed + _BLEED, 0)


@kernel
def _surfaces(
    kind: np.ndarray,
    distance: np.ndarray,
    scatter: np.ndarray,
    ray_z: np.ndarray,
    focal: float,
    margins: Margins,
    say: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's limits and blur, before sheets are taken into account."""
    rows, columns = kind.shape
    limit, blur = np.zeros((3, rows, columns), np.float32), np.zeros((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            own, here = kind[row, column], distance[row, column]
            if own == _UNSEEN:  # whatever fell here shows through a nearer surface
                continue
            span = here / focal
            ground = sheet = loose = here + _NOISE + span
            blur[row, column] = 2 * span
            if own == GROUND:  # at a grazing angle, a pixel and the ground's thickness both span metres of the ray
                steepness = max(abs(ray_z[row, column]), 0.01)
                blur[row, column] = span / steepness
                say[row, column] *= steepness >= margins.grazing
                ground += min((margins.ground + span) / steepness, 0.3 * here)
            elif own == SHEET:  # its plane will cut this short
                ground = sheet = loose = here + 0.3 + 10 * span
            else:
                loose += 0.05 + 2 * span + margins.foliage * min(scatter[row, column], 1)
            limit[GROUND, row, column], limit[SHEET, row, column], limit[LOOSE, row, column] = ground, sheet, loose
    return limit, blur


@kernel
def _doubt_outlines(
    kind: np.ndarray, distance: np.ndarray, scatter: np.ndarray, focal: float, margins: Margins, say: np.ndarray
) -> None:
    """Just beside a nearer thing, the colour may be that thing's. Foliage is all outline, so it may be forgiven."""
    rows, columns = kind.shape
    nearest = np.full((3, rows, columns), np.inf, np.float32)  # of rough things, smooth ones and sheets
    for row in range(rows):
        for column in range(columns):
            if not GROUND < kind[row, column] < _UNSEEN:
                continue
            here, plane = distance[row, column], (scatter[row, column] < SMOOTH_SCATTER) + (kind[row, column] == SHEET)
            radius = min(max(int(margins.outline * focal / here), _BLEED), _WIDEST)
            # Farther downwards, because the foot of a trunk or a wheel passes for ground.
            top, bottom = max(row - radius, 0), min(row + 2 * radius, rows)
            left, right, inset = max(column - radius, 0), min(column + radius + 1, columns), radius // 4
            lower_corners = (
                nearest[plane, bottom - 1 - inset, left + inset],
                nearest[plane, bottom - 1 - inset, right - 1 - inset],
            )
            if max(lower_corners) > here + _NOISE:  # otherwise its neighbours have done the work
                for i in range(top, bottom):
                    for j in range(left, right):
                        nearest[plane, i, j] = min(nearest[plane, i, j], here)
    for row in range(rows):
        for column in range(columns):
            here = distance[row, column]
            clearly_nearer = (1 - 25 * margins.step / focal) * here - margins.step
            if nearest[1, row, column] < clearly_nearer or _is_far_behind(here, nearest[2, row, column]):
                say[row, column] = 0
            elif nearest[0, row, column] < clearly_nearer:
                say[row, column] *= margins.beside_foliage


@kernel
def _is_far_behind(distance: float, sheet: float) -> bool:
    return distance > 1.07 * sheet + 1


@kernel
def _feather(kind: np.ndarray, distance: np.ndarray, say: np.ndarray) -> None:
    """A view's say fades towards what hides its surface, so that no seam shows where another view takes over."""
    rows, columns = kind.shape
    nearest = np.full((rows // _FEATHER + 2, columns // _FEATHER + 2), np.inf, np.float32)  # around each grid node
    for row in range(rows):
        for column in range(columns):
            if GROUND < kind[row, column] < _UNSEEN:
                for i in range(row // _FEATHER, row // _FEATHER + 2):
                    for j in range(column // _FEATHER, column // _FEATHER + 2):
                        nearest[i, j] = min(nearest[i, j], distance[row, column])
    for row in range(rows):
        i, down = row // _FEATHER, row % _FEATHER / _FEATHER
        for column in range(columns):
            if kind[row, column] == _UNSEEN:
                continue
            j, across, near = column // _FEATHER, column % _FEATHER / _FEATHER, 0.85 * distance[row, column] - 0.5
            above = (nearest[i, j] > near) * (1 - across) + (nearest[i, j + 1] > near) * across
            below = (nearest[i + 1, j] > near) * (1 - across) + (nearest[i + 1, j + 1] > near) * across
            clear = above + down * (below - above)
            say[row, column] *= 0.03 + clear * clear


@kernel
def _backs_of_sheets(
    slab_of: np.ndarray,
    distance: np.ndarray,
    rays: np.ndarray,
    eye: np.ndarray,
    slabs: np.ndarray,
    focal: float,
    blur: np.ndarray,
) -> np.ndarray:
    """The distance to the back of the nearest sheet, which is taken to be closed between its points. Sets its blur."""
    rows, columns = slab_of.shape
    covered_by = np.full((rows, columns), -1, np.int32)
    nearness, sides = np.zeros((rows, columns), np.float32), np.zeros((rows, columns), np.uint8)
    for row in range(rows):
        for column in range(columns):
            number = slab_of[row, column]
            if number < 0:
                continue
            slab, here = slabs[number], distance[row, column]
            facing = slab["x"] * rays[0, row, column] + slab["y"] * rays[1, row, column]
            facing += slab["z"] * rays[2, row, column]
            blur[row, column] = here / focal / max(abs(facing), 0.01)
            if covered_by[row, column] == number:
                continue
            at_eye = slab["x"] * eye[0] + slab["y"] * eye[1] + slab["z"] * eye[2]
            to_back = np.float32((slab["high"] if facing > 0 else slab["low"]) - at_eye)
            x, y, z = slab["x"] / to_back, slab["y"] / to_back, slab["z"] / to_back
            radius = min(int(2.5 * slab["spacing"] * focal / here) + _BLEED, _WIDEST)
            # Seen edge-on, a plane runs towards the camera, where the sheet itself is not.
            nearest = np.float32(1 / max(here - 0.3 - 2 * radius * here / focal, 0.1))
            left, right = max(column - radius, 0), column + radius + 1
            for i in range(max(row - radius, 0), min(row + radius + 1, rows)):
                line, xs, ys, zs = nearness[i, left:right], rays[0, i, left:], rays[1, i, left:], rays[2, i, left:]
                for j in range(len(line)):
                    line[j] = max(line[j], min(x * xs[j] + y * ys[j] + z * zs[j], nearest))
                on_left, on_right = (1, 2) if i < row else (4, 8)
                flanked, far = sides[i, left:right], distance[i, left:]
                for j in range(len(flanked)):
                    flanked[j] |= (on_left if left + j < column else on_right) * (far[j] > here)
            inner = radius // 2
            for i in range(row, min(row + inner + 1, rows)):
                for j in range(max(column - inner, 0), min(column + inner + 1, columns)):
                    covered_by[i, j] = number
    backs = np.float32(1) / (nearness + np.float32(1e-6))
    for row in range(rows):
        for column in range(columns):
            # What lies far behind is hidden only between a sheet's points, not beside its edge.
            if sides[row, column] != 15 and _is_far_behind(distance[row, column], backs[row, column]):
                backs[row, column] = 1e6
    return backs
