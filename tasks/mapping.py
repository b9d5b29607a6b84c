"""Runs a function over a table's partitions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

from .cluster.errors import WorkerLostError
from .cluster.spans import Seat
from .cluster.team import Team, open_team
from .partitions import open_data
from .reading import TableSource

if TYPE_CHECKING:
    from distributed import Client


def map_partitions[Result](
    function: Callable[..., Result], data: Any, *args: Any, client: Client | None = None
) -> Iterator[Result]:
    """`function(frame, *args)` for each partition, in order.

    The arguments go to each worker once. Only a few results are computed ahead of the one that is wanted.
    """
    with open_team(client, open_data(data)) as team:
        done = 0
        while done < len(team.partitions):
            try:
                team.muster()
                for result in _results(team, done, function, args):
                    done += 1
                    yield result
            except WorkerLostError as loss:
                team.forgive(loss, done)


@contextmanager
def shelves_on(client: Client | None, table: TableSource) -> Iterator[None]:
    """Lets the workers that there are now keep what they parse of a `remembering` table, until the end."""
    if client is None:
        yield
        return
    from .cluster.dask_team import DaskTeam

    with closing(DaskTeam(client, table)) as team:
        team.keep_shelves()
        yield


def _results[Result](
    team: Team, first: int, function: Callable[..., Result], args: tuple
) -> Iterator[Result]:
    jobs = [(partition,) for partition in team.partitions[first:]]
    briefed: list[Seat] = []

    def brief_newcomers() -> None:
        newcomers = [seat for seat in team.threads if seat not in briefed][: len(jobs) - len(briefed)]
        briefed.extend(team.each("remember", dict.fromkeys(newcomers, (function, args))))

    brief_newcomers()
    homes = [seat if seat in briefed else None for seat in team.shelved()[first:]]
    for result in team.map("apply", jobs, homes, among=briefed, lookahead=team.lookahead):
        yield result
        brief_newcomers()
