"""The forward pass that a graph-mode Keras 2 model built for itself.

It is what `fit` trains, with all that a second call would lose: tensors captured by a loss, gradient
overrides, and the state each layer was in at the time. A second call serves only to find tensors in it.
"""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from .._tensorflow import graph_walk
from .._tensorflow.core import tf
from .._values import nest
from .._values.align import per_output
from .._values.batch import Batch, Spec
from .._values.framework_types import Tensor
from ..errors import ModelError
from . import private
from .adapter import Adapter, placeholder, shape_of
from .adapters_v1 import SymbolicAdapter
from .forward import ForwardPass
from .fresh_call import FreshCall
from .graph_match import GraphMatch
from .layer_facts import follows_learning_phase, is_turned_off
from .layer_tree import LayerEntry


class _Replay(NamedTuple):
    call: FreshCall
    match: GraphMatch
    is_same: bool
    penalties: list[Any]


class OwnGraph(ForwardPass):
    def __init__(self, adapter: SymbolicAdapter, training: bool) -> None:
        model = adapter.model
        self.training = training
        self.inputs = private.feed_inputs(model)
        self.x = self.inputs
        self.flat_outputs = list(model.outputs)
        self.masks = adapter.masks(model.inputs, self.flat_outputs)
        self._adapter = adapter
        self._penalties = [tf.convert_to_tensor(loss) for loss in adapter.own_penalties()]
        self._ops = graph_walk.ancestors(self.flat_outputs + self._penalties, self.inputs)
        self._replayed: _Replay | None = None

    @classmethod
    def if_suitable(
        cls, adapter: Adapter, spec: Batch, *, training: bool, is_loss: bool, needs_layers: bool
    ) -> OwnGraph | None:
        """The graph that the model built for itself, if it has one that suits the request."""
        if not isinstance(adapter, SymbolicAdapter):
            return None
        if needs_layers and any(hasattr(type(layer).call, "python_function") for layer in adapter.tree.layers):
            return None  # a tf.function hides the layers that it calls
        if any(each.layout == "sparse" for each in adapter.declared_inputs() or ()):
            return None  # its placeholders take indices and values
        if any(map(is_turned_off, adapter.tree.layers)):
            return None  # its own graph still has the dropout
        own = cls(adapter, training)
        specs = nest.flatten(spec.x)
        if len(specs) != len(own.inputs) or not all(map(_fits, specs, own.inputs)):
            return None
        own.x = nest.pack(spec.x, own.inputs)
        is_what_fit_trains = training and is_loss
        if not is_what_fit_trains and own._may_hold_a_fixed_phase() and not own._replay().is_same:
            return None
        return own

    def _may_hold_a_fixed_phase(self) -> bool:
        """A model built after `set_learning_phase` has no switch to feed."""
        if graph_walk.learning_phases(self._ops):
            return False
        is_fixed_now = private.fixed_learning_phase(self._adapter.backend_source(), self._adapter.graph)
        return is_fixed_now or any(map(follows_learning_phase, self._adapter.tree.layers))

    def feeds(self, spec: Batch, wanted: Sequence[bool] | None) -> Batch:
        """Placeholders for a batch: the model's own where it has them. `wanted` marks the outputs with a loss."""
        model = self._adapter.model
        feeds = nest.map_leaves(placeholder, spec._replace(x=None, y=None, weights=None))._replace(x=self.x)
        if wanted is None or not private.has_symbolic_loss(model):
            return feeds._replace(
                y=nest.map_leaves(placeholder, spec.y), weights=nest.map_leaves(placeholder, spec.weights)
            )
        targets, weights = private.feed_targets(model), private.feed_sample_weights(model)
        if spec.weights is None and self._adapter.replicas is None:  # a strategy divides it by the replicas
            self.total_loss = model.total_loss
        return feeds._replace(
            y=self._own_or_new(spec.y, "labels", targets, wanted),
            weights=self._own_or_new(spec.weights, "sample weights", weights, wanted),
        )

    def _own_or_new(self, specs: Any, what: str, own: list[Any], wanted: Sequence[bool]) -> Any:
        flat = nest.flatten(specs)
        if specs is None or (what != "labels" and len(flat) == 1 and sum(wanted) > 1):
            return nest.map_leaves(placeholder, specs)
        names = self._adapter.output_names(len(own))
        outputs = self.outputs if isinstance(specs, dict) else self.flat_outputs
        positions = nest.pack(specs, [None if spec is None else i for i, spec in enumerate(flat)])
        aligned = per_output(positions, what, outputs, names, wanted=wanted)
        chosen = {position: tensor for position, tensor in zip(aligned, own) if tensor is not None}

        def feed(position: int) -> Any:
            tensor = chosen.get(position)
            usable = tensor is not None and (what == "labels" or len(shape_of(tensor)) == len(flat[position].shape))
            return tensor if usable else placeholder(flat[position])

        return nest.map_leaves(feed, positions)

    def output_of_target(self, tensor: Tensor) -> Any:
        """The output whose own label placeholder this is, if any."""
        model = self._adapter.model
        targets = private.feed_targets(model) if private.has_symbolic_loss(model) else []
        return next((output for output, target in zip(self.flat_outputs, targets) if target is tensor), None)

    def unit_weights(self) -> list[Any]:
        """The sample weights that `total_loss` must be fed even if the caller gave none."""
        if self.total_loss is None:
            return []
        weights = private.feed_sample_weights(self._adapter.model)
        return [tensor for tensor in weights if tensor is not None and tensor.op.type == "Placeholder"]

    @property
    def outputs(self) -> Any:
        structure = self._adapter.declared_outputs()
        if structure is None:
            structure = self._replay().call.outputs
        return nest.pack(structure, self.flat_outputs)

    def penalties(self) -> list[Any]:
        return self._penalties

    def activations(self) -> Sequence[tuple[Any, Any]]:
        replay = self._replay()
        pairs = [(replay.match.twin(before), replay.match.twin(after)) for before, after in replay.call.activations()]
        return [(before, after) for before, after in pairs if before is not None and after is not None]

    def layer_outputs(self, entry: LayerEntry) -> list[Any]:
        return self._noted_outputs(entry) or [
            self._find(entry, each) for each in self._replay().call.layer_outputs(entry)
        ]

    def _noted_outputs(self, entry: LayerEntry) -> list[Any]:
        """The outputs from Keras's own record of calls, where that record is whole and in order."""
        tree = self._adapter.tree
        chain = [self._adapter.model, *entry.parents]
        if not all(map(private.network, chain)) or any(
            id(each) in tree.in_several_places for each in [*chain, entry.layer]
        ):
            return []
        if entry.parents:
            calls = [nest.flatten(node.output_tensors) for node in private.inbound_nodes(entry.layer)]
            calls = [tensors for tensors in calls if any(tensor.op in self._ops for tensor in tensors)]
            return calls[0] if len(calls) == 1 and not self._adapter.skips_dunder_call else []
        ours = {id(node) for _, node in private.nodes_in_run_order(self._adapter.model)}
        nodes = [node for node in private.inbound_nodes(entry.layer) if id(node) in ours]
        return [tensor for node in nodes for tensor in nest.flatten(node.output_tensors)]

    def _find(self, entry: LayerEntry, replayed: Tensor) -> Any:
        replay = self._replay()
        own = replay.match.twin(replayed)
        used = graph_walk.ancestors(replay.call.flat_outputs + replay.penalties)
        if own is None and replay.is_same and replayed.op not in used:
            return replayed  # nothing depends on it, so only its shape matters
        if own is not None and replay.match.is_merged(replayed):
            readers = [op for op in replayed.op.inputs[0].consumers() if op in used and op.type != "Shape"]
            if len(readers) > 1:
                raise ModelError(
                    f"In this graph the output of {entry.path!r} is one tensor with its input, which other layers "
                    "read too. Ask for the layer before or after it, or use eager mode."
                )
        if own is None:
            raise ModelError(
                f"Cannot find the output of {entry.path!r} in the model's graph: a second call builds other ops, "
                "so the model changed after it was built. Build it again, or use eager mode."
            )
        return own

    def _replay(self) -> _Replay:
        if self._replayed is None:
            phases = graph_walk.learning_phases(self._ops)
            copies = [private.keep_out_of_history(tf.identity(tensor)) for tensor in self.inputs]
            with self._adapter.preserved():
                call = FreshCall(
                    self._adapter, nest.pack(self.x, copies), phases[0] if phases else self.training, record=True
                )
                penalties = self._adapter.penalties(call.x)
            match = GraphMatch()
            is_same = len(call.flat_outputs) == len(self.flat_outputs)
            is_same = is_same and all(map(match.add, call.flat_outputs, self.flat_outputs))
            for entry in self._adapter.tree.visible():
                for replayed, own in zip(
                    call.layer_outputs(entry), () if entry.parents else self._noted_outputs(entry)
                ):
                    match.add(replayed, own)
            for penalty in penalties:
                any(match.add(penalty, own) for own in self._penalties)
            self._replayed = _Replay(call, match, is_same, penalties)
        return self._replayed


def _fits(spec: Spec, tensor: Tensor) -> bool:
    loses_fractions = spec.dtype.startswith("float") and not tensor.dtype.is_floating
    return tensor.shape.is_compatible_with(spec.shape) and not loses_fractions
