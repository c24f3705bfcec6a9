import csv
import multiprocessing
import shutil
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
import torch

import scanpaint
from scanpaint.cli.main import run
from scanpaint.datasets.index import DatasetSpec
from scanpaint.errors import Cancelled
from scanpaint.generator.model_file import read_model
from scanpaint.io.images import is_generated
from scanpaint.training.run import PRESETS, TrainingOptions, train
from scanpaint.training.trainer import Trainer
from survey_files import write_las, yard
from toy_survey import write_survey

TOY = ["--minutes", "0.002", "--batch", "3", "--crop", "64", "96"]
PAPER = ["--preset", "paper", "--width", "2"]
KEEP_EACH_RANK = """
import os, sys, torch
from scanpaint.cli.main import run
from scanpaint.training.trainer import Trainer

def step(trainer, *arguments, step=Trainer.step):
    losses = step(trainer, *arguments)
    torch.save((trainer.state_dict(), losses), os.environ["RANK"] + ".pt")
    return losses

Trainer.step = step
sys.exit(run(sys.argv[1:]))
"""


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return write_survey(tmp_path_factory.mktemp("survey"))


def trained(data, target, *options):
    assert run(["train", str(data), "-o", str(target), *TOY, *options]) == 0
    return read_model(target)


@pytest.mark.usefixtures("model_hub")
def test_fine_tuning_changes_the_weights_and_keeps_the_licence(survey, tmp_path):
    options = "--poses", str(survey / "transforms.json"), "--from", "street", "--credit", "Our survey"
    before, shipped = read_model("street")
    after, card = trained(survey / "cloud.las", tmp_path / "mine.safetensors", *options)
    assert (card.name, card.sources) == ("mine", (*shipped.sources, "Our survey"))
    assert card.licence.startswith(shipped.licence)
    change = (after.renderer.out.weight - before.renderer.out.weight).abs().max()
    assert 0 < change < 0.01
    torch.testing.assert_close(after.seasons.state_dict(), before.seasons.state_dict())
    left = {path.name.split("-")[0] for path in (tmp_path / "mine.training").iterdir()}
    assert left == {"losses.csv", "losses.png", "samples"}
    assert all(map(is_generated, (tmp_path / "mine.training").glob("samples*")))


def test_the_paper_preset_has_a_code_for_each_day_and_never_reads_val_photos(survey, tmp_path):
    data = shutil.copytree(survey, tmp_path / "data")
    for held_out in ("2.png", "3.png"):
        (data / held_out).write_text("not a photo")
    network, _ = trained(data, tmp_path / "paper.safetensors", *PAPER)
    assert [round(month) for month in network.campaigns] == [6, 10]
    generator = scanpaint.load_generator(tmp_path / "paper.safetensors")
    raster = scanpaint.rasterize(
        scanpaint.read_cloud(data / "cloud.las"), scanpaint.read_poses(data / "transforms.json")[0]
    )
    may, july, november = (generator.render(raster, month) for month in (5, 7, 11))
    assert np.array_equal(may, july)
    assert not np.array_equal(july, november)


@pytest.mark.usefixtures("model_hub")
def test_a_colourized_cloud_needs_no_photos(survey, tmp_path):
    network, card = trained(survey / "cloud.las", tmp_path / "m.safetensors")
    torch.testing.assert_close(network.seasons.state_dict(), read_model("street-open")[0].seasons.state_dict())
    assert "cloud.las" in card.sources
    with (tmp_path / "m.training/losses.csv").open() as file:
        assert np.isfinite([float(value) for value in next(csv.DictReader(file)).values()]).all()


def test_a_folder_of_pairs_is_enough(survey, tmp_path):
    data = shutil.copytree(survey, tmp_path / "data")
    assert (
        run(["pairs", str(data / "cloud.las"), "--poses", str(data / "transforms.json"), "-o", str(tmp_path / "p")])
        == 0
    )
    shutil.rmtree(data)
    network, _ = trained(tmp_path / "p", tmp_path / "m.safetensors", *PAPER)
    assert [round(month) for month in network.campaigns] == [6, 10]


