"""What JAX and PyTorch each offer the parts of the watcher that serve both."""

from __future__ import annotations

import abc
from typing import Any, Callable, ContextManager, Sequence

import keras
from numpy import ndarray

from ..._values.batch import Spec
from ..._values.framework_types import Data, Function, Layer, Model, Tensor, Tensors, Variable
from ..._values.patching import Depth
from ..draws import Draws
from ..keras.layers import Layers
from ..keras.loss_scales import LossScales
from ..keras.results import Results
from ..steps import Steps
from .passes import Passes
from .weights import KerasWeights


class Backend(abc.ABC):
    weights: KerasWeights
    steps: Steps
    draws: Draws

    def __init__(self, layers: Layers) -> None:
        self.loss_scales = LossScales(lambda: keras.ops.ones(()))
        self.passes = Passes(layers)
        self.unreached: dict[str, None] = {}  # what the program has done that cannot be followed
        self.called_back = Depth()  # true in Python that compiled code waits for

    @abc.abstractmethod
    def install(self, results: Results) -> None: ...

    @abc.abstractmethod
    def values_of(self, tensor: Tensor) -> ndarray | None:
        """None for all that is not a tensor with values."""

    @abc.abstractmethod
    def called(self, function: Callable[..., Any], tensors: Sequence[Tensor] = (), like: Sequence[Spec] = ()) -> Any:
        """Calls `function` with the tensors as arrays, when they are computed. It returns an array for each spec."""

    @abc.abstractmethod
    def call_layer(self, layer: Layer, call: Callable[[], Tensors], args: Tensors, is_model: bool) -> Tensors:
        """For a call that no other layer has made."""

    @abc.abstractmethod
    def make_train_function(self, model: Model, make: Callable[[], Any]) -> Any: ...

    @abc.abstractmethod
    def prepare(self, model: Model, state: Sequence[Any]) -> None:
        """Comes before each batch. `state` are the arguments of `train_step` before the data."""

    @abc.abstractmethod
    def train(self, train_step: Function, model: Model, state: Sequence[Any], data: Data) -> Any:
        """Takes a step from the weights as they are now."""

    @abc.abstractmethod
    def restored(self) -> ContextManager[None]:
        """Puts back all that `train` changes."""

    @abc.abstractmethod
    def skip(self, state: Sequence[Any], last: Any) -> Any:
        """What `train_step` returns for a batch that is left out. `last` is what it last returned."""

    @abc.abstractmethod
    def advance(self, model: Model, counter: Variable, count: int) -> None: ...

    @abc.abstractmethod
    def number_in(self, variable: Variable) -> float:
        """Of an optimizer's variable."""

    def evaluating(self) -> ContextManager[None]:
        """Around a model's `test_step` or `predict_step`."""
        return Depth().entered()

    def hand_over(self) -> None:  # noqa: B027
        """The training is over, and its models are to be called again."""
