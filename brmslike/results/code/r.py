"""The call of brms's `brm` for a model."""

from typing import Any

from brmslike.errors import BrmslikeError
from brmslike.formula.formula import Formula
from brmslike.formula.syntax import Call, Text, format_number, quote_name
from brmslike.results.code.layout import Language, changed_settings, formula_code, is_plain, response_pieces
from brmslike.results.code.r_families import family_code
from brmslike.results.code.r_formulas import for_brms
from brmslike.results.code.r_priors import prior_calls
from brmslike.sampling.settings import APPROXIMATIONS, Settings
from brmslike.specification.specification import Specification

_LARGEST_SEED = 2**31 - 1  # of R's integers


def _literal(value: Any) -> str:
    match value:
        case bool():
            return str(value).upper()
        case str():
            return str(Text(value))
        case dict():
            return f"list({', '.join(f'{quote_name(key)} = {_literal(item)}' for key, item in value.items())})"
        case list() | tuple():
            return f"c({', '.join(map(_literal, value))})"
    return str(value) if isinstance(value, int) else format_number(value)


_R = Language(_literal, str, " = ", "  ")


def r_call(spec: Specification, settings: Settings, tables: int = 1) -> str:
    if not (spec.call.has_table and all(outcome.response.is_observed for outcome in spec.outcomes)):
        raise BrmslikeError("a model with no observed response cannot be written for brms, which needs one.")
    families, extras = list(map(family_code, spec.call.families())), spec.call.extras
    parts, renamed = for_brms(spec)
    arguments = [_formula(spec, parts, families), "data = tables" if tables > 1 else "data = d"]
    if len(parts) == 1 and families != ["gaussian()"]:
        arguments.append(f"family = {families[0]}")
    if priors := prior_calls(spec, renamed):
        arguments.append(f"prior = {priors[0]}" if len(priors) == 1 else _R.enclosed("prior = c(", priors))
    if extras.data2:
        data2 = f"list({', '.join(f'{quote_name(name)} = {quote_name(name)}' for name in extras.data2)})"
        arguments.append(_R.enclosed("data2 = list(", [data2] * tables) if tables > 1 else f"data2 = {data2}")
    if extras.knots:
        arguments += _R.keywords(knots=dict(extras.knots))
    if not extras.drop_unused_levels:
        arguments += _R.keywords(drop_unused_levels=False)
    call = _R.enclosed("brm_multiple(" if tables > 1 else "brm(", arguments + _R.keywords(**_settings(settings)))
    nodes = (node for part in parts for side in part.sides() for node in side.walk())
    has_splines = any(isinstance(x, Call) and x.function in ("bs", "ns") and not x.package for x in nodes)
    return f"library(splines)\n{call}" if has_splines else call


def _formula(spec: Specification, parts: list[Formula], families: list[str]) -> str:
    options = [] if spec.formula.mecor else ["set_mecor(FALSE)"]
    if len(parts) > 1:
        responses = [response_pieces(part, _R, family) for part, family in zip(parts, families, strict=True)]
        return formula_code(responses, [f"set_rescor({_literal(spec.has_rescor)})", *options], _R)
    if is_plain(parts[0]) and not options:
        return parts[0].main
    return formula_code([response_pieces(parts[0], _R)], options, _R)


def _settings(settings: Settings) -> dict[str, Any]:
    """Starting values are left out, as brms wants them under the names of its Stan code."""
    found = changed_settings(settings)
    if found.get("init") != 0:
        found.pop("init", None)
    if found.get("seed", 0) > _LARGEST_SEED:
        del found["seed"]
    if settings.algorithm not in APPROXIMATIONS:
        found.pop("algorithm", None)
    return found | ({"backend": "cmdstanr"} if settings.algorithm == "laplace" else {})
