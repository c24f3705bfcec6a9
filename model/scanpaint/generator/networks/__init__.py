"""The generators' architectures. A new one is a module here with a `Network`, and a line in `ARCHITECTURES`."""

from scanpaint.generator.networks.network import Network
from scanpaint.generator.networks.neural_points import NeuralPoints
from scanpaint.generator.networks.pix2pixhd import Pix2PixHD
from scanpaint.generator.networks.unet import UNet

ARCHITECTURES: dict[str, type[Network]] = {"unet": UNet, "pix2pixhd": Pix2PixHD, "neural-points": NeuralPoints}
"""By the name that a model file gives."""
