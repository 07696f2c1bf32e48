"""Gives each of PyTorch's random ops the noise of the old side's like draw, in the port's own layout."""

from __future__ import annotations

import contextlib
import itertools
import re
import zlib
from typing import Any, Callable, Iterator, Mapping, Sequence

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

from ..._compare.records.pairs import Images, size_of
from ..._compare.records.steps import Draw
from ..._values.framework_types import Function
from ..._values.patching import Depth, wrap
from .. import callers, origins, streams
from ..draws import DISTRIBUTIONS, Draws, Site, series_in
from ..steps import Steps
from .noise_layouts import layouts_of
from .tape import Drawn, Node, tensors_in
from .tensors import array_of

_Given = Mapping[str, Any]
# These draw only in some modes. Any other function is listened to once, and again only if it drew then.
_MAY_DRAW = re.compile("dropout|lstm|gru|rnn|attention|rrelu")
_UNIFORM = ("uniform", "rand", "rand_like", "bernoulli", "native_dropout")
_KINDS = {
    **dict.fromkeys(_UNIFORM, "uniform"),
    **dict.fromkeys(("normal", "randn", "randn_like"), "normal"),
    **dict.fromkeys(("randint", "randint_like"), "integer"),
    "multinomial": "choice",
    "poisson": "poisson",
    "_standard_gamma": "gamma",
    "randperm": "shuffle",
}
_UNCUT = 4.5  # a normal that is truncated so many deviations out is a plain one


class Noise(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, steps: Steps, draws: Draws, columns_of: Callable[[Node], Images]) -> None:
        super().__init__()
        self.unshared: set[str] = set()
        self.has_shuffled = False
        self.layouts: Mapping[str, int] = {}  # that a trial chooses in place of the plan's
        self._steps = steps
        self._draws = draws
        self._columns_of = columns_of
        self._is_quiet: dict[Function, bool] = {}
        self._sites: dict[tuple[object, str], Site] = {}
        self._node = Node("")
        self._has_drawn = False
        self._replayed: list[Drawn] | None = None
        self._spare: list[Draw] = []
        self._in_truncation = Depth()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would be imported for that, at the cost of a second

    def install(self) -> None:
        wrap(nn.init, "_no_grad_trunc_normal_", self._truncated)
        wrap(nn.Parameter, "__new__", self._parameter)

    def may_draw(self, function: Function) -> bool:
        return not self._is_quiet.get(function, False)

    def run(self, node: Node, function: Function, args: Any, kwargs: Any) -> Any:
        """Makes the call, and lists its draws on the node."""
        self._node, self._has_drawn, node.draws = node, False, ()
        with self:
            result = function(*args, **kwargs)
        self._is_quiet.setdefault(function, not self._has_drawn and not _MAY_DRAW.search(node.name))
        return result

    @contextlib.contextmanager
    def replaying(self, node: Node, spare: list[Draw]) -> Iterator[None]:
        """The node's draws are made again. Any more are taken from `spare`."""
        waiting, state = self._node, torch.get_rng_state()  # the program may be inside a random op
        self._node, self._replayed, self._spare = node, list(node.draws), spare
        try:
            with self:
                yield
        finally:
            self._node, self._replayed = waiting, None
            torch.set_rng_state(state)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if torch.Tag.nondeterministic_seeded not in op.tags:
            return op(*args, **kwargs)
        given = {**dict(zip((each.name for each in op._schema.arguments), args)), **kwargs}
        generator = given.get("generator") or _default_generator(given)
        state, name = generator.get_state(), op.overloadpacket.__name__.rstrip("_")
        result = op(*args, **kwargs)
        if torch.equal(state, generator.get_state()):
            return result
        self._has_drawn = True
        drawn, kind = tensors_in(result)[0], _KINDS.get(name)
        if self._replayed is None and _is_initializing(self._node):
            self._note_first_values(kind, name, given, drawn)
        elif kind is None or (kind == "choice" and given["num_samples"] > 1 and not given.get("replacement")):
            self.unshared.update([name] if drawn.ndim else [])  # a single number is a seed
        elif self._replayed is not None or not self._steps.is_off:
            self._replace(name, kind, given, result, state.numpy().tobytes())
        return result

    def _note_first_values(self, kind: str | None, name: str, given: _Given, drawn: Tensor) -> None:
        shift, scale = _shift_and_scale(given)
        if (
            kind in origins.KINDS
            and name != "bernoulli"
            and np.ndim(shift) == np.ndim(scale) == 0
            and scale
            and not self._in_truncation
        ):
            origins.note(kind, (array_of(drawn).astype(np.float64) - shift) / scale, (shift, scale))

    def _truncated(
        self, original: Function, tensor: Tensor, mean: float, std: float, a: float, b: float, **more: Any
    ) -> Tensor:
        with self._in_truncation.entered():
            original(tensor, mean, std, a, b, **more)
        reaches = np.array([mean - a, b - mean]) / std
        kind = "truncated" if np.allclose(reaches, 2, rtol=0.01) else "normal" if reaches.min() > _UNCUT else "bounded"
        with torch._C.DisableTorchFunction():
            origins.note(kind, (array_of(tensor).astype(np.float64) - mean) / std, (mean, std))
        return tensor

    def _parameter(self, original: Function, cls: type, data: Any = None, *args: Any, **kwargs: Any) -> Any:
        if data is not None:
            self.count_as_first_values(data)
        return original(cls, data, *args, **kwargs)

    def count_as_first_values(self, tensor: Tensor) -> None:
        self._draws.forget_last(tensor.numel())

    def _replace(self, name: str, kind: str, given: _Given, result: Any, state: bytes) -> None:
        drawn = tensors_in(result)[0]
        shape, parameters = tuple(drawn.shape), _parameters(kind, given)
        parts, is_shared = self._draw(kind, shape, state)
        if is_shared or self._node.inputs or not streams.was_drawn_here(kind, drawn.numel()):
            noise = self._made_of(parts, is_shared, shape, parameters)
            self.has_shuffled |= kind == "shuffle" and not is_shared
        else:  # the old program has asked NumPy for such numbers
            noise = streams.draw_for_the_program(kind, shape, *parameters)
        if not self._node.inputs:
            origins.note(kind, noise)
        if name == "native_dropout":
            result[1].copy_(torch.from_numpy(noise >= given["p"]))
            noise = array_of(given["input"]) * (noise >= given["p"]) / (1 - given["p"])
        elif name == "bernoulli":
            chance = _number(given.get("p", given["self"] if self._node.name == "bernoulli" else 0.5))
            noise = noise >= np.float32(1 - chance) if _MAY_DRAW.search(self._node.name) else noise < chance
        elif kind in ("uniform", "normal"):
            shift, scale = _shift_and_scale(given)
            noise = shift + scale * noise
        drawn.copy_(torch.from_numpy(np.array(noise)).reshape(shape))

    def _draw(self, kind: str, shape: tuple[int, ...], state: bytes) -> Drawn:
        size = size_of(shape)
        if self._replayed is not None:
            own = self._replayed.pop(0) if self._replayed else Drawn([], False)
            if own.is_shared and sum(size_of(each.shape) for each in own.parts) == size:
                return own
            parts = [each for each in self._spare if each.kind == kind and size_of(each.shape) == size][:1]
            parts = parts or series_in(self._spare, kind, size)
            self._spare[:] = [each for each in self._spare if each not in parts]
            return (
                Drawn(parts, True)
                if parts
                else Drawn([Draw(kind, shape, "", -1, own.parts[0].seed if own.parts else 1)], False)
            )
        place = self._node.place, kind
        site = self._sites.get(place) or self._sites.setdefault(place, self._draws.site(kind))
        self._draws.next_call()
        drawn = Drawn(*self._draws.shared(site, shape, str(zlib.crc32(state)).encode()))
        self._node.draws = [*self._node.draws, drawn]
        return drawn

    def _made_of(
        self, parts: Sequence[Draw], is_shared: bool, shape: tuple[int, ...], parameters: Sequence[Any]
    ) -> ndarray:
        kind, randoms = parts[0].kind, [np.random.RandomState(each.seed) for each in parts]
        if kind == "shuffle":
            return randoms[0].permutation(shape[0])
        if parameters or not shape:
            return DISTRIBUTIONS[kind](randoms[0], shape, *parameters)
        arrays = [DISTRIBUTIONS[kind](random, each.shape) for random, each in zip(randoms, parts)]
        noise = np.stack(arrays) if len(parts) > 1 else arrays[0]
        if not is_shared or self._steps.role.step.facts.pytorch:
            return noise.reshape(shape)
        chosen = self.layouts.get(self._node.site, self._steps.role.plan.noise.get(self._node.site, 0))
        *_, laid_out = itertools.islice(
            layouts_of(noise, shape, self._node, self._columns_of, len(parts) > 1), chosen + 1
        )
        return laid_out


