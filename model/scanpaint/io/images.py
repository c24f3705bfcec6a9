"""Image and video files, and the mark that tells scanpaint's own from photos."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

import scanpaint_assets
from scanpaint.errors import FormatError, ScanpaintError, needing_extra
from scanpaint.io.files import atomic_path
from scanpaint.months import NAMES
from scanpaint.provenance import SOFTWARE, Provenance

MARKABLE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
FRAMES_A_SECOND = 25


def write_png(path: Path, image: np.ndarray, provenance: Provenance | None = None) -> None:
    with atomic_path(path) as scratch:
        save_png(scratch, image, provenance)


def save_png(file: Path | BinaryIO, image: np.ndarray, provenance: Provenance | None = None) -> None:
    """Saves H×W×3 uint8 or H×W uint16. An image that is not generated colour has no provenance, but is still marked."""
    text = PngInfo()
    text.add_text("Software", SOFTWARE)
    if provenance:
        text.add_text("Description", provenance.notice)
        text.add_text("scanpaint", provenance.model_dump_json())
    Image.fromarray(image).save(file, "PNG", pnginfo=text, compress_level=1)


def write_image(path: Path, image: np.ndarray, provenance: Provenance | None = None) -> None:
    """Writes the image in the format that the suffix names."""
    if (suffix := path.suffix.lower()) not in MARKABLE_SUFFIXES:
        raise ScanpaintError(f"{path}: only {', '.join(MARKABLE_SUFFIXES)} can be marked as generated")
    if suffix == ".png":
        write_png(path, image, provenance)
        return
    tags = Image.Exif()
    tags[ExifTags.Base.Software] = SOFTWARE
    if provenance:
        tags[ExifTags.Base.ImageDescription] = provenance.notice
    quality: dict[str, Any] = {"quality": 95} if suffix in (".jpg", ".jpeg", ".webp") else {}
    with atomic_path(path) as scratch:
        Image.fromarray(image).save(scratch, exif=tags, **quality)


def open_image(path: Path) -> Image.Image:
    """A user's image, not yet decoded. Call it within `parsing`."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            return Image.open(path, formats=("JPEG", "PNG", "TIFF", "WEBP", "BMP", "PPM"))
    except Image.UnidentifiedImageError as error:
        raise FormatError("not a JPEG, PNG, TIFF, WebP, BMP or PPM picture") from error
    except Image.DecompressionBombError as error:
        raise FormatError("larger than the limit of 178 megapixels") from error


def is_generated(path: Path) -> bool:
    """Whether the file is an image that scanpaint wrote. Only its header is read."""
    try:
        with open_image(path) as file:
            # Looking for EXIF in a PNG would decode it.
            software = file.info.get("Software") if file.format == "PNG" else file.getexif().get(ExifTags.Base.Software)
    except (OSError, ValueError, SyntaxError):
        return False
    return str(software).startswith("scanpaint ")


def write_video(path: Path, images: Iterable[np.ndarray], provenance: Provenance, frames_per_second: int) -> None:
    """Writes H.264 in MP4. Every frame is scaled to the size of the first, less an odd row or column."""
    with needing_extra("video"):
        import av

    with (
        atomic_path(path) as scratch,
        av.open(scratch, "w", "mp4", container_options={"movflags": "faststart"}) as video,
    ):
        video.metadata.update(comment=provenance.notice, description=provenance.model_dump_json())
        stream = video.add_stream("h264", frames_per_second, {"crf": "18"})
        stream.codec_context.pix_fmt = "yuv420p"
        for number, image in enumerate(images):
            if number == 0:
                codec = stream.codec_context
                codec.height, codec.width = (max(2, side // 2 * 2) for side in image.shape[:2])
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")))
        video.mux(stream.encode())


def is_own_video(path: Path) -> bool:
    """Whether the file is a video that scanpaint wrote."""
    with needing_extra("video"):
        import av

    try:
        with path.open("rb") as file, av.open(file, "r", "mp4") as video:
            return '"software":"scanpaint ' in video.metadata.get("description", "")
    except (OSError, ValueError, av.FFmpegError):
        return False


def captioned(image: np.ndarray, text: str) -> np.ndarray:
    """A copy of H×W×3 uint8 with a line of text in its top left corner."""
    picture = Image.fromarray(image)
    size = picture.width // 32 + 6
    font = ImageFont.truetype(scanpaint_assets.FOLDER / "legends.ttf", size)  # Pillow's own has no accents
    ImageDraw.Draw(picture).text((size // 3, size // 4), text, font=font, stroke_width=2, stroke_fill="black")
    return np.asarray(picture)


def sheet_columns(images: Sequence[np.ndarray]) -> int:
    height, width, _ = images[0].shape
    return 3 if width > 2.2 * height else 4


def month_sheet(year: Sequence[np.ndarray]) -> np.ndarray:
    """Twelve images of one size, January first, as one with their names."""
    images, columns = list(map(captioned, year, NAMES)), sheet_columns(year)
    return np.vstack([np.hstack(images[first : first + columns]) for first in range(0, 12, columns)])
