"""Short vectors for Numba kernels.

Numba cannot keep a block of sums in registers, or vectorise `exp`, on its own. A `Vector` is `LANES`
numbers that LLVM maps onto the registers of whatever processor runs it. Nothing here checks bounds:
the Python wrapper of each kernel checks shapes and pads its arrays to whole vectors.

It is built with `numba.extending` and llvmlite's IR builder, as in Numba's guide to extensions.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from dataclasses import fields
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from audiolect.core import progress
from audiolect.kernels.compiling import LANES as LANES
from audiolect.kernels.compiling import inlined as inlined
from audiolect.kernels.compiling import kernel as kernel


def whole_vectors(count: int) -> int:
    """`count` rounded up to a multiple of `LANES`."""
    return -(-count // LANES) * LANES


def aligned(shape: tuple[int, ...], fill: float | None = 0.0, dtype: type = np.float32) -> Any:
    """An array that starts on a cache line, so that no vector straddles two. A `fill` of None leaves it unset."""
    raw = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    array: Any = np.ndarray(shape, dtype, raw, -ctypes.addressof(ctypes.c_char.from_buffer(raw.data)) % 64)
    if fill is not None:
        array.fill(fill)
    return array


class LaidOutPerMachine:
    """A dataclass that is pickled without its cached properties, whose layout suits this processor alone."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(cast(Any, self))}


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, scalar: Any) -> None:
        self.scalar = scalar
        super().__init__(f"Vector({scalar})")


_FLOATS, _INTEGERS, _MASK = Vector(types.float32), Vector(types.int32), Vector(types.boolean)
_INT32 = ir.IntType(32)
_ELEMENTS = {types.float32: ir.FloatType(), types.float64: ir.DoubleType(), types.boolean: ir.IntType(1)}


class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = _ELEMENTS.get(vector.scalar) or ir.IntType(vector.scalar.bitwidth)
        super().__init__(manager, vector, ir.VectorType(element, LANES))


extending.register_model(Vector)(_VectorModel)


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], extending.intrinsic(definition))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, arguments, **options)


def _can_index(array: Any, index: Any) -> bool:
    return bool(array.layout == "C" and len(index) == array.ndim)


def _index_of(array: Any) -> Any:
    return types.UniTuple(types.intp, array.ndim)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    # This runs only when a kernel is not in the cache, and the first kernel of every command loads vectors.
    progress.say_once("Compiling for this processor. Later runs start at once")
    array_type, index = signature.args[0], arguments[1]
    array = cgutils.create_struct_proxy(array_type)(context, builder, value=arguments[0])
    place = builder.extract_value(index, 0)
    for axis in range(1, array_type.ndim):
        place = builder.mul(place, builder.extract_value(array.shape, axis))
        place = builder.add(place, builder.extract_value(index, axis))
    vector = context.get_value_type(Vector(array_type.dtype))
    return builder.bitcast(builder.gep(array.data, [place]), vector.as_pointer())


@_intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The `LANES` elements of a C-ordered array that start at the tuple `index`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=vector)

    return (Vector(array.dtype)(array, _index_of(array)), generate) if _can_index(array, index) else None


@_intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    fits = _can_index(array, index) and array.dtype == vector.scalar
    return (types.none(array, _index_of(array), vector), generate) if fits else None


def _in_every_lane(result: Vector) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = ir.Constant(context.get_value_type(result), ir.Undefined)
        first = builder.insert_element(empty, arguments[0], _INT32(0))
        return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT32, LANES), None))

    return result(result.scalar), generate


@_intrinsic
def splat(typing: Any, value: Any) -> Any:
    """One number in every lane, as float32 or int32."""
    return _in_every_lane(_FLOATS if isinstance(value, types.Float) else _INTEGERS)


@_intrinsic
def splat_double(typing: Any, value: Any) -> Any:
    """The same as float64. Such vectors can be loaded, stored and used with the operators."""
    return _in_every_lane(Vector(types.float64))


def _unary(result: Any, emit: Callable[..., Any]) -> Callable[..., Any]:
    def definition(typing: Any, a: Any) -> Any:
        return result(a), lambda context, builder, _, values: emit(
            builder, *values, context.get_value_type(result)
        )

    return _intrinsic(definition)


