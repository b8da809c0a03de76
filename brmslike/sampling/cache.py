"""Compiled callbacks on disk. Numba stores them; a checksum beside each says that it is whole."""

import contextlib
import hashlib
import sys
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pytensor

from brmslike.sampling import native

_LIBRARIES = ("llvmlite", "numba", "numpy", "nutpie", "pymc", "pytensor", "scipy")


@cache
def _environment() -> str:
    """What decides the machine code, beside the graph and the callback's source. Machines may share a cache."""
    compiler = Path(native.__file__).read_text(encoding="utf-8")
    flags = pytensor.config.numba__fastmath, pytensor.config.floatX
    return repr([*map(version, _LIBRARIES), compiler, flags, sys.version_info[:2], native.processor()])


def cached_callback(
    source: str, name: str, signature: Any, identity: str, make_names: Callable[[], dict[str, Any]]
) -> Any:
    """`identity` stands for all that `make_names` returns, which is not called if the callback is on disk."""
    key = hashlib.sha256(repr([_environment(), source, identity]).encode()).hexdigest()[:32]
    seal = native.cache_folder() / f"brmslike-{key}.sha256"
    # A cache can fail in many ways (damaged, full or read-only). None may stop a fit.
    with contextlib.suppress(Exception):
        if seal.read_text() == _checksum(key):
            return native.c_function(source, name, signature, {}, key)
    with contextlib.suppress(Exception):
        for path in _files(key):
            path.unlink(missing_ok=True)
        callback = native.c_function(source, name, signature, make_names(), key)
        with contextlib.suppress(OSError):
            seal.write_text(_checksum(key))
        return callback
    with pytensor.config.change_flags(numba__cache=False):
        return native.c_function(source, name, signature, make_names(), None)


def _files(key: str) -> list[Path]:
    return sorted(native.cache_folder().glob(f"*{key}*.nb[ic]"))


def _checksum(key: str) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in _files(key))).hexdigest()
