"""The settings that C4.5's kernels read."""

from typing import NamedTuple


class C45Rules(NamedTuple):
    unit: float  # The cases that one unit of integer weight stands for.
    min_cases: float
    max_depth: int
    max_features: int
    declared_classes: int
    many_values: float  # Categories with this many values stay out of the average gain.
    exact: bool  # Whether the edges are the table's own values.
    subsets_above: int  # Columns with more categories than this are split in two.
    mdl_correction: bool
    lightest: int  # The smallest fraction of a case that goes down a branch of its own.
    prune: bool
    raising: bool
    log_confidence: float
    z: float  # The normal deviate of the confidence level.
