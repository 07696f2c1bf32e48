"""What the two sides of a training comparison tell the caller. A recording holds these, so fields keep their names."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Union

from numpy import ndarray

from ..._changes.versions import Version
from ..._values.record import Record
from .evaluations import Evaluation
from .laws import Law
from .orders import Order
from .pairs import Pair, Plan
from .ports import Clue, Use
from .row import Row
from .sparse_rows import SparseRows

# The parts of a step, in the order in which they are compared.
DATA, START, LOSS, MOVES, GRADIENT, RETURNED, UPDATE, EVALUATION = PHASES = (
    "data",
    "start",
    "loss",
    "moves",
    "gradient",
    "returned",
    "update",
    "evaluation",
)
EXACT_STEPS = 20  # by default none of these is skipped
MOST_STEPS, MOST_SECONDS = 200, 60.0  # where a comparison stops by default. The seconds count from the last exact step

# Where a step's data was seen: as a Keras model's batch, fed to a session, or anywhere on its way to a tape.
BATCH, FEED, LOOSE = "batch", "feed", "loose"
RATE = "the rate"
OF_SKIPPED_STEPS = " of skipped steps"  # ends the key of a row about their data or their rate
BEYOND_CONVERSION = "the order of Python 2's dicts and sets, and its strings of bytes"
INPUT = "input "  # begins the key of a gradient with respect to something that is no variable


@dataclass(frozen=True)
class Setup(Record):
    """What a worker is told before it trains: its stack, and its role."""

    mode: str | None
    keras: str | None
    stack: str | None
    era: str | None  # for a side under `run`
    follows: bool
    thins: bool = False  # for a recording
    shortens: bool = False  # whether what only repeats may be left out
    orders_sets: bool = True  # as recordings before version 3 did not
    seconds: float = 0.0  # for how long the old side goes on after the exact steps; 0 for no limit
    traced_step: int = 0  # for a run that looks for the operation at which the sides part
    nudge: float = 0.0  # for a follower that measures rounding
    rtol: float | None = None
    atol: float | None = None
    own_weights: bool = False
    weights: str = ""  # a file of trained weights, from which the old side's program starts
    plan: Plan = field(default_factory=Plan)
    raised_first: dict[int, bool] = field(default_factory=dict)  # for a second run: as in the first one's steps
    watched: list[tuple[str, int, bool]] = field(default_factory=list)  # the places of `_watch.lines` to report on


@dataclass(frozen=True)
class Weight(Record, tag="Weight"):
    """A variable of the program that is neither an optimizer's nor a metric's."""

    key: str
    shape: tuple[int, ...]
    is_trainable: bool
    layer: str = ""  # empty for a variable outside any Keras layer
    kind: str = ""  # the layer's class
    rank: int = -1  # how many layers of that class were made before it
    is_named: bool = False  # whether the user chose the name
    is_tracked: bool = True  # False for a tf.Variable that a layer holds beside those of add_weight
    is_drawn: bool = True  # whether a random draw made its first value
    law: Law | None = field(default=None, compare=False)  # of that draw, where it is known
    use: Use | None = field(default=None, compare=False)  # in PyTorch
    line: str = field(default="", compare=False)  # there, where it was made

    @property
    def leaf(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def holder(self) -> str:
        """Its layer, or else its scope."""
        return self.layer or self.key.rpartition("/")[0]


@dataclass(frozen=True)
class ForwardOp(Record, tag="ForwardOp"):
    """An op of the forward pass that depends on both weights and data. Together they give each weight its place."""

    kind: str
    reads: tuple[int, ...] = ()  # the positions of the earlier ones that it reads
    weights: tuple[str, ...] = ()  # those that it takes, as they are or through ops on weights alone
    is_transposed: bool = False  # the weight


@dataclass(frozen=True)
class Chosen(Record, tag="Chosen"):
    classes: ndarray
    log_probabilities: ndarray  # of those


@dataclass(frozen=True)
class Draw(Record, tag="Draw"):
    """One run of a random op."""

    kind: str
    shape: tuple[int, ...]
    layer: str  # as in "Dropout 2"; empty outside layers
    site: int  # in a TF 1 graph, how many such ops were made before it; else -1
    seed: int
    is_in_step: bool = False  # and not, say, in an evaluation between two steps
    follows: str = ""  # a weight of its layer, or else of the last layer with weights that was called before it
    chosen: Chosen | None = field(default=None, compare=False)  # for a draw among classes


@dataclass(frozen=True)
class Thinned(Record, tag="Thinned"):
    """A large gradient or update, as a recording keeps it."""

    sample: ndarray  # exact, at `thinning.places`
    sums: ndarray | None = None  # of a gradient, over runs of entries
    levels: ndarray | None = None  # of an update: all its entries, as multiples of `unit`
    unit: float = 0.0


Gradient = Union[ndarray, SparseRows]
Tensor = Union[ndarray, SparseRows, Thinned]


@dataclass(frozen=True)
class OptimizerFacts(Record, tag="OptimizerFacts"):
    kind: str
    family: str  # the version of its Keras; empty for tf.train, for the user's own and for a pin
    settings: dict[str, Any]
    given: dict[str, Any]  # the numbers that its constructor got by keyword
    steps: int  # how many it took before this one
    name: str = ""  # in PyTorch: the program's variable for it, and where it was made
    line: str = ""


@dataclass(frozen=True)
class Clipping(Record, tag="Clipping"):
    """Of gradients, by a call of the program's."""

    kind: str  # "all" by one norm, "each" by its own, or by "value"
    limit: float
    line: str = ""


