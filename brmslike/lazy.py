"""Heavy libraries, imported on first use, so that `import brmslike` and exact fits never wait for them."""

from importlib import import_module
from typing import Any


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # introspection must not trigger the import
            raise AttributeError(attribute)
        return getattr(import_module(self._name), attribute)


pm: Any = _LazyModule("pymc")
pt: Any = _LazyModule("pytensor.tensor")
stats: Any = _LazyModule("scipy.stats")
sparse: Any = _LazyModule("scipy.sparse")  # which also changes the warnings filters
optimize: Any = _LazyModule("scipy.optimize")
interpolate: Any = _LazyModule("scipy.interpolate")
arviz_arrays: Any = _LazyModule("arviz_stats.base")
plt: Any = _LazyModule("matplotlib.pyplot")

type Tensor = Any  # a symbolic PyTensor variable
