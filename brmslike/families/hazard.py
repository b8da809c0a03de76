"""Cox's proportional hazards, with a baseline hazard that is a mixture of M-splines (Brilleman and others 2020).

`hazards` and `exposures` hold each spline, and its integral from 0, at the row's own time. So that is the only time at
which the tails can be had: there is no interval censoring and no truncation.
"""

from brmslike.families.family import Family, Support, Values
from brmslike.families.links import POSITIVE
from brmslike.lazy import Tensor, pt


def _log_survival(y: Tensor, p: Values) -> Tensor:
    return -p["mu"] * (p["exposures"] * p["sbhaz"]).sum(-1)


cox = Family(
    "cox",
    ("log", "identity", "softplus", "squareplus"),
    Support("times from 0", lambda y: y >= 0, POSITIVE),
    None,
    mu_bounds=POSITIVE,
    mean=None,
    log_density=lambda y, p: pt.log((p["hazards"] * p["sbhaz"]).sum(-1)) + p.log("mu") + _log_survival(y, p),
    log_cdf=lambda y, p: pt.log1mexp(_log_survival(y, p)),
    log_ccdf=_log_survival,
    terms=("bhaz", "no trunc", "no intervals"),
    vectors=frozenset({"sbhaz", "hazards", "exposures"}),
)

FAMILIES = (cox,)
