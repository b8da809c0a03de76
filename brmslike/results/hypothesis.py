"""Statements about parameters, such as "x > z", judged by the draws."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import special

from brmslike.design.scope import Scope
from brmslike.errors import BrmslikeError, suggestion
from brmslike.formula.parser import parse
from brmslike.formula.syntax import Chain, Node, is_chain
from brmslike.printing import WideTable
from brmslike.results import coefficients
from brmslike.results.estimates import estimates
from brmslike.specification.specification import Specification
from brmslike.terms.plan import Arrays

_COLUMNS = ["Hypothesis", "Estimate", "Est.Error", "CI.Lower", "CI.Upper", "Evid.Ratio", "Post.Prob", "Star"]


_LEAST_NEARBY = 10  # draws within two bandwidths of 0
_CONFIDENCE = 0.999


def judge(
    texts: Sequence[str], draws: pd.DataFrame, prior: pd.DataFrame, labels: Mapping[str, str], alpha: float
) -> pd.DataFrame:
    if not 0 < alpha < 0.5:
        raise BrmslikeError(f"alpha must lie between 0 and 0.5, not {alpha!r}.")
    # As in brms, a bare name is a coefficient first: Intercept is b_Intercept.
    spellings = {name: name for name in draws} | {label: name for name, label in labels.items() if label not in draws}
    spellings |= {name.partition("_")[2]: name for name in draws if name.startswith(("b_", "bs_", "bsp_"))}
    rows, bounds = [], []
    for text in texts:
        statement = _parse(text, spellings)
        sign = statement.operators[0][0]
        difference = _difference(statement, draws, spellings)
        summary = estimates(difference[:, None], prob=1 - alpha * (1 if sign == "=" else 2)).iloc[0]
        bound = ""
        if sign == "=":
            ratio = np.nan
            if all(spellings[name.name] in prior for name in statement.names()):
                ratio, bound = _savage_dickey(difference, _difference(statement, prior, spellings))
            chance, stands_out = 1 - 1 / (1 + ratio), summary.iloc[2] > 0 or summary.iloc[3] < 0
        else:
            chance = float(np.mean(difference > 0 if sign == ">" else difference < 0))
            ratio, stands_out = chance / (1 - chance) if chance < 1 else np.inf, chance > 1 - alpha
        rows.append([text, *summary, ratio, chance, "*" if stands_out else ""])
        bounds.append(bound)
    table = WideTable(rows, columns=_COLUMNS)
    if any(bounds):
        table["Note"] = [f"Evid.Ratio and Post.Prob are {bound} bounds" if bound else "" for bound in bounds]
    return table


def names_within(names: Iterable[str], class_: str, group: str) -> dict[str, str]:
    """The parameters of one class and group, each with what is left of its name without those."""
    prefix = f"{class_}_{group}__" if group else f"{class_}_"
    if not (short := {name: name.removeprefix(prefix) for name in names if name.startswith(prefix)}):
        hint = ' With group=, give class_="sd" or "cor", or scope="coef" or "ranef".' if group else ""
        raise BrmslikeError(f"no parameter's name starts with {prefix!r}.{hint}")
    return short


def judge_by_level(
    texts: Sequence[str], spec: Specification, draws: Arrays, scope: str, group: str, alpha: float
) -> pd.DataFrame:
    """Each statement for every level of a grouping, statement after statement."""
    by_group = coefficients.totals_by_group if scope == "coef" else coefficients.offsets_by_group
    groupings = {name: (levels, values) for name, levels, values in by_group(spec, draws)}
    if not isinstance(group, str) or group not in groupings:
        raise BrmslikeError(f'scope="{scope}" needs a grouping factor in group=.{suggestion(group, groupings)}')
    levels, values = groupings[group]
    tables = [
        judge(texts, pd.DataFrame({name: x[:, position] for name, x in values.items()}), pd.DataFrame(), {}, alpha)
        for position in range(len(levels))
    ]
    table = pd.concat(tables, keys=levels, names=["Group", None]).reset_index("Group")
    return WideTable(table.sort_index(kind="stable").reset_index(drop=True))


def _parse(text: str, spellings: Mapping[str, str]) -> Chain:
    """Names such as x:z and r_g[a,x] are not R's, so the known ones are put in back quotes first."""
    if not isinstance(text, str):
        raise BrmslikeError(f'a hypothesis is text, such as "x > 0", not a {type(text).__name__}.')
    present = sorted((name for name in spellings if name in text and "`" not in name), key=len, reverse=True)
    names = "|".join(map(re.escape, present)) or "(?!)"
    pattern = rf"`[^`]*`|(?<![\w.])(?P<name>{names})(?![\w.(])|(?P<equals>(?<![<>=!])=(?!=))"

    def rewrite(match: re.Match[str]) -> str:
        if match["name"] and not match["name"].replace(".", "").replace("_", "").isalnum():
            return "`" + match["name"].replace("\\", "\\\\") + "`"
        return "==" if match["equals"] else match.group()

    node = parse(re.sub(pattern, rewrite, text))
    if not (isinstance(node, Chain) and is_chain(node, "<", ">", "<=", ">=", "==")):
        raise node.error('a hypothesis compares two sides with <, > or =, as in "x > 0".')
    if not node.names():
        raise node.error("this hypothesis names no parameter.")
    for name in node.names():
        if name.name not in spellings:
            raise name.error(f"the fit has no parameter {name.name!r}.{suggestion(name.name, spellings)}")
    return node


def _difference(statement: Node, draws: pd.DataFrame, spellings: Mapping[str, str]) -> np.ndarray:
    scope = Scope(pd.DataFrame({name.name: draws[spellings[name.name]] for name in statement.names()}, draws.index))
    left, right = map(scope.numbers, statement.children)
    return left - right


def _savage_dickey(posterior: np.ndarray, prior: np.ndarray) -> tuple[float, str]:
    """The ratio of the two densities at 0, and whether it is only an "upper" or a "lower" bound."""
    (above, is_bound_above), (below, is_bound_below) = _density_at_zero(posterior), _density_at_zero(prior)
    if is_bound_above and is_bound_below:
        return np.nan, ""
    return above / below, "upper" if is_bound_above else "lower" if is_bound_below else ""


def _density_at_zero(values: np.ndarray) -> tuple[float, bool]:
    """A Gaussian kernel estimate with Silverman's bandwidth or, where too few draws are near 0, an upper bound.

    Out there a kernel estimate shows the kernel's tail and not the distribution's. But a density that rises towards
    the draws is at most its average between 0 and the k-th nearest of them, and the count k bounds that average.
    """
    spread = min(values.std(), np.ptp(np.quantile(values, [0.25, 0.75])) / 1.34)
    width = 0.9 * spread * len(values) ** -0.2
    if not width > 0:
        return np.nan, False
    if np.sum(np.abs(values) < 2 * width) >= _LEAST_NEARBY:
        return float(np.mean(np.exp(-((values / width) ** 2) / 2)) / (width * np.sqrt(2 * np.pi))), False
    towards_the_draws = values * (1 if np.median(values) > 0 else -1)
    distances = np.sort(towards_the_draws[towards_the_draws > 0])[: 10 * _LEAST_NEARBY]
    most_expected = special.gammaincinv(np.arange(1, len(distances) + 1), _CONFIDENCE)
    return float(np.min(most_expected / distances) / len(values)), True
