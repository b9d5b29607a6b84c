"""What is known of one column, and the rules that decide its kind."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import DataError
from . import limits
from .arrow import pc
from .cells import (
    LEADING_ZERO,
    CellTypeError,
    factorize,
    holds_strings,
    parse_iso_dates,
    parse_numbers,
    text_of,
    to_strings,
    type_of,
    without_look_alikes,
    without_marks,
)
from .columns import Column
from .distinct import DistinctValues
from .labels import join_declared, one_per_spelling
from .text import choose_terms

MIN_IDENTIFIERS = 10  # fewer values than this are all different by chance
IDENTIFIER_SHARE = 0.9  # of the values are different

_LEFT_OUT = {
    "ignore": "ignored by a setting",
    "identifier": "an identifier",
    "nested": "holds lists or records",
}


def are_strays(numbers: np.ndarray, words: np.ndarray) -> bool:
    """Whether the words among a column's numbers are mistakes, given how often each distinct one occurs.

    They are if they are rare, or are a few placeholders among many numbers. "1", "2", "3+" are categories.
    """
    n_numbers, n_words = numbers.sum(), words.sum()
    is_rare = n_words <= max(1, n_numbers / 100)
    return bool((is_rare and n_numbers > n_words) or (len(words) <= 3 and len(numbers) > 20))


def _count_codes(codes: np.ndarray, n_values: int) -> np.ndarray:
    if n_values == 2:  # Flags come by the hundred, and comparing is far quicker than `bincount`.
        return np.array([np.count_nonzero(codes == code) for code in (0, 1)])
    return np.bincount(codes + 1, minlength=n_values + 1)[1:]


@dataclass(frozen=True)
class ColumnSurvey:
    name: str
    kind: str | None = None  # None until the values decide
    value_types: frozenset[str] = field(default_factory=frozenset)
    declared: tuple | None = None
    distinct: DistinctValues | None = None

    @classmethod
    def of_values(cls, name: str, cells: pd.Series, kind: str | None) -> ColumnSurvey:
        """Surveys a column whose values matter: a category, text, or one of unknown kind."""
        if isinstance(cells.dtype, pd.CategoricalDtype) and kind != "text":
            declared = tuple(cells.dtype.categories.tolist())
            limits.check_limit(len(declared), limits.MAX_CATEGORIES, f"categories in column {name!r}")
            return cls(name, "category", frozenset(type_of(value) or "text" for value in declared), declared)
        if holds_strings(cells):
            distinct = DistinctValues.of(to_strings(cells))
            return cls(name, kind, frozenset(["text"] if cells.count() else []), None, distinct)
        codes, values = factorize(cells)
        examples = {type(value): value for value in values}.values()
        for value in examples:
            if not type_of(value):
                raise CellTypeError(name, value)
        texts = values if all(type(value) is str for value in examples) else map(text_of, values)
        distinct = DistinctValues.of(pa.array(texts, pa.large_string()), _count_codes(codes, len(values)))
        return cls(name, kind, frozenset(str(type_of(value)) for value in examples), None, distinct)

    def __add__(self, other: ColumnSurvey) -> ColumnSurvey:
        if self.kind != other.kind or (self.distinct is None) != (other.distinct is None):
            for blank, rest in ((self, other), (other, self)):
                if blank.kind is None and not blank.value_types:
                    return rest
            raise DataError(f"Column {self.name!r} changes type within the table. Set it in column_types.")
        if self.distinct is None and self.declared is None:
            return self
        return ColumnSurvey(
            self.name,
            self.kind,
            self.value_types | other.value_types,
            join_declared(self.declared, other.declared),
            self.distinct + other.distinct if self.distinct and other.distinct else None,
        )

    def decide(self) -> Column | str:
        """The column as the model will read it, or the reason to leave it out."""
        value_type = next(iter(self.value_types)) if len(self.value_types) == 1 else "text"
        if self.declared is not None:
            return Column(self.name, "category", value_type, tuple(one_per_spelling(self.declared)))
        kind, distinct = self.kind or self._infer_kind(), self.distinct
        if kind in _LEFT_OUT:
            return _LEFT_OUT[kind]
        if kind in ("numeric", "date") or distinct is None:
            return Column(self.name, kind, "date" if kind == "date" else "number")
        if kind == "text":
            terms = choose_terms(distinct.values, distinct.counts)
            return Column(self.name, kind, "text", terms=terms) if terms else "text in which no word recurs"
        if distinct.is_complete:
            categories = without_look_alikes(sorted(distinct.values.to_pylist()))
            return Column(self.name, kind, value_type, categories) if categories else "empty"
        too_many = f"more than {limits.MAX_CATEGORIES:,} different values"
        if self.kind:
            raise DataError(f"Column {self.name!r} has {too_many}, which is the limit for a category.")
        return too_many

    def _infer_kind(self) -> str:
        assert self.distinct is not None
        values, counts = self.distinct.values, self.distinct.counts
        if self.value_types == {"number"} or not len(values):
            return "numeric" if self.value_types <= {"number"} else "category"
        if self.value_types == {"boolean"}:
            return "category"
        if self._holds_measurements(values, counts):
            return "numeric"
        written = without_marks(values).drop_null()
        starts_with_year = len(written) and written[0].as_py()[:4].isdigit()  # Parsing is slow to fail.
        if starts_with_year and not np.isnat(parse_iso_dates(written)).any():
            return "date"
        n_cells = counts.sum()
        mean_words = pc.list_value_length(pc.utf8_split_whitespace(values)).to_numpy() @ counts / n_cells
        is_varied = len(values) > n_cells / 2 or not self.distinct.is_complete
        if (mean_words >= 3 and is_varied and n_cells >= MIN_IDENTIFIERS) or (
            mean_words >= 6 and len(values) > 100
        ):
            return "text"
        is_identifier = n_cells >= MIN_IDENTIFIERS and len(values) >= IDENTIFIER_SHARE * n_cells
        return "identifier" if is_identifier else "category"

    def _holds_measurements(self, values: pa.Array, counts: np.ndarray) -> bool:
        """Whether strings are numbers in disguise. Strings of digits alone are taken for codes."""
        written = without_marks(values)
        values, counts = written.drop_null(), counts[written.is_valid().to_numpy(zero_copy_only=False)]
        is_number = parse_numbers(values).is_valid().to_numpy(zero_copy_only=False)
        numbers, words = values.filter(is_number), values.filter(~is_number)
        if "number" not in self.value_types and not pc.any(pc.match_substring(numbers, ".")).as_py():
            return False
        if pc.any(pc.match_substring_regex(numbers, LEADING_ZERO)).as_py():
            return False
        if len(words) and are_strays(counts[is_number], counts[~is_number]):
            raise DataError(
                f"Column {self.name!r} holds numbers, but also {pc.min(words).as_py()[:60]!r}. "
                "Correct that value, or set the column to 'category' in column_types."
            )
        return not len(words)
