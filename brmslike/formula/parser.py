"""Text to syntax tree, by precedence climbing with R's precedence."""

import math
import re
from dataclasses import replace
from typing import NamedTuple

from brmslike import limits
from brmslike.errors import BrmslikeError
from brmslike.formula.syntax import Brackets, Call, Chain, Logical, Name, Node, Number, Place, Text, Unary

WORDS = r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
      | (?P<name>(?:[^\W\d]|\.)[\w.]*)
      | (?P<quoted>`(?:[^`\\]|\\.)+`)
      | (?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
SYMBOLS = r"%in%|%%|%/%|\*\*|::|\|\||&&|[<>=!]=|[-+*/^:~|&!<>=(),]"
_TOKEN = re.compile(rf"(?P<space>\s+) | {WORDS} | (?P<symbol>{SYMBOLS})", re.VERBOSE | re.DOTALL)

# From the loosest binding to the tightest.
_TILDE, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SPECIAL, _COLON, _SIGN, _POWER = range(11)
PRECEDENCE = {
    "~": _TILDE,
    **dict.fromkeys(["|", "||"], _OR),
    **dict.fromkeys(["&", "&&"], _AND),
    **dict.fromkeys(["<", ">", "<=", ">=", "==", "!="], _COMPARISON),
    **dict.fromkeys(["+", "-"], _SUM),
    **dict.fromkeys(["*", "/"], _PRODUCT),
    **dict.fromkeys(["%in%", "%%", "%/%"], _SPECIAL),
    ":": _COLON,
    "^": _POWER,
}


class Token(NamedTuple):
    kind: str  # the symbol itself, or number, name, quoted, text or end
    place: Place

    @property
    def text(self) -> str:
        return self.place.text[self.place.start : self.place.end]

    @property
    def content(self) -> str:
        is_quoted = self.kind in ("quoted", "text")
        return re.sub(r"\\(.)", r"\1", self.text[1:-1], flags=re.DOTALL) if is_quoted else self.text


def parse(text: str) -> Node:
    """Parse one whole R expression or formula."""
    parser = Parser(tokenise(text))
    node = parser.expression(_TILDE)
    parser.expect("end")
    return node


def tokenise(text: str, pattern: re.Pattern[str] = _TOKEN, place_of: type[Place] = Place) -> list[Token]:
    if not isinstance(text, str):
        raise BrmslikeError(f"expected text in quotes, not a {type(text).__name__}.")
    if len(text) > limits.TEXT_LENGTH:
        raise BrmslikeError(f"the text has {len(text):,} characters; the limit is {limits.TEXT_LENGTH:,}.")
    tokens, position = [], 0
    while position < len(text):
        match = pattern.match(text, position)
        if match is None:
            character, place = text[position], place_of(text, position, position + 1)
            if character in "\"'`":
                raise place.error("this quote is empty or never closed.")
            raise place.error(f"unexpected {character!r}. If it is part of a name, put the name in `back quotes`.")
        kind = match.group().replace("**", "^") if match.lastgroup == "symbol" else str(match.lastgroup)
        if kind != "space":
            tokens.append(Token(kind, place_of(text, *match.span())))
        position = match.end()
    return [*tokens, Token("end", place_of(text, len(text), len(text) + 1))]


class Parser:
    """Of one formula. The parser of R scripts extends it."""

    precedence = PRECEDENCE
    inside_brackets = _OR  # the loosest operators there: a formula has no ~ within it
    keyword_kinds: tuple[str, ...] = ("name", "quoted")

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.position = 0
        self.depth = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    def take(self) -> Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def accept(self, kind: str) -> bool:
        found = self.next.kind == kind
        self.position += found
        return found

    def expect(self, kind: str) -> None:
        token = self.next
        if self.accept(kind):
            return
        if token.kind == "end":
            raise token.place.error("a bracket is never closed.")
        if token.kind in ("name", "quoted", "number", "text", "("):
            raise token.place.error(
                f"an operator such as + is missing before {token.text!r}. A name with spaces needs `back quotes`."
            )
        raise token.place.error(f"unexpected {token.text!r}.")

    def since(self, first: Token) -> Place:
        return replace(first.place, end=self.tokens[self.position - 1].place.end)

    def expression(self, loosest: int) -> Node:
        """An expression whose operators bind at least as tightly as `loosest`."""
        first = self.next
        self.depth += 1
        self.check_nesting(self.depth)
        node = self.operand()
        while (level := self.precedence.get(self.next.kind, -1)) >= loosest:
            operands = [node]
            operators: list[str] = []
            while self.precedence.get(self.next.kind) == level:
                if operators and level in (_TILDE, _COMPARISON):
                    raise self.next.place.error(f"a second {self.next.text!r} cannot follow the first.")
                operators.append(self.take().kind)
                operands.append(self.expression(_SIGN if level == _POWER else level + 1))  # ^ groups to the right
            node = Chain(tuple(operands), tuple(operators), place=self.since(first))
        self.depth -= 1
        self.check_nesting(node.height)
        return node

    def check_nesting(self, depth: int) -> None:
        if depth > limits.NESTING:
            raise self.next.place.error(f"the text is nested more than {limits.NESTING} deep, which is the limit.")

    def operand(self) -> Node:
        token = self.take()
        match token.kind:
            case "+" | "-" | "!" | "~":
                operand = self.expression({"!": _NOT, "~": _OR}.get(token.kind, _SIGN))
                return Unary(token.kind, operand, place=self.since(token))
            case "(":
                inner = self.expression(self.inside_brackets)
                self.expect(")")
                return Brackets(inner, place=self.since(token))
            case "number":
                return Number(float(token.text.removesuffix("L")), place=token.place)
            case "text":
                return Text(token.content, place=token.place)
            case "name" | "quoted":
                return self.named(token)
            case "end":
                raise token.place.error("the text ends where a term should follow.")
        raise token.place.error(f"unexpected {token.text!r} where a term should stand.")

    def named(self, first: Token) -> Node:
        package, token = "", first
        if self.accept("::"):
            package, token = first.content, self.next
            if not (self.accept("name") or self.accept("quoted")) or self.next.kind != "(":
                raise token.place.error("'::' must be followed by a function call.")
        if self.accept("("):
            return self.call(first, token.content, package)
        if token.text in ("TRUE", "FALSE"):
            return Logical(token.text == "TRUE", place=token.place)
        if token.text == "Inf":
            return Number(math.inf, place=token.place)
        return Name(token.content, place=token.place)

    def call(self, first: Token, function: str, package: str) -> Call:
        arguments: list[Node] = []
        keywords = []
        while self.next.kind != ")" and (not arguments or self.accept(",")):
            is_named = self.next.kind in self.keyword_kinds and self.tokens[self.position + 1].kind == "="
            keywords.append(self.take().content if is_named else "")
            self.position += is_named
            arguments.append(self.expression(self.inside_brackets))
        self.expect(")")
        return Call(function, tuple(arguments), tuple(keywords), package, place=self.since(first))
