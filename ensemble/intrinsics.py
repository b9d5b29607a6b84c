"""Machine operations that Numba has no spelling for. LLVM lowers each to whatever the CPU offers."""

import os
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic as _intrinsic

intrinsic: Any = _intrinsic
LANES = 4
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


@intrinsic
def float_bits(_: Any, number: Any) -> Any:
    return types.int64(types.float64), lambda _, builder, __, args: builder.bitcast(args[0], _INT64)


@intrinsic
def bits_float(_: Any, bits: Any) -> Any:
    return types.float64(types.int64), lambda _, builder, __, args: builder.bitcast(args[0], ir.DoubleType())


@intrinsic
def times_power_of_two(_: Any, number: Any, rounded: Any) -> Any:
    """Adds the whole number in the low bits of `rounded` to the exponent of `number`. Both are float32."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        bits, power = (builder.bitcast(each, _INT32) for each in args)
        return builder.bitcast(builder.add(bits, builder.shl(power, _INT32(23))), ir.FloatType())

    return types.float32(types.float32, types.float32), generate


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], cgutils.true_bit)


@intrinsic
def toss_up(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A choice that no CPU can predict. For Intel's, LLVM turns even `n * condition` into a branch."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return if_true(types.boolean, if_true, if_true), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Starts loading `array.flat[index]` into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *args), cgutils.voidptr_t)
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.void(array, types.int64), generate


@intrinsic
def add_lanes(_: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """`target.flat[at : at + LANES] += source.flat[start : start + LANES]` as one addition of int64s."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        vector = ir.VectorType(_INT64, LANES)
        to = builder.bitcast(_address(context, builder, target, *args[:2]), vector.as_pointer())
        of = builder.bitcast(_address(context, builder, source, *args[2:]), vector.as_pointer())
        builder.store(builder.add(builder.load(to, align=8), builder.load(of, align=8)), to, align=8)

    return types.void(target, types.int64, source, types.int64), generate


@intrinsic
def read_afresh(_: Any, array: Any) -> Any:
    """`array[0]`, which another thread may be changing."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load_atomic(_address(context, builder, array, args[0], _INT64(0)), "acquire", 8)

    return types.int64(array), generate


@intrinsic
def yield_core(_: Any) -> Any:
    """Lets another thread run, if one is waiting and the system has a way."""

    def generate(_: Any, builder: Any, __: Any, ___: Any) -> None:
        if hasattr(os, "sched_yield"):
            signature = ir.FunctionType(_INT32, [])
            builder.call(cgutils.get_or_insert_function(builder.module, signature, "sched_yield"), [])

    return types.void(), generate
