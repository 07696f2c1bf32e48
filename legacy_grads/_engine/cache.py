"""What is kept for each model, for as long as it lives."""

from __future__ import annotations

import atexit
import weakref
from collections import OrderedDict
from typing import Any, Hashable

from .._values.framework_types import Model
from .fingerprint import AttributeSurvey
from .witness import Witness


class RecentlyUsed:
    """The values that were used last."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._values: OrderedDict[Hashable, Any] = OrderedDict()

    def get(self, key: Hashable) -> Any:
        value = self._values.get(key)
        if value is not None:
            self._values.move_to_end(key)
        return value

    def put(self, key: Hashable, value: object) -> None:
        self._values[key] = value
        if len(self._values) > self._most:
            self._values.popitem(last=False)

    def drop(self, key: Hashable) -> None:
        self._values.pop(key, None)

    def is_empty(self) -> bool:
        return not self._values


class ModelCache:
    def __init__(self) -> None:
        self.plans = RecentlyUsed(192)  # a plan has up to three keys
        self.witness: Witness | None = None
        self.survey: AttributeSurvey | None = None
        self.shortcuts: dict[Hashable, Any] = {}  # they stand while the witness holds


BY_MODEL: dict[int, ModelCache] = {}
atexit.register(BY_MODEL.clear)  # a session's callables complain if they outlive TensorFlow's modules


def of(model: Model) -> ModelCache:
    if id(model) not in BY_MODEL:
        BY_MODEL[id(model)] = ModelCache()
        weakref.finalize(model, BY_MODEL.pop, id(model), None).atexit = False
    return BY_MODEL[id(model)]
