"""The members of a watcher that follow from what Keras does, on any framework."""

from __future__ import annotations

import abc

import numpy as np

from ..._compare.checks.tolerance import coarsest
from ..._compare.records.orders import Order
from ..._compare.records.steps import Facts
from ..._keras.families import default_family, family_of
from ..._values.framework_types import Model
from ..._values.names import listed
from ..watched import WatchedStep
from .feeding import Feeding
from .fits import Fits
from .layers import Layers, full_dropouts
from .models import Models
from .optimizers import Optimizers


class KerasWatcher(abc.ABC):
    _layers: Layers
    _feeding: Feeding
    _fits: Fits
    _models: Models
    _optimizers: Optimizers
    _unshared: set[str]  # the random ops whose noise cannot be shared

    @abc.abstractmethod
    def order(self) -> Order: ...

    @abc.abstractmethod
    def frees(self, model: Model) -> bool:
        """Readies a model that has trained to be called again. False if the training is in the way."""

    def facts_of(self, step: WatchedStep) -> Facts:
        family = family_of(step.model) or default_family()
        flags = self._models.flags_at_compile(step.model)
        layers = {name: {**each, "was_trainable": flags.get(name)} for name, each in self._layers.settings().items()}
        dtypes = [value.dtype.name for value in step.gradients.values()]
        went_back, self._fits.went_back = self._fits.went_back, False
        return Facts(
            step.optimizers,
            family.version if family else "",
            sparse=[key for each in step.derivations for key in each.sparse],
            layers=layers,
            precision=coarsest(*dtypes or ["float32"], *(each.get("compute_dtype") for each in layers.values())),
            order=self.order(),
            full_dropouts=full_dropouts(step.model),
            augmentation=self._fits.current.augmentation if self._fits.current else "",
            lost_scale=step.lost_scale,
            has_ambiguous_accuracy=self._models.has_ambiguous_accuracy(step),
            has_row_weights_on_steps=np.ndim(step.data.get("sample_weight 0", 0)) == 1
            and np.ndim(step.data.get("y 0", 0)) > 2,
            is_by_hand=step.model is None,
            follows_best_weights=went_back,
        )

    def idle(self) -> list[str]:
        found = [*self._models.idle(self._optimizers.trained), *self._optimizers.idle(self._models.optimizers())]
        return list(dict.fromkeys(found))

    def unreached(self) -> list[str]:
        left_out = {
            f"the noise of {listed(sorted(self._unshared))}, which cannot be shared": self._unshared,
            "the batches that several processes repeat from one generator": self._feeding.has_dropped_copies,
        }
        return [*self._fits.unreached(), *(text for text, applies in left_out.items() if applies)]

    def notes(self, is_old_side: bool) -> list[str]:
        note = f"The noise of {listed(sorted(self._unshared))} cannot be shared between the sides."
        return [note] if self._unshared else []