def test_a_stopped_run_resumes_with_its_weights(survey, tmp_path):
    options = TrainingOptions(data=DatasetSpec(paths=(survey,)), preset="paper", width=2, minutes=0.03, crop=(64, 64))
    target, notices = tmp_path / "m.safetensors", []

    def stop_once_saved(step, done):
        if (tmp_path / "m.training/checkpoint.safetensors").exists():
            raise Cancelled

    with pytest.raises(Cancelled):
        train(target, options, progress=stop_once_saved)
    assert not target.exists()
    with pytest.raises(scanpaint.ScanpaintError, match="unfinished run with other data"):
        train(target, options.model_copy(update={"width": 3}))
    saved, _ = read_model(tmp_path / "m.training/latest.safetensors")
    train(target, options.model_copy(update={"minutes": 1e-6, "seed": 1}), notices.append)
    assert notices[0].startswith("Resuming from step")
    torch.testing.assert_close(read_model(target)[0].state_dict(), saved.state_dict())


@pytest.mark.usefixtures("model_hub")
def test_workers_feed_a_thorough_run_and_end_with_it(survey, tmp_path, device):
    before = set(multiprocessing.active_children())
    options = "--from", "street", "--workers", "2", "--thorough", "--device", device.type
    after, _ = trained(survey, tmp_path / "m.safetensors", *options)
    assert not torch.equal(after.renderer.out.weight, read_model("street")[0].renderer.out.weight)
    with (tmp_path / "m.training/losses.csv").open() as file:
        losses = next(csv.DictReader(file))
    assert all(0 < float(losses[name]) < 5 for name in ("resnet", "convnext", "vit"))
    assert set(multiprocessing.active_children()) <= before


def test_the_model_that_is_tuned_is_not_overwritten(survey, tmp_path, capfd):
    trained(survey, model := tmp_path / "m.safetensors", *PAPER)
    before = model.read_bytes()
    assert run(["train", str(survey), "--from", str(model), "-o", str(model), *TOY]) == 1
    assert "never overwritten" in capfd.readouterr().err
    assert model.read_bytes() == before


def test_a_full_gpu_is_named(survey, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(Trainer, "step", mock.Mock(side_effect=torch.OutOfMemoryError))
    assert run(["train", str(survey), "-o", str(tmp_path / "m.safetensors"), *TOY, *PAPER]) == 1
    assert "the GPU has too little memory" in capfd.readouterr().err


def test_two_processes_end_with_the_same_weights(survey, tmp_path):
    """Each draws its own examples, so they agree only if they share gradients."""
    (tmp_path / "each.py").write_text(KEEP_EACH_RANK)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    command = ["each.py", "train", survey, "-o", "m.safetensors", *TOY, *PAPER, "--device", "cpu"]
    subprocess.run([*torchrun, "--nproc-per-node", "2", *command], check=True, timeout=200, cwd=tmp_path)
    (first, losses), (second, other_losses) = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert losses != other_losses
    assert all(torch.equal(first[name], second[name]) for name in first)
    assert read_model(tmp_path / "m.safetensors")[1].architecture == "pix2pixhd"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("nowhere -o m.safetensors", "nowhere: no such file or folder"),
        ("grey.las -o m.safetensors --preset paper --width 1", "grey.las: it has no colour"),
        ("grey.las -o m.safetensors --preset paper --workers 1", "grey.las: it has no colour"),
        ("grey.las -o grey.las", "ends in .safetensors"),
        ("transforms.json -o m.safetensors", "none of the photos"),
        ("-o m.safetensors --minutes 0", "minutes"),
        ("-o m.safetensors --crop 100 100", "multiples of 32"),
        ("-o m.safetensors --preset paper", "needs data"),
        ("grey.las -o m.safetensors --from street --preset paper", "this is a live model"),
    ],
)
def test_mistakes_are_named(line, cause, survey, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    xyz, intensity = yard()
    write_las(tmp_path / "grey.las", xyz, intensity=intensity)
    shutil.copy(survey / "transforms.json", tmp_path)
    assert run(["train", *line.split()]) != 0
    assert cause in capfd.readouterr().err
    assert not (tmp_path / "m.safetensors").exists()


@pytest.mark.usefixtures("model_hub")
def test_a_preset_of_other_widths_takes_one_line(tmp_path, monkeypatch):
    monkeypatch.setitem(PRESETS, "narrow", PRESETS["live"]._replace(settings={"widths": (4, 4, 4, 4, 4)}))
    assert run(["train", "--preset", "narrow", "-o", str(tmp_path / "m.safetensors"), *TOY]) == 0
    network, card = read_model(tmp_path / "m.safetensors")
    assert (card.architecture, network.renderer.fine.out_channels) == ("neural-points", 4)
