"""What every boosted model tells of its training."""

from typing import Any

from ..model import Model


class Boosted(Model):
    @property
    def rounds_(self) -> list[dict[str, Any]]:
        return self.learned.record["rounds"]

    @property
    def stop_reason_(self) -> str:
        return self.learned.record["stop_reason"]
