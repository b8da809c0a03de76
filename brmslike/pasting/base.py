"""The few functions of base R that make constants and small tables."""

import math
from typing import Any

import numpy as np
import pandas as pd

from brmslike import limits
from brmslike.design.table import as_table
from brmslike.formula.syntax import Call, Node
from brmslike.pasting.matching import match
from brmslike.pasting.priors import combine_priors
from brmslike.pasting.values import (
    Language,
    PriorSet,
    RList,
    as_text,
    elements,
    is_na,
    is_table,
    is_vector,
    require_short,
    to_python,
    vector,
)
from brmslike.pasting.workspace import Function, Workspace, plain_text


def _list(space: Workspace, call: Call) -> RList:
    made = RList(call.keywords, tuple(map(space.value, call.arguments)))
    if made.depth > limits.NESTING:
        raise call.error(f"the list is nested more than {limits.NESTING} deep, which is the limit.")
    return made


def _combine(space: Workspace, call: Call) -> Any:
    given = _list(space, call)
    if any(isinstance(item, PriorSet) for item in given.items):
        return combine_priors(call, given)
    if not any(given.names) and all(x is None or is_vector(x) or hasattr(x, "ndim") for x in given.items):
        return vector(call, [x for item in given.items for x in elements(call, item)])
    lists = [
        item if isinstance(item, RList) else RList((name,), (item,))
        for name, item in zip(given.names, given.items, strict=True)
        if item is not None
    ]
    return RList(tuple(name for x in lists for name in x.names), tuple(item for x in lists for item in x.items))


def _counts(space: Workspace, node: Node) -> list[int]:
    counts = space.elements(node)
    if not counts or not all(isinstance(x, float) and 0 <= x < math.inf for x in counts):
        raise node.error("expected counts here.")
    require_short(node, sum(counts))
    return list(map(int, counts))


def _repeat(space: Workspace, call: Call) -> Any:
    given = match(call, "x times length.out each", required=1).named
    items = list(space.elements(given["x"]))
    if "each" in given:
        each = _counts(space, given["each"])[0]
        require_short(call, len(items) * each)
        items = [item for item in items for _ in range(each)]
    if "length.out" in given and items:
        return vector(call, [items[i % len(items)] for i in range(_counts(space, given["length.out"])[0])])
    times = _counts(space, given["times"]) if "times" in given else [1]
    if len(times) == 1:
        require_short(call, len(items) * times[0])
        return vector(call, items * times[0])
    if len(times) != len(items):
        raise given["times"].error("times takes one count, or one for each value.")
    return vector(call, [item for item, count in zip(items, times, strict=True) for _ in range(count)])


def _sequence(space: Workspace, call: Call) -> Any:
    given = match(call, "from to by length.out", required=2).named
    first, last = (space.option(given, name, float, math.nan) for name in ("from", "to"))
    step = space.option(given, "by", float, math.copysign(1, last - first))
    if not (math.isfinite(last - first) and 0 < abs(step) < math.inf and (last - first) / step >= 0):
        raise call.error("seq() needs finite ends, and a step that leads from one to the other.")
    if "length.out" in given:
        if "by" in given:
            raise call.error("seq() takes by or length.out, not both.")
        return vector(call, np.linspace(first, last, _counts(space, given["length.out"])[0]).tolist())
    require_short(call, (last - first) / step)
    return vector(call, [first + i * step for i in range(int((last - first) / step + 1e-10) + 1)])


def _paste(space: Workspace, call: Call) -> Any:
    named, dots = match(call, "... collapse" if call.function == "paste0" else "... sep collapse")
    separator = space.option(named, "sep", str, "" if call.function == "paste0" else " ")
    collapse = space.option(named, "collapse", str)
    parts = [items for _, node in dots if (items := space.elements(node))]
    texts = []
    for i in range(max(map(len, parts), default=0)):
        pieces = [as_text(items[i % len(items)]) for items in parts]
        space.spend(call, sum(map(len, pieces)) + len(pieces) * (1 + len(separator)) + len(collapse or ""))
        texts.append(separator.join(pieces))
    return vector(call, texts) if collapse is None else collapse.join(texts)


def _factor(space: Workspace, call: Call) -> pd.Categorical:
    given = match(call, "x levels labels exclude ordered", required=1).named
    for name in given.keys() & {"labels", "exclude"}:
        raise given[name].error(f"factor({name}=) is not supported here. Make the table in Python.")
    items = space.elements(given["x"])
    if "levels" in given:
        levels = list(dict.fromkeys(space.elements(given["levels"])))
    else:  # R sorts text without regard to case
        levels = sorted({x for x in items if not is_na(x)}, key=lambda x: x.lower() if isinstance(x, str) else x)
    labels = list(dict.fromkeys(as_text(level) for level in levels if not is_na(level)))
    codes = pd.Index(labels).get_indexer([as_text(item) for item in items])
    is_ordered = space.option(given, "ordered", bool, call.function == "ordered")
    return pd.Categorical.from_codes(codes, pd.Index(labels), ordered=is_ordered)


def table_of(node: Node, value: Any) -> Any:
    """A list of columns as a table, in which a single value is repeated for every row."""
    if not isinstance(value, RList):
        return value
    columns = to_python(node, value)
    if not isinstance(columns, dict):
        raise node.error("each column needs a name, as in data.frame(y = c(1, 2)).")
    for name, item in zip(value.names, value.items, strict=True):
        if not (is_vector(item) or getattr(item, "ndim", 0) == 1):
            raise node.error(f"the column {name!r} must be a vector of numbers or text.")
        if isinstance(item, pd.Series):
            columns[name] = item.reset_index(drop=True)  # R joins columns by position
    return as_table(columns)


def _data_frame(space: Workspace, call: Call) -> Any:
    given = _list(space, call)
    if given.names == ("",) and (is_table(given.items[0]) or isinstance(given.items[0], RList)):
        return table_of(call, given.items[0])
    columns = [
        (name or str(node), item)
        for name, item, node in zip(given.names, given.items, call.arguments, strict=True)
        if name != "stringsAsFactors"
    ]
    table = table_of(call, RList(tuple(name for name, _ in columns), tuple(item for _, item in columns)))
    space.spend(call, min(len(table), limits.LISTED_VALUES) * len(columns))
    return table


def _quote(space: Workspace, call: Call) -> Language:
    return Language(plain_text(match(call, "expr", required=1).named["expr"]))


FUNCTIONS: dict[str, Function] = {
    "c": _combine,
    "list": _list,
    "rep": _repeat,
    "seq": _sequence,
    "quote": _quote,
    **dict.fromkeys(["paste", "paste0"], _paste),
    **dict.fromkeys(["factor", "ordered"], _factor),
    **dict.fromkeys(["data.frame", "tibble", "as.data.frame", "as_tibble"], _data_frame),
}
