"""A parameter that has a formula."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from brmslike.address import Address
from brmslike.design.scope import Scope
from brmslike.families.family import Family
from brmslike.formula.formula import Formula
from brmslike.priors.assignment import Slot
from brmslike.priors.numeric import FLAT
from brmslike.terms.plan import Guess


@dataclass(frozen=True, eq=False)
class Predictor:
    """What its terms need to know of it."""

    address: Address
    scope: Scope  # the rows of its response
    family: Family
    formula: Formula  # its response's
    intercept_prior: str = FLAT
    spread_prior: str = ""  # of sd, sds and sdgp
    location: float = 0.0  # a typical value, and a typical change, on the link's scale
    unit: float = 1.0
    thresholds: int = 0  # which take the intercept's place in ordinal models: the most that a row has
    sigma_key: str = ""  # where it is, or is part of, a mean whose sigma is the same for all rows

    @property
    def key(self) -> str:
        return self.address.key

    @property
    def resp(self) -> str:
        return self.address.resp

    @property
    def nlpar(self) -> str:
        return self.address.nlpar

    @property
    def is_the_mean(self) -> bool:
        return not (self.address.dpar or self.nlpar)

    def named(self, text: str) -> str:
        return self.address.named(text)

    def slot(self, class_: str, **details: Any) -> Slot:
        return Slot(class_, resp=self.resp, dpar=self.address.dpar, nlpar=self.nlpar, **details)

    def spread_slot(self, class_: str, **details: Any) -> Slot:
        return self.slot(class_, default=self.spread_prior, lb=0.0, **details)

    def guess(self, columns: np.ndarray, centre: np.ndarray | float = 0.0) -> Guess:
        """Coefficients of these columns that together move the predictor by about one unit."""
        sizes = np.sqrt(np.einsum("ij,ij->j", columns, columns) / len(columns) * columns.shape[1])
        return Guess(centre, self.unit / np.where(sizes > 0, sizes, 1.0), only_if_flat=bool(self.nlpar))
