"""Puts the parts of the watch together, and into TensorFlow and Keras."""

from __future__ import annotations

import sys
from typing import Any

from ..._keras.families import default_family, family_of
from ..._parity.tolerance import coarsest
from ..._tensorflow.core import internal, tf
from ..._values.patching import AfterImport, argument
from ..records import Facts
from . import callers, in_graph
from .creation import Creation
from .derivations import Derivations
from .feeding import Feeding
from .functions import Functions
from .layers import Layers
from .libraries import library_modules, wrap_everywhere
from .models import Models
from .noise import Noise
from .optimizers import Optimizers
from .sessions import Sessions
from .steps import Steps, Taken
from .variables import Variables

# Keras 2 imports its engine for graph mode only when it makes its first layer or model there.
_IMPORTED_LATER = (
    "tf_keras",
    *(
        f"{package}.engine.{module}"
        for package in ("tf_keras.src", "keras.src", "keras")
        for module in ("base_layer_v1", "training_v1")
    ),
)


class Watch:
    def __init__(self) -> None:
        self.layers = Layers()
        self.variables = Variables(self.layers)
        self.steps = Steps(self.variables)
        self.noise = Noise(self.layers, self.steps)
        self._feeding = Feeding(self.noise)
        self._derivations = Derivations(self.steps, self.variables)
        self._optimizers = Optimizers(self.steps, self.variables, self._derivations)
        self._models = Models(self.steps, self.variables, self.layers, self._feeding)
        self._creation = Creation(self.steps, self.variables, self.noise)
        self._sessions = Sessions(
            self.steps, self.variables, self.noise, self._derivations, self._optimizers, self._models
        )
        self.counters = self._sessions.counters
        self.raised_first = self.counters.raised_first
        self._dropout: dict[tuple[str, float], None] = {}

    def install(self) -> None:
        """Once TensorFlow is imported."""
        config = tf.config.experimental
        if hasattr(config, "enable_tensor_float_32_execution"):  # it rounds a GPU's products to 10 bits
            config.enable_tensor_float_32_execution(False)
        in_graph.install()
        for part in (self.noise, self._feeding, self._derivations, self._sessions, Functions(self.steps, self.noise)):
            part.install()
        wrap_everywhere({internal("ops.nn_ops").dropout_v2: self._drop})
        self._cover_classes()
        for module in _IMPORTED_LATER:
            if module not in sys.modules:
                sys.meta_path.insert(0, AfterImport(module, self._cover_classes))

    def _cover_classes(self) -> None:
        for name, module in library_modules():
            for value in list(vars(module).values()):
                if issubclass(type(value), type) and vars(value).get("__module__") == name:
                    for part in (self._creation, self._optimizers, self._models):
                        part.cover(value)

    def _drop(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        rate = argument(original, "rate", args, kwargs)
        if isinstance(rate, float) and not self.steps.is_off:
            running = self.layers.running()
            self._dropout[running.layer.name if running else callers.program_line(), rate] = None
        return original(*args, **kwargs)

    def idle(self) -> list[str]:
        return [*self._models.idle(self._optimizers.trained), *self._optimizers.idle(self._models.optimizers())]

    def facts_of(self, step: Taken) -> Facts:
        family = family_of(step.model) or default_family()
        layers = self.layers.settings()
        dtypes = [value.dtype.name for value in step.gradients.values()]
        return Facts(
            step.optimizers,
            family.version if family else "",
            tf.__version__,
            [key for each in step.derivations for key in each.sparse],
            list(self._dropout),
            layers,
            coarsest(*dtypes or ["float32"], *(each.get("compute_dtype") for each in layers.values())),
        )
