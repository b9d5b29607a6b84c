"""Settles each column's type from a sample: the table's first rows, however many files they lie in."""

import re
import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from ...ensemble.errors import DataError
from ...ensemble.schema.arrow import pc
from ...ensemble.schema.cells import LEADING_ZERO, without_marks
from ...ensemble.schema.column_survey import IDENTIFIER_SHARE, MIN_IDENTIFIERS, are_strays
from .column_types import STORED, TEXT, ColumnType, as_text, is_text_type, kind_of
from .options import ReadOptions

_TOO_LONG_FOR_A_FLOAT = re.compile(r"[0-9]{17,}")
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}")
_DATE_SHAPE = r"^(\pL+,? )?(\d{1,4}|\pL{3,9})[ ./-]+(\d{1,2}|\pL{3,9})[ ./,-]+\d{1,4}\b"
_IDENTIFIER_NAME = re.compile(
    r"""[a-z]I[Dd]$ | (?i:
        (^|[\W_]) (id|key|uu?id|guid) $ | ^id[\W_] | ^(row|user|customer|client|account|order|member)id$
        | ^(index|idx|row|rownames?|\#|unnamed:\ \d+)$
        | ^(row|record|serial|case|s)? [\W_]* (no|nr|num|number) \.?$
    )""",
    re.VERBOSE,
)


@dataclass
class Written:
    """A column's distinct strings, without the marks for a missing value.

    Arrow compiles a pattern at each use, which adds up over thousands of columns. So plain numbers meet few.
    """

    values: pa.Array
    counts: np.ndarray
    _fits: dict[ColumnType, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, cells: pa.Array) -> Written:
        counted = without_marks(as_text(cells)).drop_null().value_counts()
        return cls(counted.field("values"), counted.field("counts").to_numpy())

    def fits(self, kind: ColumnType) -> np.ndarray:
        if kind not in self._fits:
            self._fits[kind] = kind.parse(self.values).is_valid().to_numpy(zero_copy_only=False)
        return self._fits[kind]

    @cached_property
    def are_plain_numbers(self) -> bool:
        return bool(self.fits(ColumnType("numeric")).all())

    @cached_property
    def has_point(self) -> np.ndarray:
        return pc.match_substring(self.values, ".").to_numpy(zero_copy_only=False)

    def are_codes(self) -> bool:
        """Whether reading them as numbers would lose digits."""
        whole_numbers = self.values.filter(~self.has_point)
        if len(whole_numbers) and pc.match_substring_regex(whole_numbers, LEADING_ZERO).true_count:
            return True
        return _all_match(_TOO_LONG_FOR_A_FLOAT, self.values)

    def is_mostly(self, kind: ColumnType) -> bool:
        """Whether the column has this type, so that any other cells are mistakes to report."""
        fits = self.fits(kind)
        return bool(fits.all()) or are_strays(self.counts[fits], self.counts[~fits])

    def matching(self, pattern: str) -> np.ndarray:
        return pc.match_substring_regex(self.values, pattern).to_numpy(zero_copy_only=False)

    def disagreement(self, first: ColumnType, second: ColumnType) -> str | None:
        """A value that the two types read differently."""
        differing = self.values.filter(pc.not_equal(first.parse(self.values), second.parse(self.values)))
        return differing[0].as_py() if len(differing) else None


