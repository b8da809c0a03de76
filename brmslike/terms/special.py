"""The kinds of term beside the population-level ones, and what several of them share."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from brmslike.design.scope import Scope
from brmslike.formula import algebra
from brmslike.formula.syntax import Call, Name, Node
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor
from brmslike.terms.term import ModelTerm

type Claimed = Sequence[tuple[Predictor, Sequence[algebra.Term]]]


class SpecialTerm(ModelTerm):
    @classmethod
    @abstractmethod
    def claims(cls, variable: Node) -> bool:
        """Whether a term that holds this variable is of this kind."""

    @classmethod
    def expressions(cls, variable: Node) -> Sequence[Node]:
        """The parts of a claimed variable whose names are columns."""
        return [variable]

    @classmethod
    @abstractmethod
    def build(cls, scope: Scope, claimed: Claimed, populations: Mapping[str, Population]) -> Sequence[Self]:
        """`scope` has the rows of all the responses, and each predictor's own scope those of its response."""


def lone_calls(claimed: Claimed, function: str) -> Iterator[tuple[Predictor, str, Call]]:
    """The calls of a function that cannot enter interactions, each with a key of its own."""
    for predictor, terms in claimed:
        for i, term in enumerate(terms):
            if len(term) > 1 or not isinstance(term[0], Call):
                raise term[0].error(f"{function}() cannot be part of an interaction.")
            yield predictor, f"{predictor.key}_{function}{i}", term[0]


def covariates(scope: Scope, call: Call) -> np.ndarray:
    """The positional arguments of s() or gp(), as rows x variables."""
    if not call.positional():
        raise call.error(f"{call.function}() needs a column.")
    return np.column_stack([scope.numbers(node) for node in call.positional()])


def covariate_label(call: Call) -> str:
    """The call without its options, as in s(x, z)."""
    inside = (node.name if isinstance(node, Name) else str(node) for node in call.positional())
    return f"{call.function}({', '.join(inside)})"
