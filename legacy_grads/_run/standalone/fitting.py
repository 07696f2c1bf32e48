"""`fit`, `evaluate` and their kin with the arguments of Keras 2.2.4. They cut the data into batches for `epochs`."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from typing import Any, Callable, Iterator

import numpy as np

from .. import stock
from . import epochs as loops
from .arguments import renamed
from .scope import Mixin

_data = stock.source("utils.data_utils")
_KERAS1 = {
    "nb_epoch": "epochs",
    "nb_worker": "workers",
    "pickle_safe": "use_multiprocessing",
    "max_q_size": "max_queue_size",
    "nb_val_samples": "validation_steps",
    "val_samples": "steps",
}


def _with_keras1_names(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        if "samples_per_epoch" in kwargs:
            rows = getattr(args[0] if args else kwargs["generator"], "batch_size", 1)
            kwargs["steps_per_epoch"] = kwargs.pop("samples_per_epoch") // rows
        return method(self, *args, **renamed(kwargs, _KERAS1))

    return call


class Fitting(Mixin):  # type: ignore[misc]
    def train_on_batch(self, x: Any, y: Any, sample_weight: Any = None, class_weight: Any = None) -> Any:
        return self._train(self._feeds(x, y, sample_weight, class_weight))

    def test_on_batch(self, x: Any, y: Any, sample_weight: Any = None) -> Any:
        return self._test(self._feeds(x, y, sample_weight))

    def _feeds(self, *data: Any) -> list[Any]:
        x, y, weights = self._standardize_user_data(*data)
        self._assert_compile_was_called()
        return x + y + weights

    def _train(self, feeds: list[Any]) -> Any:
        self._make_train_function()
        return _single(self.train_function([*feeds, 1]))

    def _test(self, feeds: list[Any]) -> Any:
        self._make_test_function()
        return _single(self.test_function([*feeds, 0]))

    def _for_callbacks(self, validation: list[Any]) -> list[Any]:
        return validation + [0.0] * self.uses_learning_phase if validation else []

    @_with_keras1_names
    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int = 1,
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: Any = True,
        class_weight: Any = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
    ) -> Any:
        feeds, held_out = self._feeds(x, y, sample_weight, class_weight), []
        if validation_data:
            held_out = self._feeds(*validation_data)
        elif 0 < validation_split < 1:
            kept = int(feeds[0].shape[0] * (1 - validation_split))
            feeds, held_out = [each[:kept] for each in feeds], [each[kept:] for each in feeds]
        self._make_train_function()
        rows = _Rows(feeds, batch_size, steps_per_epoch)
        params = {"batch_size": rows.size, "epochs": epochs, "steps": steps_per_epoch, "samples": rows.count}
        params.update(verbose=verbose, do_validation=bool(held_out or validation_steps))
        return loops.Training(self, callbacks, params, self._for_callbacks(held_out)).run(
            initial_epoch,
            rows.steps,
            lambda: rows.batches(self._train, shuffle),
            lambda: self._evaluate(_Rows(held_out, batch_size, validation_steps), 0),
        )

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: int = 1,
        sample_weight: Any = None,
        steps: int | None = None,
    ) -> Any:
        return self._evaluate(_Rows(self._feeds(x, y, sample_weight), batch_size, steps), verbose)

    def _evaluate(self, rows: _Rows, verbose: int) -> Any:
        return loops.evaluate(self, rows.batches(self._test, False), rows.steps, verbose)

    @_with_keras1_names
    def fit_generator(
        self,
        generator: Any,
        steps_per_epoch: Any = None,
        epochs: int = 1,
        verbose: int = 1,
        callbacks: Any = None,
        validation_data: Any = None,
        validation_steps: Any = None,
        class_weight: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        shuffle: bool = True,
        initial_epoch: int = 0,
    ) -> Any:
        steps = _steps(generator, steps_per_epoch)
        held_out = self._feeds(*validation_data) if isinstance(validation_data, (tuple, list)) else []
        params = {"epochs": epochs, "steps": steps_per_epoch or steps, "verbose": verbose}
        params["do_validation"] = validation_data is not None
        sizes = [0]

        def batches() -> Iterator[loops.Batch]:
            for batch in itertools.islice(items, steps):
                x, y, weights = (*batch, None)[:3]
                sizes[0] = _rows_in(x)
                yield sizes[0], functools.partial(self.train_on_batch, x, y, weights, class_weight)

        def validate() -> Any:
            if held_out:
                return self._evaluate(_Rows(held_out, sizes[0], None), 0)
            return self.evaluate_generator(validation_data, validation_steps, workers=0)

        self._make_train_function()
        training = loops.Training(self, callbacks, params, self._for_callbacks(held_out) or None)
        with _drawn_from(generator, max_queue_size, workers, use_multiprocessing, shuffle) as items:
            return training.run(initial_epoch, steps, batches, validate)

    @_with_keras1_names
    def evaluate_generator(
        self,
        generator: Any,
        steps: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        verbose: int = 0,
    ) -> Any:
        steps = _steps(generator, steps)
        with _drawn_from(generator, max_queue_size, workers, use_multiprocessing, False) as items:
            batches = ((_rows_in(each[0]), functools.partial(self.test_on_batch, *each)) for each in items)
            return loops.evaluate(self, itertools.islice(batches, steps), steps, verbose)

    @_with_keras1_names
    def predict_generator(
        self,
        generator: Any,
        steps: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        verbose: int = 0,
    ) -> Any:
        with _drawn_from(generator, max_queue_size, workers, use_multiprocessing, False) as items:
            batches = itertools.islice(items, _steps(generator, steps))
            outputs = [self.predict_on_batch(each[0] if isinstance(each, tuple) else each) for each in batches]
        return stock.tf.nest.map_structure(lambda *parts: np.concatenate(parts), *outputs)


class _Rows:
    """Arrays in batches; or, given a number of steps, all of them at each step."""

    def __init__(self, feeds: list[Any], size: int | None, steps: int | None) -> None:
        self._feeds = feeds
        self.size = None if steps else size or 32
        self.count = None if steps else feeds[0].shape[0]
        self._order = np.arange(self.count or 0)
        self.steps = steps or math.ceil(len(self._order) / (size or 32))

    def batches(self, run: Callable[[list[Any]], Any], shuffle: Any) -> Iterator[loops.Batch]:
        if self.size is None:
            yield from [(1, functools.partial(run, self._feeds))] * self.steps
            return
        if shuffle == "batch":
            self._order = stock.source("engine.training_utils_v1").batch_shuffle(self._order, self.size)
        elif shuffle:
            np.random.shuffle(self._order)
        for start in range(0, len(self._order), self.size):
            chosen = self._order[start : start + self.size]
            yield len(chosen), functools.partial(run, [each[chosen] for each in self._feeds])


def _single(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values


def _rows_in(x: Any) -> int:
    first = next(iter(x.values()), None) if isinstance(x, dict) else (x or [None])[0] if isinstance(x, list) else x
    return 1 if first is None else np.shape(first)[0]


def _steps(generator: Any, steps: Any) -> int:
    if steps is None and not isinstance(generator, _data.Sequence):
        raise ValueError("A generator has no length, so give the number of steps.")
    return len(generator) if steps is None else math.ceil(steps)


@contextlib.contextmanager
def _drawn_from(source: Any, queue_size: int, workers: int, in_processes: bool, shuffle: bool) -> Iterator[Any]:
    is_sequence = isinstance(source, _data.Sequence)
    if workers == 0:
        yield _data.iter_sequence_infinite(source) if is_sequence else source
        return
    queue = (
        _data.OrderedEnqueuer(source, in_processes, shuffle)
        if is_sequence
        else _data.GeneratorEnqueuer(source, in_processes)
    )
    queue.start(workers, queue_size)
    try:
        yield queue.get()
    finally:
        queue.stop()
