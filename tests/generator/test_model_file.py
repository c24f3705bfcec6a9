import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import scanpaint
from scanpaint import ScanpaintError
from scanpaint.generator.model_file import (
    read_material_card,
    read_material_network,
    read_model,
    shipped_models,
    write_model,
)
from survey_files import OLD_AERIAL, OLD_STREET


def test_a_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "m.safetensors").write_bytes(b"\x80\x04not a model")
    with pytest.raises(ScanpaintError, match=r"m\.safetensors: not a scanpaint model"):
        scanpaint.load_generator(tmp_path / "m.safetensors")


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"renderer.out.bias": torch.full((14,), torch.nan)}, "out.bias hold NaN or infinity"),
        ({"renderer.out.bias": torch.full((14,), torch.inf)}, "out.bias hold NaN or infinity"),
        ({"renderer.down.0.1.running_var": -torch.ones(32)}, "are negative"),
        ({"renderer.down.0.0.weight": torch.ones(32, 3, 4, 4)}, r"0.weight it has 32×3×4×4, and needs 32×\d+×4×4"),
        ({"renderer.out.bias": None}, "out.bias it has nothing, and needs 14"),
        ({"more": torch.ones(2)}, "more it has 2, and needs nothing"),
    ],
)
def test_damaged_weights_are_refused_with_the_cause(tmp_path, changed, cause):
    shipped = shipped_models()["street"]
    weights = {name: value for name, value in (load_file(shipped) | changed).items() if value is not None}
    with safe_open(shipped, "pt") as file:
        save_file(weights, tmp_path / "m.safetensors", file.metadata())
    with pytest.raises(ScanpaintError, match=rf"m\.safetensors: .*{cause}"):
        scanpaint.load_generator(tmp_path / "m.safetensors")


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"version": 3}, "format 3 by a newer scanpaint"),
        ({"architecture": "diffusion"}, "'diffusion' model, and this scanpaint knows only unet"),
        ({"inputs": ("distance", "colour_hint")}, "reads the channels distance, colour_hint"),
        ({"projection": "ortho"}, "this scanpaint makes pixel_size"),
    ],
)
def test_a_card_that_this_release_cannot_serve_is_refused(tmp_path, changed, cause):
    network, card = read_model("street")
    write_model(tmp_path / "m.safetensors", network, card.model_copy(update=changed))
    with pytest.raises(ScanpaintError, match=rf"m\.safetensors: .*{cause}"):
        scanpaint.load_generator(tmp_path / "m.safetensors")


def test_a_diverged_network_does_not_replace_a_good_model(tmp_path):
    network, card = read_model(OLD_AERIAL)
    write_model(path := tmp_path / "m.safetensors", network, card)
    good = path.read_bytes()
    network.out.weight.data[0] = 1e6  # finite, but not in half precision
    with pytest.raises(ScanpaintError, match="NaN or infinity"):
        write_model(path, network, card)
    assert path.read_bytes() == good


def test_writing_a_generator_keeps_its_material_network(tmp_path):
    write_model(tmp_path / "m.safetensors", *read_model("street"))
    assert read_material_card(tmp_path / "m.safetensors") == read_material_card("street")
    assert read_material_card("street").weights != read_material_card("street-open").weights


def test_a_model_without_a_material_network_borrows_the_permissive_one():
    assert read_material_card(OLD_STREET) == read_material_card("street-open")
    assert "non-commercial" not in read_material_card(OLD_STREET).licence
    assert "non-commercial" in read_material_card("street").licence


def test_a_damaged_material_network_is_refused_with_the_cause(tmp_path):
    shipped = shipped_models()["street"]
    with safe_open(shipped, "pt") as file:
        save_file(
            load_file(shipped) | {"materials.out.bias": torch.ones(3)}, tmp_path / "m.safetensors", file.metadata()
        )
    with pytest.raises(ScanpaintError, match=r"m\.safetensors: .*out.bias it has 3, and needs 17"):
        read_material_network(tmp_path / "m.safetensors")
