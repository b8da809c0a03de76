"""What every kind of term provides, and the predictor that it belongs to."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from brmslike.design.matrix import Column
from brmslike.design.scope import Scope, columns_of
from brmslike.design.values import Factor
from brmslike.formula import algebra
from brmslike.formula.syntax import Call, Name, Node, is_call
from brmslike.priors.assignment import Assignment, Slot
from brmslike.terms.plan import Guess, Plan

if TYPE_CHECKING:
    from brmslike.terms.population import Population

_MAKES_FACTOR = ("factor", "as.factor", "ordered", "as.ordered", "index", "indicator", "relevel", "C", "interaction")


@dataclass(frozen=True)
class Predictor:
    """A parameter that has a linear formula."""

    key: str  # brmslike's own; no text of the user's reaches Bambi
    dpar: str = ""  # brms's addresses; both are empty for the mean
    nlpar: str = ""
    intercept_prior: str = ""
    spread_prior: str = ""  # of sd, sds and sdgp
    location: float = 0.0  # a typical value, and a typical change, on the link's scale
    unit: float = 1.0
    thresholds: int = 0  # which take the intercept's place in ordinal models
    ordered_thresholds: bool = False
    has_one_sigma: bool = False  # it is, or is part of, a mean whose sigma is the same for all rows

    @property
    def name(self) -> str:
        return self.dpar or self.nlpar

    def named(self, text: str) -> str:
        """`x` becomes `sigma_x`."""
        return f"{self.name}_{text}" if self.name else text

    def slot(self, class_: str, **details: Any) -> Slot:
        return Slot(class_, dpar=self.dpar, nlpar=self.nlpar, **details)

    def spread_slot(self, class_: str, **details: Any) -> Slot:
        return self.slot(class_, default=self.spread_prior, lb=0.0, **details)

    def guess(self, columns: np.ndarray, centre: np.ndarray | float = 0.0) -> Guess:
        """Coefficients of these columns that together move the predictor by about one unit."""
        sizes = np.sqrt(np.einsum("ij,ij->j", columns, columns) / len(columns) * columns.shape[1])
        return Guess(centre, self.unit / np.where(sizes > 0, sizes, 1.0), only_if_flat=bool(self.nlpar))


@dataclass(frozen=True)
class Request:
    """How a prediction treats group-level effects."""

    included: Mapping[str, frozenset[str]] | None = None  # coefficients by grouping factor; None for all
    new_levels: str = ""  # how they are drawn; empty where they are refused
    seed: np.random.SeedSequence = field(default_factory=np.random.SeedSequence)
    groups: Scope | None = None  # the rows that say each row's groups, if not those that are predicted


class Linear(NamedTuple):
    """Columns that enter a predictor times the parameters of one block."""

    predictor: Predictor
    block: str
    slots: Sequence[Slot]
    matrix: np.ndarray
    means: np.ndarray | float = 0.0  # taken out of the columns


class ModelTerm(ABC):
    """Terms of one kind, coded on the training rows."""

    scope: Scope

    @abstractmethod
    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        """The inputs that go by row, which is their first axis."""

    @abstractmethod
    def plan(self, priors: Assignment) -> Plan: ...

    @abstractmethod
    def uses(self) -> Iterator[dict[str, str]]:
        """For each term, the columns that it reads with the role that each plays."""

    slots: Sequence[Slot] = ()

    @cached_property
    def training_rows(self) -> dict[str, np.ndarray]:
        return self.rows(self.scope)

    def rows_to_predict(self, scope: Scope, request: Request, draws: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Inputs for a prediction. A term may replace entries of `draws`, as for new groups."""
        return self.training_rows if scope is self.scope else self.rows(scope)

    def coded(self) -> Sequence[Column]:
        """The columns that it has coded by R's rules."""
        return ()

    def unpenalised(self) -> Iterator[Linear]:
        """Columns whose coefficients may have flat priors, and so must be told apart by the data."""
        return iter(())

    def roles(self, nodes: Iterable[Node], role: str = "") -> dict[str, str]:
        found = {}
        for node in nodes:
            declared = {part for call in node.walk() if is_call(call, *_MAKES_FACTOR) for part in call.children}
            for name in columns_of(node, self.scope.table):
                value = self.scope.value(name)
                is_factor = name in declared or isinstance(value, Factor) or np.asarray(value).dtype == bool
                found[name.name] = role or ("factor" if is_factor else "numeric")
        return found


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
    def build(cls, scope: Scope, claimed: Claimed, populations: Mapping[str, "Population"]) -> Sequence[Self]: ...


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
