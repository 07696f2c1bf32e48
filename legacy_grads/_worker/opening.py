"""Gets a model built or loaded: in workers, or in this process."""

from __future__ import annotations

import contextlib
import os
import warnings
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from .._keras.detect import adapted
from .._parity.probes.random_layers import random_layers_turned_off
from .._values.side import Side
from ..errors import FileError, GradientWarning, RequestError
from . import specs, transfer
from .client import Peer, Worker
from .subjects import Subject, subject_of


class ModelSource(NamedTuple):
    """A model spec, with where its custom objects are."""

    spec: str
    custom_objects: str | None = None

    @classmethod
    def checked(cls, spec: Any, custom_objects: Any, side: Side) -> ModelSource:
        spec = specs.checked(spec, is_here=not side.command)
        if custom_objects is None:
            return cls(spec)
        if not isinstance(custom_objects, (str, os.PathLike)):
            raise RequestError(
                "Classes and functions cannot be sent to another process. "
                'Name the file that defines them: custom_objects="objects.py".'
            )
        custom_objects = os.fspath(custom_objects)
        path = _file_of_objects(custom_objects)
        if path is not None and not side.command and not os.path.exists(path):
            raise FileError(f"There is no file {path!r}. Name the one that defines the custom objects.")
        return cls(spec, custom_objects)


def _file_of_objects(source: str) -> str | None:
    return specs.file_of(source) if specs.is_function(source) or source.endswith(".py") else None


def open_models(
    workers: Sequence[Worker], sources: Sequence[ModelSource], arguments: Mapping[str, Any], *, deterministic: bool
) -> list[ModelSource]:
    """Returns the sources as each worker knows them."""
    sources = [_delivered(worker, source) for worker, source in zip(workers, sources)]
    for worker, source in zip(workers, sources):
        worker.send("enter", mode=worker.side.mode, keras=worker.side.keras, stack=worker.side.stack, spec=source.spec)
    for worker, source in zip(workers, sources):
        worker.receive()
        worker.send("open", **source._asdict(), arguments=arguments, deterministic=deterministic)
    for worker in workers:
        worker.receive()
    return sources


def _delivered(worker: Worker, source: ModelSource) -> ModelSource:
    """A file that is here, and is not the same behind the command, is sent."""

    def there(text: str, path: str | None) -> str:
        files = transfer.files_at(path) if path and worker.side.command else {}
        if not path or not files or worker.ask("has_files", path=path, digest=transfer.digest_of(files)):
            return text
        return worker.ask("take_files", files=files) + text[len(path) :]

    spec, objects = source
    return ModelSource(there(spec, specs.file_of(spec)), objects and there(objects, _file_of_objects(objects)))


class _Local(Peer):
    def __init__(self, subject: Subject, turned_off: list[str]) -> None:
        self._subject = subject
        self._turned_off = turned_off
        self._answer: Any = None
        self.weights_before: Any = None

    def send(self, name: str, **arguments: Any) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", GradientWarning)  # the report carries them as notes
            if name == "set_weights" and self.weights_before is None:
                self.weights_before = self._subject.weights()
            self._answer = self._turned_off if name == "turned_off" else getattr(self._subject, name)(**arguments)

    def receive(self) -> Any:
        return self._answer


@contextlib.contextmanager
def local_model(model: Any, arguments: Mapping[str, Any], *, training: bool) -> Iterator[Peer]:
    """The caller's own model as a peer. It gets its weights and its random layers back afterwards."""
    from_spec = specs.as_arguments(model, "The caller")
    with contextlib.ExitStack() as stack:
        turned_off: list[str] = []
        if "model" in from_spec:
            with adapted(from_spec["model"]) as adapter:
                training = bool({"training": training, **from_spec, **arguments}["training"])
                turned_off = stack.enter_context(random_layers_turned_off(adapter, training=training))
        peer = _Local(subject_of(from_spec, arguments), turned_off)
        try:
            yield peer
        finally:
            if peer.weights_before is not None:
                peer.ask("set_weights", values=peer.weights_before)
