"""Calls and answers as bytes, which a scheduler without Hedgerow can pass on."""

import pickle
from typing import Any

import cloudpickle
import numpy as np
from distributed.protocol.pickle import dumps

_LARGE_BYTES = 2**20


def packed(message: Any) -> bytes:
    """In one pickle, so that arrays arrive aligned and writable, as kernels need them."""
    return dumps(message, protocol=5)


def forwardable(message: Any) -> list[Any]:
    """Frames for a wire: a pickle, and each array's own bytes."""
    buffers: list[pickle.PickleBuffer] = []
    head = dumps(message, protocol=5, buffer_callback=buffers.append)
    return [head, *(np.asarray(buffer.raw()) for buffer in buffers)]


def framed(answer: Any) -> list[Any]:
    """A pickle and its large tables of codes, which Dask sends without a copy. Bytes need no alignment."""
    codes: list[np.ndarray] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        view = memoryview(buffer)
        if is_apart := (view.ndim, view.itemsize) == (2, 1) and view.nbytes >= _LARGE_BYTES:
            codes.append(np.asarray(buffer.raw()))
        return not is_apart

    return [cloudpickle.dumps(answer, 5, buffer_callback=stays_inside), *codes]


def unframed(frames: list[Any]) -> Any:
    return pickle.loads(frames[0], buffers=frames[1:])
