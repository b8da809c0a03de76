"""The names of a script, and the values of its expressions."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from brmslike import limits
from brmslike.design import arithmetic
from brmslike.errors import BrmslikeError, suggestion
from brmslike.families.catalogue import FAMILIES, UNSUPPORTED
from brmslike.formula.syntax import (
    Brackets,
    Call,
    Chain,
    Logical,
    Name,
    Node,
    Number,
    Text,
    Unary,
    is_chain,
    with_children,
)
from brmslike.pasting.script import Member, is_pipe, without_pipes
from brmslike.pasting.values import (
    NA,
    FamilyCall,
    Language,
    RList,
    as_node,
    column_names,
    elements,
    from_python,
    is_table,
    is_vector,
    require_short,
    size_of,
    vector,
)

type Function = Callable[[Workspace, Call], Any]

WORK = 10 * limits.TEXT_LENGTH  # values and characters that one script may make, however often it reuses a name
_CONSTANTS = {"T": True, "F": False, "NULL": None, "pi": math.pi} | dict.fromkeys(
    ["NA", "NaN", "NA_real_", "NA_integer_", "NA_character_"], NA
)
_MATH = arithmetic.NumPyMath()
_STAN_CODE = "Stan code is not supported, as brmslike does not use Stan."
_REFUSALS = {
    "stanvar": _STAN_CODE,
    "custom_family": f"{_STAN_CODE} Make the family with brmslike.custom_family(), and pass it in objects.",
    "update": "update() is not supported in pasted code. Call the update() method of the fit.",
    "brm": "the call of brm() must be the last statement, and the only one that fits a model.",
}


def is_family_name(name: str) -> bool:
    return any(name.lower() in names for names in (FAMILIES, UNSUPPORTED, ("mixture", "brmsfamily")))


@contextmanager
def blaming(node: Node) -> Iterator[None]:
    """Errors from outside the script get a pointer into it."""
    try:
        yield
    except BrmslikeError as error:
        if str(error).startswith("in line "):
            raise
        raise node.error(str(error).partition("\n")[0]) from None


class Workspace:
    """`functions` are all that a script can call. Each is handed its call, and evaluates what it needs of it."""

    def __init__(
        self, objects: Mapping[str, Any], functions: Mapping[str, Function], add: Callable[[Node, Any, Any], Any]
    ) -> None:
        self.names = {name: from_python(value) for name, value in objects.items()}
        self.functions = functions
        self.add = add  # what + does to anything but numbers
        self.work = 0

    def value(self, node: Node) -> Any:
        with blaming(node):
            return self.counted(node, self._value(node))

    def counted(self, node: Node, value: Any) -> Any:
        self.spend(node, size_of(value))
        return value

    def spend(self, node: Node, work: int) -> None:
        self.work += work
        if self.work > WORK:
            raise node.error(f"the code makes more than {WORK:,} values and characters, which is the limit.")

    def elements(self, node: Node) -> tuple[Any, ...]:
        return elements(node, self.value(node))

    def option(self, given: Mapping[str, Node], name: str, kind: type, default: Any = None) -> Any:
        """One text or logical, where the argument is given and is not NULL."""
        value = self.value(given[name]) if name in given else None
        if kind is bool and isinstance(value, float) and value in (0, 1):
            return bool(value)
        if not (value is None or isinstance(value, kind)):
            wanted = {bool: "TRUE or FALSE", str: "one text in quotes", float: "one number"}[kind]
            raise given[name].error(f"{name} takes {wanted}.")
        return default if value is None else value

    def filled_in(self, node: Node, except_for: Collection[str] = ()) -> Node:
        """With the constants that its names stand for."""
        if not isinstance(node, Name):
            return with_children(node, lambda child: self.filled_in(child, except_for))
        if node.name in except_for or node.name not in self.names:
            return node
        constant = as_node(node, self.names[node.name]) or node
        self.spend(node, len(str(constant)))
        return constant

    def _value(self, node: Node) -> Any:
        match node:
            case Number() | Logical() | Text():
                return node.value
            case Name():
                return self._look_up(node)
            case Brackets():
                return self.value(node.inner)
            case Member():
                return self._member(node)
            case Unary(operator="~") | Chain(operators=("~",)):
                return Language(plain_text(node))
            case Unary():
                return self._calculate(node, arithmetic.UNARY_OPERATORS[node.operator], self.value(node.operand))
            case Chain() if is_pipe(node):
                call = without_pipes(node)
                if call.height > limits.NESTING:
                    raise node.error(f"the pipe is nested more than {limits.NESTING} deep, which is the limit.")
                return self.value(call)
            case Chain():
                result = self.value(node.operands[0])
                for operator, operand in node.steps():
                    with blaming(operand):
                        result = self.counted(operand, self._operate(operand, operator, result, self.value(operand)))
                return result
        assert isinstance(node, Call)
        return self._call(node)

    def _look_up(self, node: Name) -> Any:
        if node.name in self.names:
            return self.names[node.name]
        if node.name in _CONSTANTS:
            return _CONSTANTS[node.name]
        if is_family_name(node.name):
            return FamilyCall(f"{node.name}()")  # brms calls the function, and so Gamma has R's inverse link
        offer = suggestion(node.name, self.names)
        raise node.error(f"{node.name!r} is neither assigned in the code nor among the objects.{offer}")

    def _member(self, node: Member) -> Any:
        owner = self.value(node.owner)
        if isinstance(owner, RList):
            owner = dict(zip(owner.names, owner.items, strict=True))
        if not is_table(owner):
            raise node.error("$ takes a column of a table or an item of a list.")
        if node.name not in (names := column_names(owner)):
            raise node.error(f"{node.owner} has no {node.name!r}.{suggestion(node.name, names)}")
        return from_python(owner[node.name])

    def _call(self, call: Call) -> Any:
        if call.function in self.functions:
            return self.functions[call.function](self, call)
        if call.function in arithmetic.FUNCTIONS:
            arguments = map(self.value, arithmetic.function_arguments(call))
            return self._calculate(call, arithmetic.FUNCTIONS[call.function].apply, *arguments)
        if is_family_name(call.function):
            return self.functions["brmsfamily"](self, call)
        raise call.error(
            _REFUSALS.get(call.function)
            or f"{call.function}() is not supported: R code is read, not run. "
            "Do this step in Python, and pass its result in objects."
        )

    def _operate(self, node: Node, operator: str, left: Any, right: Any) -> Any:
        if operator == "+" and not is_vector(left) and not hasattr(left, "ndim"):
            return self.add(node, left, right)
        if operator == ":":
            if not (isinstance(left, float) and isinstance(right, float) and math.isfinite(right - left)):
                raise node.error("a sequence needs a number on each side of the colon.")
            require_short(node, abs(right - left))
            return vector(node, [left + math.copysign(i, right - left) for i in range(int(abs(right - left)) + 1)])
        if operator not in arithmetic.OPERATORS:
            raise node.error(f"{operator} is not supported outside a formula.")
        return self._calculate(node, arithmetic.OPERATORS[operator], left, right)

    def _calculate(self, node: Node, operation: arithmetic.Operation, *values: Any) -> Any:
        operands = [elements(node, value) for value in values]
        if any(isinstance(item, str) for items in operands for item in items):
            raise node.error("arithmetic needs numbers, not text.")
        if len({len(items) for items in operands} - {1}) > 1:
            raise node.error("the vectors in this arithmetic differ in length.")
        arrays = np.broadcast_arrays(*(np.array(items, dtype=float) for items in operands))
        with np.errstate(all="ignore"):
            result = np.asarray(operation(_MATH, *arrays))
        return vector(node, np.where(np.isnan(arrays).any(axis=0), NA, result).tolist())


def plain_text(node: Node) -> str:
    """R code as the parser of formulas reads it, without comments and line breaks."""
    for part in node.walk():
        if isinstance(part, Member) or is_pipe(part):
            raise part.error("a formula names the columns of the data, with no $ and no pipe.")
        if part is not node and is_chain(part, "~"):
            raise part.error("a formula cannot hold another.")
    return str(node)
