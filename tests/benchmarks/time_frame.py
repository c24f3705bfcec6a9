"""A 512² frame, beside Peters and Brenner's generator at its published size."""

from dataclasses import replace

import numpy as np
import torch
from timing import report, side_by_side

import scanpaint
from scanpaint.generator import Generator
from scanpaint.generator.networks.pix2pixhd import Pix2PixHD


def run(survey):
    generator = scanpaint.load_generator(device="cpu")
    cloud = generator.prepare(scanpaint.read_cloud(survey.cloud))
    raster = scanpaint.rasterize(cloud, scanpaint.read_poses(survey.poses)[0], "cpu")
    view = generator.view_of(generator.inputs_of(raster))
    decode = view.encode(())
    paper = Pix2PixHD().eval()
    tuned = Generator(Pix2PixHD(), generator.card, generator.device).view_of(view.inputs)

    @torch.inference_mode()
    def as_published():
        return paper.decode(paper.encode(torch.rand(1, 2, 512, 512)), torch.tensor([6.0]))

    ours = {
        "from raster to picture (filling, inputs and network)": lambda: generator.render(replace(raster)),
        "from edited reflectance to picture (network)": lambda: view.encode(())(6),
        "a new month": lambda: decode(7),
    }
    papers = as_published, lambda: tuned.encode(())(6)
    rounds = [[*side_by_side(*papers, rounds=1), *side_by_side(*ours.values(), rounds=9)] for _ in range(3)]
    published, quickened, *medians = np.median(rounds, axis=0)
    report("the paper's generator, in float32", published)
    report("the same in our number format and memory layout", quickened)
    for name, seconds in zip(ours, medians, strict=True):
        report(name, seconds, f"{published / seconds:.0f}x and {quickened / seconds:.0f}x")
