"""Reading one column as numbers, booleans or a factor, and noticing text that is not meant as a factor."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd
from pandas.api import types

from brmslike.design.values import Factor, label_of
from brmslike.errors import BrmslikeError, listing, warn

_DIGITS = r"[-+\u2212(]?(?:\d[\d.,'\s]*|[.,]\d+)(?:[eE][-+]?\d+)?[-)]?"
_NUMBER = re.compile(rf"'?\s*{_DIGITS}")
_QUANTITY = re.compile(rf"[-(<>~']?(?:[$€£¥]|[A-Z]{{3}}\s)?\s*{_DIGITS}\s*(?:[^\W\d]|[%°/$€£¥])*\.?")
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?:\d{{1,4}}([-/. ])(?:\d\d?|{_MONTH})\1\d{{1,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[ T]\d.*)?"
    r"|\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?"
)
_LEVELS_JUDGED = 1000  # at even steps from the commonest to the rarest
_INVISIBLE = re.compile(r"[\x00\xad\u200b-\u200f\u2060\ufeff]")
_LONGEST_NUMBER = 40
_MOST_DOSES = 10  # "10 mg" and "20 mg" are levels; many such values are measurements
_NUMERIC_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_TIME_KINDS = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"}


def missing_in(column: pd.Series) -> np.ndarray:
    """Missing values, blank text included."""
    if column.dtype.kind == "f":  # Arrow tells NaN from null
        return np.isnan(column.to_numpy(float, na_value=np.nan))
    missing = column.isna().to_numpy(bool)
    if column.dtype.kind in "OU":
        codes, distinct = _factorize(column)
        blank = np.array([isinstance(item, str) and not item.strip() for item in distinct] + [False])
        missing = missing | blank[codes]
    return missing


def _factorize(column: pd.Series) -> tuple[np.ndarray, list[object]]:
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError) as error:
        raise BrmslikeError(f"the column {column.name!r} holds lists or other objects, not single values.") from error
    return codes, distinct.tolist()


def read_column(column: pd.Series) -> np.ndarray | Factor:
    """A column with no missing values, as floats, booleans or a factor."""
    if isinstance(column.dtype, pd.ArrowDtype) and str(column.dtype).startswith("dictionary"):
        column = pd.Series(column.array.__arrow_array__().to_pandas(), name=column.name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        declared = tuple(map(label_of, column.cat.categories))
        factor = Factor(column.cat.codes.to_numpy(np.int64), declared, bool(column.cat.ordered))
        return factor.with_levels(declared)
    kind = types.infer_dtype(column)
    if kind == "boolean":
        return column.to_numpy(bool)
    if kind in _NUMERIC_KINDS:
        try:
            return column.to_numpy(float)
        except OverflowError:
            raise BrmslikeError(f"the column {column.name!r} holds numbers too large to work with.") from None
    if kind == "complex":
        raise BrmslikeError(f"the column {column.name!r} holds complex numbers.")
    factor = Factor.of(column)
    return replace(factor, doubt=_dates(column.name) if kind in _TIME_KINDS else _doubt(column.name, factor))


def _dates(name: object) -> str:
    return (
        f"the column {name!r} holds dates or times. Turn them into numbers, such as days since the first, "
        "or wrap the column in factor() to give each its own level."
    )


def _doubt(name: object, factor: Factor) -> str:
    """Why text is ambiguous, if most of its rows or of its values read as dates or numbers."""
    counts = np.bincount(factor.codes, minlength=len(factor.levels))
    judged = np.argsort(-counts, kind="stable")[:: max(1, len(counts) // _LEVELS_JUDGED)]
    levels, counts = [factor.levels[i] for i in judged], counts[judged]
    texts = [level.strip() for level in levels]

    def matches(pattern: re.Pattern[str]) -> np.ndarray:
        return np.array([len(text) <= _LONGEST_NUMBER and bool(pattern.fullmatch(text)) for text in texts])

    def mostly(found: np.ndarray) -> bool:
        return bool(counts[found].sum() > counts.sum() / 2 or found.mean() > 0.5)

    if mostly(matches(_DATE)):
        return _dates(name)
    is_varied = len(texts) > min(_MOST_DOSES, counts.sum() / 2)
    if not (mostly(matches(_NUMBER)) or (is_varied and mostly(matches(_QUANTITY)))):
        return ""
    is_unreadable = pd.to_numeric(pd.Series(texts), errors="coerce").isna()
    examples = listing((list(compress(levels, is_unreadable)) or levels)[:3])
    return (
        f"the column {name!r} holds numbers as text, such as {examples}. Convert it (pandas.to_numeric, or "
        "decimal=, thousands= and na_values= of read_csv), or wrap it in factor() if the values are levels."
    )


def warn_of_near_duplicates(name: str, levels: list[str]) -> None:
    spellings = defaultdict(list)
    for level in levels:
        spellings[_as_it_reads(level)].append(level)
    if alike := [level for group in spellings.values() if len(group) > 1 for level in group]:
        warn(
            f"the column {name!r} has levels that differ only in case or spaces, a final full stop or their encoding, "
            f"and are kept apart: {listing(alike)}. If they are one level, spell them alike."
        )


def _as_it_reads(level: str) -> str:
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFKC", level))
    return " ".join(visible.split()).casefold().removesuffix(".")
