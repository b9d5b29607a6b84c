"""Logarithms and exponentials that give the same bits on every CPU.

The system's versions change with the CPU's features. These use only IEEE addition, multiplication and
division, and have no branches, so loops over them are vectorised. All but `exp32` are good to about 1e-14.
"""

import numpy as np

from .intrinsics import bits_float, float_bits, times_power_of_two
from .kernel import inlined, kernel

LN2 = 0.6931471805599453
TOLERANCE = 1e-6  # J48 takes numbers this close to be equal.

_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
_ROUNDER, _ROUNDER32 = 1.5 * 2.0**52, 1.5 * 2.0**23  # Adding one leaves the nearest integer in the low bits.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10


@inlined
def log2(x: float) -> float:
    """For positive x. Splits off the exponent, then sums the series of artanh((m - 1) / (m + 1))."""
    bits = float_bits(x)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = bits_float(bits - (exponent << 52))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    s2 = s * s
    s4 = s2 * s2
    low = (1.0 + s2 * (1 / 3)) + s4 * (1 / 5 + s2 * (1 / 7))
    high = (1 / 9 + s2 * (1 / 11)) + s4 * (1 / 13 + s2 * (1 / 15))
    return float(np.int32(exponent)) + s * (2.0 / LN2) * (low + s4 * s4 * high)


@inlined
def exp(x: float) -> float:
    """Saturates beyond ±700. Splits off a power of two, then sums the Taylor series."""
    x = min(max(x, -700.0), 700.0)
    rounded = x * (1.0 / LN2) + _ROUNDER
    power = rounded - _ROUNDER
    r = (x - power * _LN2_HIGH) - power * _LN2_LOW
    r2 = r * r
    r4 = r2 * r2
    low = (1.0 + r) + r2 * (1 / 2 + r * (1 / 6))
    middle = (1 / 24 + r * (1 / 120)) + r2 * (1 / 720 + r * (1 / 5040))
    high = (1 / 40320 + r * (1 / 362880)) + r2 * (1 / 3628800 + r * (1 / 39916800))
    return (low + r4 * (middle + r4 * high)) * bits_float((float_bits(rounded) + 1023) << 52)


@inlined
def exp32(x: np.float32) -> np.float32:
    """The same in single precision, to a few parts in a million. Saturates beyond ±60."""
    f = np.float32
    x = min(max(x, f(-60)), f(60))
    rounded = x * f(1 / LN2) + f(_ROUNDER32)
    r = x - (rounded - f(_ROUNDER32)) * f(LN2)
    r2 = r * r
    high = (f(1 / 24) + r * f(1 / 120)) + r2 * f(1 / 720)
    return times_power_of_two((f(1) + r) + r2 * ((f(1 / 2) + r * f(1 / 6)) + r2 * high), rounded)


@kernel
def _transform(values: np.ndarray, logarithm: bool) -> None:
    for i in range(len(values)):
        values[i] = log2(values[i]) * LN2 if logarithm else exp(values[i])


def _transformed(values: np.ndarray | float, logarithm: bool) -> np.ndarray:
    result = np.array(values, np.float64, order="C")
    _transform(result.reshape(-1), logarithm)
    return result


def portable_log(values: np.ndarray | float) -> np.ndarray:
    """`np.log` for positive numbers that reach a model."""
    return _transformed(values, True)


def portable_exp(values: np.ndarray | float) -> np.ndarray:
    """`np.exp` for numbers that reach a model."""
    return _transformed(values, False)
