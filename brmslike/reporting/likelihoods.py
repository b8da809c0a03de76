"""The lines of an equation that say how responses are distributed, given their parameters."""

import re
from collections.abc import Mapping, Sequence

from brmslike.families.family import Family
from brmslike.formula.syntax import Call, is_call
from brmslike.reporting.labels import math_text
from brmslike.reporting.notation import Symbol, applied, arithmetic, drawn, line, named, number, remark, sum_of
from brmslike.specification.outcome import Outcome
from brmslike.specification.specification import Specification

_NAMES = {"gaussian": "Normal", "negbinomial": "NegBinomial", "lognormal": "LogNormal", "exgaussian": "ExGaussian"}
_IN_THE_DISTRIBUTION = ("trials", "se", "trunc", "rate", "thres", "dec", "vint", "vreal")
_REMARKS = {"cens": "censored as in", "weights": "log-likelihoods weighted by", "subset": "on the rows of"}
# For each ordinal family: the event whose chance the link takes, and whether the threshold comes first.
_STEPS = {
    "cumulative": (r"Y \le k", True),
    "hurdle_cumulative": (r"Y \le k \mid Y > 0", True),
    "sratio": (r"Y = k \mid Y \ge k", True),
    "cratio": (r"Y > k \mid Y \ge k", False),
    "acat": (r"Y = k + 1 \mid k \le Y \le k + 1", False),
}


def linked(link: str, value: object) -> str:
    special = {"identity": str(value), "inverse": f"1 / {value}", "1/mu^2": f"{{{value}}}^{{-2}}"}
    return special.get(link) or applied(link, [value])


def joint_terms(spec: Specification, outcome: Outcome) -> list[Call]:
    """Those that give the rows one joint distribution. Any other autocorrelation adds to the predictor."""
    if outcome.resp not in spec.plan.dependences:
        return []
    nodes = [term[0] for _, side in outcome.sides for terms in side.special.values() for term in terms]
    calls = [node for node in nodes if isinstance(node, Call)]

    def has_covariance(call: Call) -> bool:
        given = dict(zip(call.keywords, call.arguments, strict=True))
        place = 4 if call.function == "arma" else 3
        cov = given.get("cov", call.positional()[place] if len(call.positional()) > place else None)
        return is_call(call, "ar", "ma", "arma") and cov is not None and bool(outcome.scope.constant(cov))

    return [call for call in calls if is_call(call, "cosy", "unstr", "fcor", "sar") or has_covariance(call)]


