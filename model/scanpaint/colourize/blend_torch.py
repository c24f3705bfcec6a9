"""Back-projection in torch, for CUDA, where the points are. It runs on CPU tensors too, to be compared."""

from collections.abc import Iterable

import numpy as np
import torch

from scanpaint.colourize.blend import Blend, View, pixel_and_weight
from scanpaint.colourize.paint import is_paint_edge
from scanpaint.colourize.visibility import Sight
from scanpaint.raster.resident import has_room, points_on, sent
from scanpaint.raster.zbuffer_torch import points_in_view
from scanpaint.scratch import pieces

_BYTES_A_POINT = 25


def suits(device: torch.device, blend: Blend) -> bool:
    if device.type != "cuda" or points_on(device, blend.cloud) is None:
        return False
    return has_room(device, _BYTES_A_POINT * len(blend.cloud))


def add_on(device: torch.device, blend: Blend, views: Iterable[tuple[View, np.ndarray]]) -> None:
    """What `blend.add` does with each, for pictures of their views' size. The sums come back once, at the end."""
    cloud, (kind,) = blend.cloud, sent(device, blend.kind)
    sums, on_points = torch.zeros(len(cloud), 4, device=device), None
    for view, picture in views:
        sight = Sight._make(torch.from_numpy(image).to(device) for image in view.sight)  # type: ignore[misc]
        colours = torch.from_numpy(picture).to(device).reshape(-1, 3)
        on_pixels = sent(device, *view.paint) if len(view.paint.painted) else None
        for index, pixel, distance in points_in_view(device, cloud, view.camera):
            (seen,) = (distance < sight.limit[kind[index].long(), pixel]).nonzero(as_tuple=True)
            index, (pixel, weight) = index[seen], pixel_and_weight(pixel[seen], distance[seen], sight, view.up)
            if on_pixels is not None:
                on_points = sent(device, *blend.paint) if on_points is None else on_points
                weight *= ~is_paint_edge(*(on_points[:, index] - on_pixels[:, pixel]))
            sums.index_add_(0, index, torch.cat([colours[pixel] * weight[:, None], weight[:, None]], 1))
    for piece in pieces(len(cloud)):
        blend.sums[piece] += sums[piece].cpu().numpy()
