"""Takes a step's pass again off the tape: from other weights, and with some of its calls changed."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from ..._compare.records.operations import OperationTrace, Summary, TracedOperation
from ..._compare.records.steps import Draw, Weight
from ..._values.framework_types import Function
from ..inquiry import Trial
from . import channels
from .derivations import Derived, Target, penalty
from .noise import Noise
from .tape import Node, Result, mapped, nodes_behind, tensors_in, writes_first
from .tensors import Tensors, array_of

_SUMS = ("add", "sub", "__radd__", "__rsub__")
_LINEAR = ("mul", "div", "neg", "__rmul__", "mean", "sum", "squeeze")
_MOST_TERMS = 8


class Edit(NamedTuple):
    """What a trial changes."""

    calls: Mapping[Node, Function] = {}
    tensors: Mapping[int, Tensor] = {}  # by the id of the constant or the weight that each replaces
    layouts: Mapping[str, int] = {}  # as in `Plan.noise`


class Replay:
    def __init__(self, derived: Derived, tensors: Tensors, noise: Noise, old_draws: Sequence[Draw]) -> None:
        self.nodes = nodes_behind(each.result for each in derived.targets)
        self._derived = derived
        self._tensors = tensors
        self._noise = noise
        taken = {part.seed for node in self.nodes for each in node.draws if each.is_shared for part in each.parts}
        self._spare = [draw for draw in old_draws if draw.is_in_step and draw.seed not in taken]
        self._terms = [(target, _terms_of(target.result)) for target in derived.targets]

    def weights(self) -> dict[str, Weight]:
        """Those of this pass, with the uses that the whole of it shows."""
        tensors = self._tensors
        for product, images in filter(None, map(channels.unflattened_for, filter(_takes_images, self.nodes))):
            kernels = (each for result in product.inputs for each in result.node.weights if each.ndim == 2)
            tensors.columns.update((str(tensors.key_of(each)), images) for each in kernels)
        found: dict[str, Weight] = {}
        for node in (each for each in self.nodes if not each.weights and any(it.node.weights for it in each.inputs)):
            found.update((each.key, each) for each in tensors.describe(node, tensors.live.keys() - found.keys()))
        keys = (tensors.key_of(node.weights[0]) for node in self.nodes if node.function is None)
        return {**found, **{key: tensors.described[key] for key in keys if key and key not in found}}

    def term_lines(self) -> list[str]:
        lines = [term[0].node.line for _, terms in self._terms for term in terms]
        return [*lines, *lines[-1:]]  # the last is an optimizer's weight decay

    def take(self, values: Mapping[str, ndarray], trials: Sequence[Trial] = ()) -> list[dict[str, ndarray]]:
        """The gradients of each term of the loss. There are none if the trials do not fit the pass."""
        found = []
        with self._quietly(), contextlib.suppress(RuntimeError, ValueError, IndexError):
            outputs, leaves = self._run(self.nodes, values, [trial.change for trial in trials])
            for target, terms in self._terms:
                sources = {key: leaves[key] for key in target.keys if key in leaves}
                for term in terms:
                    parts = [outputs[each.node][each.at] for each in term]
                    seeds = _gradients(_total(target, outputs), parts)
                    pairs = [(part, seed) for part, seed in zip(parts, seeds) if seed is not None]
                    slopes = _gradients(
                        [part for part, _ in pairs], list(sources.values()), [seed for _, seed in pairs]
                    )
                    found.append({key: array_of(each) for key, each in zip(sources, slopes) if each is not None})
            return [*found, {key: decay * values[key] for key, decay in self._derived.decays.items()}]
        return []

    def penalty(self, values: dict[str, ndarray]) -> float:
        """What the loss adds for the weights alone."""
        total = penalty(self._derived.decays, values)
        with self._quietly():
            for target, terms in self._terms:
                for parts in (each for each in terms if each[0].node.weights):
                    outputs, _ = self._run(nodes_behind(parts), values, ())
                    total += sum(
                        _weight_of(part, target.result) * float(outputs[part.node][part.at].sum()) for part in parts
                    )
        return total

    def trace(self, values: Mapping[str, ndarray]) -> OperationTrace:
        with self._quietly():
            outputs, _ = self._run(self.nodes, values, (), keeps_values=True)
            results = [Result(node) for node in self.nodes if node.function and outputs[node][0].is_floating_point()]
            total = sum(_total(target, outputs) for target in self._derived.targets)
            gradients = _gradients(total, [outputs[each.node][0] for each in results])
            places, targets = (
                {each.node: at for at, each in enumerate(results)},
                {each.result.node for each in self._derived.targets},
            )
            operations = [
                TracedOperation(
                    each.node.name.strip("_"),
                    each.node.line,
                    [places[read.node] for read in each.node.inputs if read.node in places],
                    any(read.node.function is None for read in each.node.inputs),
                    each.node in targets,
                    _summary(each, outputs[each.node][0]),
                    None if gradient is None else _summary(each, gradient),
                )
                for each, gradient in zip(results, gradients)
            ]
            return OperationTrace(float(total), operations)

    @contextlib.contextmanager
    def _quietly(self) -> Iterator[None]:
        with torch._C.DisableTorchFunction(), torch.inference_mode(False), torch.enable_grad():
            try:
                yield
            finally:
                self._noise.layouts = {}

    def _run(
        self, nodes: Sequence[Node], values: Mapping[str, ndarray], edits: Sequence[Any], keeps_values: bool = False
    ) -> tuple[dict[Node, list[Tensor]], dict[str, Tensor]]:
        calls = {node: call for edit in edits for node, call in edit.calls.items()}
        replaced = {key: tensor for edit in edits for key, tensor in edit.tensors.items()}
        outputs: dict[Node, list[Tensor]] = {}
        leaves: dict[str, Tensor] = {}
        spare = list(self._spare)
        self._noise.layouts = {site: at for edit in edits for site, at in edit.layouts.items()}

        def value_of(each: Result | Tensor) -> Tensor:
            return outputs[each.node][each.at] if isinstance(each, Result) else replaced.get(id(each), each)

        for node in nodes:
            if node.function is None:
                (weight,), key = node.weights, self._tensors.key_of(node.weights[0]) or ""
                own = torch.from_numpy(np.array(values[key])) if key in values else weight.detach().clone()
                leaves[key] = replaced.get(id(weight), own).to(weight).requires_grad_(weight.requires_grad)
                outputs[node] = [leaves[key]]
                continue
            args, kwargs = mapped(node.args, value_of), mapped(dict(node.kwargs), value_of)
            is_in_place = writes_first(node.name) or kwargs.get("inplace")
            if is_in_place and args and (keeps_values or not isinstance(node.args[0], Result)):
                args = (args[0].clone(), *args[1:])
            function = calls.get(node, node.function)
            may_draw = node in calls or self._noise.may_draw(function)
            with torch.set_grad_enabled(node.has_gradients), self._noise.replaying(
                node, spare
            ) if may_draw else contextlib.nullcontext():
                result = function(*args, **kwargs)
            outputs[node] = [args[0]] if node.name == "__setitem__" else tensors_in(result)
        return outputs, leaves


def _takes_images(node: Node) -> bool:
    return node.function is not None and channels.takes_images(node)


def _total(target: Target, outputs: Mapping[Node, list[Tensor]]) -> Tensor:
    value = outputs[target.result.node][target.result.at]
    return (value if target.seed is None else value * target.seed).sum() / target.scale


def _gradients(targets: Any, sources: Sequence[Tensor], seeds: Any = None) -> list[Tensor | None]:
    wanted = [each for each in sources if each.requires_grad]
    if not wanted or not any(each.requires_grad for each in tensors_in(targets)):
        return [None] * len(sources)
    found = iter(torch.autograd.grad(targets, wanted, seeds, retain_graph=True, allow_unused=True))
    return [next(found) if each.requires_grad else None for each in sources]


def _parts_of(result: Result) -> list[Result]:
    """What is added up into it, through constant factors and reductions."""
    name, inputs = result.node.name, result.node.inputs
    name = name if name.startswith("__") else name.rstrip("_")
    if result.node.weights or not inputs or any(len(each.shape) > 1 for each in inputs):
        return [result]
    if name in _SUMS:
        return [part for each in inputs for part in _parts_of(each)]
    inner = _parts_of(inputs[0]) if name in _LINEAR and len(inputs) == 1 else []
    return inner if len(inner) > 1 else [result]


def _terms_of(loss: Result) -> list[list[Result]]:
    """The penalties on weights alone make one term."""
    parts = list(dict.fromkeys(_parts_of(loss)))
    on_data, on_weights = ([each for each in parts if bool(each.node.weights) == flag] for flag in (False, True))
    are_apart = not any(
        each.node in nodes_behind(other.node.inputs) for each in on_data for other in on_data[:_MOST_TERMS]
    )
    if len(on_data) > _MOST_TERMS or not are_apart:
        return [[loss]]
    return [[each] for each in on_data] + ([on_weights] if on_weights else [])


def _weight_of(part: Result, total: Result) -> float:
    """The factor with which a part enters a sum."""
    node = total.node
    if part == total:
        return 1.0
    if part not in _parts_of(total) or node.function is None:
        return 0.0
    ones = {each: torch.tensor(_weight_of(part, each)) for each in node.inputs}

    def value(scale: float) -> float:
        assert node.function is not None
        return float(
            node.function(*mapped(node.args, lambda each: ones[each] * scale if isinstance(each, Result) else each))
        )

    return value(1) - value(0)


def _summary(result: Result, tensor: Tensor) -> Summary:
    found, array = channels.channels_of(result), array_of(tensor)
    return Summary.of(np.moveaxis(array, 1, -1) if found and found.axis == 1 else array)
