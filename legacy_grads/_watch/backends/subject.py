"""A Keras 3 model on JAX or PyTorch, as one side of the comparison of a gradient."""

from __future__ import annotations

import contextlib
from typing import Any, ContextManager, Mapping, Sequence

import keras
from numpy import ndarray

from ..._compare.records.models import SecondLook, Trace
from ..._engine.arrays import Shaper, chunk_of
from ..._keras.adapters_v2 import Keras3Adapter
from ..._keras.families import family_of
from ..._values import nest
from ..._values.framework_types import Data, Model, Variable
from ..._values.gradients import Gradients
from ..._values.runtime import Runtime
from ...errors import ModelError
from ..tensorflow.probes.subjects import ComparedModel
from . import devices
from .gradients import gradients_of
from .weights import plain


class BackendAdapter(Keras3Adapter):
    """It answers for the model's structure and its loss. `gradients_of` runs the model."""

    def __init__(self, model: Model) -> None:
        family = family_of(model)
        if family is None or not isinstance(model, keras.Model):
            raise ModelError(
                f"On {devices.framework()}, a model's function must return a model of Keras 3. For other code, name "
                "the program that trains it."
            )
        super().__init__(model, family)

    def _find_graph(self) -> None:
        return None

    def runtime(self, backend: str | None = None) -> Runtime:
        return Runtime("eager", "", self.family.version, devices.framework())


class BackendModel(ComparedModel):
    def _adapted(self) -> ContextManager[BackendAdapter]:
        return contextlib.nullcontext(BackendAdapter(self._model))

    def _build(self, x: Data) -> None:
        if not self._model.built:
            shaper = Shaper(BackendAdapter(self._model))
            batch = shaper.batch(x)
            with keras.StatelessScope():
                self._model(nest.map_leaves(keras.ops.convert_to_tensor, chunk_of(batch, shaper.spec(batch), 0, 32).x))

    def _read(self, session: None, variables: Sequence[Variable]) -> list[ndarray]:
        return list(map(plain, variables))

    def _write(self, session: None, variables: Sequence[Variable], values: Sequence[ndarray]) -> None:
        for variable, value in zip(variables, values):
            variable.assign(value)

    def _device(self) -> str:
        return devices.name()

    def _traced_gradients(self, entries_per_row: int) -> tuple[Gradients, Trace]:
        return gradients_of(BackendAdapter(self._model), self._in_force(self._data), entries_per_row)

    def _gradients_by(self, arguments: Mapping[str, Any]) -> Gradients:
        return gradients_of(BackendAdapter(self._model), arguments, 0)[0]

    def second_look(self, keys: Sequence[str]) -> SecondLook:
        return SecondLook(obstacle=f"That cannot be done on {devices.framework()}.", spread=self._spread())
