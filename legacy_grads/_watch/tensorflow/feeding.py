"""Makes generators, sequences and tf.data give their batches in one order on every version."""

from __future__ import annotations

import inspect
import itertools
from typing import Any, Iterator, Mapping

from ..._values.framework_types import Data, Function
from ..._values.patching import argument, wrap
from .. import callers, streams
from .libraries import loaded
from .noise import Noise

_SEQUENCES = ("Sequence", "PyDataset")
_OF_A_SEQUENCE = ("__getitem__", "__len__", "on_epoch_end")
_PEEKED = 2  # Keras reads the first batches twice, to learn their shapes


class Feeding:
    def __init__(self, noise: Noise) -> None:
        self._noise = noise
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

    def for_fit(self, arguments: Mapping[str, Any], name: str) -> dict[str, Any]:
        """`name` is that of the argument with the data."""
        given = dict(arguments)
        if is_sequence(given.get(name)):
            given.update({name: ordered(given[name], bool(given.get("shuffle", True))), "shuffle": False})
        if name in given:
            given[name] = self.own_stream(given[name])
        if given.get("workers", 0) > 1:
            given["workers"] = 1
        if given.get("use_multiprocessing"):
            given["use_multiprocessing"] = False
        return given

    def own_stream(self, data: Data) -> Any:
        if not is_generator(data):
            return data
        if id(data) not in self._streams:
            self._streams[id(data)] = data, streams.Stream(2, next(self._serials))
        return _drawn(data, self._streams[id(data)][1])


def is_generator(data: Data) -> bool:
    return inspect.isgenerator(data) or (hasattr(data, "__next__") and not callers.bases_of(data))


def _drawn(batches: Iterator[Any], stream: streams.Stream) -> Iterator[Any]:
    while True:
        with streams.drawing_from(stream):
            batch = next(batches, StopIteration)
        if batch is StopIteration:
            return
        yield batch


def is_sequence(data: Data) -> bool:
    """What ImageDataGenerator gives is a Sequence only on some versions."""
    return not callers.bases_of(data).isdisjoint(_SEQUENCES) or all(hasattr(data, name) for name in _OF_A_SEQUENCE)


def ordered(sequence: Data, is_shuffled: bool, length: int | None = None) -> Any:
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
            return length or len(sequence)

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
