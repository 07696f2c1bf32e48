"""One forward pass of a model, with its inner values within reach."""

from __future__ import annotations

from typing import Any, Sequence

from .layer_tree import LayerEntry


class ForwardPass:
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

    def layer_outputs(self, entry: LayerEntry) -> list[Any]:
        raise NotImplementedError

    def activations(self) -> Sequence[tuple[Any, Any]]:
        """The values before and after each activation."""
        raise NotImplementedError