@dataclass
class Inference:
    where: str  # the file that messages name
    options: ReadOptions
    samples: dict[str, pa.Array]
    untyped: set[str]
    has_semicolons: bool
    _written: dict[str, Written] = field(default_factory=dict)
    _marks: set[str] | None = None

    def infer(self, name: str) -> ColumnType:
        cells = self.samples[name]
        if name in self.untyped and is_text_type(cells.type):
            kind = self._infer_from_text(name)
        elif pa.types.is_nested(cells.type):
            kind = replace(STORED, mark="nested")
        else:
            kind = ColumnType("numeric" if pa.types.is_null(cells.type) else kind_of(cells.type))
        if kind.kind == "numeric" and self._is_identifier(name, kind):
            return replace(TEXT if is_text_type(cells.type) else STORED, mark="identifier")
        if kind == TEXT and _is_named_key(name, cells):
            return replace(TEXT, mark="identifier")  # the survey would agree, after hashing every value
        return kind

    def number_type(self, name: str) -> ColumnType:
        if not is_text_type(self.samples[name].type):
            return ColumnType("numeric")
        if self.options.decimal:
            return ColumnType("numeric", self.options.decimal)
        written = self._written_in(name)
        point, comma = ColumnType("numeric", "."), ColumnType("numeric", ",")
        if mark := _decimal_mark(written):
            return ColumnType("numeric", mark)
        are_whole = written.are_plain_numbers and not written.has_point.any()
        marks, value = self._marks_in_table(), None if are_whole else written.disagreement(point, comma)
        # Outside files with semicolons, 1.234 is too often a fraction to be made 1234 by another column.
        is_usual_fraction = value is not None and "," not in value and not self.has_semicolons
        if len(marks) == 1 and not (is_usual_fraction and marks == {","}):
            return ColumnType("numeric", next(iter(marks)))
        if value and (not is_usual_fraction or marks == {","}):
            raise DataError(
                f"{self.where}: {value!r} in column {name!r} may be a fraction, or may have a thousands "
                "separator. Set decimal to '.' or ','."
            )
        is_plain = are_whole or written.fits(ColumnType("numeric")).sum() == written.fits(point).sum()
        return ColumnType("numeric") if is_plain else point

    def date_type(self, name: str) -> ColumnType:
        iso = ColumnType("date")
        if not is_text_type(self.samples[name].type):
            return iso
        written = self._written_in(name)
        if self.options.date_format or written.fits(iso).all():
            return ColumnType("date", date_format=self.options.date_format)
        examples = written.values.filter(written.matching(_DATE_SHAPE))[:20].to_pylist()
        formats = dict.fromkeys(form for example in examples for form in _date_formats(example))
        candidates = [iso, *(ColumnType("date", date_format=form) for form in formats)]
        most = max(written.fits(kind).sum() for kind in candidates)
        best, *rivals = (kind for kind in candidates if written.fits(kind).sum() == most)
        for rival in rivals:
            if (value := written.disagreement(best, rival)) and written.is_mostly(best):
                raise DataError(
                    f"{self.where}: the date {value!r} in column {name!r} can be read in two ways. "
                    f"Set date_format to {best.date_format!r} or {rival.date_format!r}."
                )
        return best

    def _infer_from_text(self, name: str) -> ColumnType:
        written = self._written_in(name)
        if not len(written.values):
            spellings = set(pc.utf8_trim_whitespace(self.samples[name]).unique().to_pylist()) - {None, ""}
            return TEXT if len(spellings) > 1 else self.number_type(name)
        if not written.are_plain_numbers and written.fits(ColumnType("boolean")).all():
            return ColumnType("boolean")
        if written.are_codes():
            return TEXT
        if _may_be_numbers(written):
            return self.number_type(name)
        if self.options.date_format or written.matching(_DATE_SHAPE).mean() > 0.5:
            dates = self.date_type(name)
            return dates if written.is_mostly(dates) else TEXT
        return TEXT

    def _is_identifier(self, name: str, kind: ColumnType) -> bool:
        """Whole numbers that count the rows, or that seldom repeat and have a name like customer_id."""
        cells = self.samples[name]
        if len(cells) < MIN_IDENTIFIERS or len(self.samples) <= 2 or pa.types.is_null(cells.type):
            return False
        is_key = _is_named_key(name, cells)
        if not is_key and (name != next(iter(self.samples)) or self.options.header is False):
            return False
        numbers = kind.convert(cells, True)[0].cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if is_key:
            return not (numbers > np.floor(numbers)).any()
        return numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())

    def _written_in(self, name: str) -> Written:
        if name not in self._written:
            self._written[name] = Written.of(self.samples[name])
        return self._written[name]

    def _marks_in_table(self) -> set[str]:
        if self._marks is None:
            names = (
                name
                for name, cells in self.samples.items()
                if name in self.untyped and is_text_type(cells.type)
            )
            columns = map(self._written_in, names)
            self._marks = {
                mark for each in columns if _may_be_numbers(each) and (mark := _decimal_mark(each))
            }
        return self._marks


def _is_named_key(name: str, cells: pa.Array) -> bool:
    is_named = len(cells) >= MIN_IDENTIFIERS and bool(_IDENTIFIER_NAME.search(name))
    return is_named and len(cells.unique()) >= IDENTIFIER_SHARE * len(cells)


def _may_be_numbers(written: Written) -> bool:
    return any(written.is_mostly(ColumnType("numeric", mark)) for mark in (None, ".", ","))


def _decimal_mark(written: Written) -> str | None:
    """The decimal mark under which more values are numbers, if there is one."""
    if written.are_plain_numbers:  # the usual case, and much quicker
        return None if _all_match(_MAY_BE_THOUSANDS, written.values.filter(written.has_point)) else "."
    point, comma = (written.fits(ColumnType("numeric", mark)).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def _all_match(pattern: re.Pattern, values: pa.Array) -> bool:
    """One by one, since the first usually says no."""
    return all(pattern.fullmatch(value.as_py()) for value in values)


def _date_formats(example: str) -> list[str]:
    """The formats that pandas sees in a date, less those that nobody writes."""
    with_century = re.sub(r"^(\d{1,2}[/-]\w{1,3}[/-]|\d\d\.\d\d\.)(\d\d)\b", r"\g<1>20\2", example)
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(with_century, dayfirst=first) for first in (False, True)]
    formats = [form for form in guesses if form and "%Y" in form and not re.match(r"%Y.%d|%m\.%d", form)]
    return formats if with_century == example else [form.replace("%Y", "%y") for form in formats]
