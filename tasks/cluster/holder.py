"""One worker's side of a training: the partitions that it has read and the rows that it keeps."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ...ensemble.encoding.binning import Binning
from ...ensemble.encoding.rows import Rows
from ...ensemble.local_shards import LocalShards, worthwhile_shards
from ...ensemble.schema import Schema, Survey
from ...ensemble.shards import Shard
from ...ensemble.threads import Threads
from ..labelled import split_target
from ..partitions import Computed, Partition, patiently
from ..reading.shelf import Shelf
from .memory import Block, Disk, DiskShard, DiskShards, Memory, Room, return_freed_frames, return_freed_memory
from .spans import Seat, Span, cover, divide

Labelled = tuple[pd.DataFrame, Any, np.ndarray | None]

_BLOCKS_IN_MEMORY = 16  # So many blocks for each thread would fill a worker.


class Peers(Protocol):
    def ask(self, seat: Seat, method: str, *args: Any) -> Future: ...

    def fetch(self, partition: Computed) -> pd.DataFrame: ...


@dataclass(frozen=True)
class Reading:
    """How a partition becomes features, labels and weights."""

    target: Any
    weight: str | None
    keep: Callable[[pd.DataFrame], pd.DataFrame] | None
    column_types: Mapping[str, str] | None


@dataclass(frozen=True)
class Batch:
    """Consecutive partitions, which one call works through."""

    number: int
    reading: Reading
    partitions: list[Partition | Computed]  # Empty when the holder is known to have the frames.


class Holder:
    def __init__(self, seat: Seat, threads: Threads, memory: Memory, peers: Peers | None = None) -> None:
        self._seat, self._threads, self._memory, self._peers = seat, threads, memory, peers
        self._block_bytes = memory.limit // (_BLOCKS_IN_MEMORY * threads.count)
        self._forget()

    def clear(self) -> None:
        self._forget()
        return_freed_memory()

    def _forget(self) -> None:
        self._frames: dict[int, list[Labelled]] = {}
        self._blocks: list[Block] = []
        self._arriving: list[Block] = []
        self._whole: Rows | None = None
        self._function: Any = None
        self._shelf: Shelf | None = None
        self.shards: Any = None

    def room(self) -> Room:
        return self._memory.room()

    def take_up(self, shelf: Shelf) -> None:
        """The shelf lasts as long as this holder, and serves the other holders of its process."""
        self._shelf, shelf.memory = shelf, self._memory.limit

    def shelved(self, shelf: Shelf) -> set[int]:
        return shelf.numbers()

    # Any function over partitions

    def remember(self, function: Callable[..., Any], args: tuple) -> None:
        self._function = lambda frame: function(frame, *args)

    def apply(self, partition: Partition | Computed) -> Any:
        return self._function(self._read(partition))

    # From partitions to encoded rows

    def survey(self, batch: Batch) -> Survey:
        """Keeps the frames if there is room, which spares reading them twice more."""
        survey, kept = Survey(0, {}), []
        for X, y, weights in self._labelled(batch):
            survey += Survey.of(X, y, batch.reading.column_types)
            kept = [*kept, (X, y, weights)] if kept is not None and self._memory.is_ample() else None
        if kept is not None:
            self._frames[batch.number] = kept
        return survey

    def sample(self, batch: Batch, schema: Schema, wanted: np.ndarray) -> list[np.ndarray]:
        """The binned features of the wanted rows, which are numbered from the start of the batch."""
        values = []
        for X, _, _ in self._labelled(batch):
            here = wanted[(wanted >= 0) & (wanted < len(X))]
            values.append(schema.values(X if len(here) == len(X) else X.iloc[here], schema.binned))
            wanted = wanted - len(X)
        return values

    def encode(self, batch: Batch, schema: Schema, binning: Binning, start: int) -> tuple[int, int, bytes]:
        """Keeps the encoded rows. Returns their number, their size and their digest."""
        digest, stop, size = hashlib.sha256(), start, 0
        waiting: list[Rows] = []
        for X, y, weights in self._labelled(batch):
            rows = Rows.encode(schema, binning, X, y, weights, stop)
            del X, y  # Before the next partition is read.
            for array in (*rows.codes, rows.labels, rows.weights):
                digest.update(b"" if array is None else array.ravel().data)
            stop, size = stop + len(rows), size + rows.nbytes + rows.codes.narrow.nbytes  # Once completed.
            waiting.append(rows)
            if sum(each.nbytes for each in waiting) > self._block_bytes:
                self._keep(waiting)
        if self._frames.pop(batch.number, None):
            return_freed_frames()
        self._keep(waiting)
        return stop - start, size, digest.digest()

    def _keep(self, waiting: list[Rows]) -> None:
        if waiting:
            rows = Rows.join(waiting)
            waiting.clear()
            self._blocks.append(self._block(rows, on_disk=not self._memory.is_ample()))

    def _block(self, rows: Rows, on_disk: bool) -> Block:
        return Block.on_disk(rows, self._memory.folder) if on_disk else Block(rows)

    def _labelled(self, batch: Batch) -> Iterator[Labelled]:
        if (frames := self._frames.get(batch.number)) is not None:
            return iter(frames)
        return filter(None, (self._label(partition, batch.reading) for partition in batch.partitions))

    def _label(self, partition: Partition | Computed, reading: Reading) -> Labelled | None:
        frame = self._read(partition, compact=True)
        if len(frame) and reading.keep:
            frame = reading.keep(frame)
        if not len(frame):
            return None
        X, y, weights, _ = split_target(frame, reading.target, reading.weight)
        return (X, y, weights) if len(X) else None

    def _read(self, partition: Partition | Computed, compact: bool = False) -> pd.DataFrame:
        if isinstance(partition, Computed):
            assert self._peers
            return self._peers.fetch(partition)
        return patiently(getattr(partition, "read_compact", partition.read) if compact else partition.read)

    # From encoded rows, wherever they are, to shards

    def take_stock(self) -> tuple[list[Span], list[int]]:
        """Drops what a learner left behind. Returns the rows held, and the batches whose frames are kept."""
        self.shards, self._arriving = None, []
        return self._spans(), list(self._frames)

    def rows(self, start: int, stop: int) -> Rows:
        holds = (block for block in self._blocks if block.range[0] <= start and stop <= block.range[1])
        return next(holds).read(start, stop)

    def gather(self, sources: list[Span], row_bytes: int, state_bytes: int) -> None:
        """Builds even blocks from these rows. The old blocks stay, since others are gathering too."""
        start, stop = sources[0].start, sources[-1].stop
        size = (stop - start) * (row_bytes + state_bytes)
        on_disk = size > self._memory.spare()
        worthwhile = worthwhile_shards(stop - start, row_bytes // 2)  # A cell is held twice.
        threads = min(self._threads.count, worthwhile)
        count = min(stop - start, threads * -(-size // (threads * self._block_bytes)))

        def build(rows: tuple[int, int]) -> Block:
            return self._block(self._joined(cover(sources, *rows) or []), on_disk)

        self._arriving = self._threads.map(build, divide(start, stop, [1] * count))

    def settle(self, binning: Binning) -> list[Span]:
        """Makes the gathered blocks the shards."""
        self._blocks, self._arriving, self._frames = self._arriving, [], {}
        if any(block.disk for block in self._blocks):
            shards = (
                DiskShard(b.rows, binning, disk=b.disk or Disk(self._memory.folder)) for b in self._blocks
            )
            self.shards = DiskShards(shards, binning, self._threads)
        else:
            self.shards = LocalShards((Shard(b.rows, binning) for b in self._blocks), binning, self._threads)
        return self._spans()

    def _spans(self) -> list[Span]:
        return [Span(*block.range, self._seat) for block in self._blocks]

    def _joined(self, spans: list[Span]) -> Rows:
        questions = [(span.seat, "rows", span.start, span.stop) for span in spans]
        return Rows.join(self._ask_all(questions)).completed()

    def _ask_all(self, questions: list[tuple]) -> list[Any]:
        """Peers work on their answers while this holder works on its own."""
        peers: Any = self._peers
        asked = [None if question[0] == self._seat else peers.ask(*question) for question in questions]
        own = [
            getattr(self, method)(*args) if seat == self._seat else None for seat, method, *args in questions
        ]
        return [future.result() if future else answer for future, answer in zip(asked, own, strict=True)]

    # The learner's calls

    def surroundings(self) -> tuple[Binning, Threads]:
        return self.shards.binning, self._threads

    def sum(self, step: Callable[..., Any], args: tuple) -> Any:
        return self.shards.sum(step, *args)

    def collect(self, step: Callable[..., Any], args: tuple) -> list[Any]:
        return self.shards.collect(step, *args)

    def take(self, take: Callable[..., Any], job: Any) -> list[Any]:
        return self.shards.collect(take, job)

    def finish(
        self, seats: list[Seat], take: Callable[..., Any], job: Any, finish: Callable[..., Any]
    ) -> Any:
        questions = [(seat, "take", take, job) for seat in seats]
        pieces = [piece for answer in self._ask_all(questions) for piece in answer]  # `finish` may free them.
        return finish(self.shards.binning, pieces, job)

    def copy_table(self, spans: list[Span], binning: Binning) -> None:
        if self._whole is None:
            self._binning, self._whole = binning, self._joined(spans)

    def replicate(self, task: Callable[..., Any], item: Any) -> Any:
        assert self._whole is not None
        return task(LocalShards([Shard(self._whole, self._binning)], self._binning, Threads(1)), item)
