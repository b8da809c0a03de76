"""What the calls in Python and in R share: their settings, the pieces of a formula, and the breaking of lines."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from itertools import groupby
from textwrap import indent
from typing import Any, NamedTuple

from brmslike.formula.formula import Formula
from brmslike.formula.syntax import quote_name
from brmslike.sampling.settings import Settings

_WIDTH = 88


class Language(NamedTuple):
    literal: Callable[[Any], str]
    formula: Callable[[str], str]
    equals: str
    indentation: str

    def keywords(self, **values: Any) -> list[str]:
        return [f"{name}{self.equals}{self.literal(value)}" for name, value in values.items()]

    def enclosed(self, opening: str, items: Iterable[str], closing: str = ")") -> str:
        """On one line if that is short enough, or else with each item on its own."""
        items = list(items)
        line = opening + ", ".join(items) + closing
        if len(line) <= _WIDTH and "\n" not in line:
            return line
        return "\n".join([opening, indent(",\n".join(items), self.indentation), closing])


def changed_settings(settings: Settings) -> dict[str, Any]:
    """Those that differ from the defaults and bear on the draws."""
    found = {field.name: getattr(settings, field.name) for field in fields(settings)}
    defaults = Settings()
    return {name: x for name, x in found.items() if x != getattr(defaults, name) and name not in ("cores", "progress")}


def response_pieces(part: Formula, language: Language, family: str = "") -> list[str]:
    """The bf() of one response, and the lf() and nlf() to add to it."""
    plain, added = [], []

    def kind(name: str) -> tuple[Any, ...]:
        return part.parameters[name][1], name in part.nonlinear, _centring(part, name)

    for (side, is_nonlinear, options), names in groupby(part.parameters, kind):
        lefts = list(map(quote_name, names))
        if is_nonlinear:
            added += [f"nlf({language.formula(f'{left} ~ {side}')})" for left in lefts]
            continue
        text = language.formula(f"{' + '.join(lefts)} ~ {side}")
        if options or added:  # after an nlf(), the order is kept
            added.append(language.enclosed("lf(", [text, *language.keywords(**options)]))
        else:
            plain.append(text)

    arguments = [language.formula(" ".join([str(part.left), "~", str(part.right)])), *plain]
    arguments += language.keywords(**part.fixed, **({"nl": True} if part.nl else {}), **_centring(part, ""))
    if part.autocor_side:
        arguments.append(f"autocor{language.equals}{language.formula(f'~{part.autocor_side}')}")
    if family:
        arguments.append(f"family{language.equals}{family}")
    return [language.enclosed("bf(", arguments), *added]


def _centring(part: Formula, name: str) -> dict[str, bool]:
    options = {"center": part.center[name]} if name in part.center else {}
    return options | ({"cmc": False} if name in part.without_cmc else {})


def formula_code(responses: list[list[str]], options: list[str], language: Language) -> str:
    pieces = [_summed(own, language) if len(responses) == 1 else _grouped(own, language) for own in responses]
    return _summed([*pieces, *options], language)


def _grouped(pieces: list[str], language: Language) -> str:
    return pieces[0] if len(pieces) == 1 else f"({_summed(pieces, language)})"


def _summed(pieces: list[str], language: Language) -> str:
    line = " + ".join(pieces)
    return line if len(line) <= _WIDTH else f" +\n{language.indentation}".join(pieces)


def is_plain(formula: Formula) -> bool:
    """Whether it is one formula with no options, which needs no bf()."""
    return formula == Formula(formula.main)
