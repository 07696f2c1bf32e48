"""What a comparison can ask of a side's model, beyond what any worker's subject answers."""

from __future__ import annotations

import dataclasses
from typing import Any, Mapping, Sequence

import numpy as np

from ...._compare.records.models import IN_CODE, Outline, SecondLook, SharedData, Spread, Trace
from ...._compare.records.operations import OperationTrace
from ...._engine import api, gradient_call, raw, streams
from ...._engine.arrays import Shaper
from ...._engine.request import DataArguments, Request
from ...._engine.saved_graphs import call as saved_graphs
from ...._keras import private
from ...._keras.families import is_stock
from ...._keras.layer_tree import weights_of
from ...._keras.process import is_on_tensorflow
from ...._tensorflow.core import tf
from ...._tensorflow.saved_graph import SavedGraph
from ...._values import nest
from ...._values.align import per_output
from ...._values.codec import can_encode
from ...._values.framework_types import Data, Graph
from ...._values.gradients import Gradients
from ...._worker.subjects import DATA, GraphSubject, ModelSubject, RawSubject, Subject, overridden
from ....errors import Error
from ..operations import OperationTracer
from . import devices, outline, second_look
from .in_float64 import Float64Calls
from .trace import traced_gradients


class ComparedSubject(Subject):
    def data(self) -> SharedData | None:
        """None if the data cannot leave this side."""
        return None

    def set_data(self, data: SharedData) -> bool:
        """Whether the data was taken. Only a Keras model can be given any."""
        return False

    def argument_names(self) -> list[str]:
        """Those of `lg.gradients` that this side needs no more."""
        return list(api.ARGUMENTS)

    def set_arguments(self, arguments: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
        """`arguments` win over those in force, and those over `defaults`. Only a Keras model takes any."""

    def outline(self) -> Outline:
        raise NotImplementedError

    def target_is_a_softmax(self) -> bool:
        """Whether that shows without a pass."""
        return False

    def gradients(self) -> Gradients:
        """With the data and arguments in force."""
        raise NotImplementedError

    def take_pass(self, entries_per_row: int) -> tuple[Gradients, Trace]:
        """The same, with what happened layer by layer. A second look is at this pass."""
        self._first, trace = self._traced_gradients(entries_per_row)
        return self._first, trace

    def second_look(self, keys: Sequence[str]) -> SecondLook:
        look = self._look = second_look.in_float64(self._first, self._in_float64, keys)
        return dataclasses.replace(look, spread=self._spread()) if look.in_float64 is None or look.narrow_ops else look

    def reach_of_kinks(self, keys: Sequence[str]) -> Gradients:
        """After a second look that ran in float64."""
        assert self._look.in_float64 is not None
        return second_look.reach_of_kinks(self._look.in_float64, self._in_float64, keys)

    def operations(self) -> list[OperationTrace]:
        """Of a graph or a function, whose gradients are taken again."""
        return []

    def _operations_in(self, graph: Graph) -> list[OperationTrace]:
        tracer = OperationTracer(lambda: True)
        tracer.install()
        try:
            raw.forget_programs(graph)
            self.gradients()
        finally:
            tracer.remove()
        return tracer.traces

    def _traced_gradients(self, entries_per_row: int) -> tuple[Gradients, Trace]:
        return self.gradients(), Trace()

    def _in_float64(self, calls: Float64Calls) -> Gradients:
        raise NotImplementedError

    def _spread(self) -> Spread | None:
        return None


class ComparedModel(ModelSubject, ComparedSubject):
    def __init__(self, from_spec: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        super().__init__(from_spec, given)
        self._spec_has_data = "x" in from_spec

    def data(self) -> SharedData:
        given = DataArguments.of_arguments(self._arguments)
        with gradient_call.raw_batches(given) as found, self._adapted() as adapter:
            shaper, outputs = Shaper(adapter), adapter.declared_outputs()
            batches = []
            for batch in (shaper.batch(*each) for each in found):
                parts = [batch.x if outputs is None else nest.flatten(batch.x), batch.y, batch.weights]
                for at, what in ((1, "labels"), (2, "sample weights")):
                    if isinstance(parts[at], dict) and outputs is not None and not adapter.has_own_compute_loss():
                        names = adapter.output_names(len(nest.flatten(outputs)))
                        parts[at] = per_output(parts[at], what, outputs, names)
                x, y, weights = nest.map_leaves(lambda array: array[:], parts)  # sparse rows turn dense
                batches.append((x, y, weights))
        shared = SharedData(batches, streams.is_stream(given.x))
        self.set_data(shared)  # a generator gives its batches only once
        return shared

    def set_data(self, data: SharedData) -> bool:
        with self._adapted() as adapter:
            names = [each.name for each in adapter.declared_inputs() or ()]
        self._data = data = SharedData([(_for_inputs(x, names), *rest) for x, *rest in data.batches], data.is_stream)
        self._arguments.update(dict.fromkeys(DATA) if data.is_stream else zip(DATA, data.batches[0]))
        self._build(data.batches[0][0])
        return True

    def argument_names(self) -> list[str]:
        with self._adapted() as adapter:
            is_compiled = adapter.compiled_loss() is not None
        names = [key for key, value in self._arguments.items() if value is not None]
        return [*names, "loss"] if is_compiled else names

    def set_arguments(self, arguments: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
        with self._adapted() as adapter:
            # A compiled model has said what its loss is, and a spec with data what its class weights are.
            is_settled = {"loss": adapter.compiled_loss() is not None, "class_weight": self._spec_has_data}
        defaults = {key: value for key, value in defaults.items() if not is_settled.get(key)}
        data = {key: self._arguments.get(key) for key in DATA}
        in_force = {key: value for key, value in self._arguments.items() if key not in DATA and value is not None}
        self._arguments = overridden({**data, **overridden(defaults, in_force)}, arguments)

    def outline(self) -> Outline:
        settings = {key: value for key, value in self._arguments.items() if key not in DATA and value is not None}
        with self._adapted() as adapter:
            adapter.before_first_run()
            keys = adapter.tree.weight_keys()
            return Outline(
                runtime=str(adapter.runtime()),
                layers=outline.layers_of(adapter),
                arguments={key: value if can_encode(value) else IN_CODE for key, value in settings.items()},
                device=self._device(),
                optimizer=outline.optimizer_of(adapter),
                both_weights=adapter.both_weights,
                trainable=[keys[id(each)] for each in weights_of(self._model, "trainable_weights") if id(each) in keys],
            )

    def target_is_a_softmax(self) -> bool:
        request = Request.of_arguments(self._arguments)
        if request.of is not None or request.is_loss(self._data.batches[0][1] is not None):
            return False
        with self._adapted() as adapter:
            outputs = adapter.declared_outputs()
        if outputs is None or len(nest.flatten(outputs)) != 1 or not self._model.layers:
            return False
        last = self._model.layers[-1]
        is_classifier = type(last).__name__ == "Dense" and is_stock(last) and last.units > 1
        return is_classifier and is_stock(last.activation) and last.activation.__name__ == "softmax"

    def gradients(self) -> Gradients:
        return self._gradients_by(self._in_force(self._data))

    def _gradients_by(self, arguments: Mapping[str, Any]) -> Gradients:
        return api.gradients(self._model, **arguments)

    def _device(self) -> str:
        return devices.name()

    def sparse_inputs(self) -> list[int]:
        """Their positions."""
        with self._adapted() as adapter:
            return [at for at, each in enumerate(adapter.declared_inputs() or ()) if each.layout == "sparse"]

    def _traced_gradients(self, entries_per_row: int) -> tuple[Gradients, Trace]:
        gradients, trace, self._programs = traced_gradients(
            self._model, lambda: self._in_force(self._data), entries_per_row
        )
        return gradients, trace

    def _in_float64(self, calls: Float64Calls) -> Gradients:
        return calls.of_model(self._model, self._in_force(self._data), self._programs)

    def _spread(self) -> Spread | None:
        def call(data: SharedData, of: Any) -> Gradients:
            return self._gradients_by({**self._in_force(data), "of": of})

        with self._adapted() as adapter:
            weights = () if self._arguments.get("per_example") else set(adapter.tree.weight_keys().values())
        by_row = [key for key in self._first if key not in weights]
        try:
            return second_look.spread_over_row_orders(self._first, call, self._data, self._arguments, by_row)
        except Error:  # the model insists on an order, such as by length
            return None

    def _in_force(self, data: SharedData) -> dict[str, Any]:
        """The arguments of `lg.gradients`. They serve one call, since a stream is used up by it."""
        if data.is_stream:
            arguments = {**self._arguments, **dict.fromkeys(DATA), "x": iter(data.batches), "steps": len(data.batches)}
        else:
            arguments = {**self._arguments, **dict(zip(DATA, data.batches[0]))}
        if arguments.get("wrt") is None and Request.of_arguments(arguments).is_loss(data.batches[0][1] is not None):
            with self._adapted():  # what `fit` trains, even if `trainable` was changed after `compile`
                arguments["wrt"] = private.weights_collected_by_compile(self._model) or None
        return arguments


def _for_inputs(x: Data, names: Sequence[str]) -> Any:
    """A graph names its data after its placeholders. Inputs of other names take them in order, without settings."""
    if not isinstance(x, dict) or (not names and all(map(np.ndim, nest.leaves(x)))) or (names and set(names) <= set(x)):
        return x
    arrays = [array for array in x.values() if np.ndim(array)]
    return arrays[0] if len(arrays) == 1 else arrays


class _ComparedGraph(GraphSubject, ComparedSubject):
    def data(self) -> SharedData:
        given = DataArguments.of_arguments(self._arguments)
        with gradient_call.raw_batches(given) as found:
            batches = [
                saved_graphs.as_shared(self._model, Request.of_arguments(self._arguments), *each) for each in found
            ]
        shared = SharedData(batches, streams.is_stream(given.x))
        self.set_data(shared)  # a generator gives its batches only once
        return shared

    def set_data(self, data: SharedData) -> bool:
        self._data = data
        self._arguments.update(dict.fromkeys(DATA) if data.is_stream else zip(DATA, data.batches[0]))
        return True

    def argument_names(self) -> list[str]:
        return [key for key, value in self._arguments.items() if value is not None]

    def set_arguments(self, arguments: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
        in_force = {key: value for key, value in self._arguments.items() if value is not None}
        self._arguments = {**defaults, **in_force, **arguments}

    def outline(self) -> Outline:
        settings = {key: value for key, value in self._arguments.items() if key not in DATA and value is not None}
        arguments = {key: value if can_encode(value) else IN_CODE for key, value in settings.items()}
        return Outline(
            str(api.detect(self._model)),
            layers=None,
            arguments={"training": False, **arguments},
            device=devices.name(),
            trainable=self._model.trainable,
        )

    def gradients(self) -> Gradients:
        return api.gradients(self._model, **self._in_force())

    def _traced_gradients(self, entries_per_row: int) -> tuple[Gradients, Trace]:
        gradients = self.gradients()
        return gradients, Trace(has_no_training_flag=saved_graphs.NO_FLAG_NOTE in gradients.notes)

    def _in_float64(self, calls: Float64Calls) -> Gradients:
        arguments = self._in_force()
        return saved_graphs.take_gradients(
            self._model, Request.of_arguments(arguments), DataArguments.of_arguments(arguments), calls.run
        )

    def operations(self) -> list[OperationTrace]:
        return self._operations_in(self._model.session.graph)

    def _in_force(self) -> dict[str, Any]:
        stream = {"x": iter(self._data.batches), "steps": len(self._data.batches)} if self._data.is_stream else {}
        return {**self._arguments, **stream}


class _ComparedRaw(RawSubject, ComparedSubject):
    def outline(self) -> Outline:
        return Outline(self._runtime, layers=None, arguments={}, device=devices.name())

    def gradients(self) -> Gradients:
        return self.call({})

    def _in_float64(self, calls: Float64Calls) -> Gradients:
        return calls.of_raw(self._arguments)

    def operations(self) -> list[OperationTrace]:
        session = self._arguments.get("session")
        return self._operations_in(tf.compat.v1.get_default_graph() if session is None else session.graph)


def compared_subject(from_spec: Mapping[str, Any], given: Mapping[str, Any]) -> ComparedSubject:
    if not is_on_tensorflow():
        from ...backends.subject import BackendModel

        return BackendModel({"model": None, **from_spec}, given)
    if isinstance(from_spec.get("model"), SavedGraph):
        return _ComparedGraph(from_spec, given)
    return ComparedModel(from_spec, given) if "model" in from_spec else _ComparedRaw(from_spec, given)
