"""A table as an Arrow file, and back. Every column comes back with the same values, and so the same levels."""

import io
import json
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from pandas.api.types import infer_dtype
from pyarrow import ipc

from brmslike.design.values import label_of

_UNFIT_FOR_ARROW = (pyarrow.ArrowException, TypeError, ValueError, ArithmeticError)
_KEPT_AS_THEY_ARE = {"string", "boolean", "integer", "floating", "mixed-integer-float", "decimal", "date", "empty"}
# Arrow writes categories that are intervals or periods in a form that it cannot read. So the file is read with the
# mark of such types renamed, which gives the plain values and leaves their meaning in the field's metadata.
_EXTENSION, _SET_ASIDE = b"ARROW:extension:name", b"ARROW-extension-name"


def to_arrow_file(table: pd.DataFrame) -> bytes:
    """Columns go by position, since their names need not be distinct."""
    index = table.index
    if not isinstance(index, pd.RangeIndex):
        levels = [_storable(pd.Series(index.get_level_values(i), name=None)) for i in range(index.nlevels)]
        index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else pd.Index(levels[0], tupleize_cols=False)
    index = index.set_names([None if name is None else str(name) for name in table.index.names])
    columns = {f"column {i}": _storable(column).set_axis(index) for i, (_, column) in enumerate(table.items())}
    arrow, sink = pyarrow.Table.from_pandas(pd.DataFrame(columns, index, copy=False)), io.BytesIO()
    with ipc.new_file(sink, arrow.schema) as writer:
        writer.write_table(arrow.unify_dictionaries())
    return sink.getvalue()


def _storable(column: pd.Series) -> pd.Series:
    """Whole numbers too long for Arrow become decimals, and objects that it would change or refuse become text."""
    if isinstance(column.dtype, pd.SparseDtype):
        return _storable(column.sparse.to_dense())
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = _storable(pd.Series(column.cat.categories))
        return column.cat.rename_categories(pd.Index(categories)) if categories.is_unique else _as_text(column)
    kind = infer_dtype(column) if column.dtype == object else ""
    is_nested = kind == "mixed" and all(isinstance(cell, list | dict | np.ndarray) for cell in column.dropna())
    if (not kind or kind in _KEPT_AS_THEY_ARE or is_nested) and _fits_arrow(column):
        return column
    if kind == "integer" and _fits_arrow(decimals := column.map(lambda x: Decimal(int(x)), na_action="ignore")):
        return decimals
    return _as_text(column)


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype(object).map(label_of, na_action="ignore")


def _fits_arrow(column: pd.Series) -> bool:
    try:
        pyarrow.array(column, from_pandas=True)
    except _UNFIT_FOR_ARROW:
        return False
    return True


def from_arrow_file(content: bytes) -> pd.DataFrame:
    arrow = ipc.open_file(content.replace(_EXTENSION, _SET_ASIDE)).read_all()
    notes = arrow.schema.pandas_metadata
    described = {column["field_name"]: column for column in notes["columns"]}
    arrays = {field.name: _restored(arrow[field.name], field, described[field.name]) for field in arrow.schema}
    levels = [
        pd.RangeIndex(level["start"], level["stop"], level["step"], name=level["name"])
        if isinstance(level, dict)
        else pd.Index(arrays.pop(level), tupleize_cols=False).rename(described[level]["name"])
        for level in notes["index_columns"]
    ]
    return (
        pd.DataFrame(arrays, copy=False)
        .reindex(range(len(levels[0])))
        .set_axis(pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0])
    )


def _restored(values: Any, field: Any, described: dict[str, Any]) -> pd.Series:
    if described["numpy_type"].endswith("[pyarrow]"):
        return pd.Series(pd.arrays.ArrowExtensionArray(values))
    if pyarrow.types.is_dictionary(field.type):
        values = values.combine_chunks()
        categories = pd.Index(_with_meaning(values.dictionary, field), tupleize_cols=False)
        return pd.Series(pd.Categorical.from_codes(values.indices.fill_null(-1), categories, field.type.ordered))
    if _SET_ASIDE in (field.metadata or {}):
        return _with_meaning(values.combine_chunks(), field)
    notes = {"columns": [described], "index_columns": [], "column_indexes": []}
    alone = pyarrow.table({field.name: values}, metadata={"pandas": json.dumps(notes)})
    return alone.to_pandas(integer_object_nulls=True).iloc[:, 0]


def _with_meaning(values: Any, field: Any) -> pd.Series:
    metadata = field.metadata or {}
    kind, details = metadata.get(_SET_ASIDE), metadata.get(b"ARROW:extension:metadata", b"")
    if kind == b"pandas.interval":
        ends = (end.to_pandas() for end in values.flatten())
        return pd.Series(pd.arrays.IntervalArray.from_arrays(*ends, closed=json.loads(details)["closed"]))
    if kind == b"pandas.period":
        ordinals = values.fill_null(pd.NaT.value).to_numpy()
        return pd.Series(pd.PeriodIndex.from_ordinals(ordinals, freq=json.loads(details)["freq"]))
    return values.to_pandas()
