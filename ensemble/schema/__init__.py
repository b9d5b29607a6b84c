"""What a table's columns mean, and how its cells become the numbers that trees test.

A `Survey` looks at the parts of a table and adds up; its `schema()` is then fixed for the model's life.
"""

from .cells import text_of
from .columns import Column, Feature
from .frames import COLUMN_TYPES, TYPES_ATTRIBUTE, as_frame, no_such_column
from .schema import Schema
from .survey import Survey

__all__ = [
    "COLUMN_TYPES",
    "TYPES_ATTRIBUTE",
    "Column",
    "Feature",
    "Schema",
    "Survey",
    "as_frame",
    "no_such_column",
    "text_of",
]
