"""Vectors as values in kernels.

The compiler turns a plain loop into vector instructions, but keeps its running sums in memory.
A `Lanes` is a few registers, so six of them can stay put while the features stream past.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

from .jit import inlined

_FEATURES = config.CPU_FEATURES or get_host_cpu_features()
# Four of AVX-512's 32 registers, two of AVX2's 16, or four of NEON's 32.
BYTES = 256 if "+avx512f" in _FEATURES else 64
# Only AMD has this feature, and its cores add and multiply on separate units.
SUBTRACTS_FOR_FREE = "+sse4a" in _FEATURES


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, BYTES * 8 // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _InRegisters(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.count))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, of: Any) -> Any:
    first = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(first, [arguments[1]]), of.as_pointer())


def _repeated(builder: Any, value: Any, count: int) -> Any:
    lanes, zero = ir.VectorType(value.type, count)(ir.Undefined), ir.IntType(32)(0)
    firsts = ir.VectorType(zero.type, count)(None)
    return builder.shuffle_vector(builder.insert_element(lanes, value, zero), lanes, firsts)


@intrinsic
def load(_: Any, array: Any, place: Any) -> Any:
    """The lanes from a `place` in the memory of a contiguous array. No bounds are checked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, arguments, vector), align=1)

    return Lanes(array.dtype)(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], address, align=1)

    return types.void(array, types.intp, Lanes(array.dtype)), build


@intrinsic
def store_counted(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    """Into 64-bit words: each lane's whole part in the upper half, and a 1 in the lower."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        halves, words = (ir.VectorType(ir.IntType(bits), lanes.count) for bits in (32, 64))
        whole = builder.zext(builder.fptosi(arguments[2], halves), words)
        counted = builder.or_(builder.shl(whole, words(32)), words(1))
        builder.store(counted, _address(context, builder, signature, arguments, words), align=1)

    return types.void(array, types.intp, lanes), build


@intrinsic
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """Ask for the cache line at a `place`, which may lie outside the array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        line = _address(context, builder, signature, arguments, cgutils.int8_t)
        hints = [cgutils.int32_t(hint) for hint in (0, 2, 1)]  # To be read, into level 2, as data.
        kind = ir.FunctionType(ir.VoidType(), [line.type, *(hint.type for hint in hints)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [line, *hints])

    return types.void(array, types.intp), build


@intrinsic
def spread(_: Any, value: Any, like: Any) -> Any:
    """`value` in every lane, in the dtype of `like`, an array or lanes."""
    kind = Lanes(like.dtype)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeated(builder, arguments[0], kind.count)

    return kind(like.dtype, like), build


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return a(a, a, a, a), build


@inlined
def lesser(a: Any, b: Any) -> Any:
    return if_less(a, b, a, b)


@intrinsic
def times_sign(_: Any, lanes: Any, of: Any) -> Any:
    """`lanes * sign(of)`, by flipping a bit."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        size, zero = lanes.dtype.bitwidth, arguments[0].type(None)
        bits = ir.VectorType(ir.IntType(size), lanes.count)
        values, signs = (builder.bitcast(x, bits) for x in arguments)
        flipped = builder.xor(values, builder.and_(signs, bits(-(2 ** (size - 1)))))
        is_zero = builder.fcmp_ordered("==", arguments[1], zero)
        return builder.select(is_zero, zero, builder.bitcast(flipped, zero.type))

    return lanes(lanes, lanes), build


@intrinsic
def at_most(_: Any, a: Any, b: Any) -> Any:
    """An integer with a bit for each lane, which is set where a ≤ b."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *arguments), ir.IntType(a.count))
        return builder.zext(bits, ir.IntType(64))

    return types.uint64(a, a), build


@intrinsic
def first_lane(_: Any, bits: Any) -> Any:
    """The number of the lowest bit that is set."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.intp(types.uint64), build


@intrinsic
def folded_wide(_: Any, lanes: Any) -> Any:
    """Lanes of float64 with the same sum: of float32, the two halves added."""
    kind = Lanes(types.float64)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if lanes.count == kind.count:
            return arguments[0]
        wide = builder.fpext(arguments[0], ir.VectorType(ir.DoubleType(), lanes.count))
        places = ir.VectorType(ir.IntType(32), kind.count)
        halves = (places(list(range(start, start + kind.count))) for start in (0, kind.count))
        return builder.fadd(*(builder.shuffle_vector(wide, wide, half) for half in halves))

    return kind(lanes), build


@intrinsic
def lane_sum(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = context.get_constant(lanes.dtype, 0)
        return _call(builder, "vector.reduce.fadd", zero.type, zero, *arguments, flags=["reassoc"])

    return lanes.dtype(lanes), build


def _call(builder: Any, name: str, result: Any, *arguments: Any, flags: Any = ()) -> Any:
    vector, kinds = arguments[-1].type, [argument.type for argument in arguments]
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, kinds), name)
    return builder.call(function, arguments, fastmath=flags)


@intrinsic
def plus_product(_: Any, total: Any, a: Any, b: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "fmuladd", arguments[0].type, *arguments[1:], arguments[0])

    return total(total, total, total), build


@intrinsic
def magnitude(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "fabs", arguments[0].type, *arguments)

    return lanes(lanes), build


@intrinsic
def root_of(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "sqrt", arguments[0].type, *arguments)

    return lanes(lanes), build


def _define(sign: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda _, builder, __, arguments: getattr(builder, instruction)(*arguments)

    overload(sign)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, Lanes) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
