"""Puts the parts of the watcher together, and into Keras."""

from __future__ import annotations

import importlib
import math
import sys
from typing import Any, Callable, Mapping, Sequence

import keras
from keras.src.backend.common.variables import Variable as BaseVariable
from numpy import ndarray

from ..._compare.checks.schedules import RATE_STEPS
from ..._compare.records.operations import OperationTrace
from ..._compare.records.orders import PYTHON, THREADS, Order
from ..._keras.families import default_family
from ..._values.framework_types import Function, Model, Optimizer, Variable
from ..._values.patching import AfterImport, wrap
from .. import background
from ..keras import rates
from ..keras.feeding import Feeding
from ..keras.fits import Fits
from ..keras.layers import Layers
from ..keras.libraries import cover_classes
from ..keras.results import Results
from ..keras.watcher import KerasWatcher
from ..keras.weights import is_being_made_a_weight
from ..tensorflow import in_graph
from ..tensorflow.functions import Functions
from ..tensorflow.noise import Noise as TensorFlowNoise
from ..tensorflow.pipelines import Pipelines
from ..tensorflow.shuffles import Shuffles
from ..watched import WatchedStep
from . import by_hand, devices, rows
from .backend import Backend
from .models import BackendModels
from .noise import Noise
from .optimizers import BackendOptimizers
from .weights import plain


class BackendWatcher(KerasWatcher):
    def __init__(self) -> None:
        """Keras must have been started on its backend."""
        self._layers = Layers()
        self._framework = importlib.import_module(f"{__package__}.{keras.backend.backend()}.backend")
        self._backend: Backend = self._framework.create(self._layers)
        self.weights, self.steps, self.draws = self._backend.weights, self._backend.steps, self._backend.draws
        self.raised_first: dict[int, bool] = {}
        self._noise = Noise(self._layers, self._backend)
        self._unshared = self._noise.unshared
        self._feeding = Feeding()
        self._shuffles = Shuffles(self.steps)
        self._results = Results(self.steps, self._feeding, self._backend.values_of)
        self._fits = Fits(self.steps, self._feeding, self._shuffles.order_of, self._results, self._rate_in_fit)
        self._models = BackendModels(self._backend, self._layers, self._fits, self._results)
        self._optimizers = BackendOptimizers(self._backend)

    def trace_operations(self, step: int) -> Sequence[OperationTrace]:
        return ()

    def install(self, enter_stack: Callable[[], object]) -> None:
        rows.install()
        self._noise.install()
        self._backend.install(self._results)
        by_hand.install(self._backend)
        self._framework.share_noise(self._noise, self._backend)
        wrap(BaseVariable, "__init__", self._make_variable)
        wrap(BaseVariable, "_deferred_initialize", self._initialize)
        cover_classes(self._optimizers.cover, self._models.cover)
        if "tensorflow" in sys.modules:
            self._cover_tf_data()
        else:
            sys.meta_path.insert(0, AfterImport("tensorflow", self._cover_tf_data))

    def _cover_tf_data(self) -> None:
        """On any backend, the batches may come from tf.data."""
        noise = TensorFlowNoise(self._layers, self.draws)
        noise.unshared = self._unshared
        in_graph.install()
        functions = Functions(self.steps, self.draws, self._shuffles, self._results)
        for part in (noise, Pipelines(self._feeding, noise), self._shuffles, functions):
            part.install()

    def _make_variable(
        self, original: Function, variable: Variable, initializer: Any, *args: Any, **kwargs: Any
    ) -> None:
        original(variable, initializer, *args, **kwargs)
        if keras.ops.is_tensor(initializer):
            self.draws.forget_last(math.prod(variable.shape))
        if not self.steps.is_off and "float" in variable.dtype and is_being_made_a_weight():
            self.steps.settle()
            self.weights.add(variable)
            self.steps.take_in()

    def _initialize(self, original: Function, variable: Variable) -> None:
        original(variable)
        if not self.steps.is_off:
            self.steps.take_in()

    def _rate_in_fit(self, model: Model) -> float | None:
        return rates.value_of(model.optimizer, self._backend.number_in) if self.steps.shortens else None

    def order(self) -> Order:
        fit = self._fits.current
        order = fit.order if fit else self._shuffles.order()
        return Order(THREADS) if background.started and order.means == PYTHON else order

    def averages(self, values: Mapping[str, ndarray]) -> dict[str, ndarray]:
        return {
            self.weights.key_of(variable) or "": plain(average)
            for optimizer in self._optimizers.used()
            if optimizer.use_ema
            for variable, average in zip(optimizer._trainable_variables, optimizer._model_variables_moving_average)
        }

    def schedules(self) -> dict[str, ndarray]:
        if not self.steps.shortens:
            return {}
        return {**rates.named(list(map(self._table, self._optimizers.used()))), **self._fits.schedules()}

    def _table(self, optimizer: Optimizer) -> rates.Table:
        return rates.table_of(optimizer, rates.value_of(optimizer, self._backend.number_in), _tabulated)

    def unreached(self) -> list[str]:
        return [*super().unreached(), *self._backend.unreached]

    def notes(self, is_old_side: bool) -> list[str]:
        return [*super().notes(is_old_side), *devices.notes()]

    def can_repeat(self, step: WatchedStep) -> bool:
        return step.repeat is not None and not self._backend.called_back

    def frees(self, model: Model) -> bool:
        self._backend.hand_over()
        return not self._backend.called_back

    def runtime(self, step: WatchedStep | None) -> str:
        return f"{devices.framework()}, {default_family()}"


def _tabulated(schedule: Any) -> list[float]:
    return [float(schedule(keras.ops.convert_to_tensor(int(step), "int32"))) for step in RATE_STEPS]
