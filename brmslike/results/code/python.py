"""The call of `fit` for a model."""

import inspect
import json
import keyword
import math
import re
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

from brmslike.families.choice import find_family
from brmslike.formula.formula import Formula
from brmslike.growth import VonBertalanffy, von_bertalanffy
from brmslike.priors.prior import Prior
from brmslike.results.code.layout import Language, changed_settings, formula_code, is_plain, response_pieces
from brmslike.results.code.r_families import family_code
from brmslike.sampling.settings import Settings
from brmslike.specification.call import Template
from brmslike.specification.specification import Specification


def _literal(value: Any) -> str:
    match value:
        case str():
            return json.dumps(value, ensure_ascii=False)
        case dict():
            return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
        case list() | tuple():
            return f"[{', '.join(map(_literal, value))}]"
        case float():
            return repr(float(value)).removesuffix(".0") if math.isfinite(value) else f'float("{value}")'
    return repr(value)


_PYTHON = Language(_literal, _literal, "=", "    ")


def python_call(spec: Specification, settings: Settings, tables: int = 1) -> str:
    call = spec.call
    helper = None if isinstance(call.formula, Formula) else _growth_curve(call.formula)
    if not (helper or isinstance(call.formula, Formula)):
        call = replace(call, priors=tuple(_every_prior(spec)))
    arguments = [helper or _formula(spec.formula)]
    if call.has_table:
        arguments.append("tables" if tables > 1 else "d")
    if isinstance(call.family, list | tuple):
        arguments.append(_PYTHON.enclosed("family=[", map(_family, call.family), "]"))
    elif call.family != "gaussian":
        arguments.append(f"family={_family(call.family)}")
    if call.link:
        arguments += _PYTHON.keywords(link=call.link)
    if priors := list(map(_prior, call.priors)):
        arguments.append(f"prior={priors[0]}" if len(priors) == 1 else _PYTHON.enclosed("prior=[", priors, "]"))
    if call.extras.data2:
        matrices = (f"{_literal(name)}: {_variable(name)}" for name in call.extras.data2)
        arguments.append(_PYTHON.enclosed("data2={", matrices, "}"))
    if call.extras.knots:
        arguments += _PYTHON.keywords(knots=dict(call.extras.knots))
    if not call.extras.drop_unused_levels:
        arguments += _PYTHON.keywords(drop_unused_levels=False)
    arguments += _PYTHON.keywords(**changed_settings(settings))
    return _PYTHON.enclosed("fit_multiple(" if tables > 1 else "fit(", arguments)


def _variable(name: str) -> str:
    name = re.sub(r"\W|^(?=\d)", "_", name)
    return f"{name}_" if keyword.iskeyword(name) else name


def _formula(formula: Formula) -> str:
    if is_plain(formula):
        return _literal(" ".join([str(formula.left), "~", str(formula.right)]))
    parts = (formula.alone(), *formula.also)
    responses = [response_pieces(part, _PYTHON, _family(part.family) if part.family else "") for part in parts]
    options = [] if formula.rescor is None else [f"set_rescor({formula.rescor})"]
    return formula_code(responses, options + ([] if formula.mecor else ["set_mecor(False)"]), _PYTHON)


def _growth_curve(curve: Template) -> str | None:
    """None if today's helper would choose other priors than it did for this fit, as for one from an older file."""
    parameters = inspect.signature(von_bertalanffy).parameters
    values = {name: getattr(curve, name, None) for name in parameters}
    if not isinstance(curve, VonBertalanffy) or von_bertalanffy(**values) != curve:  # type: ignore[arg-type]
        return None
    given = {name: value for name, value in values.items() if value != parameters[name].default}
    columns = [_literal(given.pop(name)) for name in ("size", "age")]
    return _PYTHON.enclosed("von_bertalanffy(", columns + _PYTHON.keywords(**given))


def _every_prior(spec: Specification) -> Iterator[Prior]:
    for slot in spec.priors.slots:
        found = spec.priors[slot]
        lb, ub = (bound if math.isfinite(bound) else None for bound in (found.lb, found.ub))
        address = {name: getattr(slot, name) for name in ("class_", "coef", "group", "dpar", "nlpar")}
        yield Prior(spec.priors.text(slot), **address, lb=lb, ub=ub, tag=found.tag)


def _family(given: Any) -> str:
    """A custom family is code of the user's, so only its name can stand here."""
    if isinstance(given, str):
        return _literal(given)
    family = find_family(given)
    return _variable(family.name) if family.is_custom else _literal(family_code(family))


def _prior(prior: Prior) -> str:
    given = {field.name: x for field in fields(prior)[1:] if (x := getattr(prior, field.name)) != field.default}
    return f"prior({', '.join([_literal(prior.text), *_PYTHON.keywords(**given)])})"