@dataclass(frozen=True)
class Facts(Record, tag="Facts"):
    """What causes are looked for in."""

    optimizers: list[OptimizerFacts] = field(default_factory=list)
    family: str = ""  # the version of the Keras whose model took the step
    tensorflow: str = ""
    sparse: list[str] = field(default_factory=list)  # the weights whose gradient came as slices
    dropout: list[tuple[str, float]] = field(default_factory=list)  # each tf.nn.dropout's layer or line, and its rate
    layers: dict[str, dict[str, Any]] = field(default_factory=dict)  # a few settings of the layers that hold weights
    precision: str = "float32"
    order: Order | None = None
    pytorch: str = ""  # its version, if a plain PyTorch program took the step
    clues: list[Clue] = field(default_factory=list)
    clipping: list[Clipping] = field(default_factory=list)
    full_dropouts: list[str] = field(default_factory=list)  # the model's Dropout layers with a rate of 1
    augmentation: str = ""  # the settings of a stock ImageDataGenerator that warps, brightens or whitens the batch
    lost_scale: float = 1.0  # the factor that stays in the gradients, if a loss scale is only put on or only taken off
    has_ambiguous_accuracy: bool = False  # "accuracy" was asked for, with a binary loss on several columns
    has_row_weights_on_steps: bool = False  # one sample weight a row, for labels with steps or pixels
    is_by_hand: bool = False  # no Keras model took the step
    follows_best_weights: bool = False  # since the last step, a fit that was not stopped went back to an earlier epoch

    @property
    def keras(self) -> Version:
        return Version.of(self.family or "2.2.4-tf", self.tensorflow)


