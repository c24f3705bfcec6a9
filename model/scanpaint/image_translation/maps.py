"""Images with semantic or height maps: paired from folders, or rendered from colourized clouds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from scanpaint.cloud.options import CloudOptions
from scanpaint.datasets.index import CloudFiles
from scanpaint.errors import ScanpaintError
from scanpaint.image_translation.cloud_maps import MapImage, maps_of_cloud
from scanpaint.image_translation.dataset_files import by_pairing_key, files_in, folder_index, is_held_out, read_image
from scanpaint.image_translation.translator import Modality, TranslatorCard
from scanpaint.io.clouds.listing import cloud_files

_IMAGE_FOLDERS = ("images", "image", "rgb")
_MAP_FOLDERS = {
    Modality.SEMANTIC: ("masks", "mask", "labels"),
    Modality.HEIGHT: ("heights", "height", "ndsm"),
    Modality.ELEVATION: ("elevations", "elevation", "dsm"),
}


@dataclass(frozen=True)
class MapFiles:
    """An image's file and its map's; or a cloud, which gives both."""

    path: Path
    map: Path | None
    root: Path
    place: str  # the folder or cloud that it is scored with
    is_held_out: bool

    def read(self, card: TranslatorCard) -> Iterator[MapImage]:
        if self.map is None:
            cloud = CloudFiles((self.path,), CloudOptions()).read_coloured()
            yield from maps_of_cloud(cloud, self.place, card.task.modality, card.pixel)
            return
        image, values = read_image(self.path), card.encoding.read(self.map)
        if image.shape[:2] != values.shape:
            (height, width) = image.shape[:2]
            (rows, columns) = values.shape
            raise ScanpaintError(f"{self.map}: it is {columns}×{rows}, but its picture is {width}×{height}")
        yield MapImage(self.place, image, values)


def find_maps(paths: Sequence[Path], modality: Modality, held_out: Sequence[str]) -> list[MapFiles]:
    with_images = [path for path in paths if path.is_dir() and _files_by_key(path, _IMAGE_FOLDERS)]
    folders = paths if modality == Modality.SEMANTIC else with_images
    pairs = [files for folder in folders for files in _pair_files(folder, _MAP_FOLDERS[modality], held_out)]
    return pairs + find_clouds([path for path in paths if path not in folders], held_out)


def find_clouds(paths: Sequence[Path], held_out: Sequence[str]) -> list[MapFiles]:
    """The clouds in files and folders. Each one's place is its name, or its path if another has that name."""
    clouds = [cloud for path in paths for cloud in cloud_files(path)]
    names = Counter(cloud.name for cloud in clouds)
    places = {cloud: cloud.name if names[cloud.name] == 1 else cloud.as_posix() for cloud in clouds}
    return [MapFiles(one, None, one.parent, places[one], is_held_out(one, one.parent, held_out)) for one in clouds]


def _files_by_key(root: Path, folders: Sequence[str]) -> dict[tuple[str, ...], Path]:
    inside = (path for path in files_in(root) if folder_index(path, root, folders) is not None)
    return by_pairing_key(inside, root, folders)


def _pair_files(root: Path, map_folders: Sequence[str], held_out: Sequence[str]) -> list[MapFiles]:
    images, maps = _files_by_key(root, _IMAGE_FOLDERS), _files_by_key(root, map_folders)
    if not (images or maps):
        raise ScanpaintError(f"{root}: it needs the folders images and {map_folders[0]}, with files of like names")
    if lone := [path for key, path in maps.items() if key not in images]:
        raise ScanpaintError(f"{lone[0]}: there is no picture of this name in images")
    if lone := [path for key, path in images.items() if key not in maps]:
        raise ScanpaintError(f"{lone[0]}: there is no map of this name in {map_folders[0]}")
    places = {key: root.joinpath(*key[len(root.parts) : -1]).as_posix() for key in images}
    return [MapFiles(images[k], maps[k], root, places[k], is_held_out(images[k], root, held_out)) for k in images]
