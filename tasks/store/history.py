"""The log of one model name, and what follows from it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .records import now

Action = Literal["promoted", "rejected", "rolled back", "removed"]


@dataclass(frozen=True)
class Entry:
    """What happened to one version, and who is champion afterwards."""

    action: Action
    version: int
    champion: int | None
    reason: str
    digest: str | None = None
    fingerprint: str | None = None  # of the data and settings; only the gate's entries have one
    comparison: dict[str, Any] | None = None
    time: str = field(default_factory=now)


@dataclass(frozen=True)
class History:
    entries: tuple[Entry, ...]

    @property
    def champion(self) -> int | None:
        return self.entries[-1].champion if self.entries else None

    @property
    def removed(self) -> set[int]:
        return {entry.version for entry in self.entries if entry.action == "removed"}

    @property
    def rollback_target(self) -> int | None:
        """The champion before this one. Rollbacks in a row go further and further back."""
        reigns: list[int] = []
        for entry in self.entries:
            if entry.action == "promoted":
                reigns.append(entry.version)
            elif entry.action == "rolled back":
                reigns.pop()
                while reigns[-1] != entry.champion:
                    reigns.pop()
        unavailable = self.removed | {self.champion}
        return next((version for version in reversed(reigns) if version not in unavailable), None)

    def status(self, version: int) -> str:
        if version == self.champion:
            return "champion"
        actions = [entry.action for entry in self.entries if entry.version == version]
        if not actions:
            return "undecided"
        return "retired" if actions[-1] == "promoted" else actions[-1]

    def gate_entry(self, version: int) -> Entry | None:
        return next((e for e in self.entries if e.version == version and e.fingerprint), None)

    def trained_with(self, fingerprint: str) -> Entry | None:
        return next((e for e in reversed(self.entries) if e.fingerprint == fingerprint), None)

    def withdrawn(self, digest: str) -> int | None:
        """The version with this digest that was rolled back, unless someone has promoted it again."""
        for entry in reversed(self.entries):
            if entry.digest == digest and entry.action in ("promoted", "rolled back"):
                return entry.version if entry.action == "rolled back" else None
        return None
