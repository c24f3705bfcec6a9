"""Which files an export writes, and whether it may."""

import filecmp
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from scanpaint.errors import FormatError, ScanpaintError, error_context
from scanpaint.io.clouds.formats import format_of
from scanpaint.io.clouds.listing import CloudHeader
from scanpaint.io.files import check_outputs, folded, make_folder, unique_stem

EXPORT_SUFFIXES = (".laz", ".las", ".ply")
COPC_SUFFIX = ".copc.laz"


def check_target(
    sources: Sequence[Path], target: Path, ending: str = "", inputs: Iterable[Path] = (), only: int | None = None
) -> list[Path]:
    """The file that each source would be written to. Call it before colouring: it refuses what cannot be written.

    `ending` is added to each file's stem. `inputs` are the job's other files. `only` is the index of the one
    source to write.
    """
    if not sources:
        raise ScanpaintError("This cloud came from no file, so there is none to add colour to")
    with error_context(target):
        outputs = _output_names(sources, target)
    inputs = [*inputs, *sources, *(source.with_suffix(".wdp") for source in sources)]
    if only is not None:
        sources, outputs = [sources[only]], [outputs[only] if outputs[only].parent == target else target]
    outputs = [with_ending(output, ending) for output in outputs]
    if outputs[0].parent == target:
        make_folder(target)
    check_outputs(outputs, inputs, None if outputs == [target] else _is_export)
    for source, output in zip(sources, outputs, strict=True):
        if output != target and output.exists() and not _is_export_of(CloudHeader(output), CloudHeader(source)):
            raise ScanpaintError(
                f"{output}: it would be overwritten, and is another cloud's export; give another folder"
            )
    copies = {copy: (waves, output) for output, waves, copy in waveform_copies(sources, outputs)}
    check_outputs(copies, inputs, lambda copy: _is_earlier_copy(copy, *copies[copy]))
    return outputs


def is_copc(name: str) -> bool:
    return name.lower().endswith(COPC_SUFFIX)


def with_ending(path: Path, ending: str) -> Path:
    """The path with an ending before its suffix, which for COPC is a double one."""
    suffix = path.name[-len(COPC_SUFFIX) :] if is_copc(path.name) else path.suffix
    return path.with_name(path.name.removesuffix(suffix) + ending + suffix)


def waveform_copies(sources: Sequence[Path], outputs: Sequence[Path]) -> list[tuple[Path, Path, Path]]:
    """Points find their waveforms in a file of the same name: each output that needs one, that file and its copy."""
    copies = []
    for source, output in zip(sources, outputs, strict=True):
        waves, copy = (path.with_suffix(".wdp") for path in (source, output))
        if format_of(output) == "las" and waves.is_file() and not (copy.exists() and waves.samefile(copy)):
            copies.append((output, waves, copy))
    return copies


def _is_export(path: Path) -> bool:
    return CloudHeader(path).provenance is not None


def _is_export_of(export: CloudHeader, source: CloudHeader) -> bool:
    return export.origin == source.origin or export.repeats(source)


def _is_earlier_copy(copy: Path, waves: Path, output: Path) -> bool:
    """Waveforms have no mark, so the export beside them stands for it."""
    return (output.exists() and _is_export(output)) or filecmp.cmp(waves, copy, shallow=False)


def _output_names(sources: Sequence[Path], target: Path) -> list[Path]:
    stems = _distinct([source.stem.removesuffix(".copc") for source in sources])
    if target.suffix.lower() in EXPORT_SUFFIXES:
        return [target] if len(sources) == 1 else [with_ending(target, f"-{stem}") for stem in stems]
    if target.suffix and not target.is_dir():
        raise FormatError(f"give a name that ends in {', '.join(EXPORT_SUFFIXES)}, or a folder")
    suffixes = [source.suffix.lower() if source.suffix.lower() in EXPORT_SUFFIXES else ".laz" for source in sources]
    return [target / (stem + suffix) for stem, suffix in zip(stems, suffixes, strict=True)]


def _distinct(stems: list[str]) -> list[str]:
    """Tiles that share a stem are numbered by their place in the list. The others keep theirs."""
    repeats = Counter(map(folded, stems))
    taken = {stem for stem in repeats if repeats[stem] == 1}
    return [
        stem if repeats[folded(stem)] == 1 else unique_stem(f"{stem}-{number}", taken)
        for number, stem in enumerate(stems, 1)
    ]
