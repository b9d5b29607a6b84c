"""Free text as terms: lower-cased words, and pairs of neighbouring words."""

import numpy as np
import pyarrow as pa

from .arrow import pc
from .limits import MAX_TERMS

_BETWEEN_WORDS = r"[^\pL\pN\pM]+"
_MIN_DOCUMENTS = 2  # a term seen once can only memorise its row


def _occurrences(documents: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Every occurrence of a term: its document's number, and the term."""
    pieces = pc.split_pattern_regex(pc.utf8_lower(documents), _BETWEEN_WORDS)
    words = pieces.flatten()
    is_word = pc.not_equal(words, "")
    words, rows = words.filter(is_word), pc.list_parent_indices(pieces).filter(is_word).to_numpy()
    pairs = pc.binary_join_element_wise(words[:-1], words[1:], pa.scalar(" ", words.type))
    is_pair = rows[:-1] == rows[1:]
    return np.concatenate([rows, rows[1:][is_pair]]), pa.concat_arrays([words, pairs.filter(is_pair)])


def distinct_pairs(rows: np.ndarray, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct (row, term) pairs, sorted."""
    keys = np.sort(rows.astype(np.int64) << 32 | terms)
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return keys >> 32, (keys & 0xFFFFFFFF).astype(np.int32)


def choose_terms(documents: pa.Array, copies: np.ndarray) -> tuple[str, ...]:
    """The terms found in most documents, sorted. Ties go to the term that sorts first."""
    rows, terms = _occurrences(documents)
    coded = terms.dictionary_encode()
    rows, codes = distinct_pairs(rows, coded.indices.to_numpy())
    frequency = np.bincount(codes, weights=copies[rows], minlength=len(coded.dictionary))
    table = pa.table({"term": coded.dictionary, "frequency": frequency}).filter(frequency >= _MIN_DOCUMENTS)
    commonest = table.sort_by([("frequency", "descending"), ("term", "ascending")])[:MAX_TERMS]
    return tuple(sorted(commonest["term"].to_pylist()))


def find_terms(documents: pa.Array, vocabulary: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Each occurrence of a term of the vocabulary: its row, and its place in the vocabulary."""
    rows, terms = _occurrences(documents)
    places = pc.index_in(terms, vocabulary).fill_null(-1).to_numpy()
    return rows[places >= 0], places[places >= 0]
