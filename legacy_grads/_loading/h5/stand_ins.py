"""What takes the place of an optimizer or an initializer that cannot be rebuilt. Each raises when it is used."""

from __future__ import annotations

from typing import Any, NoReturn

from ..._formulas.mixins import stock
from ..._tensorflow.core import tf
from ..._values.framework_types import DType, Shape, Tensor
from ..._values.patching import Depth
from ...errors import ModelError
from .custom import how_to_supply

loading = Depth()  # then the file's weights replace the first values


def _how_to_supply(name: str) -> str:
    return how_to_supply(name, name.rpartition(">")[2])


class UnknownOptimizer:
    """A mixin for SGD."""

    def __init__(self, saved_as: str, **config: Any) -> None:
        stock(UnknownOptimizer, self).__init__(**config)
        self.saved_as = saved_as

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ModelError(
            f"The model was saved with the optimizer {self.saved_as!r}, which could not be rebuilt, so it cannot "
            f"train. Compile it again. Or load it again: {_how_to_supply(self.saved_as)}"
        )

    apply = apply_gradients = get_updates = _refuse

    def get_config(self) -> dict[str, Any]:
        return {**stock(UnknownOptimizer, self).get_config(), "saved_as": self.saved_as}


class UnknownInitializer:
    def __init__(self, saved_as: str) -> None:
        self.saved_as = saved_as

    def __call__(self, shape: Shape, dtype: DType = None, **options: Any) -> Tensor:
        if not loading:
            raise ModelError(
                f"A layer was saved with the initializer {self.saved_as!r}, which could not be rebuilt, so it cannot "
                f"get new weights. Load the model again: {_how_to_supply(self.saved_as)}"
            )
        return tf.zeros(shape, dtype or "float32")

    def get_config(self) -> dict[str, Any]:
        return {"saved_as": self.saved_as}
