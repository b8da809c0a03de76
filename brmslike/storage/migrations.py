"""From the manifest of each released format to that of the next. A fit goes on predicting as it did."""

from typing import Any

import pandas as pd

from brmslike.formula.syntax import quote_name

type Manifest = dict[str, Any]


def migrated(manifest: Manifest, table: pd.DataFrame) -> Manifest:
    if manifest["version"] == 1:
        manifest = _from_version_1(manifest, table)
    return manifest


def _from_version_1(manifest: Manifest, table: pd.DataFrame) -> Manifest:
    memory = dict(manifest["memory"])
    for key, learnt in manifest["memory"].items():
        topic, _, text = key.partition(" ")
        # Everything was learnt from the fitted rows, and as.numeric() numbered only the levels that they had.
        if topic in ("value", "center", "scale", "basis", "breaks"):
            memory[f"fitted {key}"] = learnt
        if topic == "levels":
            for kind in ("all", "present", "fitted all", "fitted present"):
                memory[f"{kind} levels {text}"] = learnt
    for name, dtype in table.dtypes.items():
        # Numbers of other types than NumPy's integers became floats before they became levels.
        key = f"column {quote_name(name)}"
        if memory.get(key) == {"kind": "numeric"} and dtype.kind not in "iu":
            memory[key] = {"kind": "numeric", "rounded": True}
    for prior in manifest["model"]["priors"]:
        if prior["class_"] == "nu" and prior["lb"] is not None:  # nu was kept above 1 whatever its bound
            prior["lb"] = max(prior["lb"], 1.0)
    return manifest | {"version": 2, "memory": memory, "all columns": True, "unconstrained": {}, "tables": 1}
