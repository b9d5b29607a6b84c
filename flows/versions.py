"""Stored versions, as the gate and the commands see them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..tasks.store import Registry, StoreError

if TYPE_CHECKING:
    from ..tasks.evaluation.contest import Contestant

OUT_OF_FOLD = "out-of-fold.npz"


def decision(status: str, reason: str, comparison: dict[str, Any] | None) -> dict[str, Any]:
    return {"status": status, "reason": reason, "comparison": comparison}


def describe(registry: Registry, name: str, version: int | None = None) -> dict[str, Any]:
    """The manifest, with where the version is and stands now."""
    manifest, history = registry.manifest(name, version), registry.history(name)
    version = int(manifest["version"])
    if entry := history.gate_entry(version):  # a run that lost a race decided again, after its manifest
        manifest["decision"] = decision(entry.action, entry.reason, entry.comparison)
    return manifest | {
        "status": history.status(version),
        "champion": history.champion,
        "location": registry.url(name, version),
    }


def load_contestant(registry: Registry, manifest: dict[str, Any]) -> Contestant:
    from ..tasks.evaluation.contest import Contestant
    from ..tasks.evaluation.cross_validation import OutOfFold
    from ..tasks.evaluation.holdout import Holdout

    name, version = manifest["name"], manifest["version"]
    if "holdout" not in manifest:
        raise StoreError(f"version {version} of {name} was not stored by train, so its data is unknown")
    holdout = Holdout.from_dict(manifest["holdout"])
    folds = OutOfFold.from_bytes(registry.read(name, version, OUT_OF_FOLD)) if manifest["folds"] else None
    return Contestant(registry.load(name, version), holdout, folds)
