"""An optimizer's step on given variables."""

from __future__ import annotations

from typing import Any, Callable, Sequence

from ..._values.framework_types import Optimizer, Variable


def prepared_for(optimizer: Optimizer, variables: Sequence[Variable]) -> Callable[[Sequence[Any]], None]:
    """A function of the gradients. All the state that it needs exists already, so it can be traced."""
    if hasattr(optimizer, "_create_all_weights"):  # the optimizers up to TF 2.10
        optimizer._create_all_weights(variables)
        return lambda gradients: optimizer.apply_gradients(zip(gradients, variables))
    # A later optimizer serves only the variables that it was built for. This one may still be wanted for a model.
    copy = type(optimizer).from_config(optimizer.get_config())
    copy.build(variables)
    copy.built = copy._built = True
    copy._learning_rate = optimizer._learning_rate
    counter = "_iterations" if hasattr(optimizer, "_iterations") else "iterations"  # early Keras 3 has no property
    setattr(copy, counter, getattr(optimizer, counter))
    return lambda gradients: copy.apply_gradients(zip(gradients, variables))
