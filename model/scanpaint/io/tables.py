"""Tables of numbers as people save them: any usual separator or decimal mark, titles, comments and empty rows."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple, TextIO

import numpy as np

from scanpaint.errors import FormatError

_LEAST_NUMBERS = 3
"""The fewest numbers that make a line a row of a table, and not a title."""
_MAX_LINE = 100_000
_HEAD_LINES = 500
"""The lines that the layout is inferred from."""
_CHUNK_LINES = 50_000
"""The lines that are parsed at once."""

_SEPARATORS = ("\t", ";", "|", ",", " ")
_COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A)|//(?![\w.-]+/)|%|```)")  # not #VALUE! or //server/a.jpg
_SUMMARIES = ("total", "totals", "sum", "average", "mean")
_WORD = re.compile(r'"[^"]*"|[^ \t\n]+')
_HEADING = re.compile(r'"[^"]*"|[^\s,;|]+(?:\s+[\[(][^\])]*[\])])?')
_NAMED_AXIS = re.compile(
    r"^(?:[xyz][\W_]*)?((?:east|north)(?:ing)?|lon(?:g|gitude)?|lat(?:itude)?|altitude|height)"
    r"(?:[\W_]*[xyz])?(?![a-z])[\])]?",
    re.IGNORECASE,
)
_MISSING = {"", "-", "na", "n/a", "#n/a", "null", "none", "nan", "-nan", "inf", "+inf", "-inf", "infinity", "-infinity"}
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?((\d+|[1-9]\d?\d?([{group}'’\xa0\u202f]\d\d\d)+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


@dataclass(frozen=True)
class Table:
    """A text file's rows and columns. The rows stay on disk until they are asked for."""

    path: Path
    separator: str
    """A space stands for any run of spaces and tabs."""
    decimal_mark: str
    start: int
    """The number of lines above the first row."""
    above: tuple[str, ...]
    """Those of them that are not empty: titles, comments and the header."""
    is_numeric: tuple[bool, ...]
    """Whether each column holds mostly numbers."""
    names: tuple[str, ...]
    """The headings, or none where there is no header. A row of units is joined on, as in "x [m]"."""

    @property
    def width(self) -> int:
        return len(self.is_numeric)

    def ends_with_summary(self) -> bool:
        """Whether the last row is a spreadsheet's total or average."""
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - _MAX_LINE))
            lines = file.read().decode(errors="replace").splitlines()
        cells = (cell for line in reversed(lines) for cell in _split(line, self.separator) if cell)
        return next(cells, "").lower().strip(": ") in _SUMMARIES

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and its `width` cells."""
        with open_text(self.path) as file:
            yield from self._rows_of(islice(file, self.start, None), self.start)

    def number(self, cell: str, line: int) -> float:
        """A cell's value: NaN if it is empty or says that it has none."""
        if cell.lower() in _MISSING:
            return math.nan
        if not _NUMBER[self.decimal_mark].fullmatch(cell):
            raise FormatError(f"line {line:,}: {cell[:40]!r} is not a number such as -12{self.decimal_mark}5")
        digits = re.sub(rf"[^-+\deE{self.decimal_mark}]", "", cell.replace("−", "-"))
        return float(digits.replace(",", "."))

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """All of `number_batches` in one array."""
        return np.concatenate([np.empty((len(columns), 0)), *self.number_batches(columns)], axis=1)

    def number_batches(self, columns: Sequence[int]) -> Iterator[np.ndarray]:
        """The values of some columns, in batches of (columns, rows) float64. Quick enough for millions of rows."""
        with open_text(self.path) as file:
            lines = islice(file, self.start, None)
            start = self.start
            while chunk := list(islice(lines, _CHUNK_LINES)):
                if (values := self._numbers_of(chunk, start, columns)).size:
                    yield values
                start += len(chunk)

    def _numbers_of(self, lines: list[str], start: int, columns: Sequence[int]) -> np.ndarray:
        plain = lines
        if self.decimal_mark == ",":  # a point, which groups thousands here, must not pass for a decimal mark
            plain = "".join(lines).replace(".", "?").replace(",", ".").split("\n")
        # Where the first cell is not read as a number, numpy would take a row that was commented out.
        has_comments = 0 not in columns and any(map(_COMMENT.match, lines))
        if not has_comments and _split(lines[0], self.separator) and self.decimal_mark != self.separator:
            with suppress(ValueError):  # numpy takes plain rows at once; any others go cell by cell
                raw_width = max(self.width, lines[0].count(self.separator) + 1 if self.separator != " " else 0)
                kinds = [(str(column), "f8" if column in columns else "U1") for column in range(raw_width)]
                delimiter = self.separator.strip(" ") or None
                table = np.loadtxt(plain, kinds, comments=None, delimiter=delimiter, quotechar='"', ndmin=1)
                if not any((table[str(column)] != "").any() for column in range(self.width, raw_width)):
                    return np.stack([table[str(column)] for column in columns])
        rows = [[self.number(cells[column], line) for column in columns] for line, cells in self._rows_of(lines, start)]
        return np.reshape(rows, (-1, len(columns))).T

    def _rows_of(self, lines: Iterable[str], start: int) -> Iterator[tuple[int, list[str]]]:
        for number, line in enumerate(lines, start + 1):
            if cells := _split(line, self.separator):
                held = len(cells) if self.separator == " " else max(len(cells), line.count(self.separator) + 1)
                if len(cells) > self.width or held < self.width:
                    raise FormatError(f"line {number:,} has {len(cells)} columns where the others have {self.width}")
                yield number, cells + [""] * (self.width - len(cells))