@dataclass(frozen=True)
class Step(Record, tag="Step"):
    """What the old side did from the end of one step to the end of the next, or to the end of the program."""

    number: int
    line: str = ""
    weights: list[Weight] = field(default_factory=list)  # those made since the last step
    initial: dict[str, ndarray] = field(default_factory=dict)  # as their initializers left them
    earlier_initial: dict[str, list[ndarray]] = field(default_factory=dict)  # see `_watch.restarts`
    before: dict[str, ndarray] = field(default_factory=dict)  # those that had changed by the start of the step
    after: dict[str, Tensor] = field(default_factory=dict)  # those that the step changed
    gradients: dict[str, Tensor] = field(default_factory=dict)
    losses: list[float] = field(default_factory=list)
    data: dict[str, ndarray] = field(default_factory=dict)
    data_kind: str = LOOSE
    returned: list[ndarray] | None = None  # of a call that updates nothing
    draws: list[Draw] = field(default_factory=list)
    facts: Facts = field(default_factory=Facts)
    raised_first: dict[int, bool] = field(default_factory=dict)  # see `_watch.tensorflow.counters`
    can_repeat: bool = False  # whether the old side can take it again, to measure its rounding
    operations: list[ForwardOp] = field(default_factory=list)  # of a pass that is the first to use some weight
    evaluations: list[Evaluation] | None = None  # None in a recording from before they were kept
    skipped: int = 0  # the training calls that were left out before it
    skipped_data: dict[str, ndarray] = field(default_factory=dict)  # for each part: its count and sum of squares
    is_ending: bool = False  # then no step was taken, and `before` has the weights at the end
    averages: dict[str, ndarray] = field(default_factory=dict)  # at the end, by the key of the weight that each follows
    numpy_draws: list[tuple[str, int, int]] = field(default_factory=list)  # see `_watch.streams.offer`

    @property
    def counter_is_raised_first(self) -> bool | None:
        """The order that standalone Keras's optimizers took; None if they took both, or none reads its counter."""
        orders = set(self.raised_first.values())
        return orders.pop() if len(orders) == 1 else None


@dataclass(frozen=True)
class StepResult(Record):
    """How the new side's step compares with the old side's."""

    line: str
    losses: list[float]
    rows: list[Row]
    facts: Facts
    partners: dict[str, Weight]  # by the old side's key, for the rows that differ
    draws: list[Draw]
    weights: list[Weight]  # those made since the last step
    trained: list[str]  # the new side's keys of those that have a gradient
    pairs: list[Pair]  # those made since the last step
    operations: list[ForwardOp]
    can_skip: bool = False  # whether this side's training calls can be left out
    is_lost: bool = False  # it could not leave out those that the old side did
    has_old_data: bool = True  # False if it took the step on its own batch
    is_ending: bool = False  # then this side has ended where the old one did, and took no step


@dataclass(frozen=True)
class Ending(Record):
    """The program has ended by itself."""

    problem: str = ""
    shows_log: bool = False  # whether the reason is in what the program printed
    has_weights: bool = False  # whether it has made any
    is_out_of_time: bool = False  # then it has not ended, but goes no further
    places: list[tuple[str, int]] = field(default_factory=list)  # of a crash: the program's files and lines, inwards


RANDOMNESS = "randomness"
# The causes of a `Mismatch`.
INITIALIZER, NOISE_REUSE, UPDATE_BIAS = "initializer", "noise_reuse", "update_bias"
SHUFFLING, SCHEDULE, CALLBACK_SETTINGS = "shuffling", "schedule", "callback_settings"


@dataclass(frozen=True)
class Mismatch(Record):
    """A difference that no single step shows, since the new side is given the old side's weights and noise."""

    direction: str  # a phase, or RANDOMNESS
    cause: str  # empty if none is known
    key: str  # a weight, or what draws the noise
    detail: str
    step: int
    code: str = ""  # for a port: what mends it
    line: str = ""


@dataclass(frozen=True)
class Remarks(Record, tag="Remarks"):
    """What a side has to say once its last step is taken."""

    runtime: str
    notes: list[str]
    idle: list[str]  # the models and optimizers that took no step
    saved: list[str]  # the files that it wrote or deleted, in its own view
    files: dict[str, int] = field(default_factory=dict)  # the checksum of each file of the user's that a program loaded
    executed: list[tuple[str, int, bool]] = field(default_factory=list)  # those of `Setup.watched` that ran
    mismatches: list[Mismatch] = field(default_factory=list)  # of a side that follows
    unreached: list[str] = field(default_factory=list)  # what the comparison says nothing about
    limits: list[str] = field(default_factory=list)  # of what it did compare, as sentences
    steps: int = 0  # how many it has taken or skipped
    evaluations: int = 0  # how many a side that follows has compared
    # Each rate that is a function of the step or the epoch: its values, at `RATE_STEPS` or at each epoch.
    schedules: dict[str, ndarray] = field(default_factory=dict)
    pairs: list[str] = field(default_factory=list)  # of a port
    is_python2: bool = False  # the program, which then ran on Python 3
