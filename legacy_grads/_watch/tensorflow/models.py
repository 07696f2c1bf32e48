"""Sees Keras's layers being called, and each batch that a model trains on in eager mode."""

from __future__ import annotations

from typing import Any, ContextManager

from numpy import ndarray

from ..._compare.records.evaluations import CALL, LAYER
from ..._compare.records.steps import BATCH
from ..._keras.families import is_stock
from ..._tensorflow.core import entered, graph_of, internal, tf
from ..._values.framework_types import Data, Function, Layer, Model, Tensor
from .. import callers
from ..keras.batches import named_leaves, parts_of
from ..keras.fits import Fits
from ..keras.layers import Layers
from ..keras.models import Models
from ..keras.results import Results
from ..steps import Steps
from ..watched import Repeat
from . import in_graph
from .derivations import Derivations
from .skipping import BatchSkips
from .variables import Variables, has_value


class TensorFlowModels(Models):
    def __init__(
        self,
        steps: Steps,
        variables: Variables,
        derivations: Derivations,
        layers: Layers,
        fits: Fits,
        results: Results,
        skips: BatchSkips,
    ) -> None:
        super().__init__(steps, layers, fits, results)
        self.unseen_line = ""  # the first that `product` has found
        self._derivations = derivations
        self._variables = variables
        self._skips = skips

    def _call(self, original: Function, layer: Layer, *args: Any, **kwargs: Any) -> Any:
        is_outermost = not self._in_layer and tf.executing_eagerly() and not self._steps.is_off
        if is_outermost:
            self._steps.settle()
            self._steps.note_arrays(args)
        self._layers.note_call(layer)
        with self._in_layer.entered():
            result = original(layer, *args, **kwargs)
        if is_outermost and not (self._in_batch or self._derivations.has_open_tape):
            if "Model" in callers.bases_of(layer):
                self._results.of_forward_pass(CALL, args, result)
            elif self._steps.closed and "Metric" not in callers.bases_of(layer) and layer.weights:
                self._results.of_forward_pass(LAYER, args, result)
        return result

    def product(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        """For a matrix product or a convolution. Outside any tape and layer, it is an evaluation that we cannot see."""
        is_seen = self.unseen_line or self._in_layer or self._in_batch or self._derivations.has_open_tape
        if not is_seen and tf.executing_eagerly() and not self._steps.is_off and not self._derivations.is_at_work:
            has_trained = self._steps.closed or self._steps.current is not None
            self.unseen_line = callers.program_line() if has_trained else ""
        return original(*args, **kwargs)

    def _make_train_function(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        return self._skips.make_train_function(original, model, *args, **kwargs)

    def _train_step(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        if not is_stock(original):  # AutoGraph stops at our wrapper, and the user's method may need it
            status = internal("autograph.core.ag_ctx").control_status_ctx()
            original = internal("autograph.impl.api").tf_convert(original, status, convert_by_default=False)
        if self._in_batch or self._steps.is_off or len(args) != 1 or kwargs or in_graph.is_session_code():
            return original(model, *args, **kwargs)
        with self._in_batch.entered(), self._steps.call():
            data = self._fed(original, model, args[0])
            logs = original(model, data)
            in_graph.called(self._end_batch)
        return logs

    def _fed(self, train_step: Function, model: Model, data: Data) -> Any:
        """Begins the step, and returns the batch to take it on."""
        leaves = named_leaves(data, tf.nest.flatten)
        tensors = {name: leaf for name, leaf in leaves.items() if _holds_numbers(leaf)}
        is_plain = all(leaf is None or name in tensors for name, leaf in leaves.items())
        can_repeat = is_plain and not tf.distribute.has_strategy()  # its variables take updates only in a replica

        def packed(values: Tensor) -> Any:
            return tf.nest.pack_sequence_as(data, list({**leaves, **dict(zip(tensors, values))}.values()))

        def begin(*arrays: ndarray) -> list[ndarray]:
            fed = list(self._steps.fed(dict(zip(tensors, arrays)), BATCH).values())
            step = self._steps.current
            assert step is not None

            def again() -> None:
                with self._in_batch.entered(), entered(None):  # the program may be inside a graph by now
                    train_step(model, packed(map(tf.convert_to_tensor, fed)))

            self.stepping(model, step, parts_of(packed(fed)) if is_plain else None)
            step.repeat = Repeat(again, self._restored) if can_repeat else None
            return fed

        return packed(in_graph.called(begin, list(tensors.values()), list(tensors.values())))

    def _restored(self) -> ContextManager[None]:
        every = self._variables.every.values()
        return self._variables.restored(None, [each for each in every if graph_of(each) is None and has_value(each)])


def _holds_numbers(leaf: Tensor) -> bool:
    return isinstance(leaf, tf.Tensor) and leaf.dtype not in (tf.string, tf.variant, tf.resource, tf.bfloat16)
