"""A model's priors for brms.

They are written from what each parameter got, not from what the user typed, as brms's rules differ: it has no `term=`,
takes bounds only for a whole class or group, never infers them from a distribution, and reads empty text as flat.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from brmslike.design.scope import Scope
from brmslike.errors import BrmslikeError
from brmslike.formula.parser import parse
from brmslike.formula.syntax import Call, Name, Node, Number, Text, format_number
from brmslike.priors.assignment import Slot
from brmslike.priors.distributions import DISTRIBUTIONS
from brmslike.priors.numeric import NumericPrior, read_prior
from brmslike.results.code.r_functions import for_stan
from brmslike.specification.specification import Specification

_ONLY_BY_COEF = ("lscale", "simo")  # in brms, a prior on the whole class loses to the defaults, or is refused
_OVER_GROUPS = ("sd", "cor")  # these have a row for all groups together
_FLAT = '""'


class _Given(NamedTuple):
    slot: Slot  # with brms's names
    text: str
    density: NumericPrior
    is_default: bool

    @property
    def wording(self) -> tuple[str, str]:
        return self.text, self.density.tag


def prior_calls(spec: Specification, renamed: Specification) -> list[str]:
    """Those that differ from brms's defaults. `renamed` is the same model, with brms's names in its slots."""
    known = {constant.name for constant in spec.constants}
    given = {}
    for slot, theirs in zip(spec.priors.slots, renamed.priors.slots, strict=True):
        text, density = spec.priors.text(slot), spec.priors[slot]
        is_default = _is_flat(slot.default) if _is_flat(text) else text == slot.default
        own = known | {name for name, _ in slot.numbers}
        given[theirs] = _Given(theirs, _stan_text(text, own), density, is_default and not density.tag)
    classes = _grouped(given.values(), lambda slot: (slot.class_, slot.resp, slot.dpar, slot.nlpar))
    return [line for members in classes for line in _of_class(members)]


def _is_flat(text: str) -> bool:
    return read_prior(text).name == "flat"


def _grouped(members: Iterable[_Given], key: Callable[[Slot], object]) -> list[list[_Given]]:
    groups = defaultdict(list)
    for member in members:
        groups[key(member.slot)].append(member)
    return list(groups.values())


def _stan_text(text: str, known: set[str]) -> str:
    if _is_flat(text):
        return _FLAT
    call = parse(text)
    assert isinstance(call, Call)
    if call.function not in (*DISTRIBUTIONS, "constant", "lkj"):
        return str(call)  # R reads its arguments

    def argument(node: Node) -> Node:
        parameters = [name for name in node.names() if name != Name("pi")]
        if not parameters:
            return Number(Scope().option({"x": node}, "x", float))
        for name in parameters:
            if name.name not in known:
                raise name.error(f"this prior cannot be written for brms, whose Stan code has no {name}.")
        return for_stan(node, lambda name: None if name == Name("pi") else False)

    return str(replace(call, arguments=tuple(map(argument, call.arguments))))


def _of_class(members: list[_Given]) -> Iterator[str]:
    groups = _grouped(members, lambda slot: slot.group)
    first = members[0].slot
    if first.class_ in _OVER_GROUPS and len({(one.wording, _bounds([one])) for one in members}) == 1:
        yield from _of_group(members, replace(first, group=""))
        return
    # Empty text for a group falls back on its class, so a flat prior there needs the class's default cleared.
    if first.group and any(one.text == _FLAT and not one.is_default for one in members):
        yield _line(replace(first, group="", coef=""), _FLAT)
        groups = [[one._replace(is_default=one.text == _FLAT) for one in group] for group in groups]
    for group in groups:
        yield from _of_group(group, group[0].slot)


def _of_group(members: list[_Given], where: Slot) -> Iterator[str]:
    """The most common prior goes on the whole group, and each other one on its coefficient."""
    bounds = _bounds(members)
    if not bounds and all(one.is_default for one in members):
        return
    whole = replace(where, coef="")
    if where.class_ in _ONLY_BY_COEF:
        yield from [_line(whole, _FLAT, bounds=bounds)] if bounds else []
        yield from (_line(one.slot, *one.wording) for one in members if not one.is_default)
        return
    common, times = Counter(one.wording for one in members).most_common(1)[0]
    has_flat = any(one.text == _FLAT for one in members)  # which a coefficient cannot be if its group is not
    if has_flat or (times == 1 and len(members) > 1 and _is_flat(where.default)):
        common = _FLAT, ""
    is_default = common == (_FLAT, "") and _is_flat(where.default)
    if bounds or not (is_default or any(one.is_default and one.wording == common for one in members)):
        yield _line(whole, *common, bounds=bounds)
    yield from (_line(one.slot, *one.wording) for one in members if one.wording != common and one.text != _FLAT)


def _bounds(members: list[_Given]) -> tuple[tuple[str, float], ...]:
    """Those that the members share, where they are not brms's own. Any narrower ones must follow from a support."""
    free = [one for one in members if one.density.name != "constant"]
    if not free:
        return ()
    lb, ub = min(one.density.lb for one in free), max(one.density.ub for one in free)
    for one in free:
        name, arguments = one.density.name, one.density.arguments
        support = DISTRIBUTIONS[name].support(*arguments) if name in DISTRIBUTIONS else (lb, ub)
        if (one.density.lb, one.density.ub) != (max(lb, support[0]), min(ub, support[1])):
            raise BrmslikeError(
                f"the bounds on the single coefficient {one.slot.address()} cannot be written for brms, which bounds "
                "a whole class. Give them to the class, or make that coefficient a non-linear parameter."
            )
    slot = free[0].slot
    natural = {"lb": max(slot.lb, slot.default_lb), "ub": slot.ub}
    return tuple((name, value) for name, value in (("lb", lb), ("ub", ub)) if value != natural[name])


def _line(slot: Slot, text: str, tag: str = "", bounds: tuple[tuple[str, float], ...] = ()) -> str:
    names = {name: getattr(slot, name) for name in ("coef", "group", "resp", "dpar", "nlpar")} | {"tag": tag}
    arguments = [text, f"class = {slot.class_}", *(f"{key} = {Text(name)}" for key, name in names.items() if name)]
    return f"prior({', '.join([*arguments, *(f'{name} = {format_number(value)}' for name, value in bounds)])})"