def _default_generator(given: _Given) -> torch.Generator:
    tensors = tensors_in(list(given.values()))
    device = given.get("device") or (tensors[0].device if tensors else torch.device("cpu"))
    return torch.cuda.default_generators[device.index or 0] if device.type == "cuda" else torch.default_generator


def _is_initializing(node: Node) -> bool:
    is_of_a_weight = node.name.endswith("_") and bool(node.inputs) and bool(node.inputs[0].node.weights)
    return is_of_a_weight or bool(node.kwargs.get("requires_grad")) or is_making_a_module()


def is_making_a_module() -> bool:
    return any(
        (
            callers.module_of(frame).startswith(("torch.nn.init", "torch.nn.utils.param", "torch.nn.utils.spectral"))
            and frame.f_code.co_name not in ("forward", "get_parametrized", "__call__", "compute_weight")
        )
        or (frame.f_code.co_name == "__init__" and isinstance(callers.self_of(frame), nn.Module))
        for frame in callers.frames()
    )


def _number(value: Any) -> Any:
    return array_of(value) if isinstance(value, Tensor) else value


def _shift_and_scale(given: _Given) -> tuple[Any, Any]:
    if "from" in given or "to" in given:
        return given.get("from", 0.0), given.get("to", 1.0) - given.get("from", 0.0)
    return _number(given.get("mean", 0.0)), _number(given.get("std", 1.0))


def _parameters(kind: str, given: _Given) -> list[Any]:
    if kind == "integer":
        return [given.get("low", 0), _number(given["high"])]
    if kind == "choice":
        return [np.log(np.maximum(np.atleast_2d(array_of(given["self"])), 1e-300, dtype=np.float64))]
    return [array_of(given["self"])] if kind in ("poisson", "gamma") else []
