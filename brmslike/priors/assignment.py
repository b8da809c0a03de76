"""Which prior each parameter gets, and the table that shows it."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from brmslike.design.names import brms_name
from brmslike.design.scope import Scope
from brmslike.errors import BrmslikeError, listing
from brmslike.printing import WideTable
from brmslike.priors.distributions import DISTRIBUTIONS
from brmslike.priors.numeric import FLAT, JOINT_PRIORS, NumericPrior, read_prior
from brmslike.priors.prior import Prior

UNIVARIATE = frozenset({*DISTRIBUTIONS, "flat", "constant"})
_JOINT_CLASSES = ("b", "sd", "sds", "sdgp", "ar", "ma", "sderr", "sdcar")
_MOST_SHOWN = 25
_CODING_HELPER = re.compile(r"^(?:index|indicator)\(([^,]*).*\)$")


@dataclass(frozen=True)
class Slot:
    """A place for a prior: one parameter, or several that always share one."""

    class_: str
    coef: str = ""
    label: str = ""  # the readable form of `coef`
    term: str = ""
    group: str = ""
    resp: str = ""
    dpar: str = ""
    nlpar: str = ""
    default: str = FLAT
    default_is_own: bool = False  # not shared by its class
    lb: float = -math.inf
    ub: float = math.inf
    default_lb: float = -math.inf  # unlike lb, it gives way to the user's
    accepts: frozenset[str] = UNIVARIATE
    numbers: tuple[tuple[str, float], ...] = ()  # that its prior may name, such as min_Y

    def address(self) -> str:
        return Prior("", self.class_, self.coef, "", self.group, self.dpar, self.nlpar, resp=self.resp).address()

    def is_addressed_by(self, prior: Prior) -> bool:
        return (
            (prior.class_, prior.resp, prior.dpar, prior.nlpar) == (self.class_, self.resp, self.dpar, self.nlpar)
            and prior.group in ("", self.group)
            and _squeezed(prior.coef) in ("", _squeezed(self.coef), _squeezed(self.label))
            and (not prior.term or _factors(prior.term) == _factors(self.term))
        )


def _squeezed(text: str) -> str:
    return text.replace(" ", "").replace("'", '"')


def _factors(term: str) -> tuple[str, ...]:
    """A term is the same in any order, and with or without index() or indicator()."""
    parts = _squeezed(term).replace("`", "").split(":")
    return tuple(sorted(_CODING_HELPER.sub(r"\1", part) for part in parts))


class _Choice(NamedTuple):
    prior: Prior
    density: NumericPrior
    source: str


class Assignment:
    """The user's priors, then a helper's, then brms's defaults, laid over a model's slots."""

    def __init__(self, slots: Sequence[Slot], user: Sequence[Prior], suggested: Sequence[Prior] = ()) -> None:
        self.slots = slots
        self._by_coef: dict[str, list[Slot]] = defaultdict(list)
        self._by_term: dict[tuple[str, ...], list[Slot]] = defaultdict(list)
        for slot in dict.fromkeys(slots):
            for spelling in {_squeezed(slot.coef), _squeezed(slot.label)}:
                self._by_coef[spelling].append(slot)
            self._by_term[_factors(slot.term)].append(slot)
        self._matches: dict[Slot, list[tuple[Prior, str]]] = {}
        for source, priors in (("user", user), ("default", suggested)):
            for prior in sorted(priors, key=_specificity, reverse=True):
                for slot in self._slots_of(prior):
                    self._matches.setdefault(slot, []).append((prior, source))
        self._choices = {slot: _choose(slot, self._matches.get(slot, [])) for slot in slots}
        for slot, choice in self._choices.items():
            _check(slot, choice.prior, choice.density)

    def __getitem__(self, slot: Slot) -> NumericPrior:
        return self._choices[slot].density

    def text(self, slot: Slot) -> str:
        return self._choices[slot].prior.text

    def tag(self, slot: Slot) -> str:
        """Of a slot's prior or, given a class, of that of its first member."""
        return next(
            (
                c.prior.tag
                for own, c in self._choices.items()
                if slot in (own, replace(own, coef="", label="", term=""))
            ),
            "",
        )

    def _slots_of(self, prior: Prior) -> list[Slot]:
        candidates = self.slots
        if prior.coef or prior.term:
            candidates = self._by_coef[_squeezed(prior.coef)] if prior.coef else self._by_term[_factors(prior.term)]
        found = [slot for slot in dict.fromkeys(candidates) if slot.is_addressed_by(prior)]
        if not found:
            raise self._no_match(prior)
        if not prior.coef:
            return found
        # Levels "a b" and "ab" differ only by a space: there the exact spelling decides.
        by_label, by_name = [s for s in found if s.label == prior.coef], [s for s in found if s.coef == prior.coef]
        return by_label or by_name or found

    def _no_match(self, prior: Prior) -> BrmslikeError:
        near = [slot for slot in self.slots if slot.class_ == prior.class_]
        lines = list(dict.fromkeys(slot.address() for slot in [*near, *self.slots]))
        if len(lines) > _MOST_SHOWN:
            lines[_MOST_SHOWN:] = ["... (get_prior lists them all)"]
        if prior.term and (terms := dict.fromkeys(slot.term for slot in near if slot.term)):
            lines.append(f"or term= one of {listing(terms)}")
        heading = f"{prior!r} matches no parameter of this model. It could match:"
        return BrmslikeError("\n    ".join([heading, *lines]))

    def table(self) -> pd.DataFrame:
        """One row for each class, group and coefficient, with the prior that holds there."""
        rows = {}
        for slot in self.slots:
            matches = self._matches.get(slot, [])
            shared = FLAT if slot.default_is_own else slot.default
            group = replace(slot, coef="", label="", term="", default=shared, default_is_own=False)
            for level in (replace(group, group=""), group, slot):
                key = (level.class_, level.coef, level.group, level.resp, level.dpar, level.nlpar)
                if key not in rows:
                    found = matches if level is slot else [m for m in matches if level.is_addressed_by(m[0])]
                    prior, density, source = _choose(level, found)
                    lb, ub = (bound if math.isfinite(bound) else np.nan for bound in (density.lb, density.ub))
                    rows[key] = (prior.text, *key, lb, ub, prior.tag, source)
        columns = ["prior", "class", "coef", "group", "resp", "dpar", "nlpar", "lb", "ub", "tag", "source"]
        in_order = sorted(rows, key=lambda key: (*key[3:], brms_name(key[0]).casefold()))
        table = WideTable([rows[key] for key in in_order], columns=columns)
        return WideTable(table.drop(columns=[name for name in ("resp", "tag") if not table[name].any()]))


