"""Tells in microseconds that nothing about a model has been touched."""

from __future__ import annotations

import contextlib
import itertools
import operator
import weakref
from typing import Any, Callable, Sequence

from .._keras.families import family_of
from .._keras.layer_tree import LayerTree, is_variable, weights_of
from .._tensorflow.core import tf
from .fingerprint import is_plain_tuple
from .reach import PLAIN

_joined = itertools.chain.from_iterable


class Witness:
    """Notes which object each attribute of each layer is, and what the lists and dicts among them hold.

    It errs on one side only: a harmless change breaks it too. It keeps no part of the model alive.
    """

    def __init__(self, tree: LayerTree) -> None:
        weights = weights_of(tree.roots[0])
        # A Keras 3 variable has its own `trainable` and regulariser.
        holders = tree.layers + [weight for weight in weights if not isinstance(weight, tf.Variable)]
        self._holders = [weakref.ref(holder) for holder in holders]
        values = list(_joined(vars(holder).values() for holder in holders))
        self._attributes = list(map(id, values))
        containers = [(at, value) for at, value in enumerate(values) if isinstance(value, (list, tuple, dict))]
        self._sized = _picker([at for at, _ in containers])
        self._lists = _picker([at for at, each in containers if not isinstance(each, dict) and _holds_parts(each)])
        self._dicts = _picker([at for at, each in containers if isinstance(each, dict) and _holds_parts(each.values())])
        items = self._items(values)
        self._sizes, self._item_ids = list(map(len, self._sized(values))), list(map(id, items))
        # An id names an object only while it lives. So numbers are kept, and any other's death is noted.
        self._deaths: list[Any] = []
        self._pins: list[Any] = [value for value in values if isinstance(value, PLAIN) or is_plain_tuple(value)]
        for value in (*values, *items):
            with contextlib.suppress(TypeError):
                self._pins.append(weakref.ref(value, self._deaths.append))
        seen = {*self._attributes, *self._item_ids}
        self.sees_everything = all(id(part) in seen for part in (*tree.layers[1:], *weights))

    def _items(self, values: list[Any]) -> list[Any]:
        return [*_joined(self._lists(values)), *_joined([each.values() for each in self._dicts(values)])]

    def holds(self) -> bool:
        try:
            values = list(_joined([holder().__dict__.values() for holder in self._holders]))
            return (
                not self._deaths
                and list(map(id, values)) == self._attributes
                and list(map(len, self._sized(values))) == self._sizes
                and list(map(id, self._items(values))) == self._item_ids
            )
        except (AttributeError, TypeError, RuntimeError):  # a layer is gone, or a container is now something else
            return False


def _holds_parts(items: Any) -> bool:
    return any(family_of(item) or is_variable(item) for item in items if not isinstance(item, PLAIN))


def _picker(positions: Sequence[int]) -> Callable[[list[Any]], Sequence[Any]]:
    if len(positions) > 1:
        return operator.itemgetter(*positions)
    return lambda values: [values[at] for at in positions]
