"""Models built under a `tf.distribute` strategy.

Such a model is traced as if on one device, over the first replica's variables, since Keras scales its losses inside
a strategy. The strategy then runs that program on each replica, over the replica's own variables.
"""

from __future__ import annotations

import contextlib
import itertools
from typing import Any, Callable, Iterator, Sequence

import numpy as np

from .._tensorflow.core import (
    copies_of,
    internal,
    is_distributed,
    release,
    tf,
    variable_checks_lifted,
    without_autocast,
)
from .._values import codec
from .._values.framework_types import Model, Variable
from ..errors import DataError, ModelError

PATIENCE = 600  # the seconds that a worker waits for the others


class Replicas:
    def __init__(self, strategy: Any, variables: Sequence[Variable]) -> None:
        self._strategy = strategy
        self._variables = variables
        self.count: int = strategy.num_replicas_in_sync
        self.local_count = len(strategy.extended.worker_devices)
        self.workers = self.count // self.local_count
        self.worker: int = strategy.extended._id_in_cluster if self.workers > 1 else 0

    @classmethod
    def holding(cls, variables: Sequence[Variable]) -> Replicas | None:
        """The replicas that hold these variables. None unless the variables are mirrored on several replicas."""
        mirrored = [each for each in map(without_autocast, variables) if is_distributed(each)]
        if not mirrored or mirrored[0].distribute_strategy.num_replicas_in_sync == 1:
            return None
        return cls(mirrored[0].distribute_strategy, mirrored)

    def on_each(
        self, step: Callable[[int, dict[int, Any]], list[Any]], *, shares_statistics: bool = False
    ) -> list[Any]:
        """Builds `step` for each local replica, and joins the lists of tensors that it returns.

        It gets the replica's number, and the replica's variable handles by the id of the first replica's. With
        `shares_statistics`, those are left out, for a graph that reads their mean over the replicas.
        """
        numbers, results = itertools.count(), []

        def replica() -> None:
            number = next(numbers)  # the replicas are built in turn
            copies = [copies_of(each) for each in self._variables if each.trainable or not shares_statistics]
            results.extend(step(number, {id(copy[0].handle): copy[number].handle for copy in copies}))

        (getattr(self._strategy, "run", None) or self._strategy.experimental_run_v2)(replica)
        return results

    def all_copies(self, variables: Sequence[Variable]) -> list[Any]:
        """For variables of the first replica, those of every local one."""
        by_first = {id(copies[0]): copies for copies in map(copies_of, self._variables)}
        return [copy for variable in variables for copy in by_first.get(id(variable), [variable])]

    def first_alone(self) -> contextlib.AbstractContextManager[Any]:
        """Inside, each variable reads and writes its first copy, and no other."""
        first = 0 if release(tf.__version__) >= (2, 1) else copies_of(self._variables[0])[0].device
        return internal("distribute.distribute_lib").UpdateContext(first)

    @contextlib.contextmanager
    def statistics_pooled(self) -> Iterator[None]:
        """Training leaves each replica with moving statistics of its own. Inside, all have those of `get_weights`.

        That is their mean in Keras 2, and the first replica's in Keras 3.
        """
        held = [variable for variable in self._variables if not variable.trainable and variable.dtype.is_floating]
        held = [each for each in held if each.aggregation != tf.VariableAggregation.SUM]  # not those of metrics
        with scope_of(self._strategy):
            values = [tf.convert_to_tensor(variable.read_value()).numpy() for variable in held]
        if values and self.workers > 1:
            values = codec.from_bytes(self.exchanged(codec.to_bytes(list(map(np.asarray, values))))[0])
        saved = [(copy, copy.read_value(), value) for each, value in zip(held, values) for copy in copies_of(each)]
        try:
            for copy, _, value in saved:
                copy.assign(value)
            yield
        finally:
            for copy, own, _ in saved:
                copy.assign(own)

    def require_alike(self, *call: object) -> None:
        """Raises on every worker unless all are at a call that these plain values describe."""
        if self.workers > 1 and len(set(self.exchanged(repr(call).encode()))) > 1:
            raise DataError(
                "The workers' calls differ in their arguments, or in their numbers of rows or batches. Make the same "
                "call on each, with the same rows: it shares them out."
            )

    def exchanged(self, message: bytes) -> list[bytes]:
        """Every worker's message. All workers must call it together."""
        sizes = np.zeros(self.workers, np.int64)
        sizes[self.worker] = len(message)
        sizes = self._summed(sizes)
        words = np.zeros((self.workers, -(-int(sizes.max()) // 8)), np.int64)
        words[self.worker].view(np.uint8)[: len(message)] = np.frombuffer(message, np.uint8)
        return [row.tobytes()[:size] for row, size in zip(self._summed(words), sizes)]

    def _summed(self, array: Any) -> Any:
        """Over the workers. TensorFlow has `gather` only from 2.4 on, but a sum with zeros does the same."""
        numbers = itertools.count()
        run = getattr(self._strategy, "run", None) or self._strategy.experimental_run_v2
        with scope_of(self._strategy):
            parts = run(lambda: tf.identity(np.zeros_like(array) if next(numbers) else array))
            if release(tf.__version__) < (2, 4):  # which cannot stop waiting
                return self._strategy.reduce(tf.distribute.ReduceOp.SUM, parts, axis=None).numpy()
            options = tf.distribute.experimental.CommunicationOptions(timeout_seconds=PATIENCE)
            try:
                total = self._strategy.extended.reduce_to(tf.distribute.ReduceOp.SUM, parts, "/device:CPU:0", options)
                return self._strategy.experimental_local_results(total)[0].numpy()
            except tf.errors.DeadlineExceededError as error:
                raise ModelError(
                    f"Another worker has not joined this call in {PATIENCE} seconds. Make the call, or add the "
                    "GradientLogger, on every worker, and look for an error in the other workers' logs."
                ) from error


def strategy_of(model: Model) -> Any:
    """The strategy that the model was made under; None for the default one."""
    return vars(model).get("_distribute_strategy") or vars(model).get("_distribution_strategy")


def scope_of(strategy: Any) -> contextlib.AbstractContextManager[Any]:
    is_needed = strategy is not None and strategy is not tf.distribute.get_strategy()
    return strategy.scope() if is_needed and not tf.distribute.has_strategy() else contextlib.nullcontext()


@contextlib.contextmanager
def scope_left() -> Iterator[None]:
    """Steps out of the caller's `strategy.scope()`, which is also where `fit` runs its callbacks."""
    if not tf.distribute.has_strategy():
        yield
        return
    stack = tf.compat.v1.get_default_graph()._distribution_strategy_stack
    entries, stack[:] = list(stack), []
    try:
        with variable_checks_lifted():
            yield
    finally:
        stack[:] = entries


def current_replica() -> int:
    """Among those of this worker; 0 outside a strategy."""
    context = tf.distribute.get_replica_context()
    if context is None:
        return 0
    number = vars(context).get("_replica_id", vars(context).get("_replica_id_in_sync_group"))
    return int(tf.get_static_value(number)) if tf.is_tensor(number) else number
