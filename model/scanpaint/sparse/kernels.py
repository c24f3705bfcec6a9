"""A U-Net block for inference on a CPU. It works tile by tile in the cache, and skips the empty neighbours.

That makes it several times as quick as the same steps in torch, and its result does not depend on the thread count.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from scanpaint.runtime.kernels import kernel
from scanpaint.sparse.pyramid import EMPTY

TILE = 384
"""Rows that are worked on together."""
_ROWS, _COLUMNS = 6, 16
"""The sums that are kept in registers: twelve of AVX2's sixteen."""


def padded(weights: Tensor) -> np.ndarray:
    """A matrix, or its bias, with as many zero columns added as `multiply_add` needs."""
    values = weights.detach().cpu().numpy()
    return np.ascontiguousarray(np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % _COLUMNS)]))


@intrinsic
def _multiply_add_registers(
    _: Any, out: Any, targets: Any, rows: Any, sources: Any, matrix: Any, first: Any, column: Any
) -> Any:
    """`multiply_add` for _ROWS rows from `first` and _COLUMNS from `column`. numba would keep the sums in memory."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        kinds, (first, column) = signature.args, values[5:]
        out, targets, rows, sources, matrix = (
            (kind, context.make_array(kind)(context, builder, value))
            for kind, value in zip(kinds[:5], values, strict=False)
        )
        vector = ir.VectorType(ir.FloatType(), _COLUMNS)
        lanes = ir.Constant(ir.VectorType(ir.IntType(32), _COLUMNS), None)

        def item(array: Any, *index: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, *array, index)

        def span(array: Any, row: Any) -> Any:
            return builder.bitcast(item(array, row, column), vector.as_pointer())

        places = [builder.add(first, first.type(n)) for n in range(_ROWS)]
        written = [span(out, builder.load(item(targets, place))) for place in places]
        read = [builder.load(item(sources, place)) for place in places]
        sums = [cgutils.alloca_once_value(builder, builder.load(pointer, align=4)) for pointer in written]
        with cgutils.for_range(builder, builder.extract_value(matrix[1].shape, 0)) as loop:
            weights = builder.load(span(matrix, loop.index), align=4)
            for total, row in zip(sums, read, strict=True):
                value = builder.insert_element(vector(None), builder.load(item(rows, row, loop.index)), first.type(0))
                product = builder.fmul(builder.shuffle_vector(value, value, lanes), weights, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for total, pointer in zip(sums, written, strict=True):
            builder.store(builder.load(total), pointer, align=4)

    return types.void(out, targets, rows, sources, matrix, first, column), generate


@kernel
def multiply_add(out: np.ndarray, rows: np.ndarray, matrix: np.ndarray, pairs: np.ndarray, count: int) -> None:
    """`out[pairs[0, n]] += rows[pairs[1, n]] @ matrix` for n below `count`, in float32.

    `out` has a spare last row, `pairs` has _ROWS spare columns, and `matrix` is `padded`.
    """
    targets, sources = pairs[0], pairs[1]
    targets[count : count + _ROWS] = len(out) - 1
    sources[count : count + _ROWS] = 0
    for column in range(0, matrix.shape[1], _COLUMNS):
        for first in range(0, count, _ROWS):
            _multiply_add_registers(out, targets, rows, sources, matrix, first, column)


@kernel
def linear(rows: np.ndarray, matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """`rows @ matrix + bias`, with both `padded`."""
    out = np.empty((len(rows) + 1, len(bias)), np.float32)
    pairs = np.empty((2, len(rows) + _ROWS), np.intp)
    for n in range(len(out)):
        pairs[0, n] = pairs[1, n] = n
        for column in range(len(bias)):
            out[n, column] = bias[column]
    multiply_add(out, rows, matrix, pairs, len(rows))
    return out[:-1]


@kernel
def normalised_linear(x: np.ndarray, matrix: np.ndarray, bias: np.ndarray, epsilon: float, out: np.ndarray) -> None:
    """`linear` of each row after layer normalisation."""
    width = x.shape[1]
    tile = np.empty((TILE, width), np.float32)
    for start in range(0, len(x), TILE):
        count = min(TILE, len(x) - start)
        for n in range(count):
            row, total, squares = x[start + n], np.float32(0), np.float32(0)
            for column in range(width):
                total += row[column]
                squares += row[column] * row[column]
            mean = total / np.float32(width)
            scale = np.float32(1 / math.sqrt(max(squares / width - mean * mean, 0) + epsilon))
            for column in range(width):
                tile[n, column] = (row[column] - mean) * scale
        result = linear(tile[:count], matrix, bias)
        for n in range(count):
            for column in range(out.shape[1]):
                out[start + n, column] = result[n, column]


@kernel
def convolve_and_mix(
    x: np.ndarray, neighbours: np.ndarray, narrow: np.ndarray, kernel: np.ndarray, mix: np.ndarray, bias: np.ndarray
) -> None:
    """`x += linear(relu(x + convolve(narrow, kernel, neighbours)), mix, bias)`."""
    width = x.shape[1]
    around = np.zeros((TILE + 1, kernel.shape[2]), np.float32)
    pairs = np.empty((2, TILE + _ROWS), np.intp)
    for start in range(0, len(x), TILE):
        count = min(TILE, len(x) - start)
        for n in range(count):
            for column in range(width):
                around[n, column] = x[start + n, column]
        for offset in range(len(kernel)):
            found = 0
            for n in range(count):
                pairs[0, found], pairs[1, found] = n, neighbours[start + n, offset]
                found += neighbours[start + n, offset] != EMPTY
            multiply_add(around, narrow, kernel[offset], pairs, found)
        np.maximum(around, np.float32(0), around)
        result = linear(around[:count], mix, bias)
        for n in range(count):
            for column in range(width):
                x[start + n, column] += result[n, column]
