"""What a response says of its model's scale: brms's default priors, and roughly where the parameters lie."""

from typing import NamedTuple

import numpy as np

from brmslike.families.family import Family
from brmslike.families.links import LINKS
from brmslike.formula.syntax import Name
from brmslike.priors.defaults import ResponseScale
from brmslike.specification.response import Response


class Typical(NamedTuple):
    location: float = 0.0  # of the mean, on its link's scale
    unit: float = 1.0  # a typical change there
    spread: float = 1.0  # of the response, or of its logarithm


def response_scale(response: Response, link: str, prefix: str) -> ResponseScale:
    """Remembered, so that refits on some of the rows keep the priors of the whole table."""
    link = "log" if response.family.log_scale else link

    def learn() -> list[float]:
        return list(
            ResponseScale.of(response.y, link, LINKS[link].forward) if response.is_measured else ResponseScale()
        )

    return ResponseScale(*response.scope.remember("scale", Name(prefix + link), learn))


def typical_mean(response: Response, family: Family, part: int = 0, parts: int = 1) -> Typical:
    """Of all the responses or, for a mixture's component, of one of several equal parts of them in order."""
    if response.categories:
        return Typical()
    rows, link = response.training_rows, LINKS[family.link]
    y = rows["y"] / np.maximum(rows.get("trials", 1), 1) / rows.get("rate", 1)
    y = y[~np.isnan(y)]
    if parts > 1 and len(y) >= parts:
        y = np.array_split(np.sort(y), parts)[part]
    if family.log_scale:
        y = np.log(y[y > 0]) if (y > 0).any() else np.zeros(1)
    if family.takes("bhaz") or family.takes("dec"):  # their mu is no mean of the response
        return Typical(spread=float(y.std()) or 1.0)
    lowest, highest = np.clip(link.reach, *family.mu_bounds)
    mean = y.mean() if lowest < y.mean() < highest else np.clip(y.mean(), lowest + 0.01, highest - 0.01)
    spread = float(y.std()) or abs(float(mean)) or 1.0
    with np.errstate(all="ignore"):
        location = float(np.nan_to_num(link.forward(mean), posinf=1.0, neginf=1.0))
    if family.link == "identity" and lowest == -np.inf:
        return Typical(location, spread, spread)
    is_bounded = family.link in ("identity", "inverse", "sqrt", "1/mu^2") or (
        family.link == "log" and family.mu_bounds[1] == 1
    )
    return Typical(location, abs(location) / 4 if is_bounded and location else 1.0, spread)
