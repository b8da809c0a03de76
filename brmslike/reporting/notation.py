"""The pieces of an equation in LaTeX: symbols, numbers, arithmetic and lines."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from brmslike.formula.syntax import Brackets, Call, Chain, Name, Node, Number, Unary, is_call
from brmslike.reporting.labels import GREEK, math_text

_OPERATORS = {"*": r"\cdot", "<=": r"\le", ">=": r"\ge", "==": "=", "!=": r"\ne", "+": "+", "-": "-", "/": "/"}
_WIDTH = 62  # letters on a line, roughly


class Symbol(NamedTuple):
    """`owner` says, in brackets above it, which response or parameter it belongs to."""

    letter: str
    indices: tuple[str, ...] = ()
    owner: tuple[str, ...] = ()

    def at(self, *indices: str) -> "Symbol":
        return self._replace(indices=(*self.indices, *indices))

    def __str__(self) -> str:
        below = f"_{{{','.join(self.indices)}}}" if self.indices else ""
        return self.letter + below + (f"^{{({','.join(self.owner)})}}" if self.owner else "")


def named(name: str, *owner: str) -> Symbol:
    """A parameter under its own name: sigma2 is a Greek letter with an index. Coefficients have alpha and beta."""
    found = re.fullmatch(rf"({GREEK.pattern})(\d*)", name)
    owners = tuple(math_text(text) for text in owner if text)
    if found and found[1] not in ("alpha", "beta"):
        return Symbol("\\" + found[1], (found[2],) if found[2] else (), owners)
    return Symbol(math_text(name), (), owners)


def number(value: float) -> str:
    if math.isinf(value):
        return r"\infty" if value > 0 else r"-\infty"
    digits, _, power = f"{value:.10g}".partition("e")
    return rf"{digits} \times 10^{{{int(power)}}}" if power else digits


def applied(function: str, arguments: Iterable[object]) -> str:
    name = rf"\operatorname{{{function}}}" if function.isascii() and function.isalnum() else math_text(function)
    return f"{name}({', '.join(map(str, arguments))})"


def of_row(name: str) -> str:
    return f"{math_text(name)}_{{i}}"


def arithmetic(node: Node, name: Callable[[str], object] = of_row) -> str:
    """An R expression. `name` writes each name in it."""

    def inner(part: Node) -> str:
        return arithmetic(part.inner if isinstance(part, Brackets) else part, name)

    match node:
        case Name():
            return str(name(node.name))
        case Number():
            return number(node.value) if "e" not in f"{node.value:.10g}" else f"({number(node.value)})"
        case Brackets():
            return rf"\left({arithmetic(node.inner, name)}\right)"
        case Unary():
            return _OPERATORS.get(node.operator, math_text(node.operator)) + arithmetic(node.operand, name)
        case Chain():
            written = arithmetic(node.operands[0], name)
            for operator, operand in node.steps():
                if operator == "^":
                    written = f"{{{written}}}^{{{inner(operand)}}}"
                else:
                    sign = _OPERATORS.get(operator, rf"\mathbin{{{math_text(operator)}}}")
                    written += f" {sign} {arithmetic(operand, name)}"
            return written
        case Call() if is_call(node, "I") and len(node.arguments) == 1:
            return arithmetic(Brackets(node.arguments[0]), name)
        case Call():
            pairs = zip(node.keywords, node.arguments, strict=True)
            return applied(node.function, (f"{math_text(key)} = {inner(x)}" if key else inner(x) for key, x in pairs))
    return math_text(node)


def line(left: object, relation: str, right: object) -> str:
    return f"{left} &{relation} {right}"


def drawn(left: object, right: object) -> str:
    return line(left, r"\sim", right)


def remark(text: str) -> str:
    """Words about the line before, on a line of their own."""
    return rf"&\qquad {math_text(text)}"


def width(latex: str) -> int:
    visible = re.sub(r"\\(text|operatorname|overline|left|right|mathbf|boldsymbol|,)|[{}_^ ]", "", latex)
    return len(re.sub(r"\\[A-Za-z]+", "x", visible))


def in_rows(parts: Sequence[str], most: int = _WIDTH) -> list[list[str]]:
    """As many to a row as fit."""
    rows: list[list[str]] = []
    for part in parts:
        if not rows or sum(width(each) + 2 for each in [*rows[-1], part]) > most:
            rows.append([])
        rows[-1].append(part)
    return rows


def sum_of(left: object, parts: Sequence[str]) -> list[str]:
    first, *rest = (" + ".join(row) for row in in_rows(parts or ["0"]))
    return [line(left, "=", first), *(rf"&\quad + {row}" for row in rest)]
