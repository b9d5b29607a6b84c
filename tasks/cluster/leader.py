"""All the shards, as the holder at the top of the tree of holders reaches them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...ensemble.encoding.binning import Binning
from ...ensemble.threads import Threads
from .branches import Branches
from .packing import forwardable


@dataclass
class Leader:
    binning: Binning
    threads: Threads
    below: Branches
    run_here: Callable[..., Any]  # Calls a method of this holder.

    def sum[Result](self, step: Callable[..., Result], *args: Any) -> Result:
        return self._everywhere("sum", step, args)

    def collect[Result](self, step: Callable[..., Result], *args: Any) -> list[Result]:
        return self._everywhere("collect", step, args)

    def _everywhere(self, *request: Any) -> Any:
        if self.below.are_none:
            return self.run_here(*request)
        return self.below.total(forwardable(request), lambda: self.run_here(*request))
