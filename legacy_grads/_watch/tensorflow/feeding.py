"""Makes generators, sequences and tf.data give their batches in one order on every version."""

from __future__ import annotations

import inspect
import itertools
from typing import Any, Iterator

from ..._values.framework_types import Data, Dataset, Function, Model
from ..._values.patching import Depth, argument, wrap
from .. import callers, streams
from .libraries import loaded
from .noise import Noise

_SEQUENCES = ("Sequence", "PyDataset")
_OF_A_SEQUENCE = ("__getitem__", "__len__", "on_epoch_end")
_PEEKED = 2  # Keras reads the first batches twice, to learn their shapes
_SHUFFLE_SEEDS = (1, 2)


class Feeding:
    def __init__(self, noise: Noise) -> None:
        self._noise = noise
        self._fitting = Depth()
        self._streams: dict[int, tuple[Any, streams.Stream]] = {}
        self._serials = itertools.count()

    def install(self) -> None:
        for module in loaded("data.ops.dataset_ops", "data.ops.structured_function"):
            if getattr(vars(module).get("StructuredFunctionWrapper"), "__module__", None) == module.__name__:
                wrap(module.StructuredFunctionWrapper, "__init__", self._in_pipeline)
        (datasets,) = loaded("data.ops.dataset_ops")
        for cls in (datasets.DatasetV2, datasets.DatasetV1):
            wrap(cls, "map", _one_at_a_time)
            wrap(cls, "interleave", _one_at_a_time)
        wrap(datasets.DatasetV2, "shuffle", _in_one_order)
        original = datasets.DatasetV2.from_generator
        datasets.DatasetV2.from_generator = staticmethod(
            lambda generator, *args, **kwargs: original(self._maker(generator), *args, **kwargs)
        )

    def _in_pipeline(self, original: Function, *args: Any, **kwargs: Any) -> None:
        with self._noise.in_pipeline.entered():
            original(*args, **kwargs)

    def _maker(self, make: Function) -> Any:
        if not callable(make) or callers.is_library(getattr(make, "__module__", None) or ""):
            return make
        stream = streams.Stream(2, next(self._serials))

        def generator(*args: Any) -> Iterator[Any]:
            with streams.drawing_from(stream):
                batches = iter(make(*args))
            yield from _drawn(batches, stream)

        return generator

    def fit(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        if self._fitting:
            return original(model, *args, **kwargs)
        name = "generator" if "generator" in kwargs else "x"
        data = args[0] if args else kwargs.get(name)
        if _is_sequence(data):
            data = _ordered(data, bool(kwargs.get("shuffle", True)))
            kwargs["shuffle"] = False
        data = self._own_stream(data)
        if args:
            args = (data, *args[1:])
        elif name in kwargs:
            kwargs[name] = data
        if kwargs.get("validation_data") is not None:
            held_out = kwargs["validation_data"]
            kwargs["validation_data"] = (
                _ordered(held_out, False) if _is_sequence(held_out) else self._own_stream(held_out)
            )
        if kwargs.get("workers", 0) > 1:
            kwargs["workers"] = 1
        if kwargs.get("use_multiprocessing"):
            kwargs["use_multiprocessing"] = False
        with self._fitting.entered():
            return original(model, *args, **kwargs)

    def _own_stream(self, data: Data) -> Any:
        is_generator = inspect.isgenerator(data) or (hasattr(data, "__next__") and not callers.bases_of(data))
        if not is_generator:
            return data
        if id(data) not in self._streams:
            self._streams[id(data)] = data, streams.Stream(2, next(self._serials))
        return _drawn(data, self._streams[id(data)][1])


def _drawn(batches: Iterator[Any], stream: streams.Stream) -> Iterator[Any]:
    while True:
        with streams.drawing_from(stream):
            batch = next(batches, StopIteration)
        if batch is StopIteration:
            return
        yield batch


def _is_sequence(data: Data) -> bool:
    """What ImageDataGenerator gives is a Sequence only on some versions."""
    return not callers.bases_of(data).isdisjoint(_SEQUENCES) or all(hasattr(data, name) for name in _OF_A_SEQUENCE)


def _ordered(sequence: Data, is_shuffled: bool) -> Any:
    """Versions differ in which batches they read ahead, and in how often they announce the end of an epoch."""
    bases = (cls for cls in type(sequence).__mro__ if cls.__name__ in _SEQUENCES and callers.is_library(cls.__module__))
    base: Any = next(bases, object)

    class Ordered(base):  # type: ignore[misc]
        epoch = 0
        is_through = False

        def __init__(self) -> None:
            super().__init__()
            self.peeked: dict[int, Any] = {}

        def __len__(self) -> int:
            return len(sequence)

        def __getitem__(self, index: int) -> Any:
            self.is_through = self.is_through or index == len(self) - 1
            if index in self.peeked:
                return self.peeked[index]
            with streams.drawing_from(streams.Stream(3, self.epoch, index)):
                batch = sequence[int(streams.row_order(len(self))[index]) if is_shuffled else index]
            return self.peeked.setdefault(index, batch) if index < _PEEKED else batch

        def on_epoch_begin(self) -> None:
            getattr(sequence, "on_epoch_begin", lambda: None)()

        def on_epoch_end(self) -> None:
            if self.is_through and (len(self) > _PEEKED or _has_trained()):
                with streams.drawing_from(streams.Stream(4, self.epoch)):
                    sequence.on_epoch_end()
                self.epoch, self.is_through, self.peeked = self.epoch + 1, False, {}

    class OrderedIterator(Ordered):
        """For a Keras that takes it for a generator."""

        taken = 0

        def __iter__(self) -> Any:
            return self

        def __next__(self) -> Any:
            if self.taken == len(self):
                self.taken = 0
                self.on_epoch_end()
            self.taken += 1
            return self[self.taken - 1]

    return OrderedIterator() if hasattr(sequence, "__next__") else Ordered()


def _has_trained() -> bool:
    """False where Keras 3 resets its iterator before the first batch."""
    return not any(frame.f_code.co_name == "reset" for frame in callers.frames())


def _one_at_a_time(original: Function, *args: Any, **kwargs: Any) -> Any:
    """Parallel calls would take their noise in any order."""
    if argument(original, "num_parallel_calls", args, kwargs) is None:
        return original(*args, **kwargs)
    given = inspect.signature(original).bind(*args, **kwargs).arguments
    return original(
        **{name: value for name, value in given.items() if name not in ("num_parallel_calls", "deterministic")}
    )


def _in_one_order(original: Function, dataset: Dataset, buffer_size: Any, *args: Any, **kwargs: Any) -> Any:
    """With fixed seeds the kernel gives one order on all versions. They differ in how they reshuffle."""
    (seeds,) = loaded("data.util.random_seed")
    (constants,) = loaded("framework.constant_op")
    before = seeds.get_seed
    seeds.get_seed = lambda seed: tuple(constants.constant(each, "int64") for each in _SHUFFLE_SEEDS)
    try:
        # The op between keeps TensorFlow from fusing the shuffle with a repeat, which reshuffles.
        shuffled = original(dataset, buffer_size, 1, False).skip(0)
        is_unpacked = type(shuffled.element_spec) is tuple  # `map` hands a plain tuple over as arguments
        return shuffled.map(lambda *parts: parts if is_unpacked else parts[0])
    finally:
        seeds.get_seed = before
