"""What the engine and the backends hand each other."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, NamedTuple, Sequence

from .._compat import graph_walk
from .._compat.adapter import Adapter
from .._compat.forward import Call, Forward
from .._compat.tensorflow import is_symbolic, tf
from .._values import nest
from .._values.batch import Batch

Watch = Callable[[Any], None]


class Term(NamedTuple):
    """One addend of the target, with what is needed to join it across chunks."""

    value: Any
    count: Any = None  # how many items it is the mean of; None for a sum
    shares: Sequence[Any] = ()  # fractions of those items that it is also divided by


@dataclass
class Objective:
    terms: list[Term]
    sources: dict[str, Any]  # variables and tensors
    # The same terms built another way, for the sources that Keras's cross-entropy skips.
    detour: list[Term] = field(default_factory=list)
    detoured: frozenset[str] = frozenset()
    scale: Any = None
    probes: dict[str, Any] = field(default_factory=dict)  # other values to fetch


class Job:
    """A resolved request. Its `objective` runs once for each trace."""

    training: bool
    is_loss: bool
    reads_inputs: bool
    records_layers: bool
    variables: list[Any]

    def outputs_with_compiled_loss(self, forward: Forward) -> list[bool] | None:
        """None unless the target is the model's compiled loss."""
        raise NotImplementedError

    def objective(self, forward: Forward, tensors: Batch, spec: Batch) -> Objective:
        raise NotImplementedError


class Layout(NamedTuple):
    keys: tuple[str, ...]
    per_row: frozenset[str]
    disconnected: dict[str, str]


class Outcome(NamedTuple):
    """One chunk's result: as tensors, and then as arrays."""

    terms: list[Term]
    gradients: list[dict[str, Any]]  # of each term, by the sources that it depends on
    zeros: dict[str, Any]
    probes: dict[str, Any]


Program = Callable[[Batch], "tuple[Outcome, Layout]"]


def called(adapter: Adapter, job: Job, tensors: Batch, spec: Batch, watch: Watch) -> Objective:
    """The objective on a new call of the model."""
    for source in job.variables + (nest.flatten(tensors.x) if job.reads_inputs else []):
        watch(source)
    forward = Call(adapter, tensors.x, job.training, record=job.records_layers, watch=watch)
    return job.objective(forward, tensors, spec)


def scaled(objective: Objective, terms: Sequence[Term]) -> list[Any]:
    if objective.scale is None:
        return [term.value for term in terms]
    return [tf.cast(term.value, objective.scale.dtype) * objective.scale for term in terms]


def collect(
    objective: Objective,
    values: Sequence[Any],
    detour_values: Sequence[Any],
    gradients_of: Callable[[Any, list[Any]], Sequence[Any]],
) -> tuple[Outcome, Layout]:
    sources = objective.sources
    floating = [key for key, source in sources.items() if source.dtype.is_floating]
    gradients: list[dict[str, Any]] = [{} for _ in values]
    for targets, detoured in ((values, False), (detour_values, True)):
        keys = [key for key in floating if (key in objective.detoured) == detoured]
        for target, found in zip(targets if keys else (), gradients):
            pairs = zip(keys, gradients_of(target, [sources[key] for key in keys]))
            found.update((key, tf.convert_to_tensor(gradient)) for key, gradient in pairs if gradient is not None)
    missing = [key for key in sources if not any(key in found for found in gradients)]
    zeros = {key: _zeros_like(sources[key]) for key in missing}
    per_row = frozenset(key for key, source in sources.items() if not isinstance(source, tf.Variable))
    layout = Layout(tuple(sources), per_row, {key: _reason(sources[key], values) for key in missing})
    return Outcome(objective.terms, gradients, zeros, objective.probes), layout


def _zeros_like(source: Any) -> Any:
    return tf.zeros(tf.shape(source), source.dtype.base_dtype if source.dtype.is_floating else tf.float32)


def _reason(source: Any, targets: Sequence[Any]) -> str:
    if not source.dtype.is_floating:
        return f"it holds {source.dtype.base_dtype.name} values, such as integer ids, which have no gradient"
    tensor = graph_walk.stand_in(source, targets[0].graph) if is_symbolic(targets[0]) else None
    if tensor is not None:
        return graph_walk.why_disconnected(tensor, targets)
    if is_symbolic(targets[0]):
        return graph_walk.ANOTHER_BRANCH
    return "it is on another branch, or a stop_gradient, an argmax or integer ids lie between it and the target"
