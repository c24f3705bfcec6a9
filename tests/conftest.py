from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared/data"


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    """For the code that a GPU runs, which runs on CPU tensors too."""
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return torch.device(request.param)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real scans in ../shared/data are absent")
    return SHARED_DATA
