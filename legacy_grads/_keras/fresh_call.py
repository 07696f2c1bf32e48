"""The forward pass of a new call of the model."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Sequence

from .._values import nest
from .._values.framework_types import Flag, Tensors
from ..errors import ModelError
from .adapter import Adapter
from .forward import ForwardPass
from .layer_tree import LayerEntry
from .layer_watch import LayerWatch


class FreshCall(ForwardPass):
    """Calls the model on `x`. It must be made, and used, inside `adapter.preserved()`."""

    def __init__(
        self,
        adapter: Adapter,
        x: Tensors,
        training: Flag,
        *,
        record: bool,
        watch: Callable[[Any], None] = lambda _: None,
    ) -> None:
        self.x = x
        self.training = training
        self._adapter = adapter
        self._constant_penalties, self._expected_penalties = adapter.penalties_before_call()
        self._layer_watch = LayerWatch(adapter.tree, watch)
        inputs = adapter.with_sparse_inputs(x)
        with contextlib.ExitStack() as stack:
            if record:
                stack.enter_context(self._layer_watch.running(skips_dunder_call=adapter.skips_dunder_call))
            self._outputs = adapter.call(inputs, training)
        self.flat_outputs = nest.flatten(self._outputs)
        self.masks = adapter.masks(inputs, self._outputs)

    @property
    def outputs(self) -> Any:
        return nest.pack(self._outputs, self.flat_outputs)

    def penalties(self) -> list[Any]:
        found = self._adapter.penalties(self.x)
        if len(found) < self._expected_penalties:
            raise ModelError(
                "A tensor given to add_loss belongs to the graph that the model was built in, and this request needs "
                "another call of the model. Call add_loss from inside a layer, or use the backend, shapes and "
                "learning phase that the model was built with."
            )
        return self._constant_penalties + found

    def layer_outputs(self, entry: LayerEntry) -> list[Any]:
        return self._layer_watch.outputs_of(entry.layer)

    def activations(self) -> Sequence[tuple[Any, Any]]:
        return self._layer_watch.activations
