"""What a worker holds: a Keras model, a saved graph, or a raw graph or function. Each public method is a request."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator, Mapping, Sequence

import numpy as np
from numpy import ndarray

from .._engine import api, gradient_call, raw, streams
from .._engine.request import Request
from .._keras import weights
from .._keras.adapter import Adapter
from .._keras.detect import adapted
from .._tensorflow import graph_walk
from .._tensorflow.core import entered
from .._tensorflow.saved_graph import SavedGraph
from .._values.gradients import Gradients
from .._values.names import listed, nearest
from ..errors import DataError, RequestError
from . import graph_data, sample_data

DATA = ("x", "y", "sample_weight")
MADE_UP_NOTE = "No data was given, so seeded inputs were made from the model's shapes."


class Subject:
    def choose_data(self, named: Mapping[str, ndarray] | None) -> list[str]:
        """Settles on the arrays of a data file, else the spec's data, else seeded data. Returns notes."""
        raise NotImplementedError

    def call(self, arguments: Mapping[str, Any]) -> Gradients:
        """For a connection. `arguments` hold for this call alone."""
        raise NotImplementedError

    def _held(self, with_states: bool) -> contextlib.AbstractContextManager[tuple[Any, dict[str, Any]]]:
        """The session, or None, and the variables by key."""
        raise NotImplementedError

    def _read(self, session: Any, variables: Sequence[Any]) -> list[ndarray]:
        return weights.read(session, variables)

    def _write(self, session: Any, variables: Sequence[Any], values: Sequence[ndarray]) -> None:
        weights.write(session, variables, values)

    def weight_names(self) -> list[str]:
        with self._held(False) as (_, variables):
            return list(variables)

    def weights(self, with_states: bool = True) -> dict[str, ndarray]:
        with self._held(with_states) as (session, variables):
            return dict(zip(variables, self._read(session, list(variables.values()))))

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
            self._write(session, [variables[key] for key in values], arrays)


def _fitting(key: str, value: ndarray, variables: Mapping[str, Any]) -> ndarray:
    if key not in variables:
        raise DataError(f"No weight is named {key!r}.{nearest(str(key), variables)}")
    if not _has_shape(variables[key], value.shape) or value.dtype.kind not in "fiub":
        raise DataError(
            f"The weight {key!r} has shape {variables[key].shape}, but got {value.dtype} of shape {value.shape}. "
            "Pass numbers of its shape."
        )
    return value


def _has_shape(variable: Any, shape: tuple[int, ...]) -> bool:
    return variable.shape == shape if isinstance(variable.shape, tuple) else variable.shape.is_compatible_with(shape)


class ModelSubject(Subject):
    def __init__(self, from_spec: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        self._model = from_spec["model"]
        self._arguments = overridden({key: value for key, value in from_spec.items() if key != "model"}, given)

    def _adapted(self) -> contextlib.AbstractContextManager[Adapter]:
        return adapted(self._model)

    def _build(self, x: Any) -> None:
        gradient_call.build(self._model, x)

    def choose_data(self, named: Mapping[str, ndarray] | None) -> list[str]:
        return self._choose_data(self._arguments, named)

    def _choose_data(self, arguments: dict[str, Any], named: Mapping[str, ndarray] | None) -> list[str]:
        notes: list[str] = []
        with self._adapted() as adapter:
            wants_loss = arguments.get("of") in (None, "loss")
            if named is not None:
                arguments.update(sample_data.from_named_arrays(adapter, named, arguments.get("loss"), notes))
                arguments["sample_weight"] = arguments["sample_weight"] if wants_loss else None
            elif arguments.get("x") is None:
                x = arguments["x"] = sample_data.seeded_inputs(adapter)
                arguments["y"] = sample_data.seeded_labels(adapter, x, arguments.get("loss")) if wants_loss else None
                return [MADE_UP_NOTE]
        return notes

    def call(self, arguments: Mapping[str, Any]) -> Gradients:
        merged = overridden(self._arguments, arguments)
        notes = self._choose_data(merged, None)
        result = api.gradients(self._model, **merged)
        result.notes += tuple(notes)
        return result

    @contextlib.contextmanager
    def _held(self, with_states: bool) -> Iterator[tuple[Any, dict[str, Any]]]:
        x = self._arguments.get("x")
        if x is not None and not streams.is_stream(x):
            self._build(x)
        with self._adapted() as adapter:
            adapter.before_first_run()
            states = weights.recurrent_states(adapter) if with_states else {}
            yield weights.session_of(adapter), {**weights.by_key(adapter), **states}
            weights.refresh_derived_state(adapter)


class GraphSubject(ModelSubject):
    """A TF 1 graph from a file, which takes the arguments of `lg.gradients`."""

    def _choose_data(self, arguments: dict[str, Any], named: Mapping[str, ndarray] | None) -> list[str]:
        notes: list[str] = []
        if named is not None:
            arguments.update(dict.fromkeys(DATA), x=graph_data.from_named_arrays(self._model, named, notes))
        elif arguments.get("x") is None:
            arguments["x"] = graph_data.seeded_inputs(self._model, Request.of_arguments(arguments).of)
            notes.append(MADE_UP_NOTE)
        return notes

    @contextlib.contextmanager
    def _held(self, with_states: bool) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Those that an output reads, which leaves out an optimizer's."""
        saved = self._model
        used = graph_walk.ancestors(saved.outputs.values())
        keys = [key for key, each in saved.weights.items() if each.op in used or key in saved.trainable]
        with entered(saved.session.graph):
            yield saved.session, {key: saved.weights[key] for key in keys if key not in saved.unset}


def overridden(arguments: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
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
    if isinstance(from_spec.get("model"), SavedGraph):
        return GraphSubject(from_spec, given)
    return (ModelSubject if "model" in from_spec else RawSubject)(from_spec, given)
