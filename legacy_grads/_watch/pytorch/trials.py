"""The known mistakes that a pass could hold, each as a change to try on it."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from numpy import ndarray
from torch import Tensor

from ..._changes import ports
from ..._compare.checks.forms import forms_of, is_whole
from ..._compare.records.ports import Clue
from ..._values.framework_types import Function
from ..inquiry import Trial
from . import cells, padding, uses
from .replay import Edit
from .tape import Node, mapped, writes_first
from .tensors import array_of

_EPSILONS = (1e-3, 1e-5, 1e-6, 1e-8, 1e-12, 1e-4)
_NORMS = {"batch_norm": ports.BATCH_NORM_EPSILON, "instance_norm": ports.LAYER_NORM_EPSILON}
_ACTIVATIONS: Mapping[str, Callable[[Tensor], Tensor]] = {
    "F.leaky_relu(x, 0.2)": lambda x: F.leaky_relu(x, 0.2),
    "F.leaky_relu(x, 0.3)": lambda x: F.leaky_relu(x, 0.3),
    "F.leaky_relu(x, 0.1)": lambda x: F.leaky_relu(x, 0.1),
    "F.leaky_relu(x, 0.01)": F.leaky_relu,
    "F.relu(x)": F.relu,
    "F.relu6(x)": F.relu6,
    "F.elu(x)": F.elu,
    "F.selu(x)": F.selu,
    "F.silu(x)": F.silu,
    "F.softplus(x)": F.softplus,
    "F.gelu(x)": F.gelu,
    'F.gelu(x, approximate="tanh")': lambda x: F.gelu(x, approximate="tanh"),
    "torch.tanh(x)": torch.tanh,
    "torch.sigmoid(x)": torch.sigmoid,
    "(0.2 * x + 0.5).clamp(0, 1)": cells.hard_sigmoid,
}
_ACTIVATING = (
    "relu",
    "leaky_relu",
    "relu6",
    "elu",
    "selu",
    "silu",
    "softplus",
    "gelu",
    "tanh",
    "sigmoid",
    "hardsigmoid",
    "hardtanh",
)
_MINOR = (ports.ACTIVATION, ports.MISSING_DETACH, ports.BATCH_NORM_EPSILON, ports.LAYER_NORM_EPSILON)
_MOST_LAYOUTS = 4
_HARD, _RESETS_FIRST = "has hard sigmoids for gates", "resets its state before the product"
_VARIANTS = {
    "lstm": [(True, False, _HARD)],
    "gru": [(False, True, _RESETS_FIRST), (True, False, _HARD), (True, True, f"{_RESETS_FIRST} and {_HARD}")],
}
_ON_LOGITS = {"cross_entropy": "softmax", "binary_cross_entropy_with_logits": "sigmoid"}


class Mend(NamedTuple):
    """For one call."""

    change: ports.PortChange
    seen: str
    call: Function
    code: str = ""
    node: Node | None = None  # the call to replace, if it is an earlier one


def trials_for(nodes: Sequence[Node], lone: Mapping[str, Tensor], data: Mapping[str, ndarray]) -> list[Trial]:
    """`lone` has the port's weights without a partner, and `data` the old side's batch."""
    calls = [node for node in nodes if node.function is not None and not node.weights]
    alike: dict[tuple[str, str, str], list[tuple[Node, Mend]]] = defaultdict(list)
    for node in calls:
        for mend in (mend for mends_of in _MENDS for mend in mends_of(node)):
            alike[mend.change.id, node.name, mend.seen].append((mend.node or node, mend))
    trials = [_trial(some) for mends in alike.values() for some in _all_and_each(mends)]
    return [
        *_with_old_data(calls, data),
        *_in_training_mode(calls),
        *_without(lone),
        *_with_other_noise(calls),
        *trials,
    ]


def _all_and_each(mends: list[tuple[Node, Mend]]) -> list[list[tuple[Node, Mend]]]:
    """A mistake is mostly made at each such call, or at one line, or at one call."""
    by_line = defaultdict(list)
    for each in mends:
        by_line[each[0].place].append(each)
    groups = [mends, *by_line.values(), *([each] for each in mends[:12])]
    return list({tuple(node for node, _ in group): group for group in groups}.values())


def _trial(mends: Sequence[tuple[Node, Mend]]) -> Trial:
    node, first = mends[0]
    code = "\n".join(dict.fromkeys(mend.code for _, mend in mends))
    others = [line for line in dict.fromkeys(each.line for each, _ in mends) if line != node.line]
    seen = first.seen + (f", as at {', '.join(others)}" if others else "")
    return Trial(
        Clue(first.change.id, node.line, seen, code),
        Edit({node: mend.call for node, mend in mends}),
        {},
        first.change in _MINOR,
    )


def _with(node: Node, **settings: Any) -> Function:
    """For a function whose settings arrive by name."""
    function = node.function
    assert function is not None
    return lambda *args, **kwargs: function(*args, **{**kwargs, **settings})


def _on_first(function: Callable[[Tensor], Tensor]) -> Function:
    return lambda x, *args, **kwargs: function(x)


def _epsilons(node: Node) -> Iterator[Mend]:
    if node.name.endswith("_norm") and "eps" in node.kwargs:
        change, own = _NORMS.get(node.name, ports.LAYER_NORM_EPSILON), node.kwargs["eps"]
        for old in (each for each in _EPSILONS if each != own):
            yield Mend(
                change,
                f"epsilon is {old:g} on the old side and {own:g} in the port",
                _with(node, eps=old),
                f"eps={old:g}",
            )


def _dropout(node: Node) -> Iterator[Mend]:
    share = node.kwargs.get("p")
    if "dropout" in node.name and node.draws and share is not None and not math.isclose(share, 0.5):
        seen = f"the old side drops {1 - share:.0%} and the port {share:.0%}"
        yield Mend(ports.KEEP_AGAINST_DROP, seen, _with(node, p=1 - share), f"p={1 - share:g}")


def _activations(node: Node) -> Iterator[Mend]:
    if node.name.rstrip("_") in _ACTIVATING:
        for code, function in _ACTIVATIONS.items():
            yield Mend(
                ports.ACTIVATION,
                f"the old side computes {code} in place of this {node.name}",
                _on_first(function),
                code,
            )


def _softmax(node: Node) -> Iterator[Mend]:
    source = node.source
    while source is not None and source.node.name in (
        "view",
        "reshape",
        "flatten",
        "squeeze",
        "permute",
        "transpose",
        "contiguous",
        "__getitem__",
    ):
        source = source.node.source
    if source is not None and source.node.name == _ON_LOGITS.get(node.name):
        seen = f"the {source.node.name} goes into {node.name}, which applies it again"
        yield Mend(ports.SOFTMAX_TWICE, seen, _on_first(torch.clone), "", source.node)
    elif source is not None and node.name == "nll_loss" and source.node.name == "softmax":
        seen = "nll_loss is given probabilities, and not their logs"
        softmax = _with(source.node)
        yield Mend(
            ports.SOFTMAX_TWICE,
            seen,
            lambda *args, **kwargs: softmax(*args, **kwargs).log(),
            "F.log_softmax(x, dim)",
            source.node,
        )


def _detach(node: Node) -> Iterator[Mend]:
    """Where a branch joins another."""
    inputs = [each for each in node.inputs if each.node.behind and not each.node.weights and each.node.has_gradients]
    for each in inputs if len({each.node for each in inputs}) > 1 else ():
        function = _with(each.node)

        def detached(*args: Any, function: Function = function, **kwargs: Any) -> Any:
            with torch.no_grad():
                return mapped(function(*args, **kwargs), torch.detach)

        if len(each.node.shapes) == 1 and not writes_first(each.node.name):
            yield Mend(
                ports.MISSING_DETACH,
                f"on the old side no gradient flows back through this {each.node.name}",
                detached,
                "x.detach()",
                each.node,
            )


def _padding(node: Node) -> Iterator[Mend]:
    found = padding.as_same(node)
    if found is not None:
        yield Mend(ports.SAME_PADDING, f"this {node.name} pads otherwise than SAME does", *found)


def _cells(node: Node) -> Iterator[Mend]:
    if node.name == "multi_head_attention_forward":
        yield Mend(
            ports.BATCH_AND_TIME,
            "the attention runs across the batch",
            functools.partial(cells.attention_across, _with(node)),
        )
    if node.name not in ("lstm", "gru", "rnn_tanh", "rnn_relu") or isinstance(node.args[3], list):
        return
    yield Mend(
        ports.BATCH_AND_TIME, f"the {node.name} runs along the batch", functools.partial(cells.across, _with(node))
    )
    for is_hard, resets_first, seen in _VARIANTS.get(node.name, ()):
        change = ports.GRU_VARIANT if resets_first else ports.GATE_ACTIVATION
        call = functools.partial(cells.by_hand, node.name, is_hard, resets_first)
        yield Mend(
            change, f"the old {node.name.upper()} {seen}", call, cells.code_for(node.name, is_hard, resets_first)
        )


_MENDS = (_epsilons, _dropout, _softmax, _padding, _cells, _activations, _detach)


def _in_training_mode(calls: Sequence[Node]) -> Iterator[Trial]:
    edits = {node: _with(node, training=True) for node in calls if node.kwargs.get("training") is False}
    for node in (each for each in calls if uses.cell_of(each.name) and not each.name.endswith("_cell")):
        at = 6 + isinstance(node.args[3], list)  # its dropout comes just before
        if node.args[at - 1] and not node.args[at]:
            edits[node] = functools.partial(cells.in_training, _with(node), at)
    if edits:
        seen = f"a step runs {' and '.join(dict.fromkeys(node.name for node in edits))} in evaluation mode"
        yield Trial(Clue(ports.MISSING_TRAIN.id, next(iter(edits)).line, seen, "model.train()"), Edit(edits))


def _without(lone: Mapping[str, Tensor]) -> Iterator[Trial]:
    """They are reported in any case, and must not hide another mistake."""
    zeros = {id(each): torch.zeros_like(each) for each in lone.values() if each.ndim == 1 and each.requires_grad}
    if zeros:
        yield Trial(Clue("", "", ""), Edit({}, zeros))


def _with_other_noise(calls: Sequence[Node]) -> Iterator[Trial]:
    """That is no mistake of the port's, but of our guess at its layout."""
    sites = [*dict.fromkeys(node.site for node in calls if any(each.is_shared for each in node.draws))]
    for some in dict.fromkeys([tuple(sites), *zip(sites)]) if sites else ():
        for at in range(1, _MOST_LAYOUTS):
            layouts = dict.fromkeys(some, at)
            yield Trial(Clue("", "", ""), Edit({}, {}, layouts), noise=layouts)


def _with_old_data(calls: Sequence[Node], data: Mapping[str, ndarray]) -> Iterator[Trial]:
    """Each of the port's arrays in the place of each like one of the old side's, and then all at once."""
    constants = {id(each): each for node in calls for each in node.constants() if each.ndim and not each.is_sparse}
    likeliest: dict[str, Trial] = {}
    for name, old in data.items():
        found = [(each, form) for each in constants.values() for form in forms_of(old, tuple(each.shape))]
        if any(np.allclose(form.to_new(old), array_of(each)) for each, form in found[:1]):
            continue
        for each, form in found:
            own, given = array_of(each), torch.from_numpy(np.array(form.to_new(old))).to(each)
            if (is_whole(old) or not is_whole(own)) and not torch.equal(given, each):
                trial = Trial(Clue("", "", ""), Edit({}, {id(each): given}), {name: form.to_old(own)})
                likeliest.setdefault(name, trial)
                yield trial
    if len(likeliest) > 1:
        tensors = {key: each for trial in likeliest.values() for key, each in trial.change.tensors.items()}
        yield Trial(Clue("", "", ""), Edit({}, tensors), {name: trial.data[name] for name, trial in likeliest.items()})
