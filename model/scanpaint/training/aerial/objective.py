"""The objective of the point networks for airborne scans."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scanpaint.cloud.materials import CROWNS
from scanpaint.datasets.images import cielab
from scanpaint.generator.networks.neural_points import NeuralPoints
from scanpaint.generator.networks.points import PointInputs
from scanpaint.sparse.operations import interpolate
from scanpaint.training import losses
from scanpaint.training.aerial.batches import PATCH, PATCHES, Batch
from scanpaint.training.objectives.base import Losses, Objective, is_point_matrix

WEIGHTS = {"colour": 0.1, "detail": 0.1, "contrast": 0.08, "green": 6.0}
_CAST_SHARE = 0.5  # of a crop's mean error, which is put down to its camera and its day
_CONTRAST_SHARE = 0.75  # of a patch's real contrast, which is asked for
_CELL = 6  # pixels a side, of a point in the sample grid


class AerialObjective(Objective):
    """CIELAB losses on each point's colour and on each patch's detail. Only the point networks learn."""

    def forward(self, network: NeuralPoints, batch: Batch) -> Losses:
        colours = _colours(network, batch)
        pred, target = (cielab(one).view(-1, PATCHES, PATCH, 3) for one in (colours, batch.target[0]))
        error, is_measured = pred - target, batch.is_measured.view(-1, PATCHES, PATCH, 1)
        cast = (error * is_measured).sum((1, 2), keepdim=True) / (is_measured.sum((1, 2), keepdim=True) + 1)
        of_pred, of_target = ((one[..., 0].var(2) + 0.1).sqrt() for one in (pred, target))
        is_free = ((batch.hinted == 0) & (batch.painted == 0)).T
        is_crown, is_built = (losses.is_one_of(batch.material.T, some) for some in (CROWNS, losses.BUILT))
        terms = {
            "colour": _distance(error - _CAST_SHARE * cast * is_measured),
            "detail": _distance(error - error.mean(2, keepdim=True)),
            "contrast": (of_pred - _CONTRAST_SHARE * of_target).abs().mean(),
            "green": losses.green_loss(colours, is_crown * is_free, is_built * is_free),
        }
        return {name: WEIGHTS[name] * term for name, term in terms.items()}

    def sample_images(self, network: NeuralPoints, batch: Batch) -> list[Tensor]:
        """The reflectance, the target and the generated colours, with a row of cells for each patch."""
        columns = batch.reflectance.T.expand(-1, 3), batch.target[0], _colours(network, batch)
        return [F.interpolate(one.view(-1, PATCHES, PATCH, 3).movedim(3, 1), scale_factor=_CELL) for one in columns]

    def suits_muon(self, name: str, parameter: nn.Parameter) -> bool:
        return is_point_matrix(name, parameter)


def _colours(network: NeuralPoints, batch: Batch) -> Tensor:
    learned = network.encoder(batch.levels(), batch.voxel_material[0].long())
    descriptors = torch.cat([interpolate(learned, batch.corners[0], batch.weights[0]), batch.fixed[0]], 1)
    return network.decoder(PointInputs(descriptors, *(getattr(batch, name)[0] for name in PointInputs._fields[1:])))


def _distance(error: Tensor) -> Tensor:
    """The mean Charbonnier distance."""
    return (error.square().sum(-1) + 1).sqrt().mean()
