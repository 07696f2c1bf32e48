"""The lines to paste into a PyTorch port. They need nothing but PyTorch."""

from __future__ import annotations

from typing import Mapping, Sequence

import numpy as np
from numpy import ndarray

from ..._changes import ports
from ..records.laws import ORTHOGONAL, Law
from ..records.pairs import Pair
from ..records.ports import LSTM
from ..records.steps import Weight

_MOST_RUNS = 4  # of equal values, as in the biases of gates

ADAM = """\
def adjust_epsilon(optimizer, args, kwargs):
    for group in optimizer.param_groups:
        group["steps"] = group.get("steps", 0) + 1
        group["eps"] = {epsilon:g} / (1 - group["betas"][1] ** group["steps"]) ** 0.5

{name}.register_step_pre_hook(adjust_epsilon)"""

ADAM_COUNTER = """\
for group in {name}.param_groups:
    group["steps"] = 1
    for p in group["params"]:
        moments = {{key: torch.zeros_like(p) for key in ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")}}
        {name}.state[p] = dict(moments, step=torch.tensor(1.0))"""

MOMENTUM = """\
def rescale_momentum(optimizer, args, kwargs):
    for group in optimizer.param_groups:
        for p in group["params"]:
            if optimizer.state[p].get("momentum_buffer") is not None:
                optimizer.state[p]["momentum_buffer"] *= group["last_lr"] / group["lr"]
        group["last_lr"] = group["lr"]

{name}.register_step_pre_hook(rescale_momentum)"""

RMSPROP = """\
class RMSProp(torch.optim.Optimizer):
    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                state = self.state[p]
                square = state.setdefault("square", torch.full_like(p, {start:g})).lerp_(p.grad**2, 1 - {rho:g})
                change = state.setdefault("change", torch.zeros_like(p)).mul_({momentum:g})
                p -= change.add_(group["lr"] * p.grad / (square + {epsilon:g}).sqrt())

{name} = RMSProp({name}.param_groups, {{}})"""

AVERAGES = """\
def average_as_before(norm):
    def before(norm, inputs):
        count = inputs[0].numel() / norm.num_features
        norm.factor = {factor} if norm.training else 1.0
        norm.momentum = {momentum}
        norm.running_var.data /= norm.factor

    def after(norm, inputs, output):
        norm.running_var.data *= norm.factor

    norm.register_forward_pre_hook(before)
    norm.register_forward_hook(after)
"""


def as_code(key: str) -> str:
    """The expression for a port's weight or module."""
    return "".join(f"[{part}]" if part.isdigit() else f".{part}" for part in key.split(".")).lstrip(".")


def for_first_values(
    pair: Pair, old: Weight, partners: Sequence[Weight], olds: Mapping[str, ndarray], own: ndarray
) -> tuple[str, str]:
    """The cause of a difference in them, and the code that mends it. `own` is in the old weight's layout."""
    zeros = {key: np.zeros(shape, own.dtype) for key, shape in pair.new.items()}
    if old.law:  # a fused weight has a law for each part
        marks = pair.to_new({key: np.full(shape, key == old.key, own.dtype) for key, shape in pair.old.items()}, zeros)
        lines = [
            _by_law(_part_of(key, mark), old.law) if mark.any() else f"torch.nn.init.zeros_({as_code(key)})"
            for key, mark in marks.items()
        ]
    else:
        lines = [line for key, value in pair.to_new(olds, zeros).items() for line in _by_values(as_code(key), value)]
    gaps, use = (olds[old.key] - own).ravel(), partners[0].use
    is_a_gate = (
        use is not None and use.op == LSTM and np.isin(gaps.round(5), (0, 1)).all() and gaps.mean().round(5) == 1 / 4
    )
    return (ports.FORGET_BIAS if is_a_gate else ports.INITIALIZER).id, "\n".join(lines)


def _part_of(key: str, mark: ndarray) -> str:
    spans = [(int(places.min()), int(places.max()) + 1) for places in np.nonzero(mark)] if mark.ndim else []
    slices = [":" if end - start == length else f"{start}:{end}" for (start, end), length in zip(spans, mark.shape)]
    return as_code(key) + (f"[{', '.join(slices)}]" if set(slices) - {":"} else "")


def _by_law(name: str, law: Law) -> str:
    shift, scale = law.shift if abs(law.shift) > 1e-3 * law.scale else 0.0, law.scale
    bounds = f"{shift - 2 * scale:.4g}, {shift + 2 * scale:.4g}"
    calls = {
        "uniform": f"uniform_({name}, {shift - scale:.4g}, {shift + scale:.4g})",
        "normal": f"normal_({name}, {shift:.4g}, {scale:.4g})",
        "truncated": f"trunc_normal_({name}, {shift:.4g}, {scale:.4g}, {bounds})",
        ORTHOGONAL: f"orthogonal_({name}, {scale:.4g})",
    }
    return f"torch.nn.init.{calls[law.kind]}"


def _by_values(name: str, value: ndarray) -> list[str]:
    flat = value.ravel()
    starts = [0, *(np.flatnonzero(np.diff(flat)) + 1).tolist()]
    if len(starts) > (_MOST_RUNS if value.ndim == 1 else 1):
        return [f"# {name} must start from the old side's values"]
    runs = [
        (f"{name}[{start}:{end}]", flat[start])
        for start, end in zip(starts, [*starts[1:], flat.size])
        if flat[start] != flat[0]
    ]
    return [f"torch.nn.init.constant_({place}, {number:.6g})" for place, number in [(name, flat[0]), *runs]]
