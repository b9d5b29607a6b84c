"""Leads a team from partitions to shards, in three passes: survey, sample and encode."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from ...ensemble.encoding.binning import Binning, BinsFor, sample_rows
from ...ensemble.errors import DataError
from ...ensemble.schema import Schema, Survey
from .capacity import refuse_what_cannot_fit, state_bytes_a_row
from .holder import Batch, Reading
from .spans import Seat, Span, cover, divide
from .team import Team

Progress = Callable[[str, int, int], None]

_MOST_BATCHES = 2048  # A table in very many fragments must not cost a call for each.


@dataclass(frozen=True)
class Layout:
    binning: Binning
    n_rows: int
    row_bytes: int
    state_bytes: int  # What a learner may keep for each row.
    spans: list[Span]  # The shards, in row order.


class Table:
    """Remembers each finished pass, so that `arrange` redoes only what a lost worker held."""

    schema: Schema

    def __init__(self, team: Team, reading: Reading, bins_for: BinsFor, progress: Progress) -> None:
        self._team, self._bins_for, self._progress = team, bins_for, progress
        count = min(len(team.partitions), _MOST_BATCHES)
        ranges = divide(0, len(team.partitions), [1] * count) if count else []
        self._batches = [Batch(i, reading, list(team.partitions[a:b])) for i, (a, b) in enumerate(ranges)]
        self._first_partitions = [first for first, _ in ranges]
        self._survey = Survey(0, {})
        self._counts: list[int] = []
        self._binning: Binning | None = None
        self._encoded: dict[int, tuple[int, bytes]] = {}  # Each batch's size and digest.

    @property
    def n_rows(self) -> int:
        return self._survey.n_rows

    @property
    def batches_done(self) -> int:
        return len(self._counts) + len(self._encoded)

    def digest(self) -> str:
        """Of the encoded rows."""
        digests = (digest for _, (_, digest) in sorted(self._encoded.items()))
        return hashlib.sha256(b"".join(digests)).hexdigest()

    def arrange(self) -> Layout:
        """Gives each of the team's sharers its even part of the table, as fresh shards."""
        if self._binning is None:
            self._finish_survey()
            self.schema = self._survey.schema()
            binning = self._choose_bins()
            refuse_what_cannot_fit(self._team, self.n_rows, self.schema, binning)
            self._binning = binning
        self._encode_missing(self._binning)

        team, (spans, _) = self._team, self._take_stock()
        row_bytes = -(-sum(size for size, _ in self._encoded.values()) // self.n_rows)
        first_rows = {span.seat: span.start for span in sorted(spans, reverse=True)}
        # In the order of the rows that they have, so that fewer must move.
        sharers = sorted(team.sharers(self.n_rows), key=lambda seat: first_rows.get(seat, self.n_rows))
        shares = divide(0, self.n_rows, [team.threads[seat] for seat in sharers])
        sources = {seat: cover(spans, *share) for seat, share in zip(sharers, shares, strict=True)}
        state_bytes = state_bytes_a_row(self.schema)
        orders = {seat: (parts, row_bytes, state_bytes) for seat, parts in sources.items() if parts}
        team.each("gather", orders)
        shards = [span for spans in team.all("settle", self._binning).values() for span in spans]
        assert sum(span.stop - span.start for span in shards) == self.n_rows
        return Layout(self._binning, self.n_rows, row_bytes, state_bytes, sorted(shards))

    def _finish_survey(self) -> None:
        batches, all_homes = self._batches[len(self._counts) :], self._team.homes()
        homes = [all_homes[self._first_partitions[batch.number]] for batch in batches]
        for survey in self._team.map("survey", [(batch,) for batch in batches], homes):
            self._survey += survey
            self._counts.append(survey.n_rows)
            self._progress("reading", len(self._counts), len(self._batches))

    def _choose_bins(self) -> Binning:
        max_bins = self._bins_for(self.n_rows)
        sample, (_, homes) = sample_rows(self.n_rows, max_bins), self._take_stock()
        jobs = []
        for batch, start, stop in self._located(homes):
            wanted = sample[np.searchsorted(sample, start) : np.searchsorted(sample, stop)] - start
            if len(wanted):
                jobs.append((batch, self.schema, wanted))
        answers = self._team.map("sample", jobs, [homes.get(job[0].number) for job in jobs])
        values = np.concatenate([part for parts in answers for part in parts])
        return Binning.from_sample(self.schema, values, self.n_rows, max_bins)

    def _encode_missing(self, binning: Binning) -> None:
        spans, homes = self._take_stock()
        jobs = [
            (batch, self.schema, binning, start)
            for batch, start, stop in self._located(homes)
            if start < stop and (batch.number not in self._encoded or not cover(spans, start, stop))
        ]
        numbers = [job[0].number for job in jobs]
        answers = self._team.map("encode", jobs, [homes.get(number) for number in numbers])
        for done, (number, (count, size, digest)) in enumerate(zip(numbers, answers, strict=True), 1):
            if count != self._counts[number] or self._encoded.setdefault(number, (size, digest))[1] != digest:
                raise DataError(
                    "The table changed during training: a partition, read again, gave other rows."
                )
            self._progress("encoding", done, len(jobs))

    def _take_stock(self) -> tuple[list[Span], dict[int, Seat]]:
        """The encoded rows that the team holds, and who has kept the frames of which batch."""
        stock = self._team.all("take_stock")
        spans = [span for spans, _ in stock.values() for span in spans]
        return spans, {number: seat for seat, (_, numbers) in stock.items() for number in numbers}

    def _located(self, homes: dict[int, Seat]) -> list[tuple[Batch, int, int]]:
        """Each batch with its rows. Partitions may be whole frames, so they are sent only if needed."""
        ranges = pairwise(accumulate(self._counts, initial=0))
        return [
            (replace(batch, partitions=[]) if batch.number in homes else batch, start, stop)
            for batch, (start, stop) in zip(self._batches, ranges, strict=True)
        ]
