"""What the caller of a comparison may choose."""

from __future__ import annotations

import re
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from .. import _changes as changes
from .._values.names import nearest
from ..errors import RequestError
from .checks import tolerance
from .records.steps import CALLBACK_SETTINGS, INITIALIZER, NOISE_REUSE, SCHEDULE, SHUFFLING, UPDATE_BIAS

Progress = Callable[[str], None]
_CAUSES = (INITIALIZER, NOISE_REUSE, UPDATE_BIAS, SHUFFLING, SCHEDULE, CALLBACK_SETTINGS)
# The id of a difference without a cause: its direction and place, or an optimizer's setting.
_OTHER_ID = re.compile(
    r"(data|forward|backward|update|evaluation):.+"
    r"|\w*_(rate|momentum|nesterov|rho|beta_\d|epsilon|decay|amsgrad|centered|value|clipnorm|clipvalue)(:.+)?"
)
_OUTPUT = re.compile(r":\d+")  # as in "kernel:0"


class Options(NamedTuple):
    rtol: float | None = None
    atol: float | None = None
    names: Mapping[str, str] = {}
    own_weights: bool = False
    accept: Sequence[str] = ()
    progress: Progress = lambda step: None
    wants_weights: bool = False  # the old side's trained ones, in the new side's layout

    @classmethod
    def checked(
        cls, rtol: Any, atol: Any, names: Any, own_weights: bool = False, accept: Sequence[str] = ()
    ) -> Options:
        tolerance.require_tolerance("rtol", rtol)
        tolerance.require_tolerance("atol", atol)
        names = {} if names is None else names
        if not isinstance(names, Mapping) or not all(isinstance(name, str) for pair in names.items() for name in pair):
            raise RequestError("`names` must be a dict from the old side's names to the new side's.")
        rules = [accept] if isinstance(accept, str) else list(accept or ())
        known = [*_CAUSES, *changes.ports.BY_ID, *(change.id for change in changes.all_changes())]
        for rule in rules:
            name = str(rule).partition(":")[0]
            if name not in known and not _OTHER_ID.fullmatch(str(rule)):
                raise RequestError(
                    f"{rule!r} cannot be accepted. Give the id that the report lists.{nearest(name, known)}"
                )
        return cls(
            rtol,
            atol,
            {_OUTPUT.sub("", old): _OUTPUT.sub("", new) for old, new in names.items()},
            bool(own_weights),
            rules,
        )
