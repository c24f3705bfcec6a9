"""A file that is read in many batches gives what it gives in one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scanpaint.cloud.options import CloudOptions
from scanpaint.errors import ScanpaintError
from scanpaint.io import tables
from scanpaint.io.clouds.formats import counted, e57, open_scan, spool

NUMBERS = st.one_of(st.integers(-300, 70_000), st.integers(-(2**40), 2**40), st.floats(-1e6, 1e6))


def read_whole(path):
    scan = open_scan(path, CloudOptions())
    chunks = list(scan.chunks())
    assert all(chunk.fields[name].dtype == kind for chunk in chunks for name, kind in scan.types.items())
    fields = {name: np.concatenate([chunk.fields[name] for chunk in chunks]) for name in scan.names}
    return fields | {
        "xyz": np.concatenate([chunk.xyz[:] for chunk in chunks]),
        "stations": np.array(repr(scan.stations)),
    }


def in_small_batches(path, size):
    with pytest.MonkeyPatch.context() as patch:
        for module in (spool, counted, e57):
            patch.setattr(module, "BATCH", size)
        patch.setattr(tables, "_CHUNK_LINES", size)
        patch.setattr(spool, "_MOST_IN_MEMORY", 1)
        return read_whole(path)


@given(st.lists(NUMBERS, min_size=1, max_size=12), st.integers(1, 5))
def test_a_column_keeps_its_values_whatever_types_its_batches_have(tmp_path_factory, values, size):
    path = tmp_path_factory.mktemp("text") / "a.csv"
    path.write_text("x,y,z,value\n" + "".join(f"{n},2,3,{value!r}\n" for n, value in enumerate(values)))
    assert in_small_batches(path, size)["value"].tolist() == values


def test_large_identifiers_and_the_depth_of_colour_are_decided_for_the_whole_file(tmp_path):
    ids, reds = [7, 2**40, 2**62 + 1, 9], [0, 1, 1, 200]
    rows = "".join(f"{n} 2 3 {red} 0 1 {one}\n" for n, (red, one) in enumerate(zip(reds, ids, strict=True)))
    (tmp_path / "a.txt").write_text("x y z red green blue id\n" + rows)
    fields = in_small_batches(tmp_path / "a.txt", 1)
    assert (fields["id"].tolist(), fields["red"].tolist()) == (ids, reds)


@pytest.mark.parametrize("suffix", ["ply", "pcd", "e57", "pts", "ptx"])
def test_public_files_read_alike_in_batches(shared_data, suffix):
    compared = 0
    for path in sorted(shared_data.glob(f"formats/**/*.{suffix}")):
        try:
            whole = read_whole(path)
        except (ScanpaintError, ValueError):  # it is broken or empty on purpose
            continue
        np.testing.assert_equal(in_small_batches(path, max(len(whole["xyz"]) // 3, 1)), whole, str(path))
        compared += 1
    assert compared
