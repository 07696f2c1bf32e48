"""Gives the era to the processes that `multiprocessing` starts afresh. A forked one has it already."""

from __future__ import annotations

import multiprocessing
import multiprocessing.spawn
from typing import Any, Callable


class _EnablesWhenUnpickled:
    def __init__(self, enable: Callable[..., None], arguments: tuple[Any, ...]) -> None:
        self._enable = enable
        self._arguments = arguments

    def __reduce__(self) -> Any:
        return self._enable, self._arguments


def pass_on(enable: Callable[..., None], *arguments: Any) -> None:
    """Each child calls `enable(*arguments)` first."""
    stock = multiprocessing.spawn.get_preparation_data

    def get_preparation_data(name: str) -> dict[str, Any]:
        # A child reads this before it imports the main module.
        return {**stock(name), "legacy_grads": _EnablesWhenUnpickled(enable, arguments)}

    multiprocessing.spawn.get_preparation_data = get_preparation_data
    if "forkserver" in multiprocessing.get_all_start_methods():
        # The server reads no such data, so it must not import the script.
        multiprocessing.get_context("forkserver").set_forkserver_preload([])
