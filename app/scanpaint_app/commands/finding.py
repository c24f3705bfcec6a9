"""The commands that find things in the scan and make a group of edits of them: markings, and vehicles."""

from collections.abc import Callable, Sequence

from scanpaint.cloud import LocalBox, Scene
from scanpaint.edits import Edit, Region, Shape, markings_in, traced_markings, vehicles_on_road
from scanpaint.progress import Progress
from scanpaint_app.state.groups import TRACED, VEHICLES, add_under_drawn
from scanpaint_app.tools.measuring import rectangle
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.workers.jobs import JobKind, Jobs


class Finding:
    """Both search the whole scan, or the clip box if that limits new edits."""

    def __init__(self, toolbox: Toolbox, jobs: Jobs) -> None:
        self._toolbox = toolbox
        self._document = toolbox.document
        self._jobs = jobs
        self._document.opened.connect(lambda: jobs.cancel(JobKind.MARKINGS, JobKind.VEHICLES))

    def trace_markings(self) -> None:
        self._find(JobKind.MARKINGS, _traced_over_bare_road, TRACED, "markings")

    def remove_vehicles(self) -> None:
        self._find(JobKind.VEHICLES, vehicles_on_road, VEHICLES, "vehicles or ghost trails on the road")

    def _find(
        self, kind: JobKind, find: Callable[[Scene, Region, Progress], list[Edit]], group: str, what: str
    ) -> None:
        scene = self._document.scene
        box = self._toolbox.edit_box
        outline = box and scene.frame.to_file(rectangle(*LocalBox.of(box, scene.frame).corners)).tolist()
        region = Region(shape=Shape.AREA, parts=(outline,)) if outline else Region()

        def add(found: Sequence[Edit]) -> None:
            known = {edit.parts for edit in self._document.project.edits}
            if new := [edit.changed(group=group) for edit in found if edit.parts not in known]:
                add_under_drawn(self._document, new, group)
                notice = f"Edits added to the group “{group}”: {len(new):,}. Check them in the Edits panel."
            else:
                notice = f"No {'more ' * bool(found)}{what} were found{' in the clip box' * bool(box)}."
            self._document.noticed.emit([notice])

        self._jobs.run(kind, lambda progress: find(scene, region, progress), add)


def _traced_over_bare_road(scene: Scene, region: Region, progress: Progress) -> list[Edit]:
    """The traced markings, over an edit that paints out the scanned ones, so that a moved line leaves no trace."""
    traced = traced_markings(scene, region, progress)
    painted_out = markings_in(scene, region) if traced else None
    return [painted_out, *traced] if painted_out else traced
