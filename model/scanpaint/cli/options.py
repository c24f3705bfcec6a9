"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Poses = Annotated[Path | None, Option(help="Camera poses, such as a transforms.json.")]
Month = Annotated[str | None, Option(help="A name, or 0.5 to 12.5, where 6 is mid-June.  [default: 6]")]
Edits = Annotated[Path | None, Option(help="GeoJSON edits to apply.")]
Threshold = Annotated[bool, Option("--threshold", help="Set all reflectance to 0.5 before the edits.")]
Model = Annotated[str | None, Option(help="A shipped model's name, or a model file.  [default: street]")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1 or mps.  [default: CUDA where there is one]")]
