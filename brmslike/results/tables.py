"""Predictions as tables: summarised by row, or long with a row for each draw."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from brmslike.results.estimates import estimates, tail_shares

if TYPE_CHECKING:
    from brmslike.results.prediction import Quantity


def by_row(quantity: Quantity, prob: float, robust: bool) -> pd.DataFrame:
    """Indexed like the table, and by category where there are categories."""
    tail_shares(prob)
    chunks = [estimates(values.reshape(len(values), -1), None, prob, robust) for _, values in quantity.chunks()]
    index = quantity.prediction.scope.table.index
    if categories := quantity.categories:
        rows = index.to_flat_index().repeat(len(categories))
        index = pd.MultiIndex.from_arrays([rows, list(categories) * len(index)], names=[index.name, ".category"])
    return pd.concat(chunks).set_axis(index)


def category_shares(quantity: Quantity, categories: tuple[str, ...]) -> pd.DataFrame:
    """How often each category is drawn."""
    numbers = np.arange(1, len(categories) + 1)
    shares = np.vstack([(values[..., None] == numbers).mean(axis=0) for _, values in quantity.chunks()])
    return pd.DataFrame(shares, quantity.prediction.scope.table.index, [f"P(Y = {label})" for label in categories])


def long_draws(quantity: Quantity, name: str) -> pd.DataFrame:
    """The table's columns beside each draw, row after row. `.row` counts from 1, as `.draw` does."""
    prediction, values = quantity.prediction, quantity.array()
    table, count = prediction.scope.table, len(quantity.categories) or 1
    rows = np.repeat(np.arange(len(table)), prediction.ndraws * count)
    added = {".row": rows + 1, ".draw": np.tile(np.repeat(prediction.draw_ids + 1, count), len(table))}
    if quantity.categories:
        added[".category"] = pd.Categorical.from_codes(
            np.tile(np.arange(count), len(rows) // count), quantity.categories
        )
    added[name] = values.swapaxes(0, 1).ravel()
    return table.reset_index(drop=True).take(rows).reset_index(drop=True).assign(**added)
