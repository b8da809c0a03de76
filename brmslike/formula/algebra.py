"""R's term algebra: the right side of a linear formula, expanded into an ordered list of terms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from brmslike import limits
from brmslike.formula.syntax import Brackets, Call, Chain, Name, Node, Number, Unary, is_chain

type Term = tuple[Node, ...]  # the variables that multiply

_MOST_PRODUCTS = 100 * limits.TERMS  # tried in all, before repeats are removed


@dataclass(frozen=True)
class TermList:
    terms: tuple[Term, ...]
    intercept: bool | None  # None where the text says neither 0 nor 1
    only_removed: tuple[Node, ...] = ()  # variables that stand after a minus and nowhere else

    def __str__(self) -> str:
        start = [] if self.intercept is None else [str(int(self.intercept))]
        return " + ".join(start + [term_label(term) for term in self.terms]) or "1"


def term_label(term: Term) -> str:
    return ":".join(map(str, term))


def is_group_term(node: Node) -> bool:
    return isinstance(node, Brackets) and is_chain(node.inner, "|", "||")


def expand(node: Node, dot: Sequence[str] | None = None) -> TermList:
    """Expand a right side; `dot` holds the columns that `.` stands for. Terms come sorted by degree, as in R."""
    expansion = _Expansion(dot)
    masks = sorted(expansion.terms(node), key=int.bit_count)
    variables = list(expansion.bits)
    terms = tuple(tuple(variables[bit] for bit in _set_bits(mask)) for mask in masks)
    only_removed = tuple(variable for variable in variables if variable not in expansion.added)
    return TermList(terms, expansion.intercept, only_removed)


def in_order_of_appearance(terms: Iterable[Term]) -> list[Term]:
    """Reorder each term's variables by their first appearance among these terms, as brms does when it rereads them."""
    rank: dict[Node, int] = {}
    terms = list(terms)
    for term in terms:
        for variable in term:
            rank.setdefault(variable, len(rank))
    return [tuple(sorted(term, key=rank.__getitem__)) for term in terms]


def _set_bits(mask: int) -> list[int]:
    bits = []
    while mask:
        bits.append((mask & -mask).bit_length() - 1)
        mask &= mask - 1
    return bits


class _Expansion:
    """A term is a bit mask over the variables, which are numbered as they first appear."""

    def __init__(self, dot: Sequence[str] | None) -> None:
        self.dot = dot
        self.bits: dict[Node, int] = {}
        self.added: set[Node] = set()
        self.intercept: bool | None = None
        self.work = 0

    def variable(self, node: Node, removing: bool) -> int:
        if not removing:
            self.added.add(node)
        return 1 << self.bits.setdefault(node, len(self.bits))

    def terms(self, node: Node, removing: bool = False) -> list[int]:
        match node:
            case Number(value=0 | 1):
                self.intercept = bool(node.value) != removing
                return []
            case Name(name="."):
                if self.dot is None:
                    raise node.error("'.' cannot stand here.")
                self.charge(node, work=10 * len(self.dot), terms=len(self.dot))
                return [self.variable(Name(name, place=node.place), removing) for name in dict.fromkeys(self.dot)]
            case Name() | Call():
                return [self.variable(node, removing)]
            case Brackets():
                return [self.variable(node, removing)] if is_group_term(node) else self.terms(node.inner, removing)
            case Unary(operator="+"):
                return self.terms(node.operand, removing)
            case Unary(operator="-"):
                self.terms(node.operand, not removing)
                return []
            case Chain(operators=("+" | "-", *_)):
                return self.sum(node, removing)
            case Chain(operators=("^",)):
                return self.power(node, removing)
            case Chain() if is_chain(node, "*", "/", ":", "%in%"):
                return self.product(node, removing)
            case Chain(operators=("|" | "||", *_)):
                raise node.error("a group-level term needs brackets, as in (1 | g).")
        raise node.error(f"{str(node)[:60]!r} is not a term. Arithmetic and comparisons go inside I().")

    def sum(self, node: Chain, removing: bool) -> list[int]:
        kept = dict.fromkeys(self.terms(node.operands[0], removing))
        for operator, operand in node.steps():
            if operator == "+":
                kept |= dict.fromkeys(self.terms(operand, removing))
            else:
                for mask in self.terms(operand, not removing):
                    kept.pop(mask, None)
            self.charge(node, work=1, terms=len(kept))
        return list(kept)

    def product(self, node: Chain, removing: bool) -> list[int]:
        left = self.factor_terms(node.operands[0], removing)
        for operator, operand in node.steps():
            right = self.factor_terms(operand, removing)
            if operator == "%in%":
                left = self.pairs(node, left, [reduce(or_, right)])
            elif operator == "/":
                left = self.distinct(node, left + self.pairs(node, [reduce(or_, left)], right))
            else:
                pairs = self.pairs(node, left, right)
                left = pairs if operator == ":" else self.distinct(node, left + right + pairs)
        return left

    def power(self, node: Chain, removing: bool) -> list[int]:
        base, exponent = node.operands
        if not (isinstance(exponent, Number) and exponent.value >= 1 and exponent.value.is_integer()):
            raise exponent.error("outside I(), ^ crosses terms and needs a whole number. For a power, write I(x^0.5).")
        terms = crossed = self.factor_terms(base, removing)
        for _ in range(min(int(exponent.value), len(terms)) - 1):
            crossed = self.pairs(node, terms, crossed)
        return crossed

    def factor_terms(self, node: Node, removing: bool) -> list[int]:
        terms = self.terms(node, removing)
        if not terms:  # R would silently drop the other side too
            raise node.error(f"{str(node)[:60]!r} holds no term to cross. For arithmetic, use I().")
        return terms

    def pairs(self, node: Node, left: list[int], right: list[int]) -> list[int]:
        self.charge(node, work=len(left) * len(right))
        return self.distinct(node, [a | b for a in left for b in right])

    def distinct(self, node: Node, masks: list[int]) -> list[int]:
        kept = list(dict.fromkeys(masks))
        self.charge(node, work=len(masks), terms=len(kept))
        return kept

    def charge(self, node: Node, work: int, terms: int = 0) -> None:
        self.work += work
        if terms > limits.TERMS or self.work > _MOST_PRODUCTS:
            raise node.error(f"the formula expands past the limit of {limits.TERMS:,} terms.")
