"""The syntax tree of R expressions, and how R prints it."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from brmslike.errors import BrmslikeError

_PLAIN_NAME = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")
_TIGHT_OPERATORS = {"^", ":", "/", "%%", "%/%"}
_EXCERPT = 60  # characters shown on each side of a fault


@dataclass(frozen=True)
class Place:
    """A stretch of the user's text."""

    text: str = ""
    start: int = 0
    end: int = 0

    def error(self, message: str) -> BrmslikeError:
        """An error that underlines this stretch."""
        if not self.text:
            return BrmslikeError(message)
        end = min(self.end, self.start + _EXCERPT)
        first = max(0, self.start - _EXCERPT)
        line = re.sub(r"\s", " ", self.text[first : end + _EXCERPT])
        return BrmslikeError(f"{message}\n    {line}\n    {' ' * (self.start - first)}{'^' * max(1, end - self.start)}")


@dataclass(frozen=True)
class Node:
    """Nodes are equal when they read the same, wherever they stand."""

    place: Place = field(default=Place(), compare=False, repr=False, kw_only=True)

    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    @cached_property
    def height(self) -> int:
        return 1 + max((child.height for child in self.children), default=0)

    def error(self, message: str) -> BrmslikeError:
        return self.place.error(message)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def names(self) -> list["Name"]:
        """Each distinct name in this expression, functions aside, in reading order."""
        return list(dict.fromkeys(node for node in self.walk() if isinstance(node, Name)))


@dataclass(frozen=True)
class Name(Node):
    name: str

    def __str__(self) -> str:
        return quote_name(self.name)


@dataclass(frozen=True)
class Number(Node):
    value: float

    def __str__(self) -> str:
        return format_number(self.value)


@dataclass(frozen=True)
class Logical(Node):
    value: bool

    def __str__(self) -> str:
        return str(self.value).upper()


@dataclass(frozen=True)
class Text(Node):
    value: str

    def __str__(self) -> str:
        return _quoted(self.value, '"')


@dataclass(frozen=True)
class Brackets(Node):
    inner: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.inner,)

    def __str__(self) -> str:
        return f"({self.inner})"


@dataclass(frozen=True)
class Unary(Node):
    operator: str
    operand: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.operand,)

    def __str__(self) -> str:
        return f"{self.operator}{self.operand}"


@dataclass(frozen=True)
class Chain(Node):
    """Operands joined left to right by operators of one precedence. Flat, so that long sums need no recursion."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.operands

    def steps(self) -> Iterator[tuple[str, Node]]:
        """Each operator with the operand to its right."""
        return zip(self.operators, self.operands[1:], strict=True)

    def __str__(self) -> str:
        rest = (f"{op}{node}" if op in _TIGHT_OPERATORS else f" {op} {node}" for op, node in self.steps())
        return str(self.operands[0]) + "".join(rest)


@dataclass(frozen=True)
class Call(Node):
    function: str
    arguments: tuple[Node, ...]
    keywords: tuple[str, ...]  # one for each argument; empty where it is positional
    package: str = ""

    @property
    def children(self) -> tuple[Node, ...]:
        return self.arguments

    def positional(self) -> list[Node]:
        return [node for keyword, node in zip(self.keywords, self.arguments, strict=True) if not keyword]

    def options(self, *allowed: str) -> dict[str, Node]:
        """The named arguments; any that is not allowed is refused."""
        found: dict[str, Node] = {}
        for keyword, node in zip(self.keywords, self.arguments, strict=True):
            if keyword and keyword not in allowed:
                offer = f" It takes {', '.join(allowed)}." if allowed else ""
                raise node.error(f"the argument {keyword!r} of {self.function}() is not supported.{offer}")
            if keyword in found:
                raise node.error(f"{self.function}() is given {keyword!r} twice.")
            if keyword:
                found[keyword] = node
        return found

    def bind(self, *parameters: str, required: int = 1) -> dict[str, Node]:
        """Match arguments to parameters as R does: by name first, then by position."""
        bound = self.options(*parameters)
        free = [name for name in parameters if name not in bound]
        if len(self.positional()) > len(free):
            raise self.error(f"{self.function}() has too many arguments: it takes {', '.join(parameters)}.")
        bound |= dict(zip(free, self.positional(), strict=False))
        if missing := [name for name in parameters[:required] if name not in bound]:
            raise self.error(f"{self.function}() needs its argument {missing[0]!r}.")
        return bound

    def __str__(self) -> str:
        pairs = zip(self.keywords, self.arguments, strict=True)
        inside = ", ".join(f"{quote_name(keyword)} = {node}" if keyword else str(node) for keyword, node in pairs)
        package = f"{quote_name(self.package)}::" if self.package else ""
        return f"{package}{quote_name(self.function)}({inside})"


def is_call(node: Node, *functions: str) -> bool:
    return isinstance(node, Call) and node.function in functions


def is_chain(node: Node, *operators: str) -> bool:
    return isinstance(node, Chain) and set(node.operators) <= set(operators)


def summands(node: Node) -> tuple[Node, ...]:
    """The parts of `a + b + c`, or the node itself."""
    return node.children if is_chain(node, "+") else (node,)


def with_children(node: Node, change: Callable[[Node], Node]) -> Node:
    """The same node, with `change` applied to each of its children."""
    match node:
        case Brackets():
            return replace(node, inner=change(node.inner))
        case Unary():
            return replace(node, operand=change(node.operand))
        case Chain():
            return replace(node, operands=tuple(map(change, node.operands)))
        case Call():
            return replace(node, arguments=tuple(map(change, node.arguments)))
    return node


def quote_name(name: str) -> str:
    """A column's name as a formula must spell it."""
    is_plain = _PLAIN_NAME.fullmatch(name) and name not in ("TRUE", "FALSE", "Inf")
    return name if is_plain else _quoted(name, "`")


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


def format_number(value: float) -> str:
    """As R prints a number: up to 15 digits, in scientific notation where that is shorter."""
    if not math.isfinite(value):
        return {math.inf: "Inf", -math.inf: "-Inf"}.get(value, "NaN")
    mantissa, exponent = f"{value + 0.0:.14e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = max(0, len(mantissa.partition(".")[2]) - int(exponent))
    fixed, scientific = f"{value + 0.0:.{decimals}f}", f"{mantissa}e{exponent}"
    return fixed if len(fixed) <= len(scientific) else scientific