def _operator(symbol: Any, emit: Callable[..., Any], result: Any = None) -> None:
    def typer(a: Any, b: Any) -> Any:
        return (result or a) if isinstance(a, Vector) and a == b else None

    extending.type_callable(symbol)(lambda context: typer)
    extending.lower_builtin(symbol, Vector, Vector)(
        lambda context, builder, _, values: emit(builder, *values)
    )


_operator(operator.add, lambda builder, a, b: builder.fadd(a, b))
_operator(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_operator(operator.mul, lambda builder, a, b: builder.fmul(a, b))
_operator(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_operator(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), _MASK)
_operator(operator.ge, lambda builder, a, b: builder.fcmp_ordered(">=", a, b), _MASK)


@_intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{LANES}f32", arguments[0].type, *arguments)

    return _FLOATS(a, b, c), generate


@_intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes where `mask` holds, else `b`."""
    return a(mask, a, b), lambda context, builder, _, values: builder.select(*values)


def _constant(value: int) -> Any:
    return ir.Constant(ir.VectorType(_INT32, LANES), [value] * LANES)


bits = _unary(types.int64, lambda b, mask, out: b.zext(b.bitcast(mask, ir.IntType(LANES)), out))
"""A mask as an integer whose bit i is lane i."""
first_lane = _unary(types.int64, lambda b, lanes, out: b.cttz(lanes, ir.IntType(1)(1)))
"""The lowest set bit of `bits(mask)`. `lanes &= lanes - 1` steps to the next."""
largest = _unary(
    types.float32,
    lambda b, v, out: _call(b, f"llvm.vector.reduce.fmax.v{LANES}f32", out, v, fastmath=["nnan"]),
)
"""The maximum over the lanes."""
total = _unary(
    types.float32,
    lambda b, v, out: _call(b, f"llvm.vector.reduce.fadd.v{LANES}f32", out, out(0), v, fastmath=["reassoc"]),
)
"""The sum over the lanes."""

_INTEGER_LANES = ir.VectorType(_INT32, LANES)
_low_bits_as_exponent = _unary(
    _FLOATS, lambda b, v, out: b.bitcast(b.shl(b.bitcast(v, _INTEGER_LANES), _constant(23)), out)
)
_biased_exponent = _unary(
    _FLOATS, lambda b, v, out: b.sitofp(b.ashr(b.bitcast(v, _INTEGER_LANES), _constant(23)), out)
)
_mantissa = _unary(
    _FLOATS,
    lambda b, v, out: b.bitcast(
        b.or_(b.and_(b.bitcast(v, _INTEGER_LANES), _constant(0x007FFFFF)), _constant(0x3F800000)), out
    ),
)


@inlined
def maximum(a: Any, b: Any) -> Any:
    return where(a > b, a, b)


@inlined
def exp(x: Any) -> Any:
    """e to the x, within 1e-5 of the value. It stops at e to the -60, so no slow denormals follow."""
    power = maximum(x, splat(-60.0)) * splat(1.4426950408889634)
    # Adding 1.5 * 2**23 rounds to a whole number and leaves it, with the exponent's bias, in the low bits.
    rounder = splat(12582912.0 + 127.0)
    rounded = power + rounder
    rest = power - (rounded - rounder)
    value = fma(rest, splat(0.009582853), splat(0.055906426))
    value = fma(rest, fma(rest, fma(rest, value, splat(0.24024099)), splat(0.6931242)), splat(1.0))
    return value * _low_bits_as_exponent(rounded)


@inlined
def log(x: Any) -> Any:
    """The natural logarithm of positive normal numbers, by the series of atanh about the root of 2."""
    mantissa, root = _mantissa(x), splat(1.4142135623730951)
    z = (mantissa - root) / (mantissa + root)
    square = z * z
    series = fma(square, fma(square, fma(square, splat(2 / 7), splat(2 / 5)), splat(2 / 3)), splat(2.0))
    return fma(_biased_exponent(x) - splat(126.5), splat(0.6931471805599453), z * series)
