"""The stacks that a script can be written for, and what each called itself."""

from __future__ import annotations

from typing import NamedTuple

from .._changes.versions import OF_STACK, TF_1_15, TF_2_2, TF_2_10, TF_2_15, Version
from ..errors import RequestError

FIRST_HOST = (2, 15)  # the oldest TensorFlow on which another one can be restored


class OldNames(NamedTuple):
    stack: str
    tensorflow: str  # its `__version__`
    keras: str  # that of its tf.keras
    keras_table: str | None  # the file in names/ that lists its tf.keras


OLD_NAMES = {
    TF_1_15: OldNames("tf1.15", "1.15.5", "2.2.4-tf", "tf1.15-tf.keras"),
    TF_2_2: OldNames("tf2.2", "2.2.3", "2.3.0-tf", "tf2.2-tf.keras"),
    TF_2_10: OldNames("tf2.10", "2.10.1", "2.10.0", "tf2.2-tf.keras"),
    TF_2_15: OldNames("tf2.15", "2.15.1", "2.15.0", None),
}
ERA_NAMES = tuple(names.stack for names in OLD_NAMES.values())


def name_of(era: Version) -> str:
    return OLD_NAMES[era].stack


def era_for(old_stack: str | None) -> str:
    """What the side word `run` restores, beside an old side on that stack."""
    return old_stack if old_stack in ERA_NAMES else ERA_NAMES[0]


def era_called(name: str) -> Version:
    if name not in ERA_NAMES:
        raise RequestError(
            f"There is no era {name!r}. Name the stack nearest to the one that the code was written for: "
            f"{', '.join(ERA_NAMES)}."
        )
    return OF_STACK[name]
