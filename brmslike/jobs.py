"""Many fits, here or on any `concurrent.futures` executor."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future

from tqdm import tqdm

from brmslike.errors import warn

_SECONDS_BEFORE_A_BAR = 2.0
_MOST_IN_FLIGHT = 256


def progress_bar(title: str, total: int | None, progress: bool | None) -> tqdm:
    """Shown at once, never, or (for None) once the work has proved slow."""
    delay = 0 if progress else _SECONDS_BEFORE_A_BAR
    return tqdm(desc=title, total=total, disable=progress is False, delay=delay, leave=False)


def run_jobs[J, R](
    function: Callable[[J], tuple[R, str]],
    jobs: Iterable[J],
    total: int | None,
    executor: Executor | None,
    progress: bool | None,
) -> list[R]:
    """The results in order. Each job also returns its sampling trouble, of which there is one warning in all."""
    results: list[R] = []
    troubles: dict[int, str] = {}
    with progress_bar("Fitting", total, progress) as bar:
        for result, trouble in map(function, jobs) if executor is None else _on(executor, function, jobs):
            troubles |= {len(results): trouble} if trouble else {}
            results.append(result)
            bar.update()
    if troubles:
        number, first = next(iter(troubles.items()))
        warn(f"{len(troubles)} of {len(results)} fits had sampling trouble. In the first, number {number + 1}: {first}")
    return results


def _on[J, R](executor: Executor, function: Callable[[J], R], jobs: Iterable[J]) -> Iterator[R]:
    """As `executor.map`, which would take in every job, and so every table, at once."""
    pending: deque[Future[R]] = deque()
    try:
        for job in jobs:
            pending.append(executor.submit(function, job))
            if len(pending) >= _MOST_IN_FLIGHT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
