"""Takes one gradient of a model, for `parity` on a model spec. It leaves no trace on the model."""

from __future__ import annotations

from typing import Any, Callable, Iterator, Mapping

import keras
import numpy as np

from ..._compare.records.models import Trace
from ..._engine import gradient_call, sources
from ..._engine.arrays import Shaper, chunk_of, rows_of
from ..._engine.class_weights import with_class_weights
from ..._engine.loss_target import LossTarget
from ..._engine.request import DataArguments, Request
from ..._engine.results import SOFTMAX_NOTE, failures_explained
from ..._keras.adapter import Adapter
from ..._keras.layer_facts import coarsest_precision, may_depend_on_training, what_couples_rows
from ..._values import nest
from ..._values.batch import Batch
from ..._values.framework_types import Tensor
from ..._values.gradients import Gradients
from ..._values.selectors import Output
from ...errors import RequestError
from . import devices
from .forward import Pass
from .trace import Tracer


def gradients_of(adapter: Adapter, arguments: Mapping[str, Any], entries_per_row: int) -> tuple[Gradients, Trace]:
    """`arguments` are those of `lg.gradients`. With no `entries_per_row` the trace is empty."""
    request, data = Request.of_arguments(arguments), DataArguments.of_arguments(arguments)
    if request.per_example or request.with_values or (callable(request.of) and not isinstance(request.of, Output)):
        raise RequestError(
            f"On {devices.framework()}, per_example, with_values and a function as `of` cannot be compared. "
            "Leave them out."
        )
    tracer, is_loss, is_softmax = Tracer(adapter, entries_per_row), False, True
    found: list[tuple[int, float, dict[str, np.ndarray], set[str]]] = []
    with failures_explained("The model"):
        for batch, spec, target in _batches(adapter, request, data):
            is_loss = target is not None
            one = Pass(
                adapter, request, target, batch, _index(request, sum(rows for rows, *_ in found), rows_of(batch))
            )
            asked = sources.resolve(adapter, request.sources, batch.x)
            value, gradients = one.differentiated(asked, _differentiate(adapter), traces=bool(entries_per_row))
            found.append((rows_of(batch), value, gradients, one.per_row))
            is_softmax &= not is_loss and request.index is None and any(map(_sums_to_one, one.chosen))
            tracer.add(one, target, spec)
    rows = sum(count for count, *_ in found)
    is_mean = target is not None and not target.is_summed()
    shares = [count / rows if is_mean else 1.0 for count, *_ in found]
    parts = {key: [share * each[2][key] for share, each in zip(shares, found)] for key in found[0][2]}
    whole = Gradients(
        {key: np.concatenate(each) if key in found[0][3] else np.asarray(sum(each)) for key, each in parts.items()},
        target=sum(share * value for share, (_, value, *_) in zip(shares, found)),
        runtime=adapter.runtime(),
        notes=[SOFTMAX_NOTE] if is_softmax else [],
        training=request.training if may_depend_on_training(adapter.tree) else None,
        _of="loss" if is_loss else "output",
        _precision=coarsest_precision(adapter.tree),
    )
    return whole, tracer.trace(shares)


def _batches(
    adapter: Adapter, request: Request, data: DataArguments
) -> Iterator[tuple[Batch, Batch, LossTarget | None]]:
    """Each with its spec and its loss. Rows that do not affect each other count as one batch, as on TensorFlow."""
    shaper = Shaper(adapter)
    with gradient_call.raw_batches(data) as raw:
        given = list(raw)
    has_labels = given[0][1] is not None
    target = LossTarget(adapter, request.loss, has_labels) if request.is_loss(has_labels) else None
    batches = [shaper.batch(*(each if target else each[:1])) for each in given]
    batches = [with_class_weights(batch, data.class_weight, adapter) for batch in batches]
    spec, size = shaper.spec(batches[0]), shaper.fixed_rows() or data.batch_size
    chunks = []
    for batch in batches:
        rows = (
            rows_of(batch)
            if data.steps is None or len(given) > 1
            else min(rows_of(batch), data.steps * (size or 2**62))
        )
        chunks += [chunk_of(batch, spec, at, min(at + (size or rows), rows)) for at in range(0, rows, size or rows)]
    is_coupled = what_couples_rows(adapter.tree, training=request.training) or (target and target.what_couples_rows())
    shapes = {tuple(leaf.shape[1:] for leaf in nest.leaves(chunk)) for chunk in chunks}
    if not is_coupled and len(shapes) == 1:
        columns = zip(*map(nest.flatten, chunks))
        chunks = [nest.pack(chunks[0], [None if each[0] is None else np.concatenate(each) for each in columns])]
    return ((chunk, spec, target) for chunk in chunks)


def _index(request: Request, first_row: int, rows: int) -> Any:
    index = request.index
    return index if index is None else np.full(rows, index) if isinstance(index, int) else index[first_row:][:rows]


def _sums_to_one(output: np.ndarray) -> bool:
    return output.ndim > 1 and output.shape[-1] > 1 and output.min() >= 0 and np.allclose(output.sum(-1), 1, atol=1e-5)


def _differentiate(adapter: Adapter) -> Callable[..., tuple[Tensor, Any, dict[str, Tensor]]]:
    """Gives a function of `f` and its sources: the value of `f`, its other results, and the gradients."""

    def on_jax(function: Callable[..., Any], given: dict[str, Tensor], is_rehearsal: bool) -> Any:
        import jax

        if is_rehearsal:
            return (*jax.eval_shape(function, given), {})
        both = jax.value_and_grad(function, has_aux=True)
        is_compiled = adapter.model.jit_compile and not getattr(adapter.model, "run_eagerly", False)
        (value, others), gradients = (jax.jit(both) if is_compiled else both)(given)
        return value, others, gradients

    def on_torch(function: Callable[..., Any], given: dict[str, Tensor], is_rehearsal: bool) -> Any:
        import torch

        with torch.set_grad_enabled(not is_rehearsal):
            leaves = {key: tensor.detach().requires_grad_() for key, tensor in given.items()}
            value, others = function(leaves)
        found = torch.autograd.grad(value, list(leaves.values()), materialize_grads=True) if not is_rehearsal else ()
        return value, others, dict(zip(leaves, found))

    return on_jax if keras.backend.backend() == "jax" else on_torch
