"""The job of a trace: it fetches every layer's output beside its gradient, and notes how they are wired."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any, Iterable

from ...._engine import sources
from ...._engine.backends.interface import Objective
from ...._engine.job import ResolvedJob
from ...._engine.loss_target import LossTarget
from ...._engine.request import Request
from ...._keras import private
from ...._keras.adapter import Adapter
from ...._keras.forward import ForwardPass
from ...._keras.layer_tree import LayerEntry, tf_variable
from ...._tensorflow import graph_walk
from ...._tensorflow.core import is_symbolic, tf
from ...._values import nest
from ...._values.batch import Batch
from ...._values.framework_types import Layer
from ...._values.selectors import inputs, layers
from ....errors import Error
from . import loss_probes
from .op_facts import OpFacts, facts_in


@dataclasses.dataclass
class Wiring:
    """What is known of a pass before it runs."""

    entries: dict[str, LayerEntry | None] = dataclasses.field(
        default_factory=dict
    )  # by tensor, in the order of the pass
    reads: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    op_facts: dict[str, OpFacts] = dataclasses.field(default_factory=dict)
    asked: list[str] = dataclasses.field(default_factory=list)  # the keys of the gradients to keep whole
    outputs: list[str] = dataclasses.field(default_factory=list)
    losses: dict[str, str | None] = dataclasses.field(default_factory=dict)  # by output


class TracingJob(ResolvedJob):
    def __init__(
        self, adapter: Adapter, request: Request, batch: Batch, is_loss: bool, in_chunks: bool, wiring: Wiring
    ) -> None:
        super().__init__(adapter, request, batch, is_loss, in_chunks)
        self._adapter = adapter
        self._wiring = wiring
        self._asked = self._sources
        self._traced = sources.resolve(adapter, [inputs(), layers()], batch.x)
        self.reads_inputs = self.records_layers = True

    def objective(self, forward: ForwardPass, tensors: Batch, spec: Batch) -> Objective:
        found = self._reachable(forward)
        objective = super().objective(forward, tensors, spec)
        self._wiring.asked = list(sources.tensors_of(self._asked, forward))
        objective.sources = {key: objective.sources[key] for key in (*self._wiring.asked, *found)}
        self._note_wiring(found, forward)
        for key, (entry, tensor) in found.items():
            objective.probes[f"value {key}"] = tensor
            if is_symbolic(private.mask_of(tensor)) == is_symbolic(tensor) and private.mask_of(tensor) is not None:
                objective.probes[f"mask {key}"] = private.mask_of(tensor)
            if entry is not None and hasattr(entry.layer, "moving_mean"):
                beta = entry.layer.beta
                objective.probes[f"beta {key}"] = tf.zeros(1) if beta is None else tf.identity(tf_variable(beta))
            regularizer = entry and _activity_regularizer(entry.layer)
            if regularizer and self.is_loss:
                objective.probes[f"activity {key}"] = tf.cast(tf.convert_to_tensor(regularizer(tensor)), tf.float64)
        if isinstance(self._target, LossTarget):
            penalties = [tf.cast(tf.reduce_sum(each), tf.float64) for each in forward.penalties()]
            objective.probes["penalties"] = tf.add_n([tf.constant(0, tf.float64), *penalties])
            for part, y, weights in self._target.scored_outputs(forward, tensors, spec):
                output, mask = forward.flat_outputs[part.position], forward.masks[part.position]
                probes, self._wiring.losses[part.name] = loss_probes.probes_of(
                    self._adapter, part, output, y, weights, mask
                )
                objective.probes.update((f"loss {name} {part.name}", probe) for name, probe in probes.items())
        return objective

    def _reachable(self, forward: ForwardPass) -> dict[str, tuple[LayerEntry | None, Any]]:
        """Leaves out the layers that are out of reach, since the rest can still be compared."""
        found: dict[str, tuple[LayerEntry | None, Any]] = {}
        kept = []
        for source in self._traced:
            with contextlib.suppress(Error):
                entry = source.entry if isinstance(source, sources.LayerSource) else None
                named = sources.tensors_of([source], forward).items()
                found.update((key, (entry, each)) for key, each in named if _is_dense_float(each))
                kept.append(source)
        self._sources = [*self._asked, *kept]
        return dict(sorted(found.items(), key=lambda item: graph_walk.creation_rank(item[1][1])))

    def _note_wiring(self, found: dict[str, tuple[LayerEntry | None, Any]], forward: ForwardPass) -> None:
        wiring = self._wiring
        last: dict[int, str] = {}  # a nested model's output is the very tensor of its last layer
        previous: list[str] = []
        for key, (entry, tensor) in found.items():
            ops: Iterable[Any] = ()
            if id(tensor) in last:
                reads = [last[id(tensor)]]
            elif entry is None:
                reads = []
            elif is_symbolic(tensor):
                ops = graph_walk.ancestors([tensor], [found[each][1] for each in last.values()])
                reads = list(
                    dict.fromkeys(
                        last[id(read)]
                        for op in graph_walk.in_creation_order(ops)
                        for read in op.inputs
                        if id(read) in last
                    )
                )
            else:
                reads = previous
            wiring.entries[key], wiring.reads[key] = entry, reads
            wiring.op_facts[key] = facts_in(list(ops))
            last[id(tensor)], previous = key, [key]
        wiring.outputs = [last[id(each)] for each in nest.flatten(forward.flat_outputs) if id(each) in last]


def _activity_regularizer(layer: Layer) -> Any:
    inner = getattr(layer, "forward_layer", None)
    return getattr(layer, "activity_regularizer", None) or getattr(inner, "activity_regularizer", None)


def _is_dense_float(value: Any) -> bool:
    return isinstance(value, tf.Tensor) and value.dtype.is_floating
