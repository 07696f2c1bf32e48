"""The catalogue: one entry for each change in behaviour between versions. It needs no TensorFlow.

A tool cites an entry as `changes.HINGE_LABELS`, and asks it whether it applies to a version.
"""

from . import ports as ports
from .change import Change as Change
from .data import *  # noqa: F403
from .graphs import *  # noqa: F403
from .layers import *  # noqa: F403
from .losses import *  # noqa: F403
from .masks import *  # noqa: F403
from .models import *  # noqa: F403
from .optimizers import *  # noqa: F403
from .training import *  # noqa: F403


def all_changes() -> "list[Change]":
    return [value for value in globals().values() if isinstance(value, Change)]
