"""Evaluating a formula's expressions on a table, and remembering what the training rows taught."""

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from brmslike.design import arithmetic, unsupported
from brmslike.design.columns import missing_in, read_column, warn_of_near_duplicates
from brmslike.design.table import name_rows, require_column
from brmslike.design.transforms import TRANSFORMS
from brmslike.design.values import Factor, Matrix, Value, Vector, label_of
from brmslike.errors import BrmslikeError, listing, suggestion
from brmslike.formula.syntax import Brackets, Call, Chain, Logical, Name, Node, Number, Text, Unary

_MATH = arithmetic.NumPyMath()
_CONSTANTS = {"pi": math.pi, "T": True, "F": False}  # columns of these names win
_MOST_IN_SEQUENCE = 10_000

type Memory = dict[str, Any]  # plain data only: it is written to saved fits


class Scope:
    """A table's rows as a formula sees them.

    Levels, means, knots and the like are learnt into `memory` the first time they are needed.
    A scope on other rows that shares the memory codes them the same way.
    """

    def __init__(self, table: pd.DataFrame | None = None, memory: Memory | None = None) -> None:
        self.table = pd.DataFrame(index=[0]) if table is None else table
        self.memory: Memory = {} if memory is None else memory
        self.size = len(self.table)
        self._columns: dict[str, np.ndarray | Factor] = {}

    def remember(self, topic: str, node: Node, learn: Callable[[], Any]) -> Any:
        key = f"{topic} {node}"
        if key not in self.memory:
            self.memory[key] = learn()
        return self.memory[key]

    def basis[B](self, node: Node, kind: type[B], learn: Callable[[], Any], topic: str = "basis") -> B:
        """A remembered basis, such as a spline's."""
        try:
            return kind(**self.remember(topic, node, lambda: asdict(learn())))
        except BrmslikeError as error:
            raise (error if "\n" in str(error) else node.error(str(error))) from None

    def rows(self, mask: np.ndarray) -> str:
        return name_rows(self.table.index, mask)

    def value(self, node: Node) -> Value:
        with np.errstate(all="ignore"):  # what is not finite is reported by row, where it is used
            return self._value(node)

    def _value(self, node: Node) -> Value:
        match node:
            case Number() | Logical():
                return np.asarray(node.value)
            case Text():
                return node.value
            case Name():
                return self._column(node)
            case Brackets():
                return self._value(node.inner)
            case Unary() if node.operator in arithmetic.UNARY_OPERATORS:
                return np.asarray(arithmetic.UNARY_OPERATORS[node.operator](_MATH, self.operand(node.operand)))
            case Chain():
                result = self._value(node.operands[0])
                for operator, operand in node.steps():
                    result = self._operate(node, operator, result, operand)
                return result
            case Call() if node.function in TRANSFORMS:
                return TRANSFORMS[node.function](self, node)
            case Call() if node.function in arithmetic.FUNCTIONS:
                arguments = map(self.operand, arithmetic.function_arguments(node))
                return np.asarray(arithmetic.FUNCTIONS[node.function][2](_MATH, *arguments))
            case Call():
                raise unsupported.refuse_call(node, [*TRANSFORMS, *arithmetic.FUNCTIONS])
        raise node.error("this is not an expression.")

    def _column(self, node: Name) -> np.ndarray | Factor:
        if node.name in _CONSTANTS and not self.remember("is column", node, lambda: node.name in self.table):
            return np.asarray(_CONSTANTS[node.name])
        if node.name not in self._columns:
            require_column(self.table, node)
            column = self.table[node.name]
            if (missing := missing_in(column)).any():
                raise node.error(f"the column {node.name!r} has no value in {self.rows(missing)}.")
            self._columns[node.name] = self._as_in_training(node, read_column(column))
        return self._columns[node.name]

    def _as_in_training(self, node: Name, value: np.ndarray | Factor) -> np.ndarray | Factor:
        """New rows may spell a level 1 or "1", and hold only some of the levels."""
        known = self.remember("column", node, lambda: _describe_column(node.name, value))
        if known["kind"] == "factor":
            factor = value if isinstance(value, Factor) else Factor.of(value)
            levels = list(dict.fromkeys([*known["levels"], *factor.used_levels()]))
            return Factor(factor.with_levels(levels).codes, tuple(levels), known["ordered"], doubt=known["doubt"])
        if isinstance(value, Factor):
            numbers = pd.to_numeric(pd.Series(value.labels()), errors="coerce").to_numpy(float)
            if np.isnan(numbers).any():
                raise node.error(f"the column {node.name!r} was {known['kind']} in the fit, but here it holds text.")
        else:
            numbers = value
        if known["kind"] == "boolean" and not np.isin(numbers, (0, 1)).all():
            raise node.error(f"the column {node.name!r} was boolean in the fit, but here it holds other numbers.")
        return numbers.astype(bool if known["kind"] == "boolean" else float, copy=False)

    def _operate(self, node: Chain, operator: str, left: Value, operand: Node) -> Value:
        right = self._value(operand)
        if operator == ":":
            first, last = self._single_number(node, left), self._single_number(node, right)
            if not abs(last - first) < _MOST_IN_SEQUENCE:
                raise node.error("this sequence is too long.")
            return Vector(tuple(first + math.copysign(i, last - first) for i in range(int(abs(last - first)) + 1)))
        if operator == "%in%":
            items = right.items if isinstance(right, Vector) else (self.constant(operand),)
            factor = self._to_factor(node, left)
            return np.isin(factor.codes, [i for i, level in enumerate(factor.levels) if level in map(label_of, items)])
        if isinstance(right, Factor) and not isinstance(left, Factor):
            right, left = self._comparable(node, operator, right, left)
        elif isinstance(left, Factor):
            left, right = self._comparable(node, operator, left, right)
        a, b = self._to_operand(node, left), self._to_operand(node, right)
        result = np.asarray(arithmetic.OPERATORS[operator](_MATH, a, b))
        if result.dtype == bool and (undefined := np.isnan(a) | np.isnan(b)).any():
            raise node.error(f"{node} is not defined in {self.rows(undefined)}.")
        return result

    def _comparable(self, node: Node, operator: str, factor: Factor, other: Value) -> tuple[np.ndarray, np.ndarray]:
        """A factor and what it is compared with, as codes on the same levels."""
        if operator not in ("==", "!=") and not (factor.ordered and operator in ("<", ">", "<=", ">=")):
            raise node.error(factor.doubt or f"{operator} needs numbers, not a factor or text.")
        if isinstance(other, Factor):
            return factor.codes, other.with_levels(factor.levels).codes
        if isinstance(other, np.ndarray) and other.ndim:
            return factor.codes, Factor.of(other).with_levels(factor.levels).codes
        level = other if isinstance(other, str) else label_of(self._single_number(node, other))
        if level not in factor.levels:
            raise node.error(f"there is no level {level!r}.{suggestion(level, factor.levels)}")
        return factor.codes, np.asarray(factor.levels.index(level))

    def _single_number(self, node: Node, value: Value) -> float:
        if not (isinstance(value, np.ndarray) and value.ndim == 0):
            raise node.error("expected a single number here.")
        return float(value)

    def _to_operand(self, node: Node, value: Value) -> np.ndarray:
        if isinstance(value, Matrix) and value.values.shape[1] == 1:
            return value.values[:, 0]
        if not isinstance(value, np.ndarray):
            doubt = value.doubt if isinstance(value, Factor) else ""
            kind = {Factor: "a factor or text", Matrix: "several columns", Vector: "a list", str: "text"}[type(value)]
            raise node.error(doubt or f"expected numbers here, not {kind}.")
        return value.astype(float, copy=False)

    def _to_factor(self, node: Node, value: Value) -> Factor:
        if isinstance(value, Factor):
            return value
        values = np.broadcast_to(self._to_operand(node, value), self.size)
        if (undefined := np.isnan(values)).any():
            raise node.error(f"{node} is not defined in {self.rows(undefined)}.")
        return Factor.of(values.astype(bool) if isinstance(value, np.ndarray) and value.dtype == bool else values)

    def operand(self, node: Node) -> np.ndarray:
        """Floats, a single one or one for each row, unchecked."""
        return self._to_operand(node, self.value(node))

    def numbers(self, node: Node, *, allow_infinite: bool = False) -> np.ndarray:
        """One finite float for each row."""
        return self.checked(node, np.broadcast_to(self.operand(node), self.size), allow_infinite=allow_infinite)

    def checked(self, node: Node, values: np.ndarray, *, allow_infinite: bool = False) -> np.ndarray:
        bad = np.isnan(values) if allow_infinite else ~np.isfinite(values)
        if bad.any():
            state = "not defined (NaN)" if np.isnan(values).any() else "infinite"
            rows = self.rows(bad.reshape(self.size, -1).any(axis=1))
            raise node.error(f"{node} is {state} in {rows}. Drop or mend these rows, or change the term.")
        return values

    def factor(self, node: Node) -> Factor:
        """Any column read as levels."""
        return self._to_factor(node, self.value(node))

    def on_training_levels(self, node: Node, factor: Factor, *, keep_unused: bool = False) -> Factor:
        """The factor on the levels that the training rows had. Any other level is refused."""
        if (factor.codes < 0).any():
            raise node.error(f"{node} has no level for {self.rows(factor.codes < 0)}.")
        levels = self.remember("levels", node, lambda: list(factor.levels) if keep_unused else factor.used_levels())
        recoded = factor.with_levels(levels)
        if (recoded.codes < 0).any():
            unseen = listing(dict.fromkeys(factor.labels()[recoded.codes < 0]))
            raise node.error(f"{node} has levels that the fit never saw: {unseen}. It knows {listing(levels)}.")
        return recoded

    def constant(self, node: Node) -> Any:
        """A number, boolean or string, or a list of them, that does not vary by row."""
        value = self.value(node)
        if isinstance(value, np.ndarray) and value.ndim == 0 and not np.isnan(value):
            return value.item()
        if isinstance(value, Vector | str):
            return list(value.items) if isinstance(value, Vector) else value
        raise node.error('expected a constant here, such as 3, TRUE or "a".')

    def option[T](self, arguments: dict[str, Node], name: str, kind: type[T], default: Any = None) -> Any:
        """A call's constant argument, checked to be a float, bool, str or list."""
        if name not in arguments:
            return default
        value = self.constant(arguments[name])
        if kind is list and not isinstance(value, list):
            return [value]
        if not isinstance(value, kind):
            wanted = {float: "a number", bool: "TRUE or FALSE", str: "text in quotes"}[kind]  # type: ignore[index]
            raise arguments[name].error(f"{name} must be {wanted}.")
        return value

    def number_list(self, arguments: dict[str, Node], name: str) -> np.ndarray | None:
        items = self.option(arguments, name, list)
        if items is not None and not all(isinstance(item, float) for item in items):
            raise arguments[name].error(f"{name} must hold numbers.")
        return None if items is None else np.array(items, dtype=float)


def columns_of(node: Node, table: pd.DataFrame) -> list[Name]:
    """The columns that an expression reads."""
    not_columns = {id(part.bind("object", "contr").get("contr")) for part in node.walk() if _sets_contrasts(part)}  # type: ignore[attr-defined]
    names = dict.fromkeys(part for part in node.walk() if isinstance(part, Name) and id(part) not in not_columns)
    return [name for name in names if name.name in table or name.name not in _CONSTANTS]


def _sets_contrasts(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "C"


def _describe_column(name: str, value: np.ndarray | Factor) -> dict[str, Any]:
    if not isinstance(value, Factor):
        return {"kind": "boolean" if value.dtype == bool else "numeric"}
    used = value.used_levels()
    warn_of_near_duplicates(name, used)
    # Unused levels of an ordered factor still have their place in its order.
    levels = list(value.levels) if value.ordered else used
    return {"kind": "factor", "levels": levels, "ordered": value.ordered, "doubt": value.doubt}
