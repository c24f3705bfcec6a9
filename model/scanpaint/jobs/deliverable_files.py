"""The files that a project's deliverables come to: their names, and what each shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from scanpaint.camera import Camera
from scanpaint.errors import FormatError, error_context
from scanpaint.io.clouds.export.targets import COPC_SUFFIX
from scanpaint.io.files import free_stem
from scanpaint.months import month_in_name
from scanpaint.project import Deliverable, DeliverableKind, Project
from scanpaint.raster import MAX_RENDERED

BEFORE, AFTER = "Before", "After"
_NAMES = {
    DeliverableKind.PICTURES: ("", ".png"),
    DeliverableKind.PLAN: ("plan", ".tif"),
    DeliverableKind.VIDEO: ("video", ".mp4"),
    DeliverableKind.LAZ: ("cloud", ".laz"),
    DeliverableKind.COPC: ("cloud", COPC_SUFFIX),
}
"""Each kind's stem, unless the deliverable has a name, and its suffix."""
_LONGEST_STEM, _LONGEST_OPTION = 100, 60
"""Bytes of a name that go into a file's."""


@dataclass(frozen=True)
class DeliveryFile:
    """One file of a deliverable. A cloud in tiles gives one for each, with the tile's name before the ending."""

    deliverable: Deliverable
    stem: str
    ending: str
    """The month and the version, such as -april-before."""
    version: str
    """Before, After, or an option's name."""
    project: Project
    """With that month, and that version's edits."""
    viewpoints: tuple[Camera, ...] = ()
    """At the size of the picture or the video."""
    compared: tuple["DeliveryFile", ...] = ()
    """The pictures that it shows side by side, if it is a comparison."""

    @property
    def suffix(self) -> str:
        return _NAMES[self.deliverable.kind][1]

    @property
    def name(self) -> str:
        return self.stem + self.ending + self.suffix


def delivery_files(project: Project) -> list[DeliveryFile]:
    """Each deliverable's files, under distinct names. One that cannot be made is a ScanpaintError."""
    taken = set[str]()
    files: list[DeliveryFile] = []
    for number, deliverable in enumerate(project.deliverables, 1):
        with error_context(f"Deliverable {number} ({deliverable.name or deliverable.kind})"):
            files += _files_of(deliverable, project, taken)
    return files


def _files_of(deliverable: Deliverable, project: Project, taken: set[str]) -> Iterator[DeliveryFile]:
    versions = _versions(deliverable, project)
    viewpoints = _viewpoints(deliverable, project)
    months = dict.fromkeys(deliverable.months or [project.month])
    default, suffix = _NAMES[deliverable.kind]
    is_pictures = deliverable.kind == DeliverableKind.PICTURES

    used = set[str]()
    words = [free_stem(_hyphenated(version), used, longest=_LONGEST_OPTION) for version, _ in versions]
    pairs = [free_stem(f"before-and-{word}", used) for word in words[1:] if is_pictures and deliverable.before]
    endings = {month: [f"-{month_in_name(month)}-{word}" for word in (*words, *pairs)] for month in months}
    ends_of_names = [ending + suffix for month in months for ending in endings[month]]

    for cameras in [(camera,) for camera in viewpoints] if is_pictures else [viewpoints]:
        title = f"{deliverable.name} {cameras[0].name}" if is_pictures else deliverable.name.strip() or default
        stem = free_stem(_hyphenated(title), taken, ends_of_names, _LONGEST_STEM)
        for month in months:
            files = [
                DeliveryFile(deliverable, stem, ending, version, replace(shown, month=month), cameras)
                for (version, shown), ending in zip(versions, endings[month], strict=False)
            ]
            yield from files
            for after, ending in zip(files[1:], endings[month][len(files) :], strict=False):
                yield replace(after, ending=ending, compared=(files[0], after))


def _versions(deliverable: Deliverable, project: Project) -> list[tuple[str, Project]]:
    """The versions of the scene that a deliverable shows, each by its name. Before comes first."""
    if missing := [name for name in deliverable.options if name not in project.groups]:
        raise FormatError(f'there is no group of edits called "{missing[0]}"')
    project = replace(project, drop_removed=deliverable.drop_removed)
    corrections = tuple(edit for edit in project.edits if edit.group in project.corrections)
    versions = [(BEFORE, replace(project, edits=corrections))] * deliverable.before
    versions += [(AFTER, project)] * deliverable.after
    options = {name for one in project.deliverables for name in one.options}
    for name in dict.fromkeys(deliverable.options):
        hidden = sorted({*project.hidden_groups, *options} - {name})
        versions.append((name, replace(project, hidden_groups=tuple(hidden))))
    if not versions:
        raise FormatError("it shows nothing: choose before, after or an option")
    return versions


def _viewpoints(deliverable: Deliverable, project: Project) -> tuple[Camera, ...]:
    needed = {DeliverableKind.PICTURES: 1, DeliverableKind.VIDEO: 2}.get(deliverable.kind)
    if not needed:
        return ()
    saved = {camera.name: camera for camera in project.viewpoints}
    if missing := [name for name in deliverable.viewpoints if name not in saved]:
        raise FormatError(f'there is no saved viewpoint called "{missing[0]}"')
    cameras: Sequence[Camera] = [saved[name] for name in deliverable.viewpoints] or project.viewpoints
    if len(cameras) < needed:
        raise FormatError(f"it needs {'a saved viewpoint' if needed == 1 else 'two or more saved viewpoints'}")
    sized = tuple(replace(camera, lens=camera.lens.resized(deliverable.width)) for camera in cameras)
    if any(camera.lens.width * camera.lens.height > MAX_RENDERED for camera in sized):
        raise FormatError(f"at that width it is over the limit of {MAX_RENDERED // 1_000_000} megapixels")
    return sized


def _hyphenated(words: str) -> str:
    """Words in a form that needs no quotes in a link or a script. A leading dot would hide the file."""
    return "-".join(words.lower().split()).lstrip(".")
