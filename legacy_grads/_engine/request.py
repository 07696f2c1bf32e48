"""The arguments of a gradient call, checked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping, NamedTuple

import numpy as np

from .._values.framework_types import Loss
from .._values.selectors import Output, as_sources
from ..errors import RequestError

BACKENDS = ("auto", "tape", "graph")
_FLAGS = ("training", "per_example", "jit_compile", "with_values")


class Owner:
    """Stands for a `gradient_function`, which keeps its programs where the state that they read cannot be seen."""

    has_hidden_state = False  # looking again would take long, and show nothing


@dataclass(frozen=True)
class Request:
    of: Any  # None, "loss", an Output or a callable
    sources: list[Any]
    loss: Any
    training: bool
    backend: str
    per_example: bool = False
    jit_compile: bool = False
    with_values: bool = False
    owner: Owner | None = None

    @classmethod
    def checked(
        cls,
        of: object,
        wrt: object,
        loss: Loss,
        training: object,
        backend: object,
        per_example: object,
        jit_compile: object,
        with_values: object,
    ) -> Request:
        if isinstance(of, str) and of == "output":
            of = Output()
        is_loss = isinstance(of, str) and of == "loss"
        if not (of is None or is_loss or isinstance(of, Output) or (callable(of) and not hasattr(of, "trainable"))):
            raise RequestError(
                f'`of` must be "loss", lg.output(...) or a function of the outputs, but got {_brief(of)}. '
                "For a class write of=lg.output(3), and for a layer of=lg.output(layer=name)."
            )
        if loss is not None and not (of is None or is_loss):
            raise RequestError("`loss` is given, but `of` asks for something else. Leave one of them out.")
        if backend not in BACKENDS:
            raise RequestError(f"backend={backend!r} is unknown. Use one of {', '.join(BACKENDS)}.")
        return cls(
            of,
            as_sources(wrt),
            loss,
            _flag("training", training),
            backend,
            _flag("per_example", per_example),
            _flag("jit_compile", jit_compile),
            _flag("with_values", with_values),
        )

    @classmethod
    def of_arguments(cls, arguments: Mapping[str, Any]) -> Request:
        of, wrt, loss = map(arguments.get, ("of", "wrt", "loss"))
        training, *flags = (arguments.get(name, False) for name in _FLAGS)
        return cls.checked(of, wrt, loss, training, arguments.get("backend", "auto"), *flags)

    def is_loss(self, has_labels: bool) -> bool:
        return isinstance(self.of, str) or (self.of is None and (has_labels or self.loss is not None))

    @property
    def index(self) -> Any:
        return self.of.index if isinstance(self.of, Output) else None


class DataArguments(NamedTuple):
    x: Any
    y: Any = None
    sample_weight: Any = None
    class_weight: Mapping[Any, Any] | None = None
    batch_size: int | None = None
    steps: int | None = None

    @classmethod
    def of_arguments(cls, arguments: Mapping[str, Any]) -> DataArguments:
        return cls(*map(arguments.get, cls._fields))


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, (bool, int, np.bool_, np.integer)) or value not in (0, 1):
        raise RequestError(f"`{name}` must be True or False, but got {_brief(value)}.")
    return bool(value)


def require_count(name: str, value: object) -> None:
    if value is not None and (isinstance(value, bool) or not isinstance(value, (int, np.integer)) or value < 1):
        raise RequestError(f"`{name}` must be a whole number of at least 1, but got {value!r}.")


def _brief(value: object) -> str:
    return repr(value) if isinstance(value, (str, int, float)) else f"a {type(value).__name__}"
