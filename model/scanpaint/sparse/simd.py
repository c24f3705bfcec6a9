"""SIMD vectors of float32 for kernels. numba's own vectoriser keeps running sums in memory; these stay in registers.

LLVM splits a vector to suit the processor. Nothing is bounds-checked, and the arrays are C-contiguous matrices.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

LANES = 16
_IR_VECTOR = ir.VectorType(ir.FloatType(), LANES)
Intrinsic = tuple[Any, Callable[..., Any]]
"""A signature, and the function that emits its code."""
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic  # its own type keeps the hidden first argument


class _VectorType(types.Type):
    pass


register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _IR_VECTOR))
_VECTOR = _VectorType("float32x16")


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The address of the vector that the first three arguments name: a matrix, a row and a column."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    item = cgutils.get_item_pointer(context, builder, signature.args[0], array, values[1:3])
    return builder.bitcast(item, _IR_VECTOR.as_pointer())


def _broadcast(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_IR_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Intrinsic:
    """`matrix[row, column : column + LANES]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values), align=4)

    return _VECTOR(matrix, types.intp, types.intp), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Intrinsic:
    """`matrix[row, column : column + LANES] = vector`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _pointer(context, builder, signature, values), align=4)

    return types.void(matrix, types.intp, types.intp, vector), emit


@intrinsic
def add_scaled(_: Any, total: Any, factor: Any, vector: Any) -> Intrinsic:
    """`total + factor * vector`, for a scalar factor."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        factors = _broadcast(builder, values[1])
        return builder.fadd(values[0], builder.fmul(factors, values[2], flags=["contract"]), flags=["contract"])

    return _VECTOR(total, types.float32, vector), emit


@intrinsic
def relu(_: Any, vector: Any) -> Intrinsic:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", values[0], _IR_VECTOR(None)), values[0], _IR_VECTOR(None))

    return _VECTOR(vector), emit


@intrinsic
def add_square(_: Any, total: Any, vector: Any) -> Intrinsic:
    """`total + vector * vector`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fadd(values[0], builder.fmul(values[1], values[1], flags=["contract"]), flags=["contract"])

    return _VECTOR(total, vector), emit


@intrinsic
def filled(_: Any, value: Any) -> Intrinsic:
    """A vector with the value in every lane."""
    return _VECTOR(types.float32), lambda context, builder, signature, values: _broadcast(builder, values[0])


@intrinsic
def sum_of_lanes(_: Any, vector: Any) -> Intrinsic:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (total,), step = values, LANES
        while step := step // 2:
            swapped = ir.VectorType(ir.IntType(32), LANES)([lane ^ step for lane in range(LANES)])
            total = builder.fadd(total, builder.shuffle_vector(total, total, swapped))
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float32(vector), emit
