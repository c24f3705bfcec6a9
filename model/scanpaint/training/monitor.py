"""What a run shows of itself: a table of losses, their curves, and sheets of samples."""

import csv
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from scanpaint.errors import naming, needing_extra
from scanpaint.files import atomic_path

STEPS_A_ROW = 25


class Monitor:
    def __init__(self, folder: Path, samples: Callable[[], list[Tensor]], first_step: int) -> None:
        """Rows of an earlier run are kept up to `first_step`."""
        self._folder, self._samples = folder, samples
        self._recent: dict[str, list[float]] = defaultdict(list)
        self._rows: list[dict[str, float]] = []
        if first_step and (table := folder / "losses.csv").exists():
            with naming(table), table.open(newline="") as file:
                rows = [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]
            self._rows = [row for row in rows if row["step"] <= first_step]

    def record(self, step: int, losses: dict[str, float]) -> None:
        for name, value in losses.items():
            self._recent[name].append(value)
        if step % STEPS_A_ROW == 0 or not self._rows:
            self._rows.append({"step": step} | {name: round(float(np.mean(v)), 5) for name, v in self._recent.items()})
            self._recent.clear()

    def write(self, step: int) -> None:
        if not self._rows:
            return
        with atomic_path(self._folder / "losses.csv") as scratch, scratch.open("w", newline="") as file:
            table = csv.DictWriter(file, list(self._rows[-1]), extrasaction="ignore", restval="nan")
            table.writeheader()
            table.writerows(self._rows)
        self._draw_curves()
        with atomic_path(self._folder / f"samples-{step:07}.jpg") as scratch, torch.no_grad():
            _as_sheet(self._samples()).save(scratch, quality=88)

    def _draw_curves(self) -> None:
        with needing_extra("train"):
            from matplotlib.figure import Figure

        figure = Figure((10, 6))
        axes = figure.add_axes((0.07, 0.09, 0.72, 0.88), xlabel="step", ylabel="loss", yscale="log")
        for number, name in enumerate(list(self._rows[-1])[1:]):
            values = [row.get(name, np.nan) for row in self._rows]
            axes.plot([row["step"] for row in self._rows], values, "-" if number < 10 else "--", label=name)
        figure.legend(loc="center right", frameon=False)
        with atomic_path(self._folder / "losses.png") as scratch:
            figure.savefig(scratch)


def _as_sheet(columns: list[Tensor]) -> Image.Image:
    """A row for each example."""
    sheet = torch.cat(list(torch.cat(columns, 3)), 1)
    return Image.fromarray((sheet.clamp(0, 1) * 255).byte().permute(1, 2, 0).cpu().numpy())
