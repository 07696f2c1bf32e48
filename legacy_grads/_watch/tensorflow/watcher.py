"""Puts the parts of the watcher together, and into TensorFlow and Keras."""

from __future__ import annotations

import dataclasses
import functools
import sys
from typing import Any, Callable, Mapping, Sequence

import numpy as np
from numpy import ndarray

from ..._compare.records.operations import OperationTrace
from ..._compare.records.orders import PYTHON, THREADS, Order
from ..._compare.records.steps import Clipping, Facts
from ..._keras import weights
from ..._keras.families import default_family, family_of
from ..._keras.layer_tree import is_variable
from ..._tensorflow.core import eager_tensor_class, internal, process_mode, tf
from ..._values.framework_types import Function, Model, Tensor, Variable
from ..._values.patching import AfterImport, argument, wrap
from .. import background, callers
from ..draws import Draws
from ..keras.feeding import Feeding
from ..keras.fits import Fits
from ..keras.layers import Layers
from ..keras.libraries import cover_classes, wrap_everywhere
from ..keras.results import Results
from ..keras.watcher import KerasWatcher
from ..steps import Steps
from ..watched import WatchedStep
from . import in_graph
from .creation import Creation
from .derivations import Derivations
from .functions import Functions
from .models import TensorFlowModels
from .noise import Noise
from .operations import OperationTracer
from .optimizers import TensorFlowOptimizers
from .pipelines import Pipelines
from .rates import Rates
from .sessions import Sessions
from .shuffles import Shuffles
from .skipping import BatchSkips
from .variables import Variables, handle_of

# Keras 2 imports its engine for graph mode only when it makes its first layer or model there.
_IMPORTED_LATER = (
    "tf_keras",
    *(
        f"{package}.engine.{module}"
        for package in ("tf_keras.src", "keras.src", "keras")
        for module in ("base_layer_v1", "training_v1")
    ),
)

_PRODUCTS = {
    "ops.gen_math_ops": ("mat_mul", "batch_mat_mul_v2", "batch_mat_mul_v3"),
    "ops.gen_nn_ops": ("conv2d", "conv3d"),
    "ops.gen_linalg_ops": ("einsum",),
}


