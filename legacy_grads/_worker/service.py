"""What a worker can be asked: the public methods here, and those of the subject that it holds."""

from __future__ import annotations

import contextlib
import dataclasses
import gc
import os
import platform
from typing import Any, Callable, Iterator, Mapping, Sequence

from .._engine import api
from .._keras import process
from .._loading.saved_models import inspect_file
from .._run.enable import enable, running_era
from .._run.eras import era_called
from .._run.real_keras.wanted import WantedKeras
from .._tensorflow.core import release
from .._values import old_keras
from .._values.gradients import Gradients
from .._values.record import Record
from .._values.side import BACKEND_WORDS, TENSORFLOW, Side
from ..errors import StackError
from . import backends, specs, transfer
from .subjects import Subject, subject_of


@dataclasses.dataclass(frozen=True)
class Versions(Record):
    """What a side has turned out to be."""

    python: str
    tensorflow: str
    keras: str
    mode: str


def _versions() -> Versions:
    found = api.detect()
    return Versions(platform.python_version(), found.tensorflow, found.keras, found.mode)


@contextlib.contextmanager
def collecting_nothing() -> Iterator[None]:
    """Importing a framework makes no garbage, and looking for some takes up to half its time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


class Service:
    has_own_view = False  # whether what the worker writes stays out of the real files
    # Answers the current request at once, and serves others until the caller resumes it. Returns what came with that.
    hand_back: Callable[[Any], Any]

    def __init__(self, folder: str, callers_batches: Iterator[Any]) -> None:
        self._folder = folder
        self._callers_batches = callers_batches
        self._subject = Subject()

    @property
    def _era(self) -> str | None:
        """That of the side word `run`, or of the program's own `enable_legacy`."""
        return running_era()

    def answer(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return getattr(self if hasattr(self, name) else self._subject, name)(*args, **kwargs)

    def has_files(self, path: str, digest: str) -> bool:
        return transfer.digest_of(transfer.files_at(path)) == digest

    def take_files(self, path: str, files: Mapping[str, bytes]) -> str:
        return transfer.write(self._folder, path, files)

    def choose_old_libraries(self, era: str | None, keras: str | None) -> None:
        """For the side words `run`, which comes with an era, and `keras2.1.6`. It must come before `enter`."""
        wanted = WantedKeras(old_keras.version_named(keras), may_fetch=True)
        if era is not None:
            enable(era, wanted)
            if era_called(era).is_tf1:
                wanted.folder()  # so that a download takes none of the program's random numbers
        elif wanted.version is not None:
            wanted.put_on_path()

    def enter(self, mode: str | None, keras: str | None, stack: str | None, spec: str | None = None) -> Versions:
        """Becomes the side. With no Keras named, a saved file opens in the Keras that wrote it, where there is one."""
        keras = self._keras_for(keras, stack, spec)
        backend = self._backend_for(mode, keras, stack)
        if backend != TENSORFLOW:
            return self._enter_backend(keras, backend)
        if self._era is not None:
            os.environ["KERAS_BACKEND"] = backend
            process.enter_under_run(mode)
            return _versions()
        with collecting_nothing():
            process.enter(Side(mode, keras))
            return _versions()

    def _enter_backend(self, keras: str | None, backend: str) -> Versions:
        raise StackError(f"This needs Keras on TensorFlow. Leave {keras} out; it is for parity, record and verify.")

    def _keras_for(self, keras: str | None, stack: str | None, spec: str | None) -> str | None:
        if self._era is not None:
            return "keras2"
        if keras is None and stack == "latest":
            return "keras3"
        if keras is None and process.has_tf_keras():
            if spec and not specs.is_function(spec):
                return "keras3" if release(inspect_file(spec).keras) >= (3,) else "keras2"
            if stack == "latest-keras2":
                return "keras2"
        return keras

    def _backend_for(self, mode: str | None, keras: str | None, stack: str | None) -> str:
        """A gradient is the same on every backend, so only the side's word counts. A comparison heeds the user too."""
        backends.require_known_variable()
        return BACKEND_WORDS.get(keras or "", TENSORFLOW)

    def open(
        self, spec: str, custom_objects: str | None, arguments: Mapping[str, Any], weights: str | None = None
    ) -> None:
        """Builds or loads the model. `arguments` for `lg.gradients` win over those of the spec."""
        self._subject = subject_of(specs.opened(spec, custom_objects, weights), arguments)

    def call(self, arguments: Mapping[str, Any], is_stream: bool) -> Gradients:
        return self._subject.call({**arguments, "x": self._callers_batches} if is_stream else arguments)
