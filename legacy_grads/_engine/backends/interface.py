"""What the engine and the backends hand each other."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from ..._keras.adapter import Adapter
from ..._keras.forward import ForwardPass
from ..._keras.fresh_call import FreshCall
from ..._keras.replicas import Replicas
from ..._tensorflow import graph_walk
from ..._tensorflow.core import is_symbolic, tf
from ..._values import nest
from ..._values.batch import Batch
from ..._values.framework_types import Tensor, Variable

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
    # Keras may take a cross-entropy from the logits, past the probabilities. For each source skipped that way:
    # the output that it equals. `corrections` builds, for each term, what restores those outputs' gradients.
    bypassed: dict[str, Any] = field(default_factory=dict)
    corrections: Callable[[], list[Any]] = list
    scale: Any = None
    probes: dict[str, Any] = field(default_factory=dict)  # other values to fetch
    with_values: bool = False  # whether to fetch the sources too


class Job:
    """A resolved request. Its `objective` runs once for each trace."""

    training: bool
    is_loss: bool
    reads_inputs: bool
    records_layers: bool
    variables: list[Variable]

    def outputs_with_compiled_loss(self, forward: ForwardPass) -> list[bool] | None:
        """Which outputs have a loss. None unless the target is the model's compiled loss."""
        raise NotImplementedError

    def objective(self, forward: ForwardPass, tensors: Batch, spec: Batch) -> Objective:
        raise NotImplementedError


class Layout(NamedTuple):
    keys: tuple[str, ...]
    per_row: frozenset[str]
    disconnected: dict[str, str]


class ChunkResult(NamedTuple):
    """One chunk's result: as tensors, and then as arrays."""

    terms: list[Term]
    gradients: list[dict[str, Any]]  # of each term, with respect to the sources that it depends on
    zeros: dict[str, Any]
    probes: dict[str, Any]
    values: dict[str, Any]  # of the sources, if they were asked for


Program = Callable[[Batch], "tuple[ChunkResult, Layout]"]


class ExportedGraph(NamedTuple):
    """A program's ops, with all that is needed to run them somewhere else."""

    feeds: list[Tensor]
    fetches: list[Any]
    fed: Callable[[list[Any]], list[Any]]  # from the program's values to those of `feeds`
    variables: list[tuple[Any, Any]]  # each one's handle or reference, and its value


class FlatProgram:
    """A program whose outcome always has one structure, so that it can run from a list of arrays to another."""

    seeds: Sequence[Any] = ()  # variables that it moves on, for the caller to put back

    def __init__(self, structure: ChunkResult, layout: Layout) -> None:
        self.structure = structure
        self.layout = layout

    def __call__(self, batch: Batch) -> tuple[ChunkResult, Layout]:
        return self.packed(self.run(nest.leaves(batch))), self.layout

    def packed(self, arrays: Sequence[Any]) -> ChunkResult:
        remaining = iter(arrays)
        return nest.map_leaves(lambda _: next(remaining), self.structure)

    def run(self, values: list[Any]) -> list[Any]:
        raise NotImplementedError

    def is_ready(self) -> bool:
        """Whether `run` would work as things are, without the model's mode and session being made current."""
        raise NotImplementedError

    def exported(self) -> ExportedGraph:
        raise NotImplementedError

    def over_rows(self, spec: Batch, jit_compile: bool) -> list[RowMapping]:
        """Ways to run this program of one row on each row of a batch, inside TensorFlow. The fastest is first."""
        raise NotImplementedError

    def on_replicas(self, replicas: Replicas) -> FlatProgram | None:
        """A program that runs this one on each local replica: their values, and their results, come in a row."""
        raise NotImplementedError


class RowMapping(NamedTuple):
    build: Callable[[], FlatProgram]
    rewrites_ops: bool


def objective_of_fresh_call(adapter: Adapter, job: Job, tensors: Batch, spec: Batch, watch: Watch) -> Objective:
    """The objective on a new call of the model."""
    for source in job.variables + (nest.flatten(tensors.x) if job.reads_inputs else []):
        watch(source)
    forward = FreshCall(adapter, tensors.x, job.training, record=job.records_layers, watch=watch)
    return job.objective(forward, tensors, spec)


def scaled(objective: Objective, value: Tensor) -> Any:
    return value if objective.scale is None else tf.cast(value, objective.scale.dtype) * objective.scale


def by_key(
    gradients_of: Callable[[Any, list[Any]], Sequence[Any]], target: Tensor, sources: Mapping[str, Any]
) -> dict[str, Any]:
    """Dense gradients with respect to the sources that the target depends on."""
    keys = [key for key, source in sources.items() if source.dtype.is_floating]
    found = gradients_of(target, [sources[key] for key in keys]) if keys else []
    return {key: tf.convert_to_tensor(gradient) for key, gradient in zip(keys, found) if gradient is not None}


def corrected(gradients: Mapping[str, Any], corrections: Mapping[str, Any], objective: Objective) -> dict[str, Any]:
    result = dict(gradients)
    for key, correction in corrections.items():
        correction = tf.cast(correction, objective.sources[key].dtype)
        result[key] = result[key] + correction if key in result else correction
    return result


def collect(objective: Objective, gradients: list[dict[str, Any]]) -> tuple[ChunkResult, Layout]:
    sources, values = objective.sources, [term.value for term in objective.terms]
    missing = [key for key in sources if not any(key in found for found in gradients)]
    zeros = {key: _zeros_like(sources[key]) for key in missing}
    per_row = frozenset(key for key, source in sources.items() if not isinstance(source, tf.Variable))
    layout = Layout(tuple(sources), per_row, {key: _reason(sources[key], values) for key in missing})
    read = {key: tf.identity(source) for key, source in sources.items() if objective.with_values}
    return ChunkResult(objective.terms, gradients, zeros, objective.probes, read), layout


def _zeros_like(source: Tensor) -> Any:
    return tf.zeros(tf.shape(source), source.dtype.base_dtype if source.dtype.is_floating else tf.float32)


def _reason(source: Tensor, targets: Sequence[Any]) -> str:
    if not source.dtype.is_floating:
        return f"it holds {source.dtype.base_dtype.name} values, such as integer ids, which have no gradient"
    tensor = graph_walk.stand_in(source, targets[0].graph) if is_symbolic(targets[0]) else None
    if tensor is not None:
        return graph_walk.why_disconnected(tensor, targets)
    if is_symbolic(targets[0]):
        return graph_walk.ANOTHER_BRANCH
    return "it is on another branch, or a stop_gradient, an argmax or integer ids lie between it and the target"
