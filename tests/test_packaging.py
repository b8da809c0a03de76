"""A wheel holds every folder of the package."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_folder_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {".".join(path.parent.relative_to(ROOT).parts) for path in (ROOT / "brmslike").rglob("*.py")}
    assert folders <= set(listed)
