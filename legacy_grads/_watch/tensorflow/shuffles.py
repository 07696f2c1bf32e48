"""Makes `Dataset.shuffle` give one order on all versions and in each pass, and notes what it would have done."""

from __future__ import annotations

import dataclasses
import weakref
from numbers import Integral
from typing import Any, Iterator, Sequence

from ..._compare.records.orders import DATASET, PYTHON, Order
from ..._values.framework_types import Dataset, Function
from ..._values.patching import argument, wrap
from .. import callers
from ..keras.libraries import loaded
from ..steps import Steps

_SEEDS = (1, 2)
_KEEP_THE_COUNT = ("Map", "Cache", "Prefetch", "Options", "Adapter", "Zip")


@dataclasses.dataclass
class _Shuffle:
    seed: int | None
    reshuffles: bool
    is_partial: bool
    made_after: int  # so many steps


class Shuffles:
    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._by_dataset: weakref.WeakKeyDictionary[Any, _Shuffle] = weakref.WeakKeyDictionary()
        self._by_place: dict[tuple[int, ...], list[_Shuffle]] = {}  # those that each call of the program last made
        self.iterators: weakref.WeakSet[Any] = weakref.WeakSet()  # over shuffled datasets
        self._has_batches = self._has_generator = False

    def install(self) -> None:
        (datasets,) = loaded("data.ops.dataset_ops")
        wrap(datasets.DatasetV2, "shuffle", self._shuffle)
        wrap(datasets.DatasetV2, "cache", self._cache)
        wrap(datasets.DatasetV2, "__iter__", self._iterate)
        for name in ("batch", "padded_batch"):
            wrap(datasets.DatasetV2, name, self._batch)

    def order_of(self, dataset: Dataset) -> Order | None:
        if "DatasetV2" not in callers.bases_of(dataset):
            return None
        return _order(self._upstream(dataset), any(map(_calls_python, _sources_of(dataset))))

    def order(self) -> Order:
        """For a step whose dataset is not known, if it has one."""
        return _order(
            [each for group in self._by_place.values() for each in group], self._has_generator or not self._has_batches
        )

    def _upstream(self, dataset: Dataset) -> list[_Shuffle]:
        return [self._by_dataset[each] for each in _sources_of(dataset) if each in self._by_dataset]

    def _iterate(self, original: Function, dataset: Dataset) -> Any:
        iterator = original(dataset)
        if self._upstream(dataset):
            self.iterators.add(iterator)
        return iterator

    def _batch(self, original: Function, dataset: Dataset, *args: Any, **kwargs: Any) -> Any:
        if _place():
            self._has_batches = True
            self._has_generator |= any(map(_calls_python, _sources_of(dataset)))
        return original(dataset, *args, **kwargs)

    def _cache(self, original: Function, dataset: Dataset, *args: Any, **kwargs: Any) -> Any:
        for shuffle in self._upstream(dataset):
            shuffle.reshuffles = False
        return original(dataset, *args, **kwargs)

    def _shuffle(self, original: Function, dataset: Dataset, buffer_size: Any, *args: Any, **kwargs: Any) -> Any:
        seed, reshuffles = (
            argument(original, name, (dataset, buffer_size, *args), kwargs)
            for name in ("seed", "reshuffle_each_iteration")
        )
        is_small = isinstance(buffer_size, Integral) and 0 < int(buffer_size) < _count_of(dataset)
        has_batches = any("Batch" in type(each).__name__ for each in _sources_of(dataset))
        shuffle = _Shuffle(
            int(seed) if isinstance(seed, Integral) else None,
            reshuffles is not False,
            is_small or has_batches,
            self._steps.closed,
        )
        place = _place()
        earlier = self._by_place.get(place, [])
        if earlier and earlier[-1].made_after < shuffle.made_after:  # it is made anew for each pass
            shuffle.reshuffles = seed is None or earlier[-1].seed != shuffle.seed
            earlier = []
        if place:
            self._by_place[place] = [*earlier, shuffle]
        shuffled = _in_one_order(original, dataset, buffer_size)
        self._by_dataset[shuffled] = shuffle
        return shuffled


def _order(shuffles: Sequence[_Shuffle], is_from_python: bool) -> Order:
    if not shuffles:
        return Order(PYTHON if is_from_python else "")
    seeds = [each.seed for each in shuffles]
    return Order(
        DATASET,
        any(each.reshuffles for each in shuffles),
        all(each.is_partial for each in shuffles),
        tuple(at if seed is None else seeds.index(seed) for at, seed in enumerate(seeds)),
    )


def _place() -> tuple[int, ...]:
    """Of the program's call of a dataset's method; empty if a library has made that."""
    frames = (each for each in callers.frames() if ".data.ops." not in callers.module_of(each))
    frame = next(each for each in frames if not callers.module_of(each).startswith(callers.IN_BETWEEN))
    return (id(frame.f_code), frame.f_lasti) if callers.is_the_programs(frame.f_code.co_filename) else ()


def _sources_of(dataset: Dataset) -> Iterator[Dataset]:
    """It, and all the datasets that it reads."""
    yield dataset
    for each in [dataset._dataset] if type(dataset).__name__ == "DatasetV1Adapter" else dataset._inputs():
        yield from _sources_of(each)


def _calls_python(dataset: Dataset) -> bool:
    """`from_generator` makes one of these."""
    return "FlatMap" in type(dataset).__name__


def _count_of(dataset: Dataset) -> int:
    """0 if it is not plain to see."""
    for each in _sources_of(dataset):
        name = type(each).__name__
        if "TensorSlice" in name:
            return int(each._tensors[0].shape.as_list()[0] or 0) if each._tensors[0].shape.rank else 0
        if "FlatMap" in name or not any(word in name for word in _KEEP_THE_COUNT):
            break
    return 0


def _in_one_order(original: Function, dataset: Dataset, buffer_size: Any) -> Any:
    """With fixed seeds the kernel gives one order on all versions. They differ in how they reshuffle."""
    (seeds,) = loaded("data.util.random_seed")
    (constants,) = loaded("framework.constant_op")
    before = seeds.get_seed
    seeds.get_seed = lambda seed: tuple(constants.constant(each, "int64") for each in _SEEDS)
    try:
        # The op between keeps TensorFlow from fusing the shuffle with a repeat, which reshuffles.
        shuffled = original(dataset, buffer_size, 1, False).skip(0)
        is_unpacked = type(shuffled.element_spec) is tuple  # `map` hands a plain tuple over as arguments
        return shuffled.map(lambda *parts: parts if is_unpacked else parts[0])
    finally:
        seeds.get_seed = before
