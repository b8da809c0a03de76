"""A fit's draws under brms's names: as a table, and as ArviZ's DataTree."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from brmslike.design.names import made_distinct
from brmslike.errors import BrmslikeError, suggestion
from brmslike.terms.plan import Arrays, Section, Variable


def as_matrix(variables: Iterable[Variable], draws: Arrays) -> np.ndarray:
    return np.hstack([draws[variable.key].reshape(len(draws[variable.key]), -1) for variable in variables])


def names_of(variables: Iterable[Variable]) -> list[str]:
    return [name for variable in variables for name in variable.names]


def labels_of(variables: Sequence[Variable]) -> dict[str, str]:
    """A readable label for each name, which for a group's hyperparameters says the group."""
    labels = (
        f"{label[:-1]} | {variable.group})" if variable.group else label
        for variable in variables
        for label in variable.labels or variable.names
    )
    return dict(zip(names_of(variables), made_distinct(labels, " #"), strict=True))


def printed(variables: Iterable[Variable]) -> list[Variable]:
    return [variable for variable in variables if variable.section != Section.HIDDEN]


def select(
    names: Sequence[str], labels: Mapping[str, str], wanted: str | Iterable[str] | None, regex: bool
) -> list[str]:
    """By name or label, by the stem of indexed names (`r_g`), or by regular expression."""
    if wanted is None:
        return list(names)
    chosen, known = [], set(names)
    for item in [wanted] if isinstance(wanted, str) else wanted:
        if not regex and isinstance(item, str) and item in known:
            chosen.append(item)
            continue
        try:
            pattern = re.compile(item if regex else rf"^{re.escape(item)}(\[.*\])?$", re.DOTALL)
        except (re.error, TypeError) as error:
            raise BrmslikeError(f"{item!r} is not a name or a regular expression: {error}") from error
        if not (found := list(filter(pattern.search, names)) or [n for n in names if labels.get(n) == item]):
            raise BrmslikeError(f"no variable matches {item!r}.{suggestion(item, names)}")
        chosen += found
    return list(dict.fromkeys(chosen))


def draws_table(values: pd.DataFrame, chains: int, long: bool) -> pd.DataFrame:
    chain, iteration = np.divmod(np.arange(len(values)), len(values) // chains)
    ids = pd.DataFrame({".chain": chain + 1, ".iteration": iteration + 1, ".draw": np.arange(1, len(values) + 1)})
    table = pd.concat([values, ids], axis=1)
    return table.melt(list(ids), var_name=".variable", value_name=".value") if long else table


def as_dataset(variables: Iterable[Variable], draws: Arrays, chains: int) -> Any:
    """One data variable for each of brms's names. Indexed names share one: r_g has levels and coefficients."""
    import xarray

    pieces: dict[str, list[Any]] = {}
    for variable in variables:
        for stem, piece in _labelled(variable, draws[variable.key].reshape(chains, -1, len(variable.names))):
            pieces.setdefault(stem, []).append(piece)
    arrays = [parts[0] if len(parts) == 1 else xarray.concat(parts, parts[0].dims[-1]) for parts in pieces.values()]
    size = len(next(iter(draws.values()))) // chains
    data = dict(zip(made_distinct(map(_without_slash, pieces)), arrays, strict=True))
    return xarray.Dataset(data, {"chain": np.arange(chains), "draw": np.arange(size)})


def _labelled(variable: Variable, values: np.ndarray) -> Iterator[tuple[str, Any]]:
    from xarray import DataArray

    if grid := variable.grid:
        coords = {f"{grid.group}_level": list(grid.levels), f"{grid.stem}_coef": list(grid.coefficients)}
        coords = {_without_slash(name): labels for name, labels in coords.items()}
        by_level = values.reshape(*values.shape[:2], len(grid.coefficients), -1).swapaxes(2, 3)
        yield grid.stem, DataArray(by_level, coords, ("chain", "draw", *coords))
        return
    by_stem: dict[str, dict[str, int]] = {}
    for position, name in enumerate(variable.names):
        indexed = re.fullmatch(r"(.*)\[([\d,]+)\]", name, re.DOTALL)
        stem, index = indexed.groups() if indexed else (name, "")
        by_stem.setdefault(stem, {})[index] = position
    for stem, positions in by_stem.items():
        if list(positions) == [""]:
            yield stem, DataArray(values[..., positions[""]], dims=("chain", "draw"))
        else:
            dimension = _without_slash(f"{stem}_dim")
            chosen = values[..., list(positions.values())]
            yield stem, DataArray(chosen, {dimension: list(positions)}, ("chain", "draw", dimension))


def _without_slash(name: str) -> str:
    """In a DataTree it would separate the parts of a path."""
    return name.replace("/", "D")


def by_chain(arrays: Mapping[str, np.ndarray], **coords: Any) -> Any:
    """A dataset of arrays whose axes are chain, draw and those of `coords`."""
    import xarray

    chains, draws = next(iter(arrays.values())).shape[:2]
    data = {name: (("chain", "draw", *coords), array) for name, array in arrays.items()}
    return xarray.Dataset(data, {"chain": np.arange(chains), "draw": np.arange(draws), **coords})


def from_dataset(variables: Sequence[Variable], dataset: Any) -> dict[str, np.ndarray]:
    """The inverse of `as_dataset`, for any selection of its chains and draws."""
    ends = np.cumsum([len(variable.names) for variable in variables])
    numbered = {v.key: np.arange(end - len(v.names), end)[None] for v, end in zip(variables, ends, strict=True)}
    matrix = np.empty((dataset.sizes["chain"] * dataset.sizes["draw"], ends[-1]))
    for name, places in as_dataset(variables, numbered, 1).items():
        if name not in dataset or dataset[name].size != len(matrix) * places.size:
            raise BrmslikeError(f"these draws lack all or part of {name!r}. Pass the fit's own idata.")
        matrix[:, places.to_numpy().ravel()] = dataset[name].transpose(*places.dims).to_numpy().reshape(len(matrix), -1)
    return {v.key: matrix[:, numbered[v.key][0]].reshape(-1, *v.dimensions) for v in variables}
