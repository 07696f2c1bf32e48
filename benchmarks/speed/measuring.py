"""Times in turns, peak memory, and one line of the table."""

import contextlib
import ctypes
import gc
import statistics
import threading
import time
from typing import NamedTuple

import numpy as np


def in_turns(calls, seconds, least_rounds=5):
    """The median time of each call. They have been made once before. The order turns round, so none always leads."""
    times = [[] for _ in calls]
    end = time.monotonic() + seconds
    while len(times[0]) < least_rounds or time.monotonic() < end:
        for at in range(len(calls))[:: -1 if len(times[0]) % 2 else 1]:
            start = time.perf_counter()
            calls[at]()
            times[at].append(time.perf_counter() - start)
    return [statistics.median(each) for each in times]


def require_same(ours, theirs):
    """Or the race would mean nothing. A ReLU at its kink moves a few entries, so the norm is held."""
    gap = sum(np.linalg.norm(one - other) for one, other in zip(ours, theirs))
    assert len(ours) == len(theirs) and gap <= 1e-2 * sum(map(np.linalg.norm, theirs)), "the gradients differ"


class Cost(NamedTuple):
    seconds: float
    before: int  # resident bytes
    peak: int


def cost_of(call):
    import psutil

    gc.collect()
    with contextlib.suppress(OSError, AttributeError):  # memory that glibc kept from earlier work would hide some use
        ctypes.CDLL(None).malloc_trim(0)
    process, done = psutil.Process(), threading.Event()
    seen = [process.memory_info().rss]

    def watch():
        while not done.wait(0.02):
            seen.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        call()
        return Cost(time.perf_counter() - start, seen[0], max(seen))
    finally:
        done.set()
        watcher.join()


class Line(NamedTuple):
    work: str
    against: str
    ours: float
    theirs: float
    is_memory: bool = False

    def cells(self):
        ratio = self.ours / self.theirs
        shown = f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:.3f}"
        return [self.against, self._amount(self.ours), self._amount(self.theirs), shown]

    def _amount(self, value):
        if self.is_memory:
            return f"{value / 2**20:.0f} MiB"
        return f"{value:.1f} s" if value >= 0.9995 else f"{value * 1e3:.3g} ms"
