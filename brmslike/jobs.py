"""Many fits, here or on any `concurrent.futures` executor."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future
from contextlib import closing
from functools import partial
from typing import Any

from tqdm import tqdm

from brmslike.errors import BrmslikeError, SomeFitsFailed, warn

_SECONDS_BEFORE_A_BAR = 2.0
_MOST_IN_FLIGHT = 256


def progress_bar(title: str, total: int | None, progress: bool | None) -> tqdm:
    """Shown at once, never, or (for None) in a terminal or a notebook once the work has proved slow."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    if progress is None:  # to tqdm, None means "unless in a terminal"
        return tqdm(
            desc=title, total=total, disable=False if in_notebook else None, delay=_SECONDS_BEFORE_A_BAR, leave=False
        )
    return tqdm(desc=title, total=total, disable=not progress, leave=False)


def run_jobs[J, R](
    function: Callable[[J], tuple[R, str]],
    jobs: Iterable[J],
    total: int | None,
    executor: Executor | None,
    progress: bool | None,
    *,
    keep_going: bool = False,
) -> list[R]:
    """The results in order. Each job also returns its sampling trouble, of which there is one warning in all.

    With `keep_going`, a job that fails does not stop the others, and the error at the end holds their results.
    """
    results: list[Any] = []
    troubles: dict[int, str] = {}
    errors: dict[int, Exception] = {}
    with progress_bar("Fitting", total, progress) as bar, closing(_outcomes(function, jobs, executor)) as outcomes:
        for position, outcome in enumerate(outcomes):
            try:
                result, troubles[position] = outcome()
            except Exception as error:
                if not keep_going:
                    raise
                result, errors[position] = None, error
            results.append(result)
            bar.update()
    if troubles := {position: trouble for position, trouble in troubles.items() if trouble}:
        position, trouble = next(iter(troubles.items()))
        count = f"{len(troubles)} of {len(results)}"
        warn(f"{count} fits had sampling trouble. In the first, number {position + 1}: {trouble}")
    if errors:
        position, first = next(iter(errors.items()))
        raise SomeFitsFailed(
            f"{len(errors)} of {len(results)} fits failed; this error's `results` holds the others. "
            f"The first is number {position + 1}: {first if isinstance(first, BrmslikeError) else repr(first)}",
            results,
            errors,
        ) from first
    return results


def _outcomes[J, R](
    function: Callable[[J], R], jobs: Iterable[J], executor: Executor | None
) -> Generator[Callable[[], R], None, None]:
    """For each job, a call that returns its result. `executor.map` would take in every job, and so every table."""
    pending: deque[Future[R]] = deque()
    try:
        try:
            for job in jobs:
                if executor is None:
                    yield partial(function, job)
                    continue
                pending.append(executor.submit(function, job))
                if len(pending) >= _MOST_IN_FLIGHT:
                    yield pending.popleft().result
        except Exception as error:  # the job could not be made, so it is the last
            pending.append(Future())
            pending[-1].set_exception(error)
        while pending:
            yield pending.popleft().result
    finally:
        for future in pending:
            future.cancel()
