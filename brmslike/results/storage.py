"""Saved fits: a zip of JSON, NumPy arrays and an Arrow table. Nothing in it is pickled, so opening it runs no code.

Draws are stored under brms's names, and what was learnt from the table (levels, knots, default priors) beside them.
docs/saving.md describes the format.
"""

import io
import json
import os
import uuid
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import ipc

from brmslike.design.values import label_of
from brmslike.errors import BrmslikeError
from brmslike.formula.formula import Formula
from brmslike.growth import VonBertalanffy
from brmslike.priors.prior import Prior
from brmslike.results.draws import as_matrix, names_of
from brmslike.sampling.sample import Samples
from brmslike.sampling.settings import Settings
from brmslike.specification.specification import ModelCall, Specification

FORMAT, VERSION = "brmslike fit", 1
_FORMULAS: dict[str, Any] = {"bf": Formula, "von_bertalanffy": VonBertalanffy}
_UNFIT_FOR_ARROW = (pyarrow.ArrowException, TypeError, ValueError, OverflowError)

type FilePath = str | os.PathLike[str]


class Saved(NamedTuple):
    specification: Specification
    settings: Settings
    samples: Samples


def write(path: FilePath, saved: Saved) -> None:
    """The file appears whole or not at all."""
    spec, settings, samples = saved
    call = spec.call
    arrays: dict[str, np.ndarray] = {}

    def by_reference(array: np.ndarray | np.generic) -> Any:
        if isinstance(array, np.generic):
            return array.item()
        arrays[name := f"arrays/{len(arrays)}.npy"] = array
        return {"array file": name}

    kind = next(name for name, kind in _FORMULAS.items() if isinstance(call.formula, kind))
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "model": {**asdict(call), "formula kind": kind},
        "settings": asdict(settings),
        "columns": list(spec.table.columns),
        "memory": spec.scope.memory,
        "sampler": samples.sampler,
        "names": names_of(spec.variables),
        "draws": as_matrix(spec.variables, samples.draws),
        "prior draws": as_matrix(spec.variables, samples.prior) if samples.prior else None,
        "statistics": samples.statistics,
    }
    target = Path(path).resolve()
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr("manifest.json", json.dumps(manifest, default=by_reference, indent=1))
                archive.writestr("table.arrow", _table_bytes(spec.table))
                for name, array in arrays.items():
                    with archive.open(name, "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise BrmslikeError(f"the fit cannot be saved as {os.fspath(path)!r}: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)


def read(path: FilePath) -> Saved:
    name = repr(os.fspath(path))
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

            table = ipc.open_file(archive.read("table.arrow")).read_all().to_pandas()
            return _restore(json.loads(text, object_hook=resolve), table)
    except BrmslikeError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise BrmslikeError(f"{name} cannot be opened: {error.strerror}.") from error
    except Exception as error:  # a damaged file can fail anywhere in four libraries
        raise BrmslikeError(f"{name} is not a saved brmslike fit, or is damaged or cut short ({error}).") from error


def _restore(manifest: dict[str, Any], table: pd.DataFrame) -> Saved:
    model = manifest["model"]
    fields = {key: tuple(value) if isinstance(value, list) else value for key, value in model["formula"].items()}
    priors = tuple(Prior(**prior) for prior in model["priors"])
    call = ModelCall(
        _FORMULAS[model["formula kind"]](**fields), model["family"], model["link"], priors, model["has_table"]
    )
    spec = Specification(call, table.set_axis(manifest["columns"], axis="columns"), manifest["memory"])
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
    )
    return Saved(spec, Settings(**manifest["settings"]), samples)


def _table_bytes(table: pd.DataFrame) -> bytes:
    """Columns go by position, since their names need not be distinct. Mixed Python objects are kept as their text."""
    index = table.index
    if not isinstance(index, pd.RangeIndex):
        levels = [_storable(pd.Series(index.get_level_values(i))) for i in range(index.nlevels)]
        names = [None if name is None else str(name) for name in index.names]
        index = (
            pd.MultiIndex.from_arrays(levels, names=names) if len(levels) > 1 else pd.Index(levels[0]).rename(names[0])
        )
    columns = {f"column {i}": _storable(column).array for i, (_, column) in enumerate(table.items())}
    arrow, sink = pyarrow.Table.from_pandas(pd.DataFrame(columns, index, copy=False)), io.BytesIO()
    with ipc.new_file(sink, arrow.schema) as writer:
        writer.write_table(arrow)
    return sink.getvalue()


def _storable(column: pd.Series) -> pd.Series:
    try:
        pyarrow.array(column, from_pandas=True)
    except _UNFIT_FOR_ARROW:
        if isinstance(column.dtype, pd.SparseDtype):
            return _storable(column.sparse.to_dense())
        return column.map(label_of, na_action="ignore")
    return column