class ResponseLines:
    """`symbols` has each parameter's, by its key."""

    def __init__(self, spec: Specification, outcome: Outcome, symbols: Mapping[str, Symbol]) -> None:
        self.spec, self.outcome, self.family = spec, outcome, outcome.family
        self.y, self.additions = arithmetic(outcome.response.node), outcome.response.additions
        self.values = {
            one.name: str(symbols[one.key].at("i") if one.by_row else symbols[one.key])
            for one in outcome.parameters.supplies.values()
        }
        self.symbols = symbols
        if "se" in self.additions:
            se, sigma = self._added("se"), self.values["sigma"]
            self.values["sigma"] = rf"\sqrt{{{{{se}}}^2 + {{{sigma}}}^2}}" if outcome.response.has_sigma else se
        if "rate" in self.additions:
            for name in self.values.keys() & {"mu", "shape"}:
                self.values[name] += rf" \cdot {self._added('rate')}"

    def _added(self, term: str) -> str:
        node = self.additions[term]["x"]
        return f"({arithmetic(node)})" if node.children and not isinstance(node, Call) else arithmetic(node)

    def _own(self, letter: str) -> Symbol:
        return Symbol(letter, (), named("", self.outcome.resp).owner)

    def lines(self) -> list[str]:
        if terms := joint_terms(self.spec, self.outcome):
            return self._joint(terms[0]) + self.remarks()
        if self.family.is_ordinal and self.family.name in _STEPS:
            first, *rest = self._ordinal()
        elif self.family.components:
            first, *rest = self._mixture()
        elif self.family.by_category:
            first, *rest = self._by_category()
        else:
            first, rest = drawn(self.y, self._distribution(self.family)), []
        if ends := self.additions.get("trunc"):
            lb, ub = (arithmetic(ends[end]) if end in ends else "" for end in ("lb", "ub"))
            rest.insert(
                0, rf"&\qquad \text{{truncated to }} [{lb or number(-float('inf'))}, {ub or number(float('inf'))}]"
            )
        return [first, *rest, *self.remarks()]

    def remarks(self) -> list[str]:
        calls = self.outcome.formula.additions
        others = [name for name in calls if name not in _IN_THE_DISTRIBUTION]
        words = _REMARKS | {"mi": "for true values, measured as in" if self.additions.get("mi") else "or missing:"}
        return [remark(f"{words.get(name, 'with')} {calls[name]}") for name in others]

    def _distribution(self, family: Family, suffix: str = "") -> str:
        names = ["mu", *(parameter.name for parameter in family.parameters)]
        if family.name == "student":
            names = ["nu", "mu", "sigma"]
        if family.name == "geometric" and "rate" in self.additions:  # a sum of geometric counts
            return applied("NegBinomial", [self.values["mu"], self._added("rate")])
        given = [x for term in ("dec", "vint", "vreal") for x in self.additions.get(term, {}).values()]
        arguments = [*self._trials(family), *(self.values[name + suffix] for name in names), *map(arithmetic, given)]
        return applied(
            _title(family), arguments + [str(named(name, self.outcome.resp)) for name in family.vectors & {"sbhaz"}]
        )

    def _trials(self, family: Family) -> list[str]:
        return [self._added("trials")] if family.has_trials else []

    def _ordinal(self) -> list[str]:
        event, is_threshold_first = _STEPS[self.family.name]
        groups = self.additions.get("thres", {}).get("gr")
        threshold = self._own(r"\tau").at(*([arithmetic(groups)] if groups else []), "k")
        mean = self.symbols[self.outcome.parameters.means[0].key].at("i")
        if any(one.name == "cs" and one.resp == self.outcome.resp for one in self.spec.plan.supplies):
            mean = mean.at("k")
        gap = f"{threshold} - {mean}" if is_threshold_first else f"{mean} - {threshold}"
        if self.values["disc"] != "1":
            gap = rf"{self.values['disc']} \, ({gap})"
        lines = [
            drawn(self.y, applied("Categorical", [self._own(r"\mathbf{p}").at("i")])),
            line(linked(self.family.link, rf"\Pr({event.replace('Y', self.y)})"), "=", gap),
        ]
        if self.family.has_zero_category:
            lines.append(line(rf"\Pr({self.y} = 0)", "=", self.values["hu"]))
        if self.family.equidistant:
            first = threshold._replace(indices=(*threshold.indices[:-1], "1"))
            step = self._own(r"\delta").at(*threshold.indices[:-1])
            lines.append(line(threshold, "=", rf"{first} + (k - 1) \, {step}"))
        return lines

    def _mixture(self) -> list[str]:
        numbers, fixed = range(1, len(self.family.components) + 1), self.outcome.parameters.fixed_weights
        weights, rest = [str(self._own(r"\theta").at(str(k))) for k in numbers], []
        if fixed:
            weights = [number(weight / sum(fixed)) for weight in fixed]
        elif any(f"theta{k}" in self.values for k in numbers):
            weights = [str(self._own("p").at("i", str(k))) for k in numbers]
            logits = (self.values.get(f"theta{k}", "0") for k in numbers)
            rest = [line(self._own(r"\mathbf{p}").at("i"), "=", applied("softmax", logits))]
        parts = [
            rf"{weight} \, {self._distribution(family, str(k))}"
            for k, weight, family in zip(numbers, weights, self.family.components, strict=True)
        ]
        first, *more = sum_of(self.y, parts)
        return [first.replace("&=", r"&\sim", 1), *more, *rest]

    def _by_category(self) -> list[str]:
        family, numbers = self.family, range(1, len(self.outcome.response.categories) + 1)

        def vector(stem: str) -> str:
            return f"({', '.join(self.values[f'{stem}{k}'] for k in numbers if f'{stem}{k}' in self.values)})"

        shared = [self.values[one.name] for one in family.parameters if one.name not in family.by_category]
        order = remark("for " + ", ".join(self.outcome.response.categories))
        if "lncor" in family.vectors:
            arguments = [*map(vector, family.by_category), *shared, str(named("lncor", self.outcome.resp))]
            return [drawn(self.y, applied(_title(family), arguments))]
        chances, logits = self._own(r"\mathbf{p}").at("i"), (self.values.get(f"mu{k}", "0") for k in numbers)
        distribution = applied(_title(family), [*self._trials(family), chances, *shared])
        return [drawn(self.y, distribution), line(chances, "=", applied("softmax", logits)), order]

    def _joint(self, call: Call) -> list[str]:
        """Without their indices, the response and the mean stand for all the rows."""
        y, mean = arithmetic(self.outcome.response.node, math_text), self.symbols[self.outcome.parameters.means[0].key]
        covariance, nu, sigma = self._own(r"\mathbf{S}"), self.values.get("nu"), self.values["sigma"]
        if call.function != "sar":
            noise = ""
            if "se" in self.additions:  # which is independent from row to row
                supply = self.outcome.parameters.supplies["sigma"]
                sigma = str(self.symbols[supply.key].at("i") if supply.by_row else self.symbols[supply.key])
                noise = r"\text{, plus } " + applied("diag", [f"{{{self._added('se')}}}^2"])
            return [
                drawn(y, multivariate(nu, mean, covariance)),
                *([remark("for each series on its own")] if nu and call.function != "fcor" else []),
                rf"{covariance} &: \text{{from the scale }} {sigma} \text{{ and }} {math_text(call)}{noise}",
            ]
        given = call.bind("M", "type")
        weights, errors = math_text(given["M"]), self._own(r"\boldsymbol{\epsilon}")
        if self.outcome.scope.option(given, "type", str, "lag") == "lag":
            total = rf"{mean} + {named('lagsar', self.outcome.resp)} \, {weights} \, {y}"
        else:
            total = rf"{mean} + {named('errorsar', self.outcome.resp)} \, {weights} \, ({y} - {mean})"
        return [
            line(y, "=", f"{total} + {errors}"),
            drawn(errors, multivariate(nu, r"\mathbf{0}", applied("diag", [f"{{{sigma}}}^2"]))),
        ]


def _title(family: Family) -> str:
    return (
        family.name if family.is_custom else "".join(_NAMES.get(x, x.title()) for x in re.split(r"[_.]", family.name))
    )


def multivariate(nu: object, mean: object, covariance: object) -> str:
    return applied("MVStudent", [nu, mean, covariance]) if nu else applied("MVNormal", [mean, covariance])


def column_of(entries: Sequence[object]) -> str:
    return r"\begin{bmatrix} " + r" \\ ".join(map(str, entries)) + r" \end{bmatrix}"


def covariance_of(scales: Sequence[object], correlation: object, diagonal: Symbol) -> tuple[str, str]:
    """As a product, and the line that says what its diagonal matrix holds."""
    return rf"{diagonal} \, {correlation} \, {diagonal}", line(diagonal, "=", applied("diag", scales))


def correlated_responses(each: Sequence[ResponseLines]) -> list[str]:
    covariance, diagonal = covariance_of([one.values["sigma"] for one in each], r"\mathbf{R}", Symbol(r"\mathbf{D}"))
    joint = multivariate(each[0].values.get("nu"), column_of([one.values["mu"] for one in each]), covariance)
    return [drawn(column_of([one.y for one in each]), joint), diagonal, *(x for one in each for x in one.remarks())]
