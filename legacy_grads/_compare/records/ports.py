"""What a port to another framework tells of its weights, and of why it differs."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._values.record import Record
from .pairs import Images, Plan
from .row import Row

# The ops that take weights.
LINEAR, EMBEDDING, NORM, ATTENTION, OTHER = "linear", "embedding", "norm", "attention", "other"
CONVOLUTION, DECONVOLUTION = CONVOLUTIONS = "convolution", "transposed convolution"
LSTM, GRU, RNN = CELLS = "lstm", "gru", "rnn"
# What a weight is to its op.
KERNEL, RECURRENT, BIAS, SECOND_BIAS = "kernel", "recurrent", "bias", "second bias"
GAMMA, BETA, MEAN, VARIANCE = "gamma", "beta", "mean", "variance"


@dataclass(frozen=True)
class Use(Record, tag="Use"):
    """How the first op that takes a weight reads it."""

    op: str
    role: str = ""
    is_transposed: bool = False  # a kernel whose outputs come first
    follows: tuple[str, ...] = ()  # all the kernels on the way to it, in the order of their first use
    beside: tuple[str, ...] = ()  # the weights that the op takes for the same layer and direction, itself too
    rows: Images = ()  # if the kernel's inputs are flattened with their channels first
    columns: Images = ()  # if its outputs are reshaped so


@dataclass(frozen=True)
class Clue(Record, tag="Clue"):
    """A known mistake that a port's own run shows."""

    cause: str
    line: str
    seen: str
    code: str = ""  # that mends it
    keys: tuple[str, ...] = ()  # it counts only if the update of one of these weights of the port differs


@dataclass(frozen=True)
class Inquiry(Record):
    """What a port has found by taking a step again in other ways."""

    plan: Plan | None = None  # if the weights are better paired otherwise
    clues: list[Clue] = field(default_factory=list)
    data: list[Row] = field(default_factory=list)  # the old side's arrays that the port should have had
    is_explained: bool = False  # with all of that mended, the gradients agree
    doubted: list[str] = field(default_factory=list)  # the old keys whose pairs are a guess that nothing confirms
