"""How a side comes by the order of its rows. The watch fixes that order, so it has to be compared as a fact."""

from __future__ import annotations

from dataclasses import dataclass

from ..._values.record import Record

# What puts them in order. Python may shuffle or not. With the last two, chance decides even under the watch.
FIT, DATASET, PYTHON, SAMPLER, QUEUE, THREADS = "fit", "dataset", "python", "sampler", "queue", "threads"


@dataclass(frozen=True)
class Order(Record, tag="Order"):
    means: str = ""  # empty if nothing shuffles
    reshuffles: bool = False  # for each pass over the data
    is_partial: bool = False  # it moves whole batches, or rows within a buffer that is smaller than the data
    seeds: tuple[int, ...] = ()  # for each shuffle that feeds the step: the first one that has the same seed

    @property
    def is_racy(self) -> bool:
        return self.means in (QUEUE, THREADS)
