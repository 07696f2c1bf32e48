"""The caller's own model as a side, with no worker."""

from __future__ import annotations

import contextlib
import warnings
from typing import Any, Iterator, Mapping, Sequence

from numpy import ndarray

from ...._keras.detect import adapted
from ...._values.framework_types import Model
from ...._worker import specs
from ...._worker.peer import Peer
from ....errors import GradientWarning
from .random_layers import random_layers_turned_off
from .service import ParityService
from .subjects import ComparedSubject, compared_subject


@contextlib.contextmanager
def local_model(model: Model, arguments: Mapping[str, Any], *, training: bool) -> Iterator[Peer]:
    """The model gets its weights and its random layers back afterwards."""
    from_spec = specs.as_arguments(model, "The caller")
    with contextlib.ExitStack() as stack:
        turned_off: list[str] = []
        if "model" in from_spec:
            with adapted(from_spec["model"]) as adapter:
                training = bool({"training": training, **from_spec, **arguments}["training"])
                turned_off = stack.enter_context(random_layers_turned_off(adapter, training=training))
        service = _LocalService(compared_subject(from_spec, arguments), turned_off)
        stack.callback(service.restore_weights)
        yield _LocalPeer(service)


class _LocalService(ParityService):
    def __init__(self, subject: ComparedSubject, turned_off: Sequence[str]) -> None:
        super().__init__(folder="", callers_batches=iter(()))
        self._subject = subject
        self._turned_off = set(turned_off)
        self._own_weights: dict[str, ndarray] | None = None

    def set_weights(self, values: Mapping[str, Any]) -> None:
        if self._own_weights is None:
            self._own_weights = self._subject.weights()
        self._subject.set_weights(values)

    def restore_weights(self) -> None:
        if self._own_weights is not None:
            self._subject.set_weights(self._own_weights)


class _LocalPeer(Peer):
    def __init__(self, service: _LocalService) -> None:
        self._service = service
        self._answer: Any = None

    def _send(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", GradientWarning)  # the report carries them as notes
            self._answer = self._service.answer(name, args, kwargs)

    def _receive(self) -> Any:
        return self._answer