def superseded(slots: Sequence[Slot], old: Sequence[Prior], new: Sequence[Prior]) -> list[Prior]:
    """The old priors that a new one replaces, although it spells the coefficient or the term in another way."""

    def reach(prior: Prior) -> tuple[object, ...]:
        return _specificity(prior), [slot for slot in slots if slot.is_addressed_by(prior)]

    taken = [reach(prior) for prior in new] if old else []
    return [prior for prior in old if taken and reach(prior) in taken]


def _specificity(prior: Prior) -> tuple[bool, bool, bool]:
    return bool(prior.coef), bool(prior.term), bool(prior.group)


def _choose(slot: Slot, matches: list[tuple[Prior, str]]) -> _Choice:
    """`matches` come strongest first. The text and each bound come from the strongest prior that sets them."""
    for (first, source), (second, other) in pairwise(matches):
        if source == other and _specificity(first) == _specificity(second):
            raise BrmslikeError(f"two priors are for the same parameter: {first!r} and {second!r}. Keep one.")
    winner, source = next(((p, s) for p, s in matches if p.text), (Prior(slot.default), "default"))
    is_constant = read_prior(winner.text).name == "constant"
    lb = next((p.lb for p, _ in matches if p.lb is not None), -math.inf if is_constant else slot.default_lb)
    ub = next((p.ub for p, _ in matches if p.ub is not None), math.inf)
    density = _with_known_numbers(slot, read_prior(winner.text)).bounded(lb, ub).bounded(slot.lb, slot.ub)
    if winner.tag:
        density = replace(density, tag=winner.tag)
    if density.name in JOINT_PRIORS:
        density = replace(density, owner=(slot.resp, slot.dpar, slot.nlpar, slot.class_))

    if any((prior.coef or prior.term) and origin == "user" for prior, origin in matches):
        source = "user"  # its bounds at least
    elif not _is_own(slot, winner):
        source = "(vectorized)"
    return _Choice(winner, density, source)


def _with_known_numbers(slot: Slot, prior: NumericPrior) -> NumericPrior:
    known = dict(slot.numbers)
    values = {
        i: float(Scope(pd.DataFrame(known, index=[0])).numbers(node)[0])
        for i, node in prior.references
        if all(name.name in known for name in node.names())
    }
    return prior.with_arguments(values) if values else prior


def _is_own(slot: Slot, prior: Prior) -> bool:
    """Whether the prior is set on this very row of the table, rather than handed down from its class or group."""
    if slot.coef:
        return slot.default_is_own or bool(prior.coef or prior.term)
    return bool(prior.group) == bool(slot.group)


def _check(slot: Slot, prior: Prior, density: NumericPrior) -> None:
    where = f"{prior.text} for {slot.address()}"
    is_joint = density.name in JOINT_PRIORS
    if density.name not in slot.accepts and not (is_joint and slot.class_ in _JOINT_CLASSES):
        raise BrmslikeError(f"{where} is not supported. That parameter takes {listing(sorted(slot.accepts), 20)}.")
    if density.name not in UNIVARIATE and (density.lb, density.ub) != (slot.lb, slot.ub):
        raise BrmslikeError(f"{where} cannot have bounds.")
    if is_joint and any(_specificity(prior)):
        raise BrmslikeError(f"{density.name}() is for a whole class: leave out coef=, term= and group=.")
    if density.references and any(map(math.isnan, DISTRIBUTIONS[density.name].support(*density.arguments))):
        raise BrmslikeError(f"{where} is not supported: the ends of a prior's range must be numbers.")
    if density.name == "von_mises" and max(abs(prior.lb or 0), abs(prior.ub or 0)) > 3.15:
        raise BrmslikeError(f"{where} is not supported with bounds outside -pi to pi.")
    is_cut_off = density.name == "constant" and not density.lb <= density.arguments[0] <= density.ub
    if density.lb >= density.ub or is_cut_off:
        raise BrmslikeError(f"{where} has no values within its bounds ({density.lb:g} to {density.ub:g}).")
