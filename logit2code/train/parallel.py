"""Sums over blocks of rows, on as many threads as BLAS would use.

Each thread takes whole blocks, which stay in its own cache; BLAS could share out only the products.
The order of the additions is fixed, so the answer does not depend on the number of threads.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, reduce
from threading import Lock
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

_PARTS = 8
_LEAST_BLOCKS_A_PART = 2
_MOST_THREADS = 4  # beyond this they queue for the interpreter

_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


class _Blas:
    """Holds BLAS to one thread while any fit runs: the setting belongs to the whole process."""

    def __init__(self) -> None:
        from threadpoolctl import ThreadpoolController

        self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        self._lock, self._fits = Lock(), 0
        self._threads: list[int] = []

    @contextmanager
    def borrowed(self) -> Iterator[int]:
        with self._lock:
            if not self._fits:
                self._threads = [library.num_threads for library in self._libraries]
                self._set([1] * len(self._libraries))
            self._fits += 1
        try:
            yield min(self._threads, default=1)
        finally:
            with self._lock:
                self._fits -= 1
                if not self._fits:
                    self._set(self._threads)

    def _set(self, counts: list[int]) -> None:
        for library, count in zip(self._libraries, counts, strict=True):
            library.set_num_threads(count)


_blas = cache(_Blas)


@contextmanager
def training() -> Iterator[None]:
    """The setting for a fit: its threads, and no warnings, as it checks its own results."""
    with (
        _blas().borrowed() as threads,
        ThreadPoolExecutor(min(threads, _MOST_THREADS)) as pool,
        np.errstate(all="ignore"),
    ):
        token = _pool.set(pool if threads > 1 else None)
        try:
            yield
        finally:
            _pool.reset(token)


def each(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    pool = _pool.get()
    if pool is None or len(items) < 2:
        return map(function, items)
    context = copy_context()
    context.run(_pool.set, None)
    return pool.map(lambda item: context.copy().run(function, item), items)


def parts(blocks: Sequence[Item]) -> list[Sequence[Item]]:
    """Runs of blocks, each worth a thread's while."""
    count = _PARTS
    while count > 1 and len(blocks) < count * _LEAST_BLOCKS_A_PART:
        count //= 2
    return [blocks[len(blocks) * i // count : len(blocks) * (i + 1) // count] for i in range(count)]


def total(function: Callable[[Item], Any], blocks: Sequence[Item]) -> Any:
    """The sum of the function over the blocks."""
    sums = each(lambda part: reduce(operator.add, map(function, part)), parts(blocks))
    return reduce(operator.add, sums)
