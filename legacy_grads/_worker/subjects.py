"""What a worker holds: a Keras model, or a raw graph or function. Each public method is a request of the protocol."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator, Mapping, Sequence

import numpy as np
from numpy import ndarray

from .._engine import api, gradient_call, raw, streams
from .._engine.arrays import Shaper
from .._engine.request import Data, Request
from .._keras import private, weights
from .._keras.detect import adapted
from .._keras.layer_tree import weights_of
from .._parity.probes import devices, outline
from .._parity.probes.trace import trace
from .._tensorflow.core import entered
from .._values import nest
from .._values.align import per_output
from .._values.codec import can_encode
from .._values.gradients import Gradients
from .._values.names import listed, nearest
from ..errors import DataError, Error, RequestError
from . import sample_data

DATA = ("x", "y", "sample_weight")
IN_CODE = "given in code"  # stands for an argument that cannot be stored


class Subject:
    def choose_data(self, named: Mapping[str, ndarray] | None) -> list[str]:
        """Settles on the arrays of an `.npz`, else the spec's data, else seeded data. Returns notes."""
        raise NotImplementedError

    def data(self) -> dict[str, Any] | None:
        """The data as arrays, for `set_data`; None if it cannot leave this side."""
        return None

    def set_data(self, batches: list[Any], is_stream: bool) -> bool:
        """Whether the data was taken. Only a Keras model can be given any."""
        return False

    def argument_names(self) -> list[str]:
        """Those of `lg.gradients` that this side needs no more."""
        return list(api.ARGUMENTS)

    def set_arguments(self, arguments: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
        """`arguments` win over those in force, and those over `defaults`. Only a Keras model takes any."""

    def outline(self) -> dict[str, Any]:
        raise NotImplementedError

    def gradients(self) -> Gradients:
        """For a comparison, with the data and arguments in force."""
        raise NotImplementedError

    def call(self, arguments: Mapping[str, Any]) -> Gradients:
        """For a connection. `arguments` hold for this call alone."""
        raise NotImplementedError

    def device_notes(self) -> list[str]:
        return []

    def trace(self, entries_per_row: int) -> dict[str, Any] | None:
        return None

    def _held(self, with_states: bool) -> contextlib.AbstractContextManager[tuple[Any, dict[str, Any]]]:
        """The session, or None, and the variables by key."""
        raise NotImplementedError

    def weight_names(self) -> list[str]:
        with self._held(False) as (_, variables):
            return list(variables)

    def weights(self, with_states: bool = True) -> dict[str, ndarray]:
        with self._held(with_states) as (session, variables):
            return dict(zip(variables, weights.read(session, list(variables.values()))))

    def set_weights(self, values: Mapping[str, Any] | Sequence[Any]) -> None:
        """Sets all or, if one does not fit, none."""
        with self._held(isinstance(values, Mapping)) as (session, variables):
            if not isinstance(values, Mapping):
                if len(values) != len(variables):
                    raise DataError(
                        f"The model has {len(variables)} weights, {listed(list(variables))}, but got {len(values)}. "
                        "Pass them all, or some in a dict by name."
                    )
                values = dict(zip(variables, values))
            arrays = [_fitting(key, np.asarray(value), variables) for key, value in values.items()]
            weights.write(session, [variables[key] for key in values], arrays)


def _fitting(key: str, value: ndarray, variables: Mapping[str, Any]) -> ndarray:
    if key not in variables:
        raise DataError(f"No weight is named {key!r}.{nearest(str(key), variables)}")
    if not variables[key].shape.is_compatible_with(value.shape) or value.dtype.kind not in "fiub":
        raise DataError(
            f"The weight {key!r} has shape {variables[key].shape}, but got {value.dtype} of shape {value.shape}. "
            "Pass numbers of its shape."
        )
    return value


class ModelSubject(Subject):
    def __init__(self, from_spec: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        self._model = from_spec["model"]
        self._arguments = _overridden({key: value for key, value in from_spec.items() if key != "model"}, given)
        self._batches: list[Any] | None = None
        self._spec_has_data = "x" in from_spec

    def choose_data(self, named: Mapping[str, ndarray] | None) -> list[str]:
        return self._choose_data(self._arguments, named)

    def _choose_data(self, arguments: dict[str, Any], named: Mapping[str, ndarray] | None) -> list[str]:
        with adapted(self._model) as adapter:
            wants_loss = arguments.get("of") in (None, "loss")
            if named is not None:
                arguments.update(sample_data.from_named_arrays(adapter, named))
                arguments["sample_weight"] = arguments["sample_weight"] if wants_loss else None
            elif arguments.get("x") is None:
                x = arguments["x"] = sample_data.seeded_inputs(adapter)
                arguments["y"] = sample_data.seeded_labels(adapter, x, arguments.get("loss")) if wants_loss else None
                return ["No data was given, so seeded inputs were made from the model's shapes."]
        return []

    def data(self) -> dict[str, Any]:
        """By position, since automatic names differ between sides."""
        given = Data.of_arguments(self._arguments)
        with gradient_call.raw_batches(given) as found, adapted(self._model) as adapter:
            shaper, outputs = Shaper(adapter), adapter.declared_outputs()
            batches = []
            for batch in (shaper.batch(*each) for each in found):
                parts = [batch.x if outputs is None else nest.flatten(batch.x), batch.y, batch.weights]
                for at, what in ((1, "labels"), (2, "sample weights")):
                    if isinstance(parts[at], dict) and outputs is not None and not adapter.has_own_compute_loss():
                        names = adapter.output_names(len(nest.flatten(outputs)))
                        parts[at] = per_output(parts[at], what, outputs, names)
                batches.append(tuple(parts))
        shared: dict[str, Any] = {"batches": batches, "is_stream": streams.is_stream(given.x)}
        self.set_data(**shared)  # a generator gives its batches only once
        return shared

    def set_data(self, batches: list[Any], is_stream: bool) -> bool:
        self._batches = batches if is_stream else None
        self._arguments.update(dict.fromkeys(DATA) if is_stream else zip(DATA, batches[0]))
        gradient_call.build(self._model, batches[0][0])
        return True

    def argument_names(self) -> list[str]:
        with adapted(self._model) as adapter:
            is_compiled = adapter.compiled_loss() is not None
        return [key for key, value in self._arguments.items() if value is not None] + ["loss"] * is_compiled

    def set_arguments(self, arguments: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
        with adapted(self._model) as adapter:
            # A compiled model has said what its loss is, and a spec with data what its class weights are.
            is_settled = {"loss": adapter.compiled_loss() is not None, "class_weight": self._spec_has_data}
        defaults = {key: value for key, value in defaults.items() if not is_settled.get(key)}
        data = {key: self._arguments.get(key) for key in DATA}
        in_force = {key: value for key, value in self._arguments.items() if key not in DATA and value is not None}
        self._arguments = _overridden({**data, **_overridden(defaults, in_force)}, arguments)

    def outline(self) -> dict[str, Any]:
        settings = {key: value for key, value in self._arguments.items() if key not in DATA and value is not None}
        with adapted(self._model) as adapter:
            adapter.before_first_run()
            keys = adapter.tree.weight_keys()
            return {
                "runtime": str(adapter.runtime()),
                "device": devices.name(),
                "layers": outline.layers_of(adapter),
                "optimizer": outline.optimizer_of(adapter),
                "both_weights": adapter.both_weights,
                "trainable": [
                    keys[id(each)] for each in weights_of(self._model, "trainable_weights") if id(each) in keys
                ],
                "arguments": {key: value if can_encode(value) else IN_CODE for key, value in settings.items()},
            }

    def gradients(self) -> Gradients:
        arguments = self._with_data(self._arguments)
        has_labels = (self._batches[0][1] if self._batches else arguments.get("y")) is not None
        if arguments.get("wrt") is None and Request.of_arguments(arguments).is_loss(has_labels):
            with adapted(self._model):  # what `fit` trains, even if `trainable` was changed after `compile`
                arguments["wrt"] = private.weights_collected_by_compile(self._model) or None
        return api.gradients(self._model, **arguments)

    def call(self, arguments: Mapping[str, Any]) -> Gradients:
        merged = _overridden(self._arguments, arguments)
        notes = self._choose_data(merged, None)
        result = api.gradients(self._model, **merged)
        result.notes += tuple(notes)
        return result

    def trace(self, entries_per_row: int) -> dict[str, Any]:
        arguments = self._with_data(self._arguments)
        try:
            return trace(self._model, Request.of_arguments(arguments), Data.of_arguments(arguments), entries_per_row)
        except Error as error:  # the gradients are known already, and stand without it
            return {"failure": str(error)}

    def _with_data(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return {**arguments, **({"x": iter(self._batches), "steps": len(self._batches)} if self._batches else {})}

    @contextlib.contextmanager
    def _held(self, with_states: bool) -> Iterator[tuple[Any, dict[str, Any]]]:
        x = self._arguments.get("x")
        if x is not None and not streams.is_stream(x):
            gradient_call.build(self._model, x)
        with adapted(self._model) as adapter:
            adapter.before_first_run()
            states = weights.recurrent_states(adapter) if with_states else {}
            yield weights.session_of(adapter), {**weights.by_key(adapter), **states}
            weights.refresh_derived_state(adapter)


def _overridden(arguments: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """What belongs to replaced data, or to a replaced loss, goes with it."""
    dropped: tuple[str, ...] = (*DATA, "steps") if "x" in given else ()
    if given.get("of") not in (None, "loss"):
        dropped += ("loss", "sample_weight", "class_weight")
    return {**{key: value for key, value in arguments.items() if key not in dropped}, **given}


class RawSubject(Subject):
    """The arguments of `from_session` or `from_function`. Its data is part of its code."""

    def __init__(self, from_spec: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        self._arguments = from_spec
        self._runtime = str(self.call(given).runtime)  # a layer makes its weights at its first call

    def choose_data(self, named: Mapping[str, ndarray] | None) -> list[str]:
        if named is not None:
            raise RequestError("A raw graph or function brings its own data. Leave the data out.")
        return []

    def outline(self) -> dict[str, Any]:
        return {"runtime": self._runtime, "device": devices.name(), "layers": None, "arguments": {}}

    def gradients(self) -> Gradients:
        return self.call({})

    def call(self, arguments: Mapping[str, Any]) -> Gradients:
        if arguments:
            raise RequestError(
                f"The spec gives a raw graph or function, which takes none of {listed(list(arguments))}. "
                "Set its target, variables and data in the spec."
            )
        return (raw.from_session if "session" in self._arguments else raw.from_function)(**self._arguments)

    @contextlib.contextmanager
    def _held(self, with_states: bool) -> Iterator[tuple[Any, dict[str, Any]]]:
        session, variables = raw.held_variables(self._arguments)
        with entered(session and session.graph):
            yield session, variables


def subject_of(from_spec: Mapping[str, Any], given: Mapping[str, Any]) -> Subject:
    return (ModelSubject if "model" in from_spec else RawSubject)(from_spec, given)
