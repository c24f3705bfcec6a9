"""The main job, step by step, through Python."""

from timing import once, peak_memory, report

import scanpaint
from scanpaint.colourize import colourize_cloud
from scanpaint.generator.materials import label_materials
from scanpaint.generator.model_file import DEFAULT_MODEL, read_material_network
from scanpaint.io.clouds.export import export_cloud


def run(survey):
    def step(name, work):
        seconds, result = once(work)
        report(name, seconds, peak_memory())
        return result

    cameras, generator, target = (
        scanpaint.read_poses(survey.poses),
        scanpaint.load_generator(),
        survey.folder / "out.las",
    )
    cloud = step("read_cloud", lambda: scanpaint.read_cloud(survey.cloud))
    scene = step("prepare_scene: ground and reflectance", lambda: scanpaint.prepare_scene(cloud, fit_planes=False))
    network = read_material_network(DEFAULT_MODEL)
    step("materials alone", lambda: label_materials(scene, network, generator.device))
    scene = step("materials, objects and descriptors", lambda: generator.prepare(scene))
    step("first picture", lambda: generator.render(scanpaint.rasterize(scene, cameras[0])))
    step("the next picture", lambda: generator.render(scanpaint.rasterize(scene, cameras[1])))
    colours = step("colourize_cloud", lambda: colourize_cloud(scene, [], generator))
    step("export_cloud", lambda: export_cloud(scene, colours, target, provenance=generator.provenance(6)))
    target.unlink()
