"""The export of a survey tile by tile. Each task reads one tile with its surroundings, colours it and writes it.

No step holds the whole survey, so it may be of any size, and a cluster's workers share nearly all of the work.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scanpaint.cloud.colours import describe_tally
from scanpaint.cloud.frame import LocalFrame
from scanpaint.cloud.options import CloudOptions
from scanpaint.edits.footprints import FootprintIndex
from scanpaint.edits.placing import describe_missing, touching_nothing
from scanpaint.errors import ScanpaintError
from scanpaint.io.clouds.export import check_target
from scanpaint.io.clouds.formats import open_scan
from scanpaint.io.clouds.listing import cloud_files
from scanpaint.io.clouds.read import read_cloud, read_tile_in_context
from scanpaint.jobs.export import colour_project, open_to_export, write_cloud
from scanpaint.months import month_endings, parse_season
from scanpaint.progress import Notices, Notify, Progress, silent
from scanpaint.project import Project
from scanpaint.project.opening import default_model, inputs_of
from scanpaint.runtime.cluster import execution_context
from scanpaint.runtime.out_of_core import Scratch

CONTEXT = 32.0
"""Metres around a tile that are read with it: enough to hold a building whole, so that it gets one colour."""


class _Task(NamedTuple):
    tiles: list[Path]
    """Its own and the neighbours, in the survey's order."""
    own: int
    edits: list[int]
    """The indices of the project's edits that lie near."""
    outputs: dict[float | None, Path]
    """By month."""


class _Written(NamedTuple):
    tally: Counter[int]
    notices: tuple[str, ...]
    touching: set[int]
    """The indices of the project's edits that touch a point."""


@dataclass(frozen=True)
class TilesExported:
    paths: list[Path]
    tally: Counter[int]

    def summary(self) -> str:
        return describe_tally(self.tally)


def export_by_tile(
    project: Project,
    target: Path,
    *,
    months: Sequence[float | str | None] = (),
    device: str | None = None,
    scheduler: str | None = None,
    scratch_folder: Path | None = None,
    notify: Notify = silent,
    progress: Progress = silent,
) -> TilesExported:
    """`export_project` with one task for each tile. Each file takes its name as soon as it is whole."""
    if project.from_photos or project.export_box:
        raise ScanpaintError("--by-tile takes neither photos nor a clip box, which most tiles would lie outside of")
    notify = Notices(notify)
    paths = cloud_files(project.clouds, notify)
    endings = month_endings([parse_season(month) for month in months or [project.month]])
    outputs = {month: check_target(paths, target, ending, inputs_of(project)) for month, ending in endings.items()}
    folder = scratch_folder or next(iter(outputs.values()))[0].parent
    with execution_context(folder, scheduler) as (_, cluster):
        mapper: Callable = cluster or map
        progress("Finding the tiles' neighbours", 0)
        corners = list(mapper(partial(_corners_of, project.cloud_options), [path.absolute() for path in paths]))
        frame, project = _decided_on_one_tile(project, paths, corners, Scratch(folder), notify)
        tasks = _tasks(project, frame, paths, corners, outputs)
        tally, touching = Counter[int](), set[int]()
        progress("Colouring tiles", 0)
        work = partial(_export_tile, _with_absolute_paths(project), device, folder.absolute())
        for number, written in enumerate(mapper(work, tasks), 1):
            progress("Colouring tiles", number / len(tasks))
            tally.update(written.tally)
            touching |= written.touching
            for notice in written.notices:
                notify(notice)
    if missing := [number for number, edit in enumerate(project.edits) if not (edit.hidden or number in touching)]:
        notify(describe_missing(project.edits, missing, frame.crs is not None))
    return TilesExported([path for task in tasks for path in task.outputs.values()], tally)


def _corners_of(options: CloudOptions, path: Path) -> np.ndarray:
    """A file's (2, 3) bounds, or (0, 3) if it has no points. Its header's may be wrong."""
    chunks = open_scan(path, options).chunks()
    corners = np.concatenate([np.empty((0, 3)), *(chunk.xyz.upright(options.up).corners() for chunk in chunks)])
    return np.sort(corners, axis=0)[[0, -1]] if len(corners) else corners


def _decided_on_one_tile(
    project: Project, paths: list[Path], corners: list[np.ndarray], scratch: Scratch, notify: Notify
) -> tuple[LocalFrame, Project]:
    """The frame of the tile of median size, and the project with the model that suits that tile."""
    filled = [path for path, own in zip(paths, corners, strict=True) if len(own)] or paths
    typical = sorted(filled, key=lambda path: path.stat().st_size)[len(filled) // 2]
    cloud = read_cloud(typical, project.cloud_options, scratch=scratch)
    model = project.model or (None if project.exports_without_model else default_model(project, cloud, notify))
    return cloud.frame, replace(project, model=model, poses=None)


def _tasks(
    project: Project,
    frame: LocalFrame,
    paths: list[Path],
    corners: list[np.ndarray],
    outputs: dict[float | None, list[Path]],
) -> list[_Task]:
    filled = [number for number, own in enumerate(corners) if len(own)]
    boxes = np.array([frame.plan_box(corners[number]) for number in filled])
    edits = FootprintIndex(project.edits, frame)
    tasks = []
    for number, box in zip(filled, boxes, strict=True):
        low, high = around = box + np.array([[-CONTEXT], [CONTEXT]])
        near = np.compress(((boxes[:, 0] <= high) & (boxes[:, 1] >= low)).all(axis=1), filled).tolist()
        own = {month: of_month[number].absolute() for month, of_month in outputs.items()}
        tiles = [paths[other].absolute() for other in near]
        tasks.append(_Task(tiles, near.index(number), edits.numbers_over(around[None]), own))
    return tasks


def _with_absolute_paths(project: Project) -> Project:
    """The project as a worker needs it, whose working folder is another."""
    model = str(Path(project.model).absolute()) if project.model and Path(project.model).is_file() else project.model
    orthophoto = project.from_orthophoto and project.from_orthophoto.absolute()
    return replace(project, model=model, from_orthophoto=orthophoto)


def _export_tile(project: Project, device: str | None, scratch_folder: Path, task: _Task) -> _Written:
    """One tile's export. It may run on a worker, and again on another if that one dies."""
    tally, notices = Counter[int](), Notices()
    with Scratch(scratch_folder) as scratch:
        cloud = read_tile_in_context(task.tiles, task.own, CONTEXT, project.cloud_options, scratch)
        near = replace(project, clouds=tuple(task.tiles), edits=tuple(project.edits[n] for n in task.edits))
        opened = open_to_export(near, device=device, cloud=cloud)
        missing = set(touching_nothing(opened.project.edits, opened.scene))
        for month, output in task.outputs.items():
            opened = opened.changed(month=month)
            colours = colour_project(opened, only=task.own, notify=notices)
            tally.update(write_cloud(opened, colours, output, only=task.own).tally)
    touching = {number for place, number in enumerate(task.edits) if place not in missing}
    return _Written(tally, (*cloud.notices, *notices), touching)
