"""One forward pass of a model, with its inner values within reach."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, Callable, Sequence

from .._values import nest
from ..errors import ModelError
from .layer_tree import Entry
from .recording import Recording

if TYPE_CHECKING:
    from .adapter import Adapter


class Forward:
    x: Any
    flat_outputs: list[Any]
    masks: list[Any]
    training: bool
    # The model's own symbolic loss, where it is the loss of this very pass.
    total_loss: Any = None

    @property
    def outputs(self) -> Any:
        """The outputs in the structure that the model returns."""
        raise NotImplementedError

    def penalties(self) -> list[Any]:
        """Regularisers and `add_loss` terms."""
        raise NotImplementedError

    def layer_outputs(self, entry: Entry) -> list[Any]:
        raise NotImplementedError

    def activations(self) -> Sequence[tuple[Any, Any]]:
        """The values before and after each activation."""
        raise NotImplementedError


class Call(Forward):
    """Calls the model on `x`. It must be made, and used, inside `adapter.preserved()`."""

    def __init__(
        self, adapter: Adapter, x: Any, training: Any, *, record: bool, watch: Callable[[Any], None] = lambda _: None
    ) -> None:
        self.x = x
        self.training = training
        self._adapter = adapter
        self._constant_penalties, self._expected_penalties = adapter.penalties_before_call()
        self._recording = Recording(adapter.tree, watch)
        with contextlib.ExitStack() as stack:
            if record:
                stack.enter_context(self._recording.running(skips_dunder_call=adapter.skips_dunder_call))
            self._outputs = adapter.call(x, training)
        self.flat_outputs = nest.flatten(self._outputs)
        self.masks = adapter.masks(x, self._outputs)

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

    def layer_outputs(self, entry: Entry) -> list[Any]:
        return self._recording.outputs_of(entry.layer)

    def activations(self) -> Sequence[tuple[Any, Any]]:
        return self._recording.activations
