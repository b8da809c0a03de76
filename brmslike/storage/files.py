"""Saved fits: a zip of JSON, NumPy arrays and an Arrow table. Nothing in it is pickled, so opening it runs no code.

Draws are stored under brms's names, and what was learnt from the table (levels, knots, default priors) beside them.
docs/saving.md describes the format.
"""

import io
import json
import os
import uuid
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from brmslike.design.frame import copied
from brmslike.design.table import SAVED_IN_PART, no_such_column
from brmslike.errors import BrmslikeError
from brmslike.results.draws import as_matrix, names_of
from brmslike.sampling.sample import Samples
from brmslike.sampling.settings import Settings
from brmslike.specification.specification import Specification
from brmslike.storage.arrow import from_arrow_file, to_arrow_file
from brmslike.storage.calls import call_as_plain, call_from_plain
from brmslike.storage.migrations import migrated

FORMAT, VERSION = "brmslike fit", 2


type FilePath = str | os.PathLike[str]


class Saved(NamedTuple):
    specification: Specification
    settings: Settings
    samples: Samples


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise BrmslikeError(f"expected the name of a file, not {path!r}.")
    return Path(path)


def _saved_columns(spec: Specification, keep: str | Iterable[str]) -> pd.DataFrame:
    """Columns that the model does not use may be private, so they stay out unless they are asked for."""
    if isinstance(keep, str) and keep == "all":
        return spec.table
    names = [keep] if isinstance(keep, str) or not isinstance(keep, Iterable) else list(keep)
    for name in names:
        if not isinstance(name, str) or name not in spec.table:
            raise BrmslikeError(f"keep= names no column of the table: {name!r}.{no_such_column(spec.table, name)}")
    table = spec.table.loc[:, spec.table.columns.isin([*spec.columns, *names])]
    if table.shape != spec.table.shape:
        table.attrs[SAVED_IN_PART] = True
    return table


def write(path: FilePath, saved: Saved, keep: str | Iterable[str] = ()) -> None:
    """The file appears whole or not at all."""
    spec, settings, samples = saved
    table = _saved_columns(spec, keep)
    arrays: dict[str, np.ndarray] = {}

    def by_reference(array: np.ndarray | np.generic) -> Any:
        if isinstance(array, np.generic):
            return array.item()
        arrays[name := f"arrays/{len(arrays)}.npy"] = array
        return {"array file": name}

    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "model": call_as_plain(spec.call),
        "settings": asdict(settings),
        "columns": list(table.columns),
        "all columns": not table.attrs.get(SAVED_IN_PART),
        "memory": spec.scope.memory,
        "sampler": samples.sampler,
        "names": names_of(spec.variables),
        "draws": as_matrix(spec.variables, samples.draws),
        "prior draws": as_matrix(spec.variables, samples.prior) if samples.prior else None,
        "statistics": samples.statistics,
        "unconstrained": samples.unconstrained,
        "tables": samples.tables,
    }
    target = as_path(path).resolve()
    partial = target.parent.joinpath(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr("manifest.json", json.dumps(manifest, default=by_reference, indent=1))
                archive.writestr("table.arrow", to_arrow_file(table))
                for name, array in arrays.items():
                    with archive.open(name, "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise BrmslikeError(f"the fit cannot be saved as {os.fspath(path)!r}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def read(path: FilePath, table: pd.DataFrame | None = None, family: Any = None) -> Saved:
    """`table` is the user's own, to take the place of the saved columns."""
    name = repr(os.fspath(as_path(path)))
    try:
        with zipfile.ZipFile(path) as archive:
            text = archive.read("manifest.json")
            header = json.loads(text)
            if header["format"] != FORMAT:
                raise KeyError("format")
            if header["version"] > VERSION:
                raise BrmslikeError(f"{name} has format version {header['version']}. Upgrade brmslike to open it.")

            def resolve(entry: dict[str, Any]) -> Any:
                is_array = entry.keys() == {"array file"}
                return np.load(io.BytesIO(archive.read(entry["array file"])), allow_pickle=False) if is_array else entry

            manifest = json.loads(text, object_hook=resolve)
            columns = from_arrow_file(archive.read("table.arrow")).set_axis(manifest["columns"], axis="columns")
            saved = _restore(migrated(manifest, columns), columns, family)
    except BrmslikeError:
        raise
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise BrmslikeError(f"{name} cannot be opened: {error.strerror}.") from error
    except Exception as error:  # a damaged file can fail anywhere in four libraries
        raise BrmslikeError(f"{name} is not a saved brmslike fit, or is damaged or cut short ({error}).") from error
    return saved if table is None else saved._replace(specification=_on_own_table(saved.specification, table))


def _on_own_table(saved: Specification, table: pd.DataFrame) -> Specification:
    spec = Specification(saved.call, table, copied(saved.scope.memory))
    if not spec.has_same_posterior(saved):
        raise BrmslikeError("data= is not the table that this model was fitted to. To fit it, use update(data=).")
    return spec


def _restore(manifest: dict[str, Any], table: pd.DataFrame, family: Any) -> Saved:
    call = call_from_plain(manifest["model"], family)
    if not manifest["all columns"]:
        table.attrs[SAVED_IN_PART] = True
    spec = Specification(call, table, manifest["memory"])
    position = {name: i for i, name in enumerate(manifest["names"])}

    def by_variable(matrix: np.ndarray | None) -> dict[str, np.ndarray]:
        if matrix is None:
            return {}
        return {
            v.key: matrix[:, [position[name] for name in v.names]].reshape(-1, *v.dimensions) for v in spec.variables
        }

    samples = Samples(
        manifest["sampler"],
        by_variable(manifest["draws"]),
        manifest["statistics"],
        by_variable(manifest["prior draws"]),
        manifest["unconstrained"],
        manifest["tables"],
    )
    return Saved(spec, Settings(**manifest["settings"]), samples)
