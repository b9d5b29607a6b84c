"""What a model has learned, and its saved form.

    "HEDGEROW" | format version (uint32) | SHA-256 of the rest | zlib of the sections

Each section is its length (uint64) and its bytes: the description as JSON, what was learned as JSON, and then
each tree. Nothing in a file is ever run, and every index in it is checked before a kernel follows it.
"""

import hashlib
import json
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, get_args

import numpy as np

from .committee import Committee, Link
from .errors import ModelFormatError
from .predictor import Predictor
from .schema import Schema
from .tree.model import Tree
from .tree.votes import Voting

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 8 * 2**30  # Before compression.
_MAGIC = b"HEDGEROW"
_HEADER = struct.Struct("<8sI32s")
_LENGTH = struct.Struct("<Q")


@dataclass(eq=False)
class Fitted:
    schema: Schema
    committees: tuple[Committee, ...]
    record: dict[str, Any] = field(default_factory=dict)  # Facts about the training, as JSON holds them.

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.schema, self.committees)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for section in self._sections(self.schema.fingerprint()):
            digest.update(section)
        return digest.hexdigest()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "predictor"}

    def to_bytes(self, description: dict[str, Any]) -> bytes:
        compressor, parts, size = zlib.compressobj(1), [], 0
        for sections in (
            [_json(description | {"record": self.record})],
            self._sections(self.schema.to_dict()),
        ):
            for section in sections:
                size += _LENGTH.size + len(section)
                parts += compressor.compress(_LENGTH.pack(len(section))), compressor.compress(section)
        _check_size(size)
        body = b"".join([*parts, compressor.flush()])
        return _HEADER.pack(_MAGIC, FORMAT_VERSION, hashlib.sha256(body).digest()) + body

    @classmethod
    def from_bytes(cls, data: bytes) -> tuple[Fitted, dict[str, Any]]:
        """Returns the description too. Content that is not a model raises one of the usual errors."""
        sections = _read_sections(_checked_body(data))
        description, learned = json.loads(next(sections)), json.loads(next(sections))
        schema = Schema.from_dict(learned["schema"])
        committees = tuple(_read_committee(entry, sections, schema) for entry in learned["committees"])
        if not committees or next(sections, None) is not None:
            raise ValueError("it has the wrong number of trees")
        return cls(schema, committees, dict(description.pop("record"))), description

    def _sections(self, schema: dict[str, Any]) -> Iterator[bytes]:
        committees = [
            {
                "strengths": committee.strengths.tolist(),
                "voting": committee.voting.name,
                "link": committee.link,
                "offset": committee.offset.tolist(),
                "sharpness": committee.sharpness,
                "share": committee.share,
            }
            for committee in self.committees
        ]
        yield _json({"schema": schema, "committees": committees})
        for committee in self.committees:
            yield from (tree.to_bytes() for tree in committee.trees)


def _json(content: dict[str, Any]) -> bytes:
    return json.dumps(content, sort_keys=True, separators=(",", ":")).encode()


def _check_size(size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise ModelFormatError(
            f"The model is over the limit of {MAX_MODEL_BYTES >> 30} GiB: use fewer or smaller trees"
        )


def _checked_body(data: bytes) -> bytes:
    if len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise ModelFormatError("This is not a Hedgerow model")
    _, version, checksum = _HEADER.unpack_from(data)
    if version != FORMAT_VERSION:
        raise ModelFormatError(
            f"The model has format version {version}, and this Hedgerow reads version {FORMAT_VERSION}. "
            "If a newer release saved it, upgrade Hedgerow"
        )
    body = memoryview(data)[_HEADER.size :]
    if hashlib.sha256(body).digest() != checksum:
        raise ModelFormatError("The model is damaged: its checksum does not match")
    content = zlib.decompressobj().decompress(body, MAX_MODEL_BYTES + 1)
    _check_size(len(content))
    return content


def _read_sections(content: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(content):
        (length,) = _LENGTH.unpack_from(content, start)
        start += _LENGTH.size + length
        yield content[start - length : start]


def _read_committee(entry: dict[str, Any], sections: Iterator[bytes], schema: Schema) -> Committee:
    strengths, offset = np.array(entry["strengths"], np.float64), np.array(entry["offset"], np.float64)
    sharpness = None if entry["sharpness"] is None else float(entry["sharpness"])
    trees = tuple([Tree.from_bytes(next(sections)) for _ in strengths])
    n_classes = len(schema.classes)
    n_categories = np.array(
        [-1 if each.categories is None else len(each.categories) for each in schema.features]
    )
    if not trees or not all(tree.is_sound(n_categories, n_classes) for tree in trees):
        raise ValueError("a tree is malformed")
    if strengths.ndim != 1 or offset.shape != (n_classes,) or entry["link"] not in get_args(Link):
        raise ValueError("the rule of voting is malformed")
    return Committee(
        trees, strengths, Voting[entry["voting"]], entry["link"], offset, sharpness, float(entry["share"])
    )
