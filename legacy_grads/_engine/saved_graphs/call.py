"""One gradient call on a saved graph."""

from __future__ import annotations

import re
from typing import Any, Mapping, NamedTuple

import numpy as np

from ..._keras import sessions, state
from ..._keras.adapter import runtime_of
from ..._keras.families import default_family
from ..._keras.logits import logits_of
from ..._tensorflow import graph_walk
from ..._tensorflow.core import graph_store, tf
from ..._tensorflow.saved_graph import SavedGraph, name_of
from ..._values import sparse
from ..._values.framework_types import Data
from ..._values.gradients import Gradients
from ..._values.names import listed
from ..._values.runtime import Runtime
from ..._values.selectors import Output
from ...errors import DataError, ModelError, RequestError
from .. import raw, saturation
from ..accumulate import Accumulator, unscaled
from ..backends.interface import ChunkResult, Objective, Term
from ..backends.runner import Runner
from ..gradient_call import raw_batches
from ..output_target import terms_and_probes, total_of
from ..request import DataArguments, Request
from ..results import SOFTMAX_NOTE, failures_explained, finished
from . import feeds, targets

NO_FLAG_NOTE = "The graph has no training flag, so it ran as it was saved."


class FedTarget(NamedTuple):
    """A target, with the values of the placeholders that it depends on."""

    target: Any
    values: dict[str, Any]
    flags: dict[str, Any]  # the training flags that the data sets itself


def resolved(saved: SavedGraph, request: Request, x: Data, y: Data) -> FedTarget:
    named, unnamed = feeds.sorted_out(saved, x, y)
    flags = {flag.op.name: named.pop(flag.op.name) for flag in saved.training_flags if flag.op.name in named}
    has_labels = y is not None or (isinstance(x, Mapping) and "y" in x)
    target = targets.target_of(saved, request.of, len(named) + len(unnamed), has_labels)
    inner = [
        targets.tensor_named(saved, each.tensor) for each in request.sources if isinstance(each, Output) and each.tensor
    ]
    labels = len(feeds.sorted_out(saved, None, y)[1]) + (
        isinstance(x, Mapping) and "y" in x and "y" not in feeds.names_of(saved)
    )
    values = feeds.assigned(saved, targets.inputs_behind(saved, [target, *inner]), named, unnamed, labels)
    return FedTarget(target, values, flags)


def as_shared(saved: SavedGraph, request: Request, x: Data, y: Data, weights: Data) -> tuple[Any, Any, Any]:
    """A batch in a form that another graph, or a rewrite in Keras, can take: dense, and with the labels apart."""
    target, values, flags = resolved(saved, request, x, y)
    values = {name: feeds.as_dense(value) for name, value in values.items()}
    labels = [name for name in values if values[name].ndim and feeds.is_only_compared(saved, saved.inputs[name])]
    y = values.pop(labels[0]) if target.shape.ndims == 0 and len(labels) == 1 and len(values) > 1 else None
    values.update((name, np.asarray(flag)) for name, flag in flags.items())
    return next(iter(values.values())) if len(values) == 1 else values, y, weights


def take_gradients(
    saved: SavedGraph, request: Request, data: DataArguments, run: raw.Run = Runner.__call__
) -> Gradients:
    _require_supported(saved, request, data)
    with raw_batches(data) as batches, failures_explained("The graph"):
        graph_pass = None
        for x, y, weights in batches:
            if weights is not None:
                raise RequestError("A graph's loss is as it was saved, so it takes no sample weights. Leave them out.")
            with state.ONE_AT_A_TIME, saved.session.graph.as_default(), saved.session.as_default():
                found = resolved(saved, request, x, y)
                graph_pass = graph_pass or _GraphPass(saved, request, found, run)
                chunks = feeds.chunks(found.values, saved.inputs, data.batch_size)
                for chunk in chunks[: data.steps] if x is data.x else chunks:
                    graph_pass.add(chunk, found.flags)
        assert graph_pass is not None
        return graph_pass.result()


def runtime() -> Runtime:
    return runtime_of("graph", default_family())


def _require_supported(saved: SavedGraph, request: Request, data: DataArguments) -> None:
    if sessions.is_closed(saved.session):
        raise ModelError("The graph's session is closed, and its variables are gone. Load it again.")
    if request.loss is not None:
        raise RequestError(
            "A Keras loss cannot be added to a TF 1 graph. Leave `loss` out: given labels, its own loss is used, "
            "or name it with --of tensor:NAME. In Python, `of` may also be a function of the output."
        )
    asked = {
        "class_weight": data.class_weight is not None,
        "per_example": request.per_example,
        "jit_compile": request.jit_compile,
        "backend": request.backend == "tape",
    }
    for name in (name for name, is_asked in asked.items() if is_asked):
        raise RequestError(f"`{name}` is for a Keras model, and this is a graph. Leave it out.")


