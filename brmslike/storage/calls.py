"""A model's call as plain data, and back. A field that a file lacks has its default."""

from dataclasses import asdict, fields
from typing import Any

import numpy as np
import pandas as pd

from brmslike.design.frame import Extras
from brmslike.errors import BrmslikeError
from brmslike.families import find_family
from brmslike.formula.formula import Formula
from brmslike.growth import VonBertalanffy
from brmslike.priors.prior import Prior
from brmslike.specification.call import ModelCall

type Plain = dict[str, Any]


def call_as_plain(call: ModelCall) -> Plain:
    """Of `data2`, only what the formulas name: the rest may be private."""
    formula, extras = call.formula, call.extras
    sides = [side for part in call.written().responses() for side in (part.left, *part.sides())]
    named = {name.name for side in sides for name in side.names()}
    return {
        "formula kind": "bf" if isinstance(formula, Formula) else "von_bertalanffy",
        "formula": _formula_as_plain(formula) if isinstance(formula, Formula) else vars(formula),
        "family": _family_as_plain(call.family),
        "link": call.link,
        "priors": list(map(asdict, call.priors)),
        "has_table": call.has_table,
        "data2": [[name, _matrix_as_plain(matrix)] for name, matrix in extras.data2.items() if name in named],
        "knots": list(extras.knots.items()),
        "drop_unused_levels": extras.drop_unused_levels,
    }


def call_from_plain(plain: Plain, custom: Any) -> ModelCall:
    """`custom` is the user's own family, or a list of them."""
    given = [] if custom is None else custom if isinstance(custom, list | tuple) else [custom]
    families = {family.name: family for family in map(find_family, given)}
    is_bf = plain["formula kind"] == "bf"
    formula = _formula_from_plain(plain["formula"], families) if is_bf else VonBertalanffy(**plain["formula"])
    data2 = {name: _matrix_from_plain(matrix) for name, matrix in plain.get("data2", [])}
    return ModelCall(
        formula,
        _family_from_plain(plain["family"], families),
        plain["link"],
        tuple(Prior(**prior) for prior in plain["priors"]),
        plain["has_table"],
        Extras(data2, dict(plain.get("knots", [])), plain.get("drop_unused_levels", True)),
    )


def _formula_as_plain(formula: Formula) -> Plain:
    plain = {field.name: getattr(formula, field.name) for field in fields(formula)}
    return plain | {"family": _family_as_plain(formula.family), "also": list(map(_formula_as_plain, formula.also))}


def _formula_from_plain(plain: Plain, families: Plain) -> Formula:
    given: Plain = {key: tuple(value) if isinstance(value, list) else value for key, value in plain.items()}
    given["also"] = tuple(_formula_from_plain(part, families) for part in plain.get("also", ()))
    return Formula(**given | {"family": _family_from_plain(plain.get("family"), families)})


def _family_as_plain(family: Any) -> Any:
    if isinstance(family, list | tuple):
        return list(map(_family_as_plain, family))
    if family is None or isinstance(family, str):
        return family
    found = find_family(family)
    if found.is_custom:
        return {"custom": found.name, "parameters": _links_of(found)}
    assert found.recipe
    return {"built in": found.recipe[1]}


def _links_of(family: Any) -> list[list[str]]:
    return [["mu", family.link], *([parameter.name, parameter.link] for parameter in family.parameters)]


def _family_from_plain(plain: Any, families: Plain) -> Any:
    if isinstance(plain, list):
        return [_family_from_plain(each, families) for each in plain]
    if not isinstance(plain, dict):
        return plain
    if "built in" in plain:
        return find_family(*plain["built in"])
    if plain["custom"] not in families:
        raise BrmslikeError(f"this fit has the custom family {plain['custom']!r}. Pass it as load(path, family=...).")
    if _links_of(families[plain["custom"]]) != plain["parameters"]:
        raise BrmslikeError(
            f"the fit's family {plain['custom']!r} had other parameters or links: {plain['parameters']}."
        )
    return families[plain["custom"]]


def _matrix_as_plain(matrix: pd.DataFrame | np.ndarray) -> Plain:
    if not isinstance(matrix, pd.DataFrame):
        return {"values": matrix}
    rows, columns = (None if isinstance(x, pd.RangeIndex) else x.tolist() for x in (matrix.index, matrix.columns))
    return {"values": matrix.to_numpy(), "rows": rows, "columns": columns}


def _matrix_from_plain(plain: Plain) -> pd.DataFrame | np.ndarray:
    return pd.DataFrame(plain["values"], plain["rows"], plain["columns"]) if "rows" in plain else plain["values"]
