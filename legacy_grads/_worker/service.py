"""What a worker can be asked. Each public method is a request of the protocol."""

from __future__ import annotations

import dataclasses
import platform
from typing import Any, Mapping

from numpy import ndarray

from .._compat import process, random_layers, weights
from .._compat.detect import adapted
from .._compat.loading import inspect_file
from .._compat.tensorflow import release
from .._engine import api, evaluate, streams
from .._engine.arrays import Shaper
from .._values import nest
from .._values.align import per_output
from .._values.gradients import Gradients
from .._values.names import listed
from .._values.side import Side
from . import sample_data, specs

_DATA = ("x", "y", "sample_weight")


class Service:
    def __init__(self) -> None:
        self._side = Side()
        self._arguments: dict[str, Any] = {}
        self._batches: list[Any] | None = None
        self._turned_off: set[str] = set()

    def enter(self, side: str, spec: str | None = None) -> dict[str, Any]:
        """Becomes the side. With no Keras named, a file that Keras 2 saved opens in Keras 2 where there is one."""
        self._side = chosen = Side.parse(side)
        if chosen.keras is None and spec and not specs.is_function(spec) and process.has_tf_keras():
            chosen = chosen._replace(keras="keras3" if release(inspect_file(spec).keras) >= (3,) else "keras2")
        process.enter(chosen)
        return {**dataclasses.asdict(api.detect()), "python": platform.python_version()}

    def open(self, spec: str, arguments: Mapping[str, Any], deterministic: bool) -> None:
        """Builds or loads the model. `arguments` for `lg.gradients` win over those of the spec."""
        if deterministic:
            random_layers.seed_everything()
            random_layers.turn_off_random_layers(self._turned_off)
        self._arguments = specs.arguments_of(spec, keep_keras=self._side.keras is not None)
        if "x" in arguments:
            self._arguments.update(dict.fromkeys(_DATA))
        if "of" in arguments and arguments["of"] != "loss":
            self._arguments.update(loss=None, sample_weight=None, class_weight=None)
        self._arguments.update(arguments)

    def choose_data(self, named: Mapping[str, ndarray] | None) -> list[str]:
        """Settles on the arrays of an `.npz`, else the spec's data, else seeded data. Returns notes."""
        arguments = self._arguments
        with adapted(arguments["model"]) as adapter:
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
        """The data as arrays, by position, since automatic names differ between sides."""
        given = evaluate.Data(**{key: self._arguments.get(key) for key in evaluate.Data._fields})
        with evaluate.raw_batches(given) as raw, adapted(self._arguments["model"]) as adapter:
            shaper, outputs = Shaper(adapter), adapter.declared_outputs()
            batches = []
            for batch in (shaper.batch(*each) for each in raw):
                parts = [batch.x if outputs is None else nest.flatten(batch.x), batch.y, batch.weights]
                for at, what in ((1, "labels"), (2, "sample weights")):
                    if isinstance(parts[at], dict) and outputs is not None and not adapter.has_own_compute_loss():
                        parts[at] = per_output(
                            parts[at], what, outputs, adapter.output_names(len(nest.flatten(outputs)))
                        )
                batches.append(tuple(parts))
        return {"batches": batches, "is_stream": streams.is_stream(given.x)}

    def set_data(self, batches: list[Any], is_stream: bool) -> None:
        self._batches = batches if is_stream else None
        self._arguments.update(dict.fromkeys(_DATA) if is_stream else zip(_DATA, batches[0]))
        evaluate.build(self._arguments["model"], batches[0][0])

    def weights(self) -> dict[str, ndarray]:
        with adapted(self._arguments["model"]) as adapter:
            variables = weights.by_key(adapter)
            return dict(zip(variables, weights.read(adapter, list(variables.values()))))

    def set_weights(self, values: Mapping[str, ndarray]) -> None:
        with adapted(self._arguments["model"]) as adapter:
            variables = weights.by_key(adapter)
            weights.write(adapter, [variables[key] for key in values], list(values.values()))
            weights.refresh_derived_state(adapter)

    def gradients(self, **arguments: Any) -> Gradients:
        self._arguments.update(arguments)
        data = {} if self._batches is None else {"x": iter(self._batches), "steps": len(self._batches)}
        return api.gradients(**{**self._arguments, **data})

    def notes(self) -> list[str]:
        names = sorted(self._turned_off)
        return [f"Random layers were turned off for the comparison: {listed(names)}."] if names else []

    def self_check(self) -> tuple[str, bool]:
        """The Keras that can run here, and whether a linear model's loss gradient comes out as by hand."""
        keras = process.runnable_keras()
        model = keras.Sequential([keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")])
        found = api.gradients(model, [[1.0, 2.0]], [0.0], loss="mse")
        return found.runtime.keras, found.to_list()[0].ravel().tolist() == [6.0, 12.0]
