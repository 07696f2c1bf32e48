"""Gives the era to the processes that `multiprocessing` starts afresh. A forked one has it already."""

from __future__ import annotations

import multiprocessing
import multiprocessing.spawn
from typing import Any

from .enable import enable_legacy
from .eras import Era


class _EnablesWhenUnpickled:
    def __init__(self, era: Era) -> None:
        self._era = era

    def __reduce__(self) -> Any:
        return enable_legacy, (self._era.name,)


def pass_on(era: Era) -> None:
    stock = multiprocessing.spawn.get_preparation_data

    def get_preparation_data(name: str) -> dict[str, Any]:
        # A child reads this before it imports the main module.
        return {**stock(name), "legacy_grads": _EnablesWhenUnpickled(era)}

    multiprocessing.spawn.get_preparation_data = get_preparation_data
    if "forkserver" in multiprocessing.get_all_start_methods():
        # The server reads no such data, so it must not import the script.
        multiprocessing.get_context("forkserver").set_forkserver_preload([])
