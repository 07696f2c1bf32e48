"""At exactly 0, the selu of Keras had the slope of its left side. tf.nn.selu is as it was."""

from __future__ import annotations

import functools
from typing import Any

from ..._changes.versions import Version
from ..._formulas.activations import tf1_selu
from ..._values.framework_types import Tensor
from ..._values.patching import without_autograph
from .. import stock


def restore(era: Version) -> None:
    original = stock.source("activations").selu

    @functools.wraps(original)
    def selu(x: Tensor) -> Any:
        return tf1_selu(stock.tf.convert_to_tensor(x))

    stock.replace_everywhere(original, without_autograph(selu))
