"""A table's columns, and the memory of what the training rows taught."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import asdict, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from brmslike import limits
from brmslike.design.columns import missing_in, numbers_as_levels, read_column
from brmslike.design.table import name_rows, require_column
from brmslike.design.values import Factor, Value, Vector, as_floats, is_boolean
from brmslike.errors import BrmslikeError, listing
from brmslike.formula.syntax import Call, Name, Node

_CONSTANTS = {"pi": math.pi, "T": True, "F": False}  # columns of these names win
_NO_COLUMNS = pd.DataFrame(index=[0])  # for expressions that are constants
_KINDS_OF_OPTION: dict[type, str] = {float: "a number", bool: "TRUE or FALSE", str: "text in quotes"}

type Memory = dict[str, Any]  # plain data only: it is written to saved fits


class Extras(NamedTuple):
    """What a formula can use beside the table."""

    data2: Mapping[str, pd.DataFrame | np.ndarray] = {}  # by name; a DataFrame has the user's own labels
    knots: Mapping[str, Sequence[float]] = {}  # by column
    drop_unused_levels: bool = True


class Frame(ABC):
    """A table's columns as the functions of a formula see them. `Scope` adds the evaluation of expressions.

    Levels, means, knots and the like are learnt into `memory` the first time they are needed.
    A scope on other rows that shares the memory codes them the same way.
    `whole` is the table before its incomplete rows were dropped.
    """

    def __init__(
        self,
        table: pd.DataFrame | None = None,
        memory: Memory | None = None,
        whole: pd.DataFrame | None = None,
        extras: Extras | None = None,
    ) -> None:
        self.table = _NO_COLUMNS if table is None else table
        self.whole = self.table if whole is None else whole
        self.memory: Memory = {} if memory is None else memory
        self.extras = extras or Extras()
        self.size = len(self.table)
        self._learns_from_whole = False
        self._columns: dict[str, np.ndarray | Factor] = {}

    def as_model_frame(self) -> Self:
        """The same rows, with functions such as mean() and scale() taught by all the rows that have their columns.

        R evaluates a term before it drops incomplete rows, and brms keeps those values for population-level terms,
        group-level terms and smooths. It evaluates everything else again on the rows that are left.
        """
        frame = copy(self)
        frame._learns_from_whole = True
        return frame

    def remember(self, topic: str, node: Node, learn: Callable[[], Any]) -> Any:
        key = f"{topic} {node}"
        if key not in self.memory:
            self.memory[key] = learn()
        return self.memory[key]

    def knows(self, topic: str, node: Node) -> bool:
        return f"{topic} {node}" in self.memory

    def learn_from_numbers(self, topic: str, call: Node, x: Node, learn: Callable[[np.ndarray], Any]) -> Any:
        """What a function of whole columns needs to know of its argument `x`."""

        def from_teaching_rows() -> Any:
            fitted, teacher = self.numbers(x), self._teacher(x)
            if teacher is self:
                return learn(fitted)
            values = np.broadcast_to(teacher.operand(x), teacher.size)
            return learn(values[np.abs(values) <= limits.MAGNITUDE])

        with pointing_at(call):
            return self.remember(self._taught(topic), call, from_teaching_rows)

    def learn_from_levels(self, topic: str, x: Node, learn: Callable[[Factor], Any]) -> Any:
        return self.remember(self._taught(topic), x, lambda: learn(self._teacher(x).factor(x, allow_gaps=True)))

    def _taught(self, topic: str) -> str:
        return topic if self._learns_from_whole else f"fitted {topic}"

    def _teacher(self, node: Node) -> Self:
        if not self._learns_from_whole or len(self.whole) == self.size:
            return self
        names = [name.name for name in columns_of(node, self.whole)]
        has_columns = ~np.any([missing_in(self.whole[name]) for name in names] or [np.zeros(len(self.whole))], axis=0)
        return type(self)(self.whole[names][has_columns], self.memory, self.whole, self.extras).as_model_frame()

    def basis[B](self, node: Node, kind: type[B], learn: Callable[[], Any]) -> B:
        """A remembered basis of the fitted rows, such as a smooth's."""
        with pointing_at(node):
            return kind(**self.remember("basis", node, lambda: asdict(learn())))

    def rows(self, mask: np.ndarray) -> str:
        return name_rows(self.table.index, mask)

    @abstractmethod
    def value(self, node: Node) -> Value: ...

    def on(self, table: pd.DataFrame) -> Self:
        """Other rows, coded as these are. What they teach is not remembered here."""
        return type(self)(table, copied(self.memory), None, self.extras)

    def column(self, node: Name) -> np.ndarray | Factor:
        if node.name in _CONSTANTS and not self.remember("is column", node, lambda: node.name in self.table):
            return np.asarray(_CONSTANTS[node.name])
        if node.name not in self._columns:
            require_column(self.table, node)
            column = self.table[node.name]
            if (missing := missing_in(column)).any():
                raise node.error(f"the column {node.name!r} has no value in {self.rows(missing)}.")
            self._columns[node.name] = self._as_in_training(node, column)
        return self._columns[node.name]

    def _as_in_training(self, node: Name, column: pd.Series) -> np.ndarray | Factor:
        """New rows may spell a level 1 or "1", and hold only some of the levels."""
        value = read_column(column)
        known = self.remember("column", node, lambda: _describe_column(self._with_dropped_rows(node, value)))
        if known["kind"] == "factor":
            factor = value if isinstance(value, Factor) else Factor.of(column)
            factor = factor.with_levels([*known["levels"], *factor.used_levels()])
            unseen = factor.levels[len(known["levels"]) :]
            note = _unseen_levels(node, unseen, known["levels"]) if unseen else ""
            return replace(factor, ordered=known["ordered"], doubt=known["doubt"], unseen=note)
        if isinstance(value, Factor):
            value = pd.to_numeric(pd.Series(value.labels()), errors="coerce").to_numpy(float)
            if np.isnan(value).any():
                raise node.error(f"the column {node.name!r} was {known['kind']} in the fit, but here it holds text.")
        if known["kind"] == "boolean" and not np.isin(value, (0, 1)).all():
            raise node.error(f"the column {node.name!r} was boolean in the fit, but here it holds other numbers.")
        return value.astype(bool if known["kind"] == "boolean" else float, copy=False)

    def _with_dropped_rows(self, node: Name, value: np.ndarray | Factor) -> np.ndarray | Factor:
        if not isinstance(value, Factor) or len(self.whole) == self.size:
            return value
        column = self.whole[node.name]
        whole = read_column(column[~missing_in(column)])
        return replace(whole, doubt=value.doubt) if isinstance(whole, Factor) else value

    def operand(self, node: Node) -> np.ndarray:
        """Floats, a single one or one for each row, unchecked."""
        return as_floats(node, self.value(node))

    def numbers(self, node: Node, *, allow_infinite: bool = False) -> np.ndarray:
        """One finite float for each row."""
        return self.checked(node, np.broadcast_to(self.operand(node), self.size), allow_infinite=allow_infinite)

    def numbers_with_gaps(self, node: Node) -> np.ndarray:
        """The same, with NaN in the rows that lack one of its columns."""
        names = columns_of(node, self.table)
        for name in names:
            require_column(self.table, name)
        has_all = ~np.any([np.zeros(self.size, dtype=bool), *(missing_in(self.table[x.name]) for x in names)], axis=0)
        values = np.full(self.size, np.nan)
        values[has_all] = type(self)(self.table[has_all], self.memory, self.whole, self.extras).numbers(node)
        return values

    def checked(self, node: Node, values: np.ndarray, *, allow_infinite: bool = False) -> np.ndarray:
        bad = np.isnan(values) if allow_infinite else ~(np.abs(values) <= limits.MAGNITUDE)
        if bad.any():
            state = "infinite" if np.isinf(values).any() else f"past the limit of {limits.MAGNITUDE:g} in size"
            if np.isnan(values).any():
                state, bad = "not defined (NaN)", np.isnan(values)
            rows = self.rows(bad.reshape(self.size, -1).any(axis=1))
            raise node.error(f"{node} is {state} in {rows}. Drop or mend these rows, or change the term.")
        return values

    def factor(self, node: Node, *, allow_gaps: bool = False) -> Factor:
        """Any expression read as levels. With `allow_gaps`, rows may have none."""
        value = self.value(node)
        if isinstance(node, Name) and isinstance(value, np.ndarray) and value.ndim and not is_boolean(value):
            is_rounded = self.memory[f"column {node}"].get("rounded", False)  # in fits saved in format 1
            return Factor.of(value) if is_rounded else numbers_as_levels(self.table[node.name])
        return value if allow_gaps and isinstance(value, Factor) else self.as_factor(node, value)

    def as_factor(self, node: Node, value: Value) -> Factor:
        """A value read as levels, with one for every row."""
        if isinstance(value, Factor):
            if (value.codes < 0).any():
                raise node.error(f"{node} has no level for {self.rows(value.codes < 0)}. Widen its levels or breaks.")
            return value
        values = np.broadcast_to(as_floats(node, value), self.size)
        if (undefined := np.isnan(values)).any():
            raise node.error(f"{node} is not defined in {self.rows(undefined)}.")
        return Factor.of(values.astype(bool)) if is_boolean(value) else replace(Factor.of(values), computed=True)

    def on_training_levels(self, node: Node, factor: Factor) -> Factor:
        """The factor on the levels that the training rows had. Any other level is refused."""
        factor = self.as_factor(node, factor)
        learn = factor.used_levels if self.extras.drop_unused_levels else lambda: list(factor.levels)
        return self.on_levels(node, factor, self.remember("levels", node, learn))

    def on_levels(self, node: Node, factor: Factor, levels: list[str]) -> Factor:
        recoded = factor.with_levels(levels)
        if (recoded.codes < 0).any():
            raise node.error(_unseen_levels(node, dict.fromkeys(factor.labels()[recoded.codes < 0]), levels))
        return recoded

    def constant(self, node: Node) -> Any:
        """A number, boolean or string, or a list of them, that does not vary by row."""
        value = self.value(node)
        if isinstance(value, np.ndarray) and value.ndim == 0 and not np.isnan(value):
            return value.item()
        if isinstance(value, Vector | str):
            return list(value.items) if isinstance(value, Vector) else value
        raise node.error('expected a constant here, such as 3, TRUE or "a".')

    def option(self, arguments: dict[str, Node], name: str, kind: type, default: Any = None) -> Any:
        """A call's constant argument, checked to be a float, bool, str or list."""
        if name not in arguments:
            return default
        value = self.constant(arguments[name])
        if kind is list and not isinstance(value, list):
            return [value]
        if not isinstance(value, kind):
            raise arguments[name].error(f"{name} must be {_KINDS_OF_OPTION[kind]}.")
        return value

    def number_list(self, arguments: dict[str, Node], name: str) -> np.ndarray | None:
        items = self.option(arguments, name, list)
        if items is not None and not all(isinstance(item, float) for item in items):
            raise arguments[name].error(f"{name} must hold numbers.")
        return None if items is None else np.array(items, dtype=float)


