"""A family's distribution under the response terms. Sampling and every prediction are built from this."""

from collections.abc import Mapping

import numpy as np

from brmslike.families import FAMILIES
from brmslike.families.family import Values
from brmslike.lazy import Tensor, pt
from brmslike.specification.structure import LikelihoodForm

ROW_INPUTS = ("y", "trials", "se", "weights", "censored", "cens_lower", "cens_upper", "trunc_lower", "trunc_upper")


class Likelihood:
    """`tensors` holds the parameters, each on its link's scale, and those of ROW_INPUTS that the rows need."""

    def __init__(self, form: LikelihoodForm, tensors: Mapping[str, Tensor]) -> None:
        self.family, self.rows = FAMILIES[form.family], tensors
        links = dict(form.links)
        etas = {name: tensor for name, tensor in tensors.items() if name == "trials" or name not in ROW_INPUTS}
        if "se" in tensors:
            etas["sigma"] = pt.sqrt(tensors["se"] ** 2 + Values(etas, links)["sigma"] ** 2)
            links.pop("sigma", None)
        self.values = Values(etas, links)

    def log_likelihood(self) -> Tensor:
        rows = self.rows
        if "censored" in rows:
            is_exact = pt.eq(rows["censored"], 0)
            exact = self.family.logp(rows["y"], self.values.only_where(is_exact))
            pointwise = pt.where(is_exact, exact, self.log_mass("cens"))
        else:
            pointwise = self.family.logp(rows["y"], self.values)
        pointwise = self._where_defined(pointwise - self.log_mass("trunc"))
        return pointwise * rows["weights"] if "weights" in rows else pointwise

    def _where_defined(self, log_density: Tensor) -> Tensor:
        """Under a link such as the identity, mu can leave its range."""
        (lowest, highest), reach = self.family.mu_bounds, self.values.link("mu").reach
        if lowest <= reach[0] and reach[1] <= highest:
            return log_density
        return pt.where((self.values["mu"] > lowest) & (self.values["mu"] < highest), log_density, -np.inf)

    def log_mass(self, interval: str) -> Tensor:
        """The log probability of each row's interval of censoring or of truncation."""
        return self.family.log_mass(self.rows.get(f"{interval}_lower"), self.rows.get(f"{interval}_upper"), self.values)

    def mean(self) -> Tensor:
        return self.family.mean(self.values)

    def truncated_mean(self) -> Tensor:
        assert self.family.truncated_mean
        ends = self.rows.get("trunc_lower"), self.rows.get("trunc_upper")
        return self.family.truncated_mean(self.values, *ends, self.log_mass("trunc"))

    def draw(self) -> Tensor:
        """A random response, before any truncation."""
        assert self.family.distribution
        return self.family.distribution(self.values)

    def log_truncation(self) -> Tensor:
        return self.log_mass("trunc")