class _GraphPass:
    def __init__(self, saved: SavedGraph, request: Request, first: FedTarget, run: raw.Run) -> None:
        self._saved, self._request, self._run = saved, request, run
        self._target, self._names = first.target, list(first.values)
        self._sources = targets.sources_of(saved, request.sources, first.target, first.values)
        self._ops = graph_walk.ancestors(
            [first.target, *(source for source in self._sources.values() if isinstance(source, tf.Tensor))]
        )
        self._flags = [flag for flag in saved.training_flags if flag.op in self._ops]
        self._accumulator = Accumulator()
        self._rows = 0
        self._is_softmax = True
        self._saturated: list[np.ndarray] = []
        unset = [name for name in saved.unset if saved.weights[name].op in self._ops]
        if unset:
            raise ModelError(
                f"The checkpoint has no values for {listed(unset)}. Name one that was saved with all variables."
            )
        store = graph_store(saved.session.graph)
        if "index" not in store:
            store["index"] = tf.compat.v1.placeholder(tf.int32, [None], "legacy_grads/index")
        self._index = store["index"]
        if first.target.shape.ndims == 0 and request.index not in (None, 0):
            raise RequestError(f"{name_of(first.target)!r} is a single number, so it has no index. Leave that out.")
        self._has_index = request.index is not None and first.target.shape.ndims != 0

    def add(self, values: Mapping[str, Any], flags: Mapping[str, Any]) -> None:
        if list(values) != self._names:
            raise DataError("The batches differ in what they hold. Give every batch the same inputs.")
        rows, index = feeds.rows_of(values), self._request.index
        fed = [pair for name, value in values.items() for pair in raw.feeds_for(self._saved.inputs[name], value)]
        fed += [(flag, bool(flags.get(flag.op.name, self._request.training))) for flag in self._flags]
        if self._has_index:
            index = np.array([index] if isinstance(index, int) else index[self._rows : self._rows + rows])
            if isinstance(self._request.index, tuple) and len(index) < rows:
                raise self._index_count_error()
            fed.append((self._index, index))
        of = self._request.of
        # A function may read anything, so its ops are built anew.
        asked = self if callable(of) else (self._has_index, getattr(of, "logits", False), self._request.with_values)
        program = raw.program_in_graph(
            [self._target], self._sources, [tensor for tensor, _ in fed], self._objective, asked
        )
        outcome, layout = program.outcome(self._run, [value for _, value in fed])
        self._check(outcome, index)
        self._accumulator.add(unscaled(_with_dense_rows(outcome, values)), layout)
        self._rows += rows
        if self._accumulator.chunks > 1 and self._target.shape.ndims == 0:
            raise RequestError(
                f"{name_of(self._target)!r} is one number for a batch, and the graph does not say whether that is a "
                "mean or a sum. Pass the rows of one batch, without batch_size."
            )

    def _objective(self) -> Objective:
        of, tensor = self._request.of, self._target
        if callable(of):
            terms = [Term(total_of(of(tensor), "The function given as `of`"))]
            return Objective(terms, self._sources, with_values=self._request.with_values)
        if isinstance(of, Output) and of.logits:
            tensor = logits_of(tensor, list)
        if self._has_index and tensor.shape.ndims == 1 and tensor.shape.is_fully_defined():
            tensor = tensor[None]  # the scores of one row
        terms, probes = terms_and_probes({name_of(self._target): tensor}, self._index if self._has_index else None)
        return Objective(terms, self._sources, probes=probes, with_values=self._request.with_values)

    def _check(self, outcome: ChunkResult, index: Any) -> None:
        self._is_softmax &= bool(outcome.probes.get("is_softmax", False))
        self._saturated.append(np.ravel(outcome.probes.get("saturated", ())))
        if "width" in outcome.probes:
            width = int(outcome.probes["width"])
            for each in index[(index >= width) | (index < -width)][:1]:
                raise RequestError(
                    f"The index {each} is out of range: the target has {width} classes. Use 0 to {width - 1}."
                )

    def _index_count_error(self) -> DataError:
        return DataError(f"The target has {len(self._request.index)} indices. Pass one int, or one for each row.")

    def result(self) -> Gradients:
        if isinstance(self._request.index, tuple) and len(self._request.index) != self._rows:
            raise self._index_count_error()
        result, has_batch_statistics = self._accumulator.result(), self._takes_batch_statistics()
        notes = [SOFTMAX_NOTE] if self._is_softmax else saturation.notes(np.concatenate(self._saturated), *result[1:])
        if self._request.training and not self._flags:
            notes.append(NO_FLAG_NOTE)
        if self._accumulator.chunks > 1 and has_batch_statistics:
            notes.append(
                f"The result is the sum over {self._accumulator.chunks} batches. It may differ from that of one "
                "batch, because batch normalisation may couple the rows."
            )
        what = f"tensor {name_of(self._target)}"
        if self._has_index and isinstance(self._request.index, int):  # `scores:0` may have been meant as a name
            what += f"[..., {self._request.index}]"
        found = finished(result, runtime(), what, notes, None, self._accumulator.source_values())
        if has_batch_statistics and not self._request.training:  # nothing was asked that it failed to do, so no warning
            found.notes += (NO_FLAG_NOTE,)
        return found

    def _takes_batch_statistics(self) -> bool:
        if self._flags and not self._request.training:
            return False
        fused = (op for op in self._ops if op.type.startswith("FusedBatchNorm"))
        moments = (op for op in self._ops if re.search(r"batch_?norm.*/moments/", op.name, re.I))
        return any(op.get_attr("is_training") for op in fused) or any(moments)


def _with_dense_rows(outcome: ChunkResult, values: Mapping[str, Any]) -> ChunkResult:
    """A sparse input has a gradient at its stored entries."""

    def spread(found: Mapping[str, Any]) -> dict[str, Any]:
        return {
            key: values[key].dense(each) if sparse.is_sparse(values.get(key)) else each for key, each in found.items()
        }

    return outcome._replace(
        gradients=list(map(spread, outcome.gradients)), zeros=spread(outcome.zeros), values=spread(outcome.values)
    )
