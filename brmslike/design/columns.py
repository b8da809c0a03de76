"""Reading one column as numbers, booleans or a factor, and noticing text that is not meant as a factor."""

import re
from dataclasses import replace
from decimal import Decimal
from itertools import compress

import numpy as np
import pandas as pd
from pandas.api import types

from brmslike.design.values import EXACT_FLOATS, Factor, label_of
from brmslike.errors import BrmslikeError, listing

_DIGITS = r"[-+\u2212(]?(?:\d[\d.,'\s]*|[.,]\d+)(?:[eE][-+]?\d+)?[-)]?"
_NUMBER = re.compile(rf"'?\s*{_DIGITS}")
_QUANTITY = re.compile(rf"[-(<>~']?(?:[$€£¥]|[A-Z]{{3}}\s)?\s*{_DIGITS}\s*(?:[^\W\d]|[%°/$€£¥])*\.?")
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?:\d{{1,4}}([-/. ])(?:\d\d?|{_MONTH})\1\d{{1,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[ T]\d.*)?"
    r"|\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?"
)
_LEVELS_JUDGED = 1000  # at even steps from the commonest to the rarest

_LONGEST_NUMBER = 40
_MOST_DOSES = 10  # "10 mg" and "20 mg" are levels; many such values are measurements
_FEWEST_MEASUREMENTS = 4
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
        return replace(factor.with_levels(declared), doubt=_doubt_of_categories(column))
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


def _doubt_of_categories(column: pd.Series) -> str:
    """Why a Categorical is ambiguous: SPSS and Stata files give one for measurements that have any labelled value.

    Years or ids that were made categories on purpose are whole numbers throughout, and each comes several times.
    """
    used = column.cat.remove_unused_categories().cat.categories
    judged = used[:: max(1, len(used) // _LEVELS_JUDGED)].tolist()
    numbers = [item for item in judged if _NUMBER.fullmatch(label_of(item)[:_LONGEST_NUMBER])]
    if len(numbers) <= len(judged) / 2 or len(used) <= min(_MOST_DOSES, len(column) / 2):
        return ""
    has_fractions = not all(label_of(item).strip("+- ").isdigit() for item in numbers)
    if len(used) <= _MOST_DOSES:
        is_measured = has_fractions and len(used) > _FEWEST_MEASUREMENTS
    else:
        is_measured = (
            has_fractions
            or len(numbers) < len(judged)
            or isinstance(numbers[0], float)
            or len(used) > len(column) / 2
            or (column.cat.ordered and len(used) > 2 * _MOST_DOSES)
        )
    if not is_measured:
        return ""
    return (
        f"the column {column.name!r} is a Categorical of {len(used):,} numbers, such as {listing(numbers[:3])}, and "
        "each would be a level. If they are measurements, convert it (pandas.to_numeric, or "
        "convert_categoricals=False of read_spss and read_stata). If they are levels, wrap it in factor()."
    )


def numbers_as_levels(column: pd.Series) -> Factor:
    """A column of numbers read as levels, with every digit of a long id kept."""
    if column.dtype.kind == "f":
        values = column.to_numpy(float)
        if (np.isfinite(values) & (np.abs(values) >= EXACT_FLOATS)).any():
            raise BrmslikeError(
                f"the column {column.name!r} holds floats too long to keep their last digits, so different levels may "
                f"have become one. Read it as text, as with dtype={{{column.name!r}: str}} in read_csv."
            )
        return Factor.of(values)
    if column.dtype.kind in "iu":
        return Factor.of(column)
    codes, distinct = _factorize(column)
    exact = Factor.of(np.array([Decimal(item) if isinstance(item, str) else item for item in distinct], dtype=object))
    return replace(exact, codes=exact.codes[codes])
