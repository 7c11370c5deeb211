"""Compiled loops, and the threads that run them side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import cast

import numpy as np
from numpy.typing import NDArray

THREADS = min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile with numba. The kernel frees the GIL, and 0/0 in it is NaN, as in numpy."""
    from numba import njit  # Here, so that modules which only share out work do not load a compiler.

    return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))


def read_only[Value: np.generic](array: NDArray[Value]) -> NDArray[Value]:
    """A kernel is compiled once for writable arrays and again for others, and decoders return both."""
    view = array.view()
    view.flags.writeable = False
    return view


def parallel_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], batch: int = 1
) -> Iterator[Result]:
    """`map` on all cores, in order, running only a few batches ahead so that results never pile up."""
    remaining = iter(items)
    first = list(islice(remaining, 2))
    if len(first) < 2:  # One needs no thread, and a process that is ending gets none.
        yield from map(work, first)
        return
    remaining = chain(first, remaining)
    running: deque[Future[list[Result]]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        while chunk := list(islice(remaining, batch)):
            running.append(pool.submit(list, map(work, chunk)))
            if len(running) > THREADS:
                yield from running.popleft().result()
        while running:
            yield from running.popleft().result()


def run_both[Item, Result](first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
    """Do two things at once."""
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(second)
        return first(), other.result()
