"""Keras 2.2.4 had one session for all threads, and initialised every variable in it, not only its own."""

from __future__ import annotations

import types
from typing import Any

from .. import stock


def restore() -> None:
    stock.backend._SESSION = types.SimpleNamespace(session=getattr(stock.backend._SESSION, "session", None))

    @stock.around(stock.backend, "_get_variables")
    def get_variables(original: Any, graph: Any = None) -> Any:
        everyones = graph.get_collection(stock.v1.GraphKeys.GLOBAL_VARIABLES) if graph is not None else []
        return list({id(each): each for each in (*original(graph), *everyones)}.values())
