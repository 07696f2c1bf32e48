"""Gives the era to the processes that `multiprocessing` starts afresh. A forked one has it already."""

from __future__ import annotations

import multiprocessing
import multiprocessing.spawn
from typing import Any, Callable


class _EnablesWhenUnpickled:
    def __init__(self, enable: Callable[[str], None], era: str) -> None:
        self._enable = enable
        self._era = era

    def __reduce__(self) -> Any:
        return self._enable, (self._era,)


def pass_on(enable: Callable[[str], None], era: str) -> None:
    """Each child calls `enable(era)` first."""
    stock = multiprocessing.spawn.get_preparation_data

    def get_preparation_data(name: str) -> dict[str, Any]:
        # A child reads this before it imports the main module.
        return {**stock(name), "legacy_grads": _EnablesWhenUnpickled(enable, era)}

    multiprocessing.spawn.get_preparation_data = get_preparation_data
    if "forkserver" in multiprocessing.get_all_start_methods():
        # The server reads no such data, so it must not import the script.
        multiprocessing.get_context("forkserver").set_forkserver_preload([])
