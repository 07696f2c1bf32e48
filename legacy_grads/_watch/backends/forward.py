"""One pass over a batch. A zero is added to each layer's output, and its gradient is that of the output."""

from __future__ import annotations

import contextlib
import functools
from collections import defaultdict
from typing import Any, Callable, Iterator, Sequence

import keras
from keras import ops
from numpy import ndarray

from ..._engine import sources
from ..._engine.loss_target import LossTarget
from ..._engine.output_target import OutputTarget
from ..._engine.request import Request
from ..._engine.sources import InputSource, LayerSource, WeightSource
from ..._keras import private
from ..._keras.adapter import Adapter
from ..._keras.forward import ForwardPass
from ..._keras.layer_tree import LayerEntry
from ..._values import nest
from ..._values.batch import Batch
from ..._values.framework_types import Function, Layer, Tensor, Tensors
from ..._values.patching import patched, wrapped
from ..._values.selectors import inputs, layers
from ...errors import RequestError
from .weights import plain

_FLOAT16_SCALE = 2.0**10  # keeps small gradients from underflowing


class Pass(ForwardPass):
    def __init__(self, adapter: Adapter, request: Request, target: LossTarget | None, batch: Batch, index: Any) -> None:
        self.batch, self.training = nest.map_leaves(ops.convert_to_tensor, batch), request.training
        self.entries: dict[str, LayerEntry | None] = {}  # for each traced tensor, in the order of the pass
        self.reads: dict[str, list[str]] = {}
        self.output_keys: list[str] = []
        self.per_row: set[str] = set()  # the keys of the gradients that have one
        self.slopes: dict[str, ndarray] = {}  # of the traced tensors
        self.found: dict[str, Any] = {}  # their values and masks, and the model's outputs
        self._adapter, self._request, self._target, self._index = adapter, request, target, index
        self._lone: set[str] = set()  # the keys of the layers that have one output

    @property
    def outputs(self) -> Tensors:
        return self._outputs

    @property
    def chosen(self) -> list[ndarray]:
        return list(map(plain, self.found["chosen"]))

    def layer_outputs(self, entry: LayerEntry) -> list[Tensor]:
        return self._calls[entry.path]

    def differentiated(
        self, asked: Sequence[Any], differentiate: Function, traces: bool
    ) -> tuple[float, dict[str, ndarray]]:
        """`asked` are the sources."""
        self._weights = {each.key: each.variable for each in asked if isinstance(each, WeightSource)}
        others = [each for each in asked if not isinstance(each, WeightSource)]
        self._tapped = [
            *others,
            *(sources.resolve(self._adapter, [inputs(), layers()], self.batch.x) if traces else ()),
        ]
        given = {key: variable.value for key, variable in self._weights.items()}
        if self._tapped:
            shapes = differentiate(self._objective, given, True)[1]["values"]
            self._lone = {f"{path}/output_0" for path, calls in self._calls.items() if len(calls) == 1}
            given.update({self._shortest(key): ops.zeros(each.shape, each.dtype) for key, each in shapes.items()})
        _, self.found, gradients = differentiate(self._objective, given, False)
        arrays = {key: plain(gradient) / self._scale for key, gradient in gradients.items()}
        keys = [key for source in asked for key in self._keys_of(source)]
        if not keys:
            raise RequestError("Nothing in `wrt` has a gradient in this pass. Ask for the weights.")
        self.per_row = set(keys) - self._weights.keys()
        self.slopes = {key: arrays[key] for key in self.entries} if traces else {}
        return float(plain(self.found["value"])), {key: arrays[key] for key in keys}

    @property
    def _scale(self) -> float:
        is_half = any(layer.compute_dtype == "float16" for layer in self._adapter.tree.layers)
        return _FLOAT16_SCALE if is_half and self._target is not None else 1.0

    def _keys_of(self, source: Any) -> list[str]:
        if isinstance(source, LayerSource):
            return [key for key, entry in self.entries.items() if entry is not None and entry.path == source.entry.path]
        return [source.key] if source.key in (*self._weights, *self.entries) else []

    def _objective(self, given: dict[str, Tensor]) -> tuple[Tensor, dict[str, Any]]:
        self._zeros, self.entries, self.reads = given, {}, {}
        self._calls: dict[str, list[Tensor]] = defaultdict(list)
        self._values: dict[str, Tensor] = {}
        self._givers: dict[int, str] = {}  # the key of each tapped tensor, by its id
        self._last: list[str] = []
        self._activations: list[tuple[Tensor, Tensor]] = []
        model, flat = self._adapter.model, nest.flatten(self.batch.x)
        for source in {each.key: each for each in self._tapped if isinstance(each, InputSource)}.values():
            flat[source.position] = self._tap(source.key, None, flat[source.position], [])
        self.x = nest.pack(self.batch.x, flat)
        mapping = [(variable, given[key]) for key, variable in self._weights.items()]
        with keras.StatelessScope(mapping, collect_losses=True), self._listening():
            self._outputs = self._adapter.call(self.x, self.training)
            self.flat_outputs = nest.flatten(self._outputs)
            self.masks = list(map(private.mask_of, self.flat_outputs))
            chosen = [] if self._target is not None else self._chosen()
            value = self._loss(self._target) if self._target is not None else self._score(chosen)
            penalties = sum(ops.sum(ops.cast(each, "float32")) for each in model.losses) if self._target else 0.0
        self.output_keys = [self._givers[id(each)] for each in self.flat_outputs if id(each) in self._givers]
        found = {"value": value, "chosen": chosen, "penalties": penalties, "outputs": self.flat_outputs}
        masks = {key: private.mask_of(tensor) for key, tensor in self._values.items()}
        return value * self._scale, {**found, "values": self._values, "masks": masks, "output masks": self.masks}

    def _loss(self, target: LossTarget) -> Tensor:
        with patched(self._adapter.model, "_compile_loss", private.compiled_container(self._adapter.model)):
            y, weights = target.aligned(self, self.batch)
            return ops.sum(self._adapter.whole_loss(target.spec, self, y, weights))

    def _chosen(self) -> list[Tensor]:
        of = self._request.of
        chosen = list(OutputTarget(self._adapter, of).chosen(self).values())
        if of is None or not of.logits:
            return [each for each in chosen if keras.backend.is_float_dtype(each.dtype)]
        logits = [before for each in chosen for before, after in self._activations if after is each]
        if len(logits) < len(chosen):
            raise RequestError("Cannot tell which value is this model's logits. Name the layer: lg.output(layer=name).")
        return logits[: len(chosen)]

    def _score(self, chosen: list[Tensor]) -> Tensor:
        if self._index is None:
            return sum(ops.sum(ops.cast(each, keras.backend.result_type(each.dtype, "float32"))) for each in chosen)
        output = chosen[0][:, None] if len(chosen[0].shape) == 1 else chosen[0]
        width = output.shape[-1]
        if len(chosen) > 1 or not all(-width <= each < width for each in self._index):
            raise RequestError(f"An index needs one output, and must be below its {width} classes. Give another.")
        index = ops.reshape(
            ops.convert_to_tensor([each % width for each in self._index]), [-1] + [1] * (output.ndim - 1)
        )
        return ops.sum(ops.where(ops.arange(width) == index, output, ops.zeros_like(output)))

    @contextlib.contextmanager
    def _listening(self) -> Iterator[None]:
        base = keras.layers.Layer
        with contextlib.ExitStack() as stack:
            stack.enter_context(patched(base, "__call__", wrapped(vars(base)["__call__"], self._call)))
            if getattr(self._request.of, "logits", False):
                for layer in (each for each in self._adapter.tree.layers if callable(vars(each).get("activation"))):
                    stack.enter_context(
                        patched(layer, "activation", functools.partial(self._activate, layer.activation))
                    )
            yield

    def _activate(self, activation: Callable[[Tensor], Tensor], before: Tensor) -> Tensor:
        self._activations.append((before, activation(before)))
        return self._activations[-1][1]

    def _call(self, original: Function, layer: Layer, *args: Any, **kwargs: Any) -> Tensors:
        last, outputs = self._last, original(layer, *args, **kwargs)
        entry = self._adapter.tree.entry_of(layer)
        if entry is None or not entry.visible:
            return outputs
        if isinstance(layer, keras.layers.Softmax):
            self._activations.append((args[0], outputs))
        # An op between two layers is not heard. What it gives is taken to come from the layer before.
        known = [self._givers.get(id(each)) for each in nest.leaves((args, kwargs)) if ops.is_tensor(each)]
        reads = list(filter(None, known)) or last
        is_tapped = any(isinstance(each, LayerSource) and each.entry.path == entry.path for each in self._tapped)
        flat, calls = nest.flatten(outputs), self._calls[entry.path]
        for at, tensor in enumerate(flat):
            if is_tapped and ops.is_tensor(tensor):
                inner = [self._givers[id(tensor)]] if id(tensor) in self._givers else reads
                flat[at] = self._tap(self._shortest(f"{entry.path}/output_{len(calls)}"), entry, tensor, inner)
            calls.append(flat[at])
        return nest.pack(outputs, flat)

    def _shortest(self, key: str) -> str:
        return key[: -len("_0")] if key in self._lone else key

    def _tap(self, key: str, entry: LayerEntry | None, tensor: Tensor, reads: list[str]) -> Tensor:
        if not keras.backend.is_float_dtype(tensor.dtype):
            return tensor
        tapped = private.with_mask(tensor + self._zeros.get(key, 0), private.mask_of(tensor))
        self._activations += [(before, tapped) for before, after in self._activations if after is tensor]
        self.entries[key], self.reads[key], self._values[key] = entry, reads, tapped
        self._givers[id(tapped)], self._last = key, [key]
        return tapped
