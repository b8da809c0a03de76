"""What the user asked for, apart from the table and the sampler."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from brmslike.design.frame import Extras
from brmslike.design.matrices import as_data2
from brmslike.design.scope import Scope
from brmslike.errors import BrmslikeError, listing
from brmslike.families import find_family
from brmslike.families.family import Family
from brmslike.formula.formula import Formula
from brmslike.priors.prior import Prior


@runtime_checkable
class Template(Protocol):
    """A formula that is written once the family is known, with priors that follow the data."""

    def formula(self, family: Family) -> Formula: ...

    def priors(self, family: Family, scope: Scope) -> list[Prior]: ...


@dataclass(frozen=True)
class ModelCall:
    formula: Formula | Template
    family: Any = "gaussian"  # text or a custom family; or a list of those, one for each response
    link: str | None = None
    priors: tuple[Prior, ...] = ()
    has_table: bool = True  # if not, priors are sampled beside one stand-in row
    extras: Extras = field(default_factory=Extras)

    def written(self) -> Formula:
        if isinstance(self.formula, Formula):
            return self.formula
        return self.formula.formula(find_family(self.family, self.link))

    def families(self) -> list[Family]:
        """One for each response. A family in its `bf()` comes before that of the call."""
        parts = self.written().responses()
        given = list(self.family) if isinstance(self.family, list | tuple) else [self.family] * len(parts)
        if len(given) != len(parts):
            raise BrmslikeError(f"there are {len(parts)} responses, but {len(given)} families.")
        if self.link is not None and all(part.family for part in parts):
            raise BrmslikeError('link= is for family=. In bf(), give it with the family: "bernoulli(probit)".')
        return [
            find_family(part.family) if part.family else find_family(family, self.link)
            for part, family in zip(parts, given, strict=True)
        ]

    def response_names(self) -> list[str]:
        """Empty text for a response that is alone."""
        names = self.written().response_names()
        if len(set(names)) < len(names) or (len(names) > 1 and not all(names)):
            raise BrmslikeError(
                f"the responses need names that differ in their letters or digits, unlike {listing(names)}."
            )
        return names if len(names) > 1 else [""]


def as_formula(formula: object) -> Formula | Template:
    if isinstance(formula, str):
        return Formula(formula)
    if not isinstance(formula, Formula | Template):
        raise BrmslikeError(
            f'the formula must be text, such as "y ~ x", or come from bf(), not a {type(formula).__name__}.'
        )
    return formula


def as_extras(
    data2: Any = None, knots: Mapping[str, Sequence[float]] | None = None, drop_unused_levels: bool = True
) -> Extras:
    if not isinstance(drop_unused_levels, bool):
        raise BrmslikeError(f"drop_unused_levels must be True or False, not {drop_unused_levels!r}.")
    try:
        places = {str(name): np.array(values, dtype=float).ravel().tolist() for name, values in (knots or {}).items()}
    except (AttributeError, TypeError, ValueError):
        raise BrmslikeError('knots takes a dict of numbers by column, such as {"month": [0.5, 12.5]}.') from None
    return Extras(as_data2(data2), places, drop_unused_levels)