def copied(memory: Memory) -> Memory:
    """A response that is fitted to a subset of the rows has a memory of its own inside the model's."""
    return {key: dict(value) if isinstance(value, dict) else value for key, value in memory.items()}


def columns_of(node: Node, table: pd.DataFrame) -> list[Name]:
    """The columns that an expression reads."""
    return [name for name in dict.fromkeys(_variables(node)) if name.name in table or name.name not in _CONSTANTS]


def _variables(node: Node) -> list[Name]:
    if isinstance(node, Name):
        return [node]
    if isinstance(node, Call) and node.function == "C":  # its second argument names contrasts
        return _variables(node.bind("object", "contr")["object"])
    return [name for child in node.children for name in _variables(child)]


def _unseen_levels(node: Node, unseen: Iterable[str], known: Iterable[str]) -> str:
    return f"{node} has levels that the fit never saw: {listing(unseen)}. It knows {listing(known)}."


def _describe_column(value: np.ndarray | Factor) -> dict[str, Any]:
    """Levels that no row has are kept: they have their place in the order, which as.numeric() and `<` go by."""
    if not isinstance(value, Factor):
        return {"kind": "boolean" if value.dtype == bool else "numeric"}
    return {"kind": "factor", "levels": list(value.levels), "ordered": value.ordered, "doubt": value.doubt}


@contextmanager
def pointing_at(node: Node) -> Iterator[None]:
    """Give a place in the text to errors that have none."""
    try:
        yield
    except BrmslikeError as error:
        raise (error if "\n" in str(error) else node.error(str(error))) from None
