import torch
from hypothesis import given
from hypothesis import strategies as st

from scanpaint.raster.filters import box_blur, pull_push

sizes = st.tuples(st.integers(1, 70), st.integers(1, 70))


def noise(*shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(sum(shape)))


@given(size=sizes, radius=st.integers(1, 9))
def test_box_blur_is_the_same_in_numba_and_torch(device, size, radius):
    image = noise(2, 3, *size)  # numba leaves float64 to torch
    torch.testing.assert_close(box_blur(image, radius), box_blur(image.to(device, torch.float64), radius).float().cpu())


@given(size=sizes, share=st.sampled_from([0.02, 0.5]))
def test_filling_is_the_same_in_numba_and_torch_and_keeps_what_is_known(size, share):
    values, known = noise(3, *size), noise(*size) < share
    filled = pull_push(values, known.float())
    torch.testing.assert_close(filled, pull_push(values.double(), known.double()).float())
    torch.testing.assert_close(filled[:, known], values[:, known])
