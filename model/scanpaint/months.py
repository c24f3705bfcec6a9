"""The month: a number on a circle from 0.5 to 12.5, where 6 is mid-June and both ends are New Year."""

import calendar
import datetime
from collections.abc import Sequence

from scanpaint.errors import ScanpaintError

FIRST, LAST, DEFAULT = 0.5, 12.5, 6.0
AS_SCANNED = "as scanned"
"""The name of the month None: no change of season where a scene has measured colour, and otherwise DEFAULT."""
LATE_SUMMER = 9.0
"""The month of undated and simulated photos, and of the image that the season head starts from."""
NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def parse_month(month: float | str) -> float:
    """A number, or an English name shortened to no fewer than three letters."""
    text = str(month).strip().lower().rstrip(".")
    for number, name in enumerate(NAMES, 1):
        if len(text) >= 3 and name.lower().startswith(text):
            return float(number)
    try:
        if FIRST <= (value := float(text.replace(",", "."))) <= LAST:
            return value
    except ValueError:
        pass
    raise ScanpaintError(f"{month!r} is not a month: give a name, or a number from {FIRST} to {LAST}")


def parse_season(month: float | str | None) -> float | None:
    """`parse_month`, which also takes None and its name."""
    return None if month is None or str(month).strip().lower().replace("-", " ") == AS_SCANNED else parse_month(month)


def wrap(month: float) -> float:
    return (month - FIRST) % 12 + FIRST


def month_of(date: datetime.date) -> float:
    return date.month - 0.5 + (date.day - 0.5) / calendar.monthrange(date.year, date.month)[1]


def month_in_name(month: float | None) -> str:
    """A month as a file's name has it, such as "april", "4.5" or "as-scanned"."""
    if month is None:
        return AS_SCANNED.replace(" ", "-")
    return NAMES[int(month) - 1].lower() if month % 1 == 0 else str(month)


def month_endings(months: Sequence[float | None]) -> dict[float | None, str]:
    """What each month adds to its files' stems, such as "-april" or "-4.5". One month alone adds nothing."""
    endings = {month: f"-{month_in_name(month)}" for month in months}
    return endings if len(endings) > 1 else dict.fromkeys(months, "")


def describe_month(month: float | None) -> str:
    """Such as "mid June" or "late October"."""
    if month is None:
        return AS_SCANNED
    whole, part = divmod(wrap(month) - FIRST, 1)
    return f"{('early', 'mid', 'late')[int(part * 3)]} {NAMES[int(whole)]}"
