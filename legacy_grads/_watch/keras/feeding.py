"""Makes generators and sequences give their batches in one order on every version."""

from __future__ import annotations

import inspect
import itertools
import threading
from collections import deque
from typing import Any, Iterator, Mapping

from ..._values.framework_types import Data
from .. import callers, streams

_SEQUENCES = ("Sequence", "PyDataset")
_OF_A_SEQUENCE = ("__getitem__", "__len__", "on_epoch_end")
_PEEKED = 2  # Keras reads the first batches twice, to learn their shapes
_MOST_READ_AHEAD = 16  # batches


class Source:
    """A generator. Versions differ in how many batches they read ahead and drop, so the next reader gets those."""

    def __init__(self, generator: Data, stream: streams.Stream) -> None:
        self._batches = drawn(generator, stream)
        self._generator = generator  # so that its id stays its own
        self._lock = threading.Lock()
        self._last: deque[Data] = deque(maxlen=_MOST_READ_AHEAD)
        self._count = self._used = self._readers = 0

    def reader(self) -> Iterator[Data]:
        self._readers += 1
        reader, at = self._readers, self._used
        while reader == self._readers:  # an earlier one may still be reading ahead, on a thread
            with self._lock:
                at = max(at, self._count - len(self._last))
                if at == self._count:
                    batch = next(self._batches, StopIteration)
                    if batch is StopIteration:
                        return
                    self._last.append(batch)
                    self._count += 1
                batch = self._last[at - self._count]
            at += 1
            yield batch

    def use_up(self, count: int | None) -> None:
        """None for all that have been read."""
        self._used = self._count if count is None else min(self._used + count, self._count)


class Passes:
    """A `Sequence`. A version that reads ahead may have ended more of its epochs than it has trained on."""

    def __init__(self, sequence: Data) -> None:
        self.sequence = sequence
        self.epoch = 0
        self._used = 0

    def use_up(self, count: int) -> None:
        self._used += count

    def end_epoch(self) -> None:
        with streams.drawing_from(streams.Stream(4, self.epoch)):
            self.sequence.on_epoch_end()
        self.epoch += 1

    def resume(self) -> None:
        """For a later `fit`: goes on from an epoch that no version has reached."""
        if self._used:
            length = len(self.sequence)
            epoch = -(-(self._used + _MOST_READ_AHEAD) // length) + 1
            while self.epoch < epoch:
                self.end_epoch()
            self._used = epoch * length
            if hasattr(self.sequence, "total_batches_seen"):  # it seeds the augmentation
                self.sequence.total_batches_seen = self._used


class Feeding:
    def __init__(self) -> None:
        self.has_dropped_copies = False  # of a generator, of which each process would have had one
        self._sources: dict[int, Source] = {}
        self._passes: dict[int, Passes] = {}
        self._serials = itertools.count()

    def for_fit(self, arguments: Mapping[str, Any], name: str) -> tuple[dict[str, Any], Source | Passes | None]:
        """Also returns what must be told of each batch that is trained on. `name` is the argument with the data."""
        given, data = dict(arguments), arguments.get(name)
        source: Source | Passes | None = None
        if is_sequence(data):
            source = self._passes.setdefault(id(data), Passes(data))
            given.update({name: _ordered(source, bool(given.get("shuffle", True))), "shuffle": False})
        if is_generator(given.get(name)):
            own = self.source_of(given[name])
            given[name], source = own.reader(), source or own
        if given.get("workers", 0) > 1:
            self.has_dropped_copies |= isinstance(source, Source) and bool(given.get("use_multiprocessing"))
            given["workers"] = 1
        if given.get("use_multiprocessing"):
            given["use_multiprocessing"] = False
        return given, source

    def source_of(self, generator: Data) -> Source:
        if id(generator) not in self._sources:
            self._sources[id(generator)] = Source(generator, self.new_stream())
        return self._sources[id(generator)]

    def new_stream(self) -> streams.Stream:
        """For the random numbers of one more generator."""
        return streams.Stream(2, next(self._serials))


def is_generator(data: Data) -> bool:
    return inspect.isgenerator(data) or (hasattr(data, "__next__") and not callers.bases_of(data))


def drawn(batches: Iterator[Any], stream: streams.Stream) -> Iterator[Any]:
    while True:
        with streams.drawing_from(stream):
            batch = next(batches, StopIteration)
        if batch is StopIteration:
            return
        yield batch


def is_sequence(data: Data) -> bool:
    """What ImageDataGenerator gives is a Sequence only on some versions."""
    return not callers.bases_of(data).isdisjoint(_SEQUENCES) or all(hasattr(data, name) for name in _OF_A_SEQUENCE)


def _ordered(passes: Passes, is_shuffled: bool) -> Any:
    """Versions differ in which batches they read ahead, and in how often they announce the end of an epoch."""
    passes.resume()
    sequence = passes.sequence
    bases = (cls for cls in type(sequence).__mro__ if cls.__name__ in _SEQUENCES and callers.is_library(cls.__module__))
    base: Any = next(bases, object)

    class Ordered(base):  # type: ignore[misc]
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
            with streams.drawing_from(streams.Stream(3, passes.epoch, index)):
                batch = sequence[int(streams.row_order(len(self))[index]) if is_shuffled else index]
            return self.peeked.setdefault(index, batch) if index < _PEEKED else batch

        def on_epoch_begin(self) -> None:
            getattr(sequence, "on_epoch_begin", lambda: None)()

        def on_epoch_end(self) -> None:
            if self.is_through and (len(self) > _PEEKED or _has_trained()):
                passes.end_epoch()
                self.is_through, self.peeked = False, {}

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
