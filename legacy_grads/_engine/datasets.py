"""Reads a `tf.data.Dataset` in either mode."""

from __future__ import annotations

import sys
from typing import Any, Iterator

from .._tensorflow.core import entered, graph_of, graph_store, internal, tf
from .._values.framework_types import Dataset, Graph, Session, Tensors
from ..errors import DataError

INFINITE = -1


def is_dataset(value: object) -> bool:
    return "tensorflow" in sys.modules and isinstance(value, internal("data.ops.dataset_ops").DatasetV2)


def cardinality(dataset: Dataset) -> int:
    """The number of batches; INFINITE, or another negative number if it is not known."""
    if graph_of(dataset._variant_tensor) is None:
        with entered(None):
            return int(tf.data.experimental.cardinality(dataset))
    return _reader(dataset).cardinality


def iterate(dataset: Dataset) -> Iterator[Any]:
    if graph_of(dataset._variant_tensor) is not None:
        yield from _reader(dataset).batches()
        return
    with entered(None):
        iterator = iter(dataset)
    while True:
        with entered(None):
            item = next(iterator, None)
        if item is None:
            return
        yield item


def _reader(dataset: Dataset) -> _GraphReader:
    handle = dataset._variant_tensor
    readers = graph_store(handle.graph).setdefault("datasets", {})
    if handle.name not in readers:
        readers[handle.name] = _GraphReader(dataset, handle.graph)
    return readers[handle.name]


class _GraphReader:
    """Has a session of its own: the model's must not run before the gradient is built."""

    def __init__(self, dataset: Dataset, graph: Graph) -> None:
        self._graph = graph
        with graph.as_default():
            self._iterator = tf.compat.v1.data.make_initializable_iterator(dataset)
            self._next = self._iterator.get_next()
            self._tables = tf.compat.v1.tables_initializer()
            count = tf.data.experimental.cardinality(dataset)
        with tf.compat.v1.Session(graph=graph) as session:
            self.cardinality = int(self._run(session, count))

    def batches(self) -> Iterator[Any]:
        session = tf.compat.v1.Session(graph=self._graph)
        try:
            self._run(session, self._tables)
            self._run(session, self._iterator.initializer)
            while True:
                yield self._run(session, self._next)
        except tf.errors.OutOfRangeError:
            return
        finally:
            session.close()

    @staticmethod
    def _run(session: Session, fetches: Tensors) -> Any:
        try:
            return session.run(fetches)
        except (tf.errors.InvalidArgumentError, tf.errors.FailedPreconditionError) as error:
            raise DataError(
                f"The dataset cannot be read on its own: {error.message.splitlines()[0]} "
                "If it needs placeholders or variables, pass its batches through a generator."
            ) from error
