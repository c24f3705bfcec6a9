"""Which files an export writes, and whether it may."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from scanpaint.errors import ScanpaintError, naming
from scanpaint.files import check_writable, make_folder

EXPORT_SUFFIXES = (".laz", ".las", ".ply")


def check_target(sources: Sequence[Path], target: Path) -> list[Path]:
    """The file that each source would be written to. Call it before colouring: it refuses what cannot be written."""
    if not sources:
        raise ScanpaintError("This cloud came from no file, so there is none to add colour to")
    with naming(target):
        outputs = _output_names(sources, target)
        inputs = {_identity(source) for source in sources if source.exists()}
        for output in outputs:
            if output.exists() and _identity(output) in inputs:
                raise ScanpaintError(f"{output}: this is the input, which is never overwritten; give another name")
    if outputs[0].parent == target:
        make_folder(target)
    for output in outputs:
        check_writable(output)
    return outputs


def _output_names(sources: Sequence[Path], target: Path) -> list[Path]:
    stems = [source.stem.removesuffix(".copc") for source in sources]
    repeats = Counter(stem.lower() for stem in stems)
    stems = [stem if repeats[stem.lower()] == 1 else f"{stem}-{number}" for number, stem in enumerate(stems, 1)]
    if target.name.lower().endswith(".copc.laz"):
        raise ValueError("scanpaint writes plain LAZ, not COPC; leave .copc out of the name")
    if target.suffix.lower() in EXPORT_SUFFIXES:
        return [target] if len(sources) == 1 else [target.with_stem(f"{target.stem}-{stem}") for stem in stems]
    if target.suffix and not target.is_dir():
        raise ValueError(f"give a name that ends in {', '.join(EXPORT_SUFFIXES)}, or a folder")
    suffixes = [source.suffix.lower() if source.suffix.lower() in EXPORT_SUFFIXES else ".laz" for source in sources]
    return [target / (stem + suffix) for stem, suffix in zip(stems, suffixes, strict=True)]


def _identity(path: Path) -> tuple[int, int]:
    """The same through any link."""
    status = path.stat()
    return status.st_dev, status.st_ino