def open_text(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


def without_axis_letter(heading: str) -> str:
    """A heading such as "X (Northing) [m]" as "Northing [m]". The name counts: surveyors' x often points north."""
    return _NAMED_AXIS.sub(r"\1", heading)


def open_table(path: Path, is_known: Callable[[str], bool] = lambda name: False) -> Table:
    """A table's layout, from its first lines. The header is the line above the rows with the most known names."""
    with open_text(path) as file:
        head = list(islice(iter(lambda: file.readline(_MAX_LINE), ""), _HEAD_LINES))
    if any("\0" in line for line in head):
        raise FormatError("it is not UTF-8 text; save it as UTF-8")
    if any(len(line) == _MAX_LINE for line in head):
        raise FormatError(f"a line is longer than the limit of {_MAX_LINE:,} characters")
    layout = min(_candidates(head), key=lambda candidate: candidate.misfits, default=None)
    if layout is None:
        raise FormatError(f"it has no rows of {_LEAST_NUMBERS} or more numbers")
    start, names = _start_and_header(head, layout, is_known)
    above = tuple(line.strip("\n") for line in head[:start] if line.strip())
    width = mode(map(len, layout.rows))
    if layout.separator != " ":  # the last columns can be empty
        room = mode(line.count(layout.separator) + 1 for line in head[layout.start :] if _split(line, layout.separator))
        width = min(room, max(len(names), *map(len, layout.rows)))
    if names and len(names) != width:
        raise FormatError(f"its header names {len(names)} columns, and its rows have {width}")
    cells = [[row[column] for row in layout.rows if column < len(row)] for column in range(width)]
    is_numeric = tuple(sum(map(_is_number, column)) > sum(map(_is_word, column)) for column in cells)
    numbers = [cell for column, numeric in zip(cells, is_numeric, strict=True) if numeric for cell in column]
    decimal_mark = _decimal_mark(numbers, layout.separator)
    return Table(path, layout.separator, decimal_mark, start, above, is_numeric, tuple(names))


class _Candidate(NamedTuple):
    """The first lines of a table, if they are split by one separator."""

    separator: str
    start: int
    rows: list[list[str]]
    misfits: float
    """Words, and departures from the usual width, for each row."""


def _candidates(head: list[str]) -> Iterator[_Candidate]:
    for separator in _SEPARATORS:
        lines = [_split(line, separator) for line in head]
        counts = [sum(map(_is_number, cells)) for cells in lines]
        if full := [count for count in reversed(counts) if count >= _LEAST_NUMBERS]:
            # A first row with a bad cell is still a row: it must not vanish as a title.
            start = int(np.argmax(np.array(counts) > mode(full) / 2))
            rows = [cells for cells in lines[start:] if cells]
            width = mode(map(len, rows))
            misfits = sum(sum(map(_is_word, row)) + (len(row) != width) for row in rows) / len(rows)
            yield _Candidate(separator, start, rows, misfits)


def _split(line: str, separator: str) -> list[str]:
    """A line's cells, less any empty ones at the end. A comment has no cells."""
    if _COMMENT.match(line):
        return []
    if separator == " ":
        return [word.strip('"') for word in _WORD.findall(line)]
    try:
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error as error:
        raise FormatError(f"a line cannot be read: {error}") from error
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def _is_word(cell: str) -> bool:
    return cell.lower() not in _MISSING and not _is_number(cell)


def _start_and_header(head: list[str], layout: _Candidate, is_known: Callable[[str], bool]) -> tuple[int, list[str]]:
    """The number of lines above the first row, and the names of the columns."""
    separator = layout.separator

    def known(names: list[str]) -> int:
        return sum(map(is_known, names))

    def names_in(line: str) -> list[str]:
        line = line.lstrip("#/% ")
        loosely = [name.strip('"') for name in _HEADING.findall(line)]
        strictly = _split(line, separator)
        return strictly if separator != " " and (separator in line or not known(loosely)) else loosely

    def is_row(line: str) -> bool:
        return line.count(separator) + 1 >= len(layout.rows[0]) and any(map(_is_number, _split(line, separator)))

    lines = {number: names_in(line) for number, line in enumerate(head[: layout.start]) if line.strip()}
    header = max(reversed(lines), key=lambda number: known(lines[number]), default=0)
    names = lines.get(header, [])
    if known(names) < 2:
        return layout.start, []
    below = [number for number in lines if number > header]
    # Under the header, a full line with a number in it is a row, however many of its cells are empty.
    start = next((number for number in below if is_row(head[number])), layout.start)
    units = next((lines[number] for number in below if number < start), [])
    if units and (len(units) == len(names) or separator != " "):
        padded = (unit.strip("[]()") for unit in [*units, *[""] * len(names)])
        names = [f"{name} [{unit}]" if unit.strip("-=") else name for name, unit in zip(names, padded, strict=False)]
    return start, names


def _decimal_mark(cells: list[str], separator: str) -> str:
    with_comma = [cell for cell in cells if "," in cell and _is_number(cell)]
    if not with_comma:
        return "."
    point, comma = (sum(bool(_NUMBER[mark].fullmatch(cell)) for cell in cells) for mark in ".,")
    if point != comma:
        return "." if point > comma else ","
    if separator == ";" and not any("." in cell for cell in cells):
        return ","
    raise FormatError(f"the comma in {with_comma[0]!r} could mark decimals or thousands; save it with decimal points")
