"""An R script to its statements. The parser of formulas does the work, and learns the rest of R's notation here."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from brmslike import limits
from brmslike.errors import BrmslikeError
from brmslike.formula.parser import PRECEDENCE, SYMBOLS, WORDS, Parser, Token, tokenise
from brmslike.formula.syntax import Call, Chain, Name, Node, Place, Text, quote_name

PIPES = ("|>", "%>%")
_TOKEN = re.compile(
    rf"""(?P<newline>\r\n?|\n) | (?P<space>[^\S\r\n]+|\ufeff|\#[^\r\n]*) | {WORDS}
       | (?P<symbol><<?-|->>?|\|>|%[^%\s]*%|{SYMBOLS}|[;$@?\\{{}}\[\]])""",
    re.VERBOSE | re.DOTALL,
)
_CONTROL_WORDS = ("function", "if", "else", "for", "while", "repeat")
_ENDS_A_VALUE = ("name", "quoted", "number", "text", ")")
_KNOWN = {*PRECEDENCE, *PIPES, *_ENDS_A_VALUE, "(", ",", "=", "::", "$", ";", "<-", "->", "newline", "end"}
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"} | {character: character for character in "\\\"'` \n"}
_LOOSEST = PRECEDENCE["~"]


class Line(Place):
    """A stretch of a script, which is shown within its own line."""

    def error(self, message: str) -> BrmslikeError:
        start = min(self.start, len(self.text.rstrip()))
        first = self.text.rfind("\n", 0, start) + 1
        line = self.text[first:].partition("\n")[0].rstrip()
        number = self.text.count("\n", 0, start) + 1
        return Place(line, start - first, min(self.end - first, len(line))).error(f"in line {number}, {message}")


@dataclass(frozen=True)
class Member(Node):
    """`owner$name`."""

    owner: Node
    name: str

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.owner,)

    def __str__(self) -> str:
        return f"{self.owner}${quote_name(self.name)}"


class Statement(NamedTuple):
    targets: list[str]  # the names that the value is assigned to
    value: Node


def read_script(text: str) -> list[Statement]:
    return _ScriptParser(_significant(tokenise(text, _TOKEN, Line))).statements()


def _significant(tokens: list[Token]) -> list[Token]:
    """As in R, a line's end closes a statement only outside brackets and after a whole value. It then acts as a `;`."""
    kept: list[Token] = []
    depth = 0
    for token in tokens:
        if token.kind not in _KNOWN or (token.kind == "name" and token.text in _CONTROL_WORDS):
            raise token.place.error(
                f"{token.text!r} is not supported: R code is read, not run. "
                "Do this step in Python, and pass its result in objects."
            )
        depth += {"(": 1, ")": -1}.get(token.kind, 0)
        if token.kind == ")" and len(kept) > 1 and kept[-1].kind == "," and kept[-2].kind in _ENDS_A_VALUE:
            kept.pop()  # a trailing comma
        if token.kind != "newline":
            kept.append(token)
        elif depth == 0 and kept and kept[-1].kind in _ENDS_A_VALUE:
            kept.append(Token(";", token.place))
    return kept


class _ScriptParser(Parser):
    precedence = PRECEDENCE | dict.fromkeys(PIPES, PRECEDENCE["%in%"])
    inside_brackets = _LOOSEST
    keyword_kinds = ("name", "quoted", "text")

    def statements(self) -> list[Statement]:
        found = []
        while self.next.kind != "end":
            if self.accept(";"):
                continue
            found.append(self.statement())
            if not self.accept(";"):
                self.expect("end")
                break
        return found

    def statement(self) -> Statement:
        is_printed = self.next.kind == "(" and self.is_assignment(self.position + 1)  # (fit <- brm(...))
        self.position += is_printed
        nodes = [self.expression(_LOOSEST)]
        while self.accept("<-") or self.accept("="):
            nodes.append(self.expression(_LOOSEST))
        *targets, value = nodes
        while self.accept("->"):
            targets.append(self.expression(_LOOSEST))
        if is_printed:
            self.expect(")")
        return Statement(list(map(_target, targets)), value)

    def is_assignment(self, position: int) -> bool:
        return [token.kind for token in self.tokens[position : position + 2]] == ["name", "<-"]

    def operand(self) -> Node:
        first = self.next
        node = super().operand()
        if isinstance(node, Text):
            node = replace(node, value=_ESCAPE.sub(partial(_unescaped, node), first.text[1:-1]))
        while self.accept("$"):
            name = self.take()
            if name.kind not in self.keyword_kinds:
                raise name.place.error("a name must follow the $.")
            node = Member(node, name.content, place=self.since(first))
            self.check_nesting(node.height)
        return node

    def named(self, first: Token) -> Node:
        """`brms::student` and `brms::epilepsy` need no brackets after them."""
        following = [token.kind for token in self.tokens[self.position : self.position + 3]]
        if following[:2] == ["::", "name"] and following[2] != "(":
            self.position += 1
            return Name(self.take().content, place=self.since(first))
        return super().named(first)


def _unescaped(text: Node, escape: re.Match[str]) -> str:
    if len(escape[1]) > 1:
        return chr(int(escape[1][1:], 16))
    if escape[1] not in _ESCAPED:
        raise text.error(f"the escape {escape[0]} is not supported.")
    return _ESCAPED[escape[1]]


def _target(node: Node) -> str:
    if isinstance(node, Name | Text):
        return node.name if isinstance(node, Name) else node.value
    raise node.error(
        "only a plain name can be assigned to. Make this change in Python, and pass the result in objects."
    )


def is_pipe(node: Node) -> bool:
    return isinstance(node, Chain) and bool(set(node.operators) & set(PIPES))


def without_pipes(node: Node) -> Node:
    """`x |> f(y)` as `f(x, y)`, or with `x` in place of an argument that is `_` (after `%>%`, a dot)."""
    if not (isinstance(node, Chain) and is_pipe(node)):
        return node
    if len(node.operators) > limits.NESTING:
        raise node.error(f"the pipe has more than {limits.NESTING} steps, which is the limit.")
    value = node.operands[0]
    for operator, step in node.steps():
        if operator == "%>%" and isinstance(step, Name):
            step = Call(step.name, (), (), place=step.place)
        if operator not in PIPES or not isinstance(step, Call):
            raise step.error("a pipe must lead into a call, as in d |> brm(formula = y ~ x).")
        placeholder = Name("_" if operator == "|>" else ".")
        if step.arguments.count(placeholder) > 1:
            raise step.error(f"the placeholder {placeholder.name} can stand only once.")
        if placeholder in step.arguments:
            value = replace(step, arguments=tuple(value if x == placeholder else x for x in step.arguments))
        else:
            value = replace(step, arguments=(value, *step.arguments), keywords=("", *step.keywords))
    return value
