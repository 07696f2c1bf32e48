"""The service of a worker that trains. A request that starts or resumes the training returns at the next step."""

from __future__ import annotations

import dataclasses
import itertools
import operator
import os
from typing import Any, Iterator, Mapping, NoReturn, Sequence

import numpy as np

from ..._keras import process
from ..._keras.detect import adapted
from ..._keras.families import default_family, family_of
from ..._parity.probes.service import ParityService
from ..._parity.probes.subjects import compared_subject
from ..._parity.records import SharedData
from ..._tensorflow.core import process_mode, tf
from ..._tensorflow.messages import gist
from ..._values import nest, sparse
from ..._values.names import listed
from ..._worker import view
from ..._worker.subjects import overridden
from ...errors import ModelError
from ..records import Ending, Outcome, Part, Remarks, Step
from ..watch import in_graph, lines, streams
from ..watch.steps import Taken
from ..watch.watch import Watch
from . import program
from .follower import Follower
from .leader import Leader


class TrainingService(ParityService):
    _part: Part
    _watch: Watch
    _role: Leader | Follower
    _kept: Taken | None = None
    _model: Any
    _program: str | None = None
    _lines: lines.Lines

    def take_part(self, part: Part) -> None:
        self._part = part
        self._watch = watch = Watch()
        self._role = Follower(watch, self._told, part) if part.follows else Leader(watch, self._told, part.thins)
        watch.steps.role = self._role
        watch.raised_first.update(part.raised_first)
        self.choose_old_libraries(part.era, part.keras)
        streams.install()

    def _told(self, result: Any) -> Any:
        with self._watch.steps.paused.entered():
            return self.hand_back(result)

    def _enter(self, spec: str | None = None) -> None:
        """What TensorFlow draws while it is imported differs between versions, and is none of the program's."""
        part = self._part
        with streams.drawing_from(streams.Stream(5)):
            self.enter(part.mode, part.keras, part.stack, spec)
            self._watch.install()
        if not tf.executing_eagerly() and not tf.compat.v1.get_default_graph().version:
            tf.compat.v1.reset_default_graph()  # a program can turn to eager mode only while there is no graph

    def run_program(self, path: str, args: Sequence[str], names: Mapping[str, str]) -> Step | Ending | None:
        """A follower answers None when it first needs the old side's step."""
        process.require_tensorflow_backend("The side's command")
        view.current.require()
        path, *args = map(view.current.inside, (path, *args))
        if isinstance(self._role, Follower):
            self._role.begin(names, is_spec=False)

        def start() -> None:
            process.require_tensorflow_backend(path)
            with self._lines.paused():  # importing TensorFlow makes most of a short run's calls
                self._enter()

        self._program = os.path.realpath(path)  # now, since the program may change the folder
        self._lines = lines.Lines(self._program, self._part.watched)
        self._lines.install()
        return self._ended(program.run(path, args, start, self._stop))

    def _ended(self, ending: Ending) -> Ending:
        self._watch.steps.end(has_crashed=bool(ending.problem))
        self._watch.steps.paused.count += 1
        return dataclasses.replace(ending, problem=view.current.with_real_paths(ending.problem))

    def _stop(self, ending: Ending) -> NoReturn:
        self._ended(ending)
        while True:
            self.hand_back(ending)

    def resume(self, step: Step | None) -> Step | Outcome | Ending:
        """The server answers this itself, for as long as the training waits in `hand_back`."""
        return Ending()

    def open_spec(
        self, spec: str, custom_objects: str | None, arguments: Mapping[str, Any], weights: str | None
    ) -> None:
        self._enter(spec)
        opened = self._opened(spec, custom_objects, weights)
        self._model, self._arguments = opened.get("model"), overridden(opened, arguments)
        if getattr(self._model, "optimizer", None) is None:
            raise ModelError(
                f"{spec} gives no compiled Keras model, so it has no optimizer to train with. Compile the model, or "
                "name the program that trains it."
            )
        family = family_of(self._model)
        if family is not None and family.is_keras3 and process_mode() == "graph":
            raise ModelError(
                "Keras 3 cannot train in graph mode. Name the sides: --old graph,keras2 for tf-keras, or an old stack."
            )
        self._subject = compared_subject(opened, arguments)

    def train_spec(self, data: SharedData, names: Mapping[str, str]) -> Step | Ending | None:
        if isinstance(self._role, Follower):
            self._role.begin(names, is_spec=True)
        class_weight = self._arguments.get("class_weight")
        with adapted(self._model) as adapter:
            sparse_at = [at for at, each in enumerate(adapter.declared_inputs() or ()) if each.layout == "sparse"]
        for x, y, weights in itertools.cycle(list(_cut(data, self._arguments.get("batch_size")))):
            closed = self._watch.steps.closed
            try:
                if sparse_at:
                    x = [_as_sparse(each) if at in sparse_at else each for at, each in enumerate(x)]
                self._model.train_on_batch(*map(_single, (x, y, weights)), class_weight=class_weight)
            except Exception as error:  # whatever Keras makes of it
                return Ending(
                    f"fails in train_on_batch with {type(error).__name__}: {gist(error)} Try another mode or Keras."
                )
            self._watch.steps.settle()
            if self._watch.steps.closed == closed and self._watch.steps.current is None:
                return Ending("takes no step in train_on_batch. Check that the model has weights to train.")
        return Ending()

    def spreads(self, size: float) -> dict[str, float]:
        assert isinstance(self._role, Leader)
        return self._role.spreads(size)

    def keep_model(self) -> None:
        """The last step's, for `examine`."""
        last = self._role.last
        self._kept = last and Taken({}, model=last.model, batch=last.batch)

    def examine(self) -> bool:
        """Makes the kept model and its batch the subject of a comparison of gradients. False if that cannot be."""
        if (
            self._kept is None
            or self._kept.batch is None
            or family_of(self._kept.model) is None
            or in_graph.called_back
        ):
            return False
        self._watch.noise.is_fixed = True
        arguments = dict(zip(("x", "y", "sample_weight"), self._kept.batch))
        self._subject = compared_subject({"model": self._kept.model, **arguments, "training": True}, {})
        return True

    def remarks(self) -> Remarks:
        watch, notes = self._watch, self._role.notes() if isinstance(self._role, Follower) else []
        if watch.noise.unshared:
            notes.append(f"The noise of {listed(sorted(watch.noise.unshared))} cannot be shared between the sides.")
        if watch.raised_first and isinstance(self._role, Leader):
            orders = dict.fromkeys("raised" if each else "read" for each in watch.raised_first.values())
            notes.append(
                "Standalone Keras reads its step counter while it raises it. Each optimizer was held to the order of "
                f"its first step, where the counter was {' or '.join(orders)} first."
            )
        if watch.counters.overrules_run:
            notes.append(
                "This side was given the old side's order of reading and raising the step counter, as it is given its "
                "noise. By itself `run` takes the other order, in which the first steps differ in size by up to a "
                "third."
            )
        family = (self._role.last and family_of(self._role.last.model)) or default_family()
        runtime = f"TensorFlow {tf.__version__}, {family}, {process_mode()} mode"
        runtime += f", under run as {self._part.era}" if self._part.era else ""
        reached = (lines.loaded_files(self._program), self._lines.executed()) if self._program else ({}, [])
        return Remarks(runtime, notes, watch.idle(), view.current.changed_files(), *reached)


def _cut(data: SharedData, size: int | None) -> Iterator[Any]:
    for batch in data.batches:
        rows = nest.leaves(batch[0])[0].shape[0]
        for first in range(0, rows, size or rows):
            yield nest.map_leaves(operator.itemgetter(slice(first, first + (size or rows))), batch)


def _as_sparse(marked: Any) -> Any:
    """Sparse data is shared between the sides as a dense array. Keras takes it from SciPy only in graph mode."""
    indices, values, shape = sparse.entries_of(marked, "The data")
    values = np.where(values == sparse.stored_zero(values.dtype), 0, values).astype(values.dtype)
    if process_mode() == "eager":
        return tf.SparseTensor(indices, values, shape)
    from scipy.sparse import csr_matrix

    return csr_matrix((values, tuple(indices.T)), tuple(shape))


def _single(part: Any) -> Any:
    return part[0] if isinstance(part, list) and len(part) == 1 else part
