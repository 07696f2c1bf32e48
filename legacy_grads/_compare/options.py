"""What the caller of a comparison may choose."""

from __future__ import annotations

import re
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from .._changes import INITIALIZER_REUSE
from ..errors import RequestError
from .checks import tolerance
from .records.steps import INITIALIZER, NOISE_REUSE, UPDATE_BIAS

Progress = Callable[[str], None]
_ACCEPTABLE = (INITIALIZER, INITIALIZER_REUSE.id, NOISE_REUSE, UPDATE_BIAS)


_OUTPUT = re.compile(r":\d+")  # as in "kernel:0"


class Options(NamedTuple):
    rtol: float | None = None
    atol: float | None = None
    names: Mapping[str, str] = {}
    own_weights: bool = False
    accept: Sequence[str] = ()
    progress: Progress = lambda step: None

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
        for rule in rules:
            if str(rule).partition(":")[0] not in _ACCEPTABLE:
                raise RequestError(
                    f"{rule!r} cannot be accepted. Name one of {', '.join(_ACCEPTABLE)}, as the report does."
                )
        return cls(
            rtol,
            atol,
            {_OUTPUT.sub("", old): _OUTPUT.sub("", new) for old, new in names.items()},
            bool(own_weights),
            rules,
        )
