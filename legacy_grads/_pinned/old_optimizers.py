"""What the optimizers of TF 1 had beside their update rules: their arguments, and service to several models."""

from __future__ import annotations

from typing import Any

from .._backend.settings import epsilon
from .._formulas.mixins import stock
from .._keras.layer_tree import is_variable
from .._values.framework_types import Config, Initializer, Optimizer, Variable
from ..errors import RequestError
from . import keras3
from .versions import version_like

# The arguments that follow the rate.
_IN_STANDALONE = {
    "SGD": "momentum decay nesterov",
    "RMSprop": "rho epsilon decay",
    "Adagrad": "epsilon decay",
    "Adadelta": "rho epsilon decay",
    "Adam": "beta_1 beta_2 epsilon decay amsgrad",
    "Adamax": "beta_1 beta_2 epsilon decay",
    "Nadam": "beta_1 beta_2 epsilon schedule_decay",
}
_IN_TF_KERAS = {
    "SGD": "momentum nesterov",
    "RMSprop": "rho momentum epsilon centered",
    "Adagrad": "initial_accumulator_value epsilon",
    "Adadelta": "rho epsilon",
    "Adam": "beta_1 beta_2 epsilon amsgrad",
    "Adamax": "beta_1 beta_2 epsilon",
    "Nadam": "beta_1 beta_2 epsilon",
    "Ftrl": "learning_rate_power initial_accumulator_value l1_regularization_strength l2_regularization_strength",
}
_OFF_UNLESS_POSITIVE = ("clipnorm", "clipvalue", "decay")
_STANDALONE_DEFAULTS: dict[str, dict[str, Any]] = {
    "Adagrad": {"learning_rate": 0.01, "initial_accumulator_value": 0.0},
    "Adadelta": {"learning_rate": 1.0},
    "Adamax": {"learning_rate": 0.002},
    "Nadam": {"learning_rate": 0.002},
}


class OldOptimizer:
    """What all pinned optimizers take.

    Args:
        *args, **options: those of the old optimizer, and the [pins' own](pinned.md#optimizers).
        like: "keras2.2.4" or "tf1.15", for that version's arguments and defaults.

    Raises:
        lg.Error: if `like` names neither.

    Examples:
        >>> kinds = (pinned.SGD, pinned.RMSprop, pinned.Adagrad, pinned.Adadelta, pinned.Adam, pinned.Nadam)
        >>> print(*(kind(like="keras2.2.4").lr.numpy() for kind in kinds))
        0.01 0.001 0.01 1.0 0.001 0.002
        >>> print(pinned.Adamax(like="keras2.2.4").lr.numpy(), pinned.Adamax(like="tf1.15").lr.numpy())
        0.002 0.001
    """

    def __init__(self, *args: Any, like: str | None = None, **options: Any) -> None:
        is_standalone = like is not None and version_like(like).is_standalone
        self._guesses_order = is_standalone and "counts_first" not in options
        self._serves_a_model = False
        self._shared_slots: dict[tuple[int, str], Any] | None = {} if like and not is_standalone else None
        if like is not None:
            kind = next(cls.__name__ for cls in type(self).__mro__ if cls.__name__ in _IN_TF_KERAS)
            args, options = (), _todays_options(kind, is_standalone, args, options)
        stock(OldOptimizer, self).__init__(*args, **options)

    @classmethod
    def from_config(cls, config: Config, custom_objects: Any = None, *, like: str | None = None) -> Any:
        """With `like`, it also takes the config of that old optimizer."""
        return stock(OldOptimizer, cls).from_config({**config, "like": like}, custom_objects)

    @property
    def lr(self: Optimizer) -> Any:
        return self.learning_rate

    @lr.setter
    def lr(self: Optimizer, value: object) -> None:
        self.learning_rate = value

    def _new_slot(self: Optimizer, variable: Variable, name: str, initializer: Initializer) -> Any:
        slots, key = ({} if self._shared_slots is None else self._shared_slots), (id(variable), name)
        if key in slots:
            keras3.keep_state(self, slots[key][1])
        else:  # it holds the variable, so that its id is not used again
            slots[key] = variable, stock(OldOptimizer, self)._new_slot(variable, name, initializer)
        return slots[key][1]

    def __setattr__(self, name: str, value: object) -> None:
        """Keras would copy the dict of slots, and take no attribute before its constructor has run."""
        if name in ("_guesses_order", "_serves_a_model", "_shared_slots"):
            vars(self)[name] = value
        else:
            stock(OldOptimizer, self).__setattr__(name, value)


def _todays_options(kind: str, is_standalone: bool, args: tuple[Any, ...], given: dict[str, Any]) -> dict[str, Any]:
    names = ["learning_rate", *(_IN_STANDALONE if is_standalone else _IN_TF_KERAS).get(kind, "").split()]
    if len(args) > len(names):
        raise RequestError(f"{kind} takes at most these by position: {', '.join(names)}. Name the others.")
    options = {**dict(zip(names, args)), **given}
    rate = options.pop("lr", None)
    if rate is not None and kind != "Ftrl":  # which took it, and ignored it
        options["learning_rate"] = rate
    given_epsilon = options.get("epsilon", True)
    options = {name: _number(name, value) for name, value in options.items() if value is not None}
    if not is_standalone:
        if not given_epsilon:
            options["epsilon"] = epsilon()
        if kind == "Nadam":
            options.pop("decay", None)  # schedule_decay took its place
        return {"used_rows_only": True, **options}
    if kind != "SGD":
        options.setdefault("epsilon", epsilon())
    options = {name: value for name, value in options.items() if name not in _OFF_UNLESS_POSITIVE or value > 0}
    if "clipnorm" in options:
        options.update(global_clipnorm=options.pop("clipnorm"), summed_norm=True)
    return {"counts_first": True, **_STANDALONE_DEFAULTS.get(kind, {}), **options}


def _number(name: str, value: Any) -> Any:
    """Keras 3 takes only Python's floats. A rate that is a variable is read at each step."""
    if name == "learning_rate" and is_variable(value):
        return lambda: value
    is_number = hasattr(value, "__float__") and not isinstance(value, bool)
    return float(value) if is_number and name not in ("nesterov", "amsgrad", "centered") else value


def for_one_compile(optimizer: Optimizer, is_recurrent: bool) -> Any:
    """The optimizer itself the first time. After that a twin with its step counter and its rate.

    In tf.keras the twins share the state of each weight too. In standalone Keras each compile started it anew.
    """
    served = optimizer
    if optimizer.__dict__.get("_serves_a_model"):
        served = type(optimizer).from_config(optimizer.get_config())
        keras3.share_counter_and_rate(served, optimizer)
        served.__dict__["_shared_slots"] = optimizer.__dict__.get("_shared_slots")
    if optimizer.__dict__.get("_guesses_order"):
        # The counter is raised while the gradients are computed. With a loop in the graph, its reader comes first.
        served.counts_first = not is_recurrent
    served.__dict__["_serves_a_model"] = True
    return served
