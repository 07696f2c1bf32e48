"""Models whose inputs and labels are the tensors of a dataset's iterator, as in a graph of TF 1."""

from __future__ import annotations

from typing import Any, Iterator, Sequence

from .._backend.variables import placeholder
from .._values import nest
from .._values.framework_types import Dataset
from ..errors import RequestError

_SOURCE = "_legacy_grads_iterator"


class _OneShotIterator:
    def __init__(self, dataset: Dataset) -> None:
        self.batches = iter(dataset)
        self._specs = dataset.element_spec

    def get_next(self) -> Any:
        tensors = nest.map_leaves(lambda spec: placeholder(spec.shape, dtype=spec.dtype), self._specs)
        for position, tensor in enumerate(nest.flatten(tensors)):
            setattr(tensor, _SOURCE, (self, position))
        return tensors


def one_shot_iterator(dataset: Dataset) -> Any:
    """`dataset.make_one_shot_iterator()`, for a model that reads its data from tensors.

    Args:
        dataset: a `tf.data.Dataset`.

    Returns:
        An iterator. The tensors of its `get_next()` serve `Input(tensor=...)` and `target_tensors`, and then `fit`
        and `evaluate` need no data.

    Examples:
        >>> rows, labels = pinned.one_shot_iterator(tf.data.Dataset.from_tensors((x, y)).repeat()).get_next()
        >>> fed = keras.Input(tensor=rows)
        >>> reader = keras.Model(fed, model(fed))
        >>> pinned.compile(reader, "sgd", "mse", target_tensors=[labels])
        >>> float(reader.evaluate(steps=1, verbose=0))
        4.0
    """
    return _OneShotIterator(dataset)


def drawn_for(inputs: Sequence[Any], targets: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    if not all(hasattr(each, _SOURCE) for each in (*inputs, *targets)) or not inputs:
        raise RequestError("Give x. Only the tensors of pinned.one_shot_iterator feed a model by themselves.")
    sources = [[getattr(each, _SOURCE) for each in part] for part in (inputs, targets)]
    iterators = list(dict.fromkeys(iterator for part in sources for iterator, _ in part))

    def arranged(*batches: Any) -> tuple[Any, Any]:
        drawn = dict(zip(iterators, map(nest.flatten, batches)))
        x, y = ([drawn[iterator][position] for iterator, position in part] for part in sources)
        return x, y or None

    return map(arranged, *(each.batches for each in iterators))
