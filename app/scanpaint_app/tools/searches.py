"""Edits that take a search of the cloud to make, which runs on a worker thread."""

from collections.abc import Callable
from functools import partial

from scanpaint.edits import Edit
from scanpaint_app.state.document import Document
from scanpaint_app.state.groups import add_under_drawn
from scanpaint_app.workers.worker import Worker

Search = Callable[[], Edit | None]


class Searches:
    """A queue of them. They run in the order of the clicks, and none is dropped."""

    def __init__(self, document: Document, say: Callable[[str], object]) -> None:
        self._document = document
        self._say = say
        self._waiting: list[tuple[Search, str, bool]] = []
        self._worker = Worker(lambda search: (search, search()), document)
        self._worker.done.connect(self._deliver)
        self._worker.failed.connect(self._go_on)
        document.opened.connect(self._start_afresh)

    def add(self, search: Search, if_none: str = "", under_drawn: bool = False) -> None:
        """Add the edit that a search finds, or else say `if_none`."""
        self._waiting.append((partial(search), if_none, under_drawn))  # a new object, so none is taken for a repeat
        self._worker.submit(self._waiting[0][0])

    def _deliver(self, result: tuple[Search, Edit | None]) -> None:
        search, edit = result
        if self._waiting and search is self._waiting[0][0]:
            _, if_none, under_drawn = self._waiting[0]
            if not edit:
                self._say(if_none)
            elif under_drawn:
                add_under_drawn(self._document, [edit], edit.name)
            else:
                self._document.add(edit)
            self._go_on()

    def _go_on(self) -> None:
        del self._waiting[:1]
        if self._waiting:
            self._worker.submit(self._waiting[0][0])

    def _start_afresh(self) -> None:
        self._waiting.clear()
        self._worker.request = None  # it would keep the last cloud in memory
