"""Gives the optimizer its saved step count and slots."""

from __future__ import annotations

import itertools
import math
from typing import Any, Sequence

import numpy as np
from numpy import ndarray

from ... import _changes as changes
from ..._keras import private
from ..._keras.families import Family
from ..._values.framework_types import Model
from . import weights
from .archive import Archive, Config
from .optimizers import RebuiltOptimizer
from .stand_ins import UnknownOptimizer
from .training_gaps import warn

_NOTICEABLE = 1e-3  # a share of a step's size


class _SlotsNotKept(Exception):
    """Its message is the reason."""


def restore(
    optimizer: RebuiltOptimizer, model: Model, in_file_order: Sequence[Any], archive: Archive, family: Family
) -> list[tuple[Any, ndarray]]:
    """Pairs the optimizer's variables with their values."""
    if isinstance(optimizer.instance, UnknownOptimizer):  # it has a warning of its own
        return []
    count = 0
    pairs: list[tuple[Any, ndarray]] = []
    if any(np.any(value) for value in archive.optimizer_state):
        try:
            count, pairs = _saved(optimizer, model, in_file_order, archive, family)
        except _SlotsNotKept as reason:
            warn(
                f"The step count and the slots of the saved {optimizer.kind} are not kept: {reason}. "
                "Training starts with a fresh optimizer."
            )
    if optimizer.config is not None and changes.STEP_COUNTER_RACE.separates(archive.writer, family.generation):
        count = _count_in_race(optimizer.kind, optimizer.config, count)
    return [*pairs, (optimizer.instance.iterations, np.array(count))] if count else pairs


def _saved(
    optimizer: RebuiltOptimizer, model: Model, in_file_order: Sequence[Any], archive: Archive, family: Family
) -> tuple[int, list[tuple[Any, ndarray]]]:
    """A file has the step count, then Nadam's product, then each slot for all weights. Keras 2.2.4 left some out."""
    is_recent = optimizer.is_recent and family.is_keras3 and optimizer.kind in private.RECENT_SLOTS
    if optimizer.config is None and not is_recent:
        raise _SlotsNotKept("the order of its state is not known")
    values = archive.optimizer_state
    if optimizer.kind == "SGD" and not (optimizer.config or vars(optimizer.instance)).get("momentum"):
        return int(values[0]), []
    if weights.are_converted(archive):
        raise _SlotsNotKept("they are for the weights of cuDNN or Theano, which are converted")
    trained = list(model.trainable_weights)
    places = {id(variable): at for at, variable in enumerate(trained)}
    order = list(dict.fromkeys(places[id(each)] for each in in_file_order if id(each) in places))
    if not order or len(order) < len(trained):
        raise _SlotsNotKept("the model now trains other weights than it did")
    if is_recent:
        groups = _recent_slots(optimizer, trained)
    else:
        slots = _slots(optimizer, model, family)
        groups = [slots] if optimizer.kind == "Ftrl" else [[slot] for slot in slots]
    variables = [slot[at] for group in groups for at in order for slot in group]  # a group goes weight by weight
    spare = values[1 + len(variables) :]
    if optimizer.kind == "Adam" and [each.shape for each in spare] == [(1,)] * len(order):
        values = values[: -len(spare)]  # standalone Keras has stand-ins for the slots of amsgrad
    scalars, values = values[: -len(variables)], values[-len(variables) :]
    fits = [each.shape for each in values] == [tuple(map(int, variable.shape)) for variable in variables]
    if not fits or len(scalars) > (2 if optimizer.kind == "Nadam" else 1) or any(each.ndim for each in scalars):
        raise _SlotsNotKept("the file marks other weights as trainable than those that it was compiled with")
    pairs = list(zip(variables, values))
    if len(scalars) == 2:
        pairs.append((private.momentum_product(optimizer.instance), scalars[1]))
    return int(scalars[0]) if scalars else 0, pairs


def _recent_slots(optimizer: RebuiltOptimizer, trained: Sequence[Any]) -> list[list[Any]]:
    own = optimizer.instance
    own.build(trained)
    if hasattr(own, "slots"):  # our Adam
        return [own.slots[:2], own.slots[2:]]
    groups = ([getattr(own, name, ()) for name in names.split()] for names in private.RECENT_SLOTS[optimizer.kind])
    return [[slot for slot in group if any(each is not None for each in slot)] for group in groups]


def _slots(optimizer: RebuiltOptimizer, model: Model, family: Family) -> list[list[Any]]:
    """For each kind of slot, that of each trainable weight."""
    own, variables = optimizer.instance, list(model.trainable_weights)
    if family.is_standalone:
        private.make_train_function(model)
        slots = list(itertools.dropwhile(lambda each: len(each.shape) == 0, own.weights))
        return [slots[at : at + len(variables)] for at in range(0, len(slots), len(variables))]
    if not family.is_keras3:
        private.create_slots(own, variables)
        return [[own.get_slot(variable, name) for variable in variables] for name in own.get_slot_names()]
    own.build(variables)
    return own.slots if hasattr(own, "slots") else [getattr(own, name) for name in private.KERAS3_SLOTS[optimizer.kind]]


def _count_in_race(kind: str, config: Config, count: int) -> int:
    """Adam and its kin mostly read the raised count. The decay of the others read either, by the model."""
    taken, other = (count + 1, count) if kind in ("Adam", "Adamax", "Nadam") else (count, count + 1)

    def size(done: int) -> float:
        rate = 1 / (1 + config.get("decay", 0) * done)
        if kind in ("Adam", "Nadam"):
            rate *= math.sqrt(1 - config["beta_2"] ** (done + 1))
        if kind in ("Adam", "Adamax"):
            rate /= 1 - config["beta_1"] ** (done + 1)
        return rate

    # The parts of Adam's correction cancel at one early step, so this looks further.
    effect = max(abs(size(done + 1) / size(done) - 1) for done in range(count, count + 100))
    if effect > _NOTICEABLE:
        warn(
            f"Standalone Keras read the step counter of its {kind} while raising it, so its next steps could have "
            f"either of two sizes, about {effect:.1%} apart. Training here counts on from {taken}. For the other "
            f"size, set optimizer.iterations to {other}."
        )
    return taken
