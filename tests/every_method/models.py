"""The rows of every module rows_*.py. A new feature adds its row to one of them."""

from importlib import import_module
from pathlib import Path

MODELS = {
    name: model
    for path in sorted(Path(__file__).parent.glob("rows_*.py"))
    for name, model in import_module(f"tests.every_method.{path.stem}").MODELS.items()
}
