"""The service of a worker that trains. A request that starts or resumes the training returns at the next step."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import operator
import os
import pathlib
import tempfile
from typing import Any, Callable, Iterator, Mapping, NoReturn, Sequence

import numpy as np

from .._compare.records.models import SharedData
from .._compare.records.operations import OperationTrace
from .._compare.records.pairs import Plan
from .._compare.records.ports import Inquiry
from .._compare.records.steps import Ending, Remarks, Setup, Step, StepResult
from .._keras.families import family_of
from .._keras.process import is_on_tensorflow
from .._run.script import python2_for
from .._tensorflow.core import process_mode, tf
from .._tensorflow.messages import gist
from .._values import nest, sparse
from .._values.framework_types import Data, Model
from .._values.side import BACKEND_WORDS, TENSORFLOW
from .._worker import view
from .._worker.service import collecting_nothing
from .._worker.subjects import overridden
from ..errors import ModelError
from . import background, choice, lines, program, sets, streams
from .follower import Follower
from .keras.watcher import KerasWatcher
from .leader import Leader
from .port_follower import PortFollower
from .tensorflow.probes.service import ParityService
from .tensorflow.probes.subjects import ComparedModel, compared_subject
from .tensorflow.watcher import TensorFlowWatcher
from .trained import Trained
from .watcher import Watcher


def _pytorch_watcher() -> Watcher:
    with collecting_nothing():
        from .pytorch.watcher import PyTorchWatcher

    return PyTorchWatcher()


# By the first of these modules that a program imports.
WATCHERS: Mapping[str, Callable[[], Watcher]] = {
    **dict.fromkeys(("tensorflow", "keras", "tf_keras"), TensorFlowWatcher),
    "torch": _pytorch_watcher,
}


class TrainingService(ParityService):
    _setup: Setup
    _watcher: Watcher
    _role: Leader | Follower
    _is_watching = False
    _model: Model
    _program: str | None = None
    _lines: lines.Lines
    _on_language = ""
    _is_python2 = False

    def set_up(self, setup: Setup) -> None:
        self._setup = setup
        self._kept: dict[int, tuple[Model, Data]] = {}
        self.choose_old_libraries(setup.era, setup.keras)
        streams.install()
        background.install()

    def _watch(self, framework: str, spec: str | None = None) -> None:
        setup = self._setup
        enter = functools.partial(self.enter, setup.mode, setup.keras, setup.stack, spec)
        # What a framework draws while it is imported differs between versions, and is none of the program's.
        importing = streams.Stream(5)
        with streams.drawing_from(importing):
            self._watcher = watcher = self._watcher_for(framework, spec, enter)
        follower: Any = PortFollower if framework == "torch" else Follower
        self._role = follower(watcher, self._told, setup) if setup.follows else Leader(watcher, self._told, setup)
        if isinstance(self._role, Leader) and setup.weights:
            self._role.trained_values = Trained(view.current.inside(setup.weights)).values_for
        watcher.steps.role, watcher.steps.shortens = self._role, setup.shortens
        watcher.raised_first.update(setup.raised_first)
        self._traces = watcher.trace_operations(setup.traced_step) if setup.traced_step else ()
        self._is_watching = True
        with streams.drawing_from(importing):
            watcher.install(enter)

    def _watcher_for(self, framework: str, spec: str | None, enter: Callable[[], object]) -> Watcher:
        setup = self._setup
        if framework in ("keras", "tensorflow"):  # TensorFlow imports Keras too
            keras = self._keras_for(setup.keras, setup.stack, spec)
            if self._backend_for(setup.mode, keras, setup.stack) != TENSORFLOW:
                enter()
                from .backends.watcher import BackendWatcher

                return BackendWatcher()
        return WATCHERS[framework]()

    def _told(self, result: Step | StepResult | Ending | None) -> Any:
        with self._watcher.steps.paused.entered():
            return self.hand_back(result)

    def run_program(
        self, path: str, args: Sequence[str], names: Mapping[str, str], folder: str | None, is_python2: bool | None
    ) -> Step | Ending | None:
        """A follower answers None when it first needs the old side's step."""
        view.current.require()
        path, *args = map(view.current.inside, (path, *args))
        if folder is not None:
            path = os.path.abspath(path)
            os.chdir(view.current.inside(folder))
            os.environ["PWD"] = os.getcwd()

        def start(framework: str) -> None:
            with self._lines.paused():  # importing the framework makes most of a short run's calls
                self._watch(framework)
            if isinstance(self._role, Follower):
                self._role.begin(names, is_spec=False)

        python2, self._on_language = python2_for(path, is_python2, may_fetch=True)
        self._is_python2 = python2 is not None
        self._program = os.path.realpath(path)  # now, since the program may change the folder
        self._lines = lines.Lines(self._program, self._setup.watched)
        self._lines.install()
        frameworks = choice.awaited(WATCHERS, path, self._setup.keras in BACKEND_WORDS)
        starts = {name: functools.partial(start, name) for name in frameworks}
        return self._ended(
            program.run(path, args, starts, self._stop, python2, **(sets.install() if self._setup.orders_sets else {}))
        )

    def _ended(self, ending: Ending) -> Ending:
        if self._is_watching:
            steps = self._watcher.steps
            steps.lock.acquire()  # for good: nothing else may tell the caller anything
            if ending.problem:
                steps.end(has_crashed=True)
            else:
                steps.conclude()
            steps.paused.count += 1
            ending = dataclasses.replace(ending, has_weights=steps.has_weights)
        real = view.current.with_real_paths
        places = [(real(path), line) for path, line in ending.places]
        return dataclasses.replace(ending, problem=real(ending.problem), places=places)

    def _stop(self, ending: Ending) -> NoReturn:
        self._ended(ending)
        while True:
            self.hand_back(ending)

    def resume(self, step: Step | bool | None) -> Step | StepResult | Ending:
        """The server answers this itself, for as long as the training waits in `hand_back`.

        A follower is given the next step, and the old side whether it may skip training calls.
        """
        return Ending()

    def open_spec(
        self, spec: str, custom_objects: str | None, arguments: Mapping[str, Any], weights: str | None
    ) -> None:
        self._watch("keras", spec)
        opened = self._opened(spec, custom_objects, weights)
        self._model, self._arguments = opened.get("model"), overridden(opened, arguments)
        if getattr(self._model, "optimizer", None) is None:
            raise ModelError(
                f"{spec} gives no compiled Keras model, so it has no optimizer to train with. Compile the model, or "
                "name the program that trains it."
            )
        family = family_of(self._model)
        if family is not None and family.is_keras3 and is_on_tensorflow() and process_mode() == "graph":
            raise ModelError(
                "Keras 3 cannot train in graph mode. Name the sides: --old graph,keras2 for tf-keras, or an old stack."
            )
        self._subject = compared_subject(opened, arguments)

    def train_spec(self, data: SharedData, names: Mapping[str, str]) -> Step | Ending | None:
        if isinstance(self._role, Follower):
            self._role.begin(names, is_spec=True)
        class_weight = self._arguments.get("class_weight")
        assert isinstance(self._subject, ComparedModel)
        sparse_at = self._subject.sparse_inputs()
        for x, y, weights in itertools.cycle(list(_cut(data, self._arguments.get("batch_size")))):
            closed = self._watcher.steps.closed
            try:
                if sparse_at:
                    x = [_as_sparse(each) if at in sparse_at else each for at, each in enumerate(x)]
                self._model.train_on_batch(*map(_single, (x, y, weights)), class_weight=class_weight)
            except Exception as error:  # whatever Keras makes of it
                return Ending(
                    f"fails in train_on_batch with {type(error).__name__}: {gist(error)} Try another mode or Keras."
                )
            self._watcher.steps.settle()
            if self._watcher.steps.closed == closed and self._watcher.steps.current is None:
                return Ending("takes no step in train_on_batch. Check that the model has weights to train.")
        return Ending()

    def spreads(self, size: float) -> dict[str, float]:
        assert isinstance(self._role, Leader)
        return self._role.spreads(size)

    def take_plan(self, plan: Plan) -> None:
        assert isinstance(self._role, Follower)
        self._role.take_plan(plan)

    def inquire(self) -> Inquiry:
        assert isinstance(self._role, PortFollower)
        return self._role.inquire()

    def trained_weights(self) -> bytes:
        """Those that the old side started from, as a file of this side's framework."""
        assert isinstance(self._role, Follower) and self._role.last is not None
        self._role.take_trained_weights()
        if isinstance(self._role, PortFollower):
            return self._role.saved()
        if self._role.last.model is None:
            raise ModelError(
                "The new side trains neither PyTorch nor a Keras model, so `out` has no format. Leave it out."
            )
        with tempfile.TemporaryDirectory() as folder:
            path = pathlib.Path(folder, "trained.weights.h5")
            self._role.last.model.save_weights(str(path))
            return path.read_bytes()

    def keep_model(self, number: int) -> None:
        """Keeps the model and the batch of the last step, for `examine`."""
        last = self._role.last
        assert last is not None
        self._kept[number] = last.model, last.batch

    def examine(self, number: int) -> bool:
        """Makes a kept model and its batch the subject of a comparison of gradients. False if that cannot be."""
        model, batch = self._kept[number]
        is_busy = isinstance(self._role, Leader) and self._role.is_interrupted
        if batch is None or is_busy or not (isinstance(self._watcher, KerasWatcher) and self._watcher.frees(model)):
            return False
        self._watcher.draws.is_fixed = True
        arguments = dict(zip(("x", "y", "sample_weight"), batch))
        self._subject = compared_subject({"model": model, **arguments, "training": True}, {})
        return True

    def traced_operations(self) -> list[OperationTrace]:
        return list(self._traces)

    def remarks(self) -> Remarks:
        watcher, role, era = self._watcher, self._role, self._era
        notes = watcher.notes(is_old_side=isinstance(role, Leader)) + list(filter(None, [self._on_language]))
        runtime = watcher.runtime(role.last) + (f", under run as {era}" if era else "")
        reached = (lines.loaded_files(self._program), self._lines.executed()) if self._program else ({}, [])
        remarks = Remarks(runtime, notes, watcher.idle(), view.current.changed_files(), *reached)
        with watcher.steps.paused.entered():
            return role.remarks(
                dataclasses.replace(
                    remarks,
                    steps=watcher.steps.closed + watcher.steps.skipped,
                    unreached=watcher.unreached(),
                    is_python2=self._is_python2,
                    schedules=watcher.schedules(),
                )
            )


def _cut(data: SharedData, size: int | None) -> Iterator[Data]:
    for batch in data.batches:
        rows = nest.leaves(batch[0])[0].shape[0]
        for first in range(0, rows, size or rows):
            yield nest.map_leaves(operator.itemgetter(slice(first, first + (size or rows))), batch)


def _as_sparse(marked: np.ndarray) -> Data:
    """Sparse data is shared between the sides as a dense array. Keras takes it from SciPy only in graph mode."""
    indices, values, shape = sparse.entries_of(marked, "The data")
    values = np.where(values == sparse.stored_zero(values.dtype), 0, values).astype(values.dtype)
    if is_on_tensorflow() and process_mode() == "eager":
        return tf.SparseTensor(indices, values, shape)
    from scipy.sparse import csr_matrix

    return csr_matrix((values, tuple(indices.T)), tuple(shape))


def _single(part: Data) -> Data:
    return part[0] if isinstance(part, list) and len(part) == 1 else part