class TensorFlowWatcher(KerasWatcher):
    _models: TensorFlowModels
    _optimizers: TensorFlowOptimizers

    def __init__(self) -> None:
        self._layers = Layers()
        self.weights = Variables(self._layers)
        self.steps = Steps(self.weights, eager_tensor_class)
        self.draws = Draws(self.steps)
        self._noise = Noise(self._layers, self.draws)
        self._unshared = self._noise.unshared
        self._feeding = Feeding()
        self._derivations = Derivations(self.steps, self.weights)
        self._optimizers = TensorFlowOptimizers(self.steps, self.weights, self._derivations)
        self._shuffles, self._rates = Shuffles(self.steps), Rates(self.weights)
        results = Results(self.steps, self._feeding, _values_of)
        self._fits = Fits(self.steps, self._feeding, self._shuffles.order_of, results, self._rate_of)
        skips = BatchSkips(self.steps, self._rates)
        self._models = TensorFlowModels(
            self.steps, self.weights, self._derivations, self._layers, self._fits, results, skips
        )
        self._functions = Functions(self.steps, self.draws, self._shuffles, results)
        self._creation = Creation(self.steps, self.weights, self.draws)
        self._sessions = Sessions(
            self.steps, self.weights, self.draws, self._derivations, self._optimizers, self._models, self._rates
        )
        self.raised_first = self._sessions.counters.raised_first
        self._dropout: dict[tuple[str, float], None] = {}
        self._clipping: dict[Clipping, None] = {}
        self._moving_averages: list[Any] = []
        self._tracer: OperationTracer | None = None

    def trace_operations(self, step: int) -> Sequence[OperationTrace]:
        # A step's gradients may have been taken together with those of the step before.
        self._tracer = OperationTracer(lambda: step - 2 <= self.steps.closed < step)
        return self._tracer.traces

    def install(self, enter_stack: Callable[[], object]) -> None:
        enter_stack()
        config = tf.config.experimental
        if hasattr(config, "enable_tensor_float_32_execution"):  # it rounds a GPU's products to 10 bits
            config.enable_tensor_float_32_execution(False)
        in_graph.install()
        if self._tracer is not None:
            self._tracer.install()  # first, so that the other parts see only the program's own gradients
        for part in (
            self._noise,
            Pipelines(self._feeding, self._noise),
            self._shuffles,
            self._derivations,
            self._sessions,
            self._functions,
        ):
            part.install()
        wrap_everywhere({internal("ops.nn_ops").dropout_v2: self._drop})
        for module, names in _PRODUCTS.items():
            for name in names:
                wrap(internal(module), name, self._models.product)
        clips = internal("ops.clip_ops")
        wrap_everywhere(
            {
                clips.clip_by_global_norm: functools.partial(self._clip, "all"),
                clips.clip_by_norm: functools.partial(self._clip, "each"),
            }
        )
        wrap(internal("training.moving_averages").ExponentialMovingAverage, "__init__", self._make_average)
        self._cover_classes()
        for module in _IMPORTED_LATER:
            if module not in sys.modules:
                sys.meta_path.insert(0, AfterImport(module, self._cover_classes))
        if not tf.executing_eagerly() and not tf.compat.v1.get_default_graph().version:
            tf.compat.v1.reset_default_graph()  # a program can turn to eager mode only while there is no graph
            if tf.__version__.startswith("1."):  # there it would also keep a context that was made in graph mode
                internal("eager.context")._context = None

    def _cover_classes(self) -> None:
        cover_classes(self._creation.cover, self._optimizers.cover, self._models.cover)

    def _drop(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        rate = argument(original, "rate", args, kwargs)
        if isinstance(rate, float) and not self.steps.is_off:
            running = self._layers.running()
            self._dropout[running.layer.name if running else callers.program_line(), rate] = None
        return original(*args, **kwargs)

    def _clip(self, kind: str, original: Function, *args: Any, **kwargs: Any) -> Any:
        limit = argument(original, "clip_norm", args, kwargs)
        if isinstance(limit, (int, float)):
            self._clipping[Clipping(kind, float(limit))] = None
        return original(*args, **kwargs)

    def _make_average(self, original: Function, average: Any, *args: Any, **kwargs: Any) -> None:
        original(average, *args, **kwargs)
        self._moving_averages.append(average)

    def _rate_of(self, model: Model) -> float | None:
        return self._rates.value(model.optimizer, self._sessions.last) if self.steps.shortens else None

    def order(self) -> Order:
        fit = self._fits.current
        order = self._sessions.queue_order() or (fit.order if fit else self._shuffles.order())
        return Order(THREADS) if background.started and order.means == PYTHON else order

    def averages(self, values: Mapping[str, ndarray]) -> dict[str, ndarray]:
        def key_of(variable: Variable) -> str:
            variable = variable.deref() if hasattr(variable, "deref") else variable
            return (is_variable(variable) and self.weights.key_by_handle(handle_of(variable))) or ""

        found = {}
        for average in self._moving_averages:
            keys = {key_of(variable): key_of(copy) for variable, copy in average._averages.items()}
            found.update({key: values[copy] for key, copy in keys.items() if key and copy in values})
        for optimizer in (each for each in self._optimizers.used() if getattr(each, "use_ema", False)):
            copies = getattr(optimizer, "_model_variables_moving_average", ())
            with self.weights.working(None):
                found.update(
                    zip(map(key_of, getattr(optimizer, "_trainable_variables", ())), weights.read(None, copies))
                )
        return found

    def schedules(self) -> dict[str, ndarray]:
        return {**self._rates.tables(self._optimizers.used()), **self._fits.schedules()} if self.steps.shortens else {}

    def unreached(self) -> list[str]:
        unseen = self._models.unseen_line
        left_out = {
            "evaluations on rows from a queue": self._sessions.has_racy_evaluations,
            f"what eager code computes outside any tape and layer at {unseen}": unseen,
            "the code as XLA compiles it": self._functions.has_dropped_xla,
        }
        return [*super().unreached(), *(text for text, applies in left_out.items() if applies)]

    def facts_of(self, step: WatchedStep) -> Facts:
        return dataclasses.replace(
            super().facts_of(step),
            tensorflow=tf.__version__,
            dropout=list(self._dropout),
            clipping=list(self._clipping),
        )

    def frees(self, model: Model) -> bool:
        return family_of(model) is not None and not in_graph.called_back

    def can_repeat(self, step: WatchedStep) -> bool:
        return step.repeat is not None and not in_graph.called_back

    def runtime(self, step: WatchedStep | None) -> str:
        family = (step and family_of(step.model)) or default_family()
        return f"TensorFlow {tf.__version__}, {family}, {process_mode()} mode"

    def notes(self, is_old_side: bool) -> list[str]:
        return [*super().notes(is_old_side), *self._sessions.counters.notes(is_old_side)]


def _values_of(tensor: Tensor) -> ndarray | None:
    has_values = issubclass(type(tensor), eager_tensor_class()) and tensor.dtype.name not in ("variant", "resource")
    return np.asarray(tensor) if has_values else None
