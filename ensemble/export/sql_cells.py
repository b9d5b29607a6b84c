"""The first half of the query: reads a table's cells as `Schema.values` does.

It ends in `_cells (id, feature, value)`, which has no line for a missing value or an absent term, and in
`_unreadable (id)`, the rows that the model itself would refuse.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from textwrap import indent

from ..schema import Feature
from ..schema.cells import MISSING_MARKS, NO_BREAK_SPACE, Lookup, meaning_of
from .decision import ExportError
from .dialects import Dialect, identifier

_UNION_TERMS = 200  # SQLite allows 500 in one compound query.
_SPACES = "".join(character for character in map(chr, range(0x3001)) if character.isspace())


def read_cells(features: Mapping[int, Feature], dialect: Dialect) -> Iterator[str]:
    _check(features, dialect)
    if not features:
        yield "_cells AS (SELECT 0 AS id, 0 AS feature, 0e0 AS value WHERE FALSE)"
        yield "_unreadable AS (SELECT id FROM _cells)"
        return
    columns = {name: i for i, name in enumerate(dict.fromkeys(each.column for each in features.values()))}
    cells = _unpivot(list(columns), dialect)
    yield f"_columns (id, col, type, written, number) AS MATERIALIZED (\n{cells}\n)"
    yield dialect.table(
        "_features",
        ("feature", "col", "kind", "term"),
        [(number, columns[f.column], _kind(f), f.term) for number, f in features.items()],
    )

    kinds = {_kind(feature) for feature in features.values()}
    readings = [f"SELECT id, feature, {dialect.number}, written\n{_cells_of('number')}"]
    if "category" in kinds:
        yield _categories(features, dialect)
        yield from _spellings(dialect)
        readings.append(_CATEGORY_VALUES.format(is_double=dialect.is_double))
    if any(feature.date_part for feature in features.values()):
        readings.append(_date_values(dialect))
    if "term" in kinds:
        readings.append(_TERM_VALUES.format(words=dialect.words))
    body = indent("\nUNION ALL\n".join(readings), "  ")
    yield f"_readings (id, feature, value, written) AS MATERIALIZED (\n{body}\n)"
    yield "_cells AS MATERIALIZED (SELECT id, feature, value FROM _readings WHERE value IS NOT NULL)"
    marks = ", ".join(map(dialect.literal, (*MISSING_MARKS, "-nan")))
    yield (
        "_unreadable AS (\n  SELECT id FROM _readings\n"
        f"  WHERE value IS NULL AND lower(trim(written)) NOT IN ({marks})\n)"
    )


def _kind(feature: Feature) -> str:
    if feature.categories is not None:
        return "category"
    return feature.date_part or ("number" if feature.term is None else "term")


def _cells_of(kind: str) -> str:
    return f"FROM _columns JOIN _features USING (col) WHERE kind = '{kind}'"


def _check(features: Mapping[int, Feature], dialect: Dialect) -> None:
    folded: dict[bytes, str] = {}
    for feature in features.values():
        name = feature.column
        if (other := folded.setdefault(name.encode().lower(), name)) != name:
            raise ExportError(f"SQL cannot tell the columns {other!r} and {name!r} apart. Rename one")
        if name.lower() in ("_row", "_rowid_"):
            raise ExportError(f"The query keeps the name {name!r} for itself. Rename that column")
        if feature.term is not None and not dialect.words:
            raise ExportError(f"{dialect.name} cannot split the text column {name!r} into words. DuckDB can")
        if feature.categories is not None and feature.value_type == "date":
            raise ExportError(
                f"Column {name!r} has dates as categories, and databases spell dates differently. "
                "Train with it as a date, or as text"
            )


def _unpivot(columns: Sequence[str], dialect: Dialect) -> str:
    selects = []
    for number, name in enumerate(columns):
        cell = f"_input.{identifier(name)}"  # Unqualified, SQLite takes an unknown name for a string.
        as_number = dialect.cell_number.format(cell=cell)
        selects.append(
            f"SELECT _row, {number}, typeof({cell}), CAST({cell} AS TEXT), {as_number} FROM _input"
        )
    groups = [
        "\n  UNION ALL ".join(selects[start : start + _UNION_TERMS])
        for start in range(0, len(selects), _UNION_TERMS)
    ]
    if len(groups) > 1:
        groups = [f"SELECT * FROM ({group})" for group in groups]
    return "  " + "\n  UNION ALL ".join(groups)


def _categories(features: Mapping[int, Feature], dialect: Dialect) -> str:
    rows = []
    for number, feature in features.items():
        categories = feature.categories or ()
        lookup, meanings = Lookup(categories), Counter(map(meaning_of, categories))
        for index, category in enumerate(categories):
            meaning = meaning_of(category)
            try:
                as_number = float(meaning) if lookup.find(float(meaning)) == index else None
            except ValueError:
                as_number = None
            as_number = as_number if as_number == as_number else None
            rows.append((number, index, category, meaning if meanings[meaning] == 1 else None, as_number))
            decomposed = unicodedata.normalize("NFD", meaning)  # SQLite cannot compose a cell's accents.
            if meanings[meaning] == 1 and decomposed != meaning:
                rows.append((number, index, None, decomposed, None))
    return dialect.table("_categories", ("feature", "value", "name", "meaning", "amount"), rows)


def _spellings(dialect: Dialect) -> Iterator[str]:
    """`meaning_of`, without regular expressions: " +01.50" means 1.5, and "True" means 1."""
    spaces = " || ".join(f"{dialect.character}({ord(space)})" for space in _SPACES)
    no_break_space = f"{dialect.character}({ord(NO_BREAK_SPACE)})"
    yield f"""_trimmed AS (
  SELECT *, replace(trim(written, {spaces}), {no_break_space}, ' ') AS bare
  {_cells_of("category")}
)"""
    yield """_unsigned AS (
  SELECT *, substr(bare, CASE WHEN substr(bare, 1, 1) IN ('+', '-') THEN 2 ELSE 1 END) AS digits FROM _trimmed
)"""
    yield "_decimal AS (SELECT *, ltrim(digits, '0123456789') AS fraction FROM _unsigned)"
    yield """_spellings AS MATERIALIZED (
  SELECT id, feature, type, written || '' AS written, number, CASE
    WHEN fraction <> digits AND length(bare) < 40 AND rtrim(fraction, '0123456789') IN ('', '.')
    THEN CASE WHEN substr(bare, 1, 1) = '-' THEN '-' ELSE '' END
      || coalesce(nullif(ltrim(substr(digits, 1, length(digits) - length(fraction)), '0'), ''), '0')
      || rtrim(rtrim(fraction, '0'), '.')
    WHEN lower(bare) = 'true' THEN '1' WHEN lower(bare) = 'false' THEN '0' ELSE bare
  END AS meaning FROM _decimal
)"""


_CATEGORY_VALUES = """SELECT id, cell.feature,
  CASE WHEN {is_double} THEN equal.value ELSE coalesce(spelt.value, meant.value) END, NULL
FROM _spellings AS cell
LEFT JOIN _categories AS spelt ON spelt.feature = cell.feature AND spelt.name = cell.written
LEFT JOIN _categories AS meant ON meant.feature = cell.feature AND meant.meaning = cell.meaning
LEFT JOIN _categories AS equal ON equal.feature = cell.feature AND equal.amount = cell.number"""

_TERM_VALUES = """SELECT id, feature, 1, NULL
FROM (
  SELECT id, col, {words} AS words
  FROM _columns WHERE col IN (SELECT col FROM _features WHERE kind = 'term')
) JOIN _features USING (col) WHERE contains(words, ' ' || term || ' ')"""


def _date_values(dialect: Dialect) -> str:
    parts = {"days": "seconds / 86400", **dialect.calendar}
    cases = "".join(f"  WHEN '{part}' THEN {value}\n" for part, value in parts.items())
    return f"""SELECT id, feature, CASE kind
{cases}END, written FROM (
  SELECT *,
    {dialect.seconds} AS seconds
  FROM _columns JOIN _features USING (col) WHERE kind NOT IN ('number', 'category', 'term')
)"""
