"""Random numbers as pure functions of a seed and a counter, so that no thread or shard owns a stream."""

import numpy as np

from .kernel import inlined, kernel


@inlined
def mix(seed: int, counter: int) -> int:
    """63 random bits: the SplitMix64 generator's output at position `counter`."""
    z = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(1))  # pyright: ignore[reportReturnType]


@inlined
def uniform(seed: int, counter: int) -> float:
    """In [0, 1)."""
    return (mix(seed, counter) >> 10) * 2.0**-53


@kernel
def derive(seed: int, counter: int) -> int:
    """An independent seed for the `counter`-th use of `seed`."""
    return mix(mix(seed, -2), counter)


@kernel
def _fill_uniform(seed: int, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = uniform(seed, i)


def uniforms(seed: int, count: int) -> np.ndarray:
    out = np.empty(count)
    _fill_uniform(seed, out)
    return out


def spread_sample(n_rows: int, count: int, seed: int) -> np.ndarray:
    """Sorted row numbers: one at random from each of `count` equal stretches of the table."""
    bounds = np.arange(count + 1) * n_rows // count
    return bounds[:-1] + (uniforms(seed, count) * np.diff(bounds)).astype(np.int64)
