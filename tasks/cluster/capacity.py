"""Estimates what training needs, to refuse a table before any time is spent on it."""

from ...ensemble.encoding.binning import Binning
from ...ensemble.schema import Schema
from .errors import ClusterError
from .team import Team


def state_bytes_a_row(schema: Schema) -> int:
    """The most that a learner keeps, with its temporary arrays."""
    n_classes = len(schema.classes)
    return 64 + (16 * n_classes if n_classes > 2 or schema.multi_label else 0)


def refuse_what_cannot_fit(team: Team, n_rows: int, schema: Schema, binning: Binning) -> None:
    layout, sharers = binning.layout, team.sharers(n_rows)
    row_bytes = 2 * len(layout.narrow_cells) + 4 * len(layout.wide_cells) + 4
    # While rows are dealt out, a worker has them twice. Afterwards it has them and the learner's state.
    size = n_rows * (row_bytes + max(row_bytes, state_bytes_a_row(schema)))
    # One node's histogram cannot be streamed, and a worker has it twice while it adds or sends it.
    histograms = 0 if binning.exact else 2 * 8 * layout.n_cells * len(schema.classes)
    all_threads = sum(team.threads[seat] for seat in sharers)

    for seat, room in team.each("room", dict.fromkeys(sharers, ())).items():
        share = size * team.threads[seat] // all_threads
        if share > max(room.spare, room.disk):
            raise ClusterError(
                f"{n_rows:,} rows need {_megabytes(size)} to train on, {_megabytes(share)} of it in "
                f"{seat.address}, which has {_megabytes(room.spare)} of memory and "
                f"{_megabytes(room.disk)} of disk to spare. Add workers, memory or disk."
            )
        if histograms > room.free:
            raise ClusterError(
                f"Histograms of {layout.n_cells:,} bins and {len(schema.classes):,} classes need "
                f"{_megabytes(histograms)}, and {seat.address} has {_megabytes(room.free)} of memory free. "
                "Add memory, leave out columns or lower max_bins."
            )


def _megabytes(size: int) -> str:
    return f"{max(size, 0) / 1e6:,.0f} MB"
