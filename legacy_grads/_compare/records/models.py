"""What a side reports of its model. Snapshots store these records, so a new field needs a default."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Mapping, Sequence

from numpy import ndarray

from ..._values.gradients import Gradients
from ..._values.record import Record

DATA_ARGUMENTS = ("x", "y", "sample_weight")
IN_CODE = "given in code"  # stands for an argument that cannot be stored


@dataclass(frozen=True)
class SharedData(Record, tag="SharedData"):
    """The data of a comparison, by position, since automatic names differ between sides."""

    batches: list[tuple[Any, Any, Any]]  # x, y and the sample weights
    is_stream: bool


@dataclass(frozen=True)
class LayerOutline(Record):
    """A layer, in terms that mean the same in every Keras. A recurrent layer's cells share its record."""

    path: str
    name: str
    kind: str  # the stock class that it is or extends; else the user's own
    is_compared: bool = True  # False inside a stock layer, and for what Keras wraps around a bare op
    is_users: bool = False
    trainable: bool = True
    supports_masking: bool = False
    reads_masks: bool = False
    activations: Sequence[str] = ()  # named by the values that they give
    gates: Sequence[str] = ()  # the same for recurrent activations
    reset_after: Sequence[bool] = ()
    zeroes_masked_steps: bool = False
    runs_steps_apart: bool = False
    called_with_training: bool | None = None
    has_penalty: bool = False  # on its weights
    l1_l2: Mapping[str, Sequence[float]] = field(default_factory=dict)  # the factors of each regularizer of that kind
    settings: Mapping[str, Any] = field(default_factory=dict)
    # Its place in the model that holds it: what its first call reads, as paths of layers and positions of inputs,
    # and which outputs it gives. `reads` is None in a subclassed model, which has no graph of layers.
    reads: Sequence[str | int] | None = None
    outputs: Sequence[int] = ()


@dataclass(frozen=True)
class Outline(Record):
    """What is known of a side without running its model."""

    runtime: str
    layers: list[LayerOutline] | None  # None for a raw graph or function
    arguments: Mapping[str, Any]  # those of `lg.gradients` that are in force, without the data
    device: str | None = None
    optimizer: Mapping[str, Any] = field(default_factory=dict)  # its settings, under today's names
    both_weights: str = ""  # how `fit` treats class weights together with sample weights
    trainable: Sequence[str] = ()  # the keys of the weights
    supplied_lambdas: Sequence[str] = ()  # the Lambda layers of a file that run the user's function, not its own

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Outline:
        layers = stored["layers"] and [LayerOutline.from_stored(layer) for layer in stored["layers"]]
        return super().from_stored({**stored, "layers": layers})

    @property
    def is_saved_graph(self) -> bool:
        """It has no layers, and yet takes the arguments of `lg.gradients`."""
        return self.layers is None and bool(self.arguments)

    @property
    def is_training(self) -> bool:
        return bool(self.arguments.get("training"))


@dataclass(frozen=True)
class TracedTensor(Record):
    """An input or a layer's output. The three arrays hold the same sample of its entries."""

    key: str
    layer: str  # its path; "" for an input
    reads: Sequence[str]  # the keys of the tensors that it is computed from
    is_output: bool
    shape: Sequence[int]  # of one row
    value: ndarray
    gradient: ndarray
    has_gradient: ndarray
    is_masked: bool
    unmasked_rows: float = 0.0
    activity: float = 0.0  # the activity penalty, summed over the batches
    statistics: str | None = None  # of a batch normalisation: "batch", "unmasked steps" or "moving"
    resizes: Sequence[tuple[str, str]] = ()  # the method and the grid of each
    hard_sigmoids: Sequence[str] = ()
    is_random: bool = False


@dataclass(frozen=True)
class TracedLoss(Record):
    """The rules that a Keras applies to one output's loss. A rule that the data cannot show is None."""

    output: str
    name: str | None  # of the loss, or of the cross-entropy inside it
    value: float
    unmasked: float = 1.0  # the share of steps
    takes_logits: bool | None = None
    logits_matter: bool | None = None
    activation: str | None = None  # "softmax" or "sigmoid"
    is_saturated: bool | None = None
    assumes_labels_sum_to_one: bool | None = None
    counts_zero_weights: bool | None = None
    counts_masked_steps: bool | None = None
    cosine_sign: int | None = None
    maps_zero_labels: bool | None = None
    takes_a_column: bool | None = None  # for labels of one axis
    adds_an_axis: bool | None = None  # to an output that has one fewer than its labels


@dataclass(frozen=True)
class Trace(Record):
    """One pass, layer by layer. It is empty for a raw graph or function, and if it failed."""

    tensors: list[TracedTensor] = field(default_factory=list)  # in the order of the pass
    losses: list[TracedLoss] = field(default_factory=list)
    batch_rows: float = 1.0
    penalties: float = 0.0
    sums_activity: bool | None = None
    shows_masks: bool = True  # standalone Keras keeps no mask on a tensor
    failure: str | None = None
    has_no_training_flag: bool = False  # of a saved graph, which then runs as it was saved

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Trace:
        tensors = [
            TracedTensor.from_stored({**each, "layer": each["layer"] or ""}) for each in stored.get("tensors", ())
        ]
        losses = [TracedLoss.from_stored(loss) for loss in stored.get("losses", ())]
        return super().from_stored({**stored, "tensors": tensors, "losses": losses})


@dataclass(frozen=True)
class Spread(Record):
    """How far a side differs from itself when its rows come in another order: the largest gap in each tensor."""

    target: float
    gradients: Mapping[str, float]


@dataclass(frozen=True)
class SecondLook(Record):
    """What a side has measured of its own rounding."""

    in_float64: Gradients | None = None
    narrow_ops: Sequence[str] = ()  # the types of op that have no float64 kernel, and rounded as before
    obstacle: str = ""  # why there is no float64 result
    spread: Spread | None = None  # measured where float64 cannot settle it

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> SecondLook:
        return super().from_stored({**stored, "spread": stored["spread"] and Spread.from_stored(stored["spread"])})
