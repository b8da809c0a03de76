"""One BLAS thread while a fit runs: the chains use the cores, and sums must not depend on how many there are."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

import scipy.linalg  # noqa: F401  (loads the BLAS that compiled kernels call)
from threadpoolctl import ThreadpoolController

_lock, _limit = Lock(), ExitStack()
_running = 0


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the process's, so with fits in several threads the last one out lifts it."""
    global _running
    with _lock:
        if not _running:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _running += 1
    try:
        yield
    finally:
        with _lock:
            _running -= 1
            if not _running:
                _limit.close()
