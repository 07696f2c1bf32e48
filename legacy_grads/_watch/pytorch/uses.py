"""Reads off a call how it uses the weights that it takes."""

from __future__ import annotations

import re
from typing import Any, Callable, Iterator, NamedTuple, Sequence

from torch import Tensor, nn

from ..._compare.records import ports
from ..._compare.records.pairs import Images
from ..._compare.records.ports import BETA, BIAS, GAMMA, KERNEL, MEAN, RECURRENT, SECOND_BIAS, VARIANCE
from .channels import PRODUCTS, images_in
from .tape import Node, Result

_CELL = re.compile(r"(lstm|gru|rnn)(_tanh|_relu)?(_cell)?")
_OF_A_CELL = (KERNEL, RECURRENT, BIAS, SECOND_BIAS)
# The position and the name of each weight among the arguments, for each layer that a function holds.
_LAYERS: dict[str, tuple[str, list[list[tuple[int, str, str]]]]] = {
    "linear": (ports.LINEAR, [[(1, "weight", KERNEL), (2, "bias", BIAS)]]),
    "conv": (ports.CONVOLUTION, [[(1, "weight", KERNEL), (2, "bias", BIAS)]]),
    "conv_transpose": (ports.DECONVOLUTION, [[(1, "weight", KERNEL), (2, "bias", BIAS)]]),
    "embedding": (ports.EMBEDDING, [[(1, "weight", KERNEL)]]),
    "embedding_bag": (ports.EMBEDDING, [[(1, "weight", KERNEL)]]),
    "layer_norm": (ports.NORM, [[(2, "weight", GAMMA), (3, "bias", BETA)]]),
    "group_norm": (ports.NORM, [[(2, "weight", GAMMA), (3, "bias", BETA)]]),
    **dict.fromkeys(
        ("batch_norm", "instance_norm"),
        (
            ports.NORM,
            [[(3, "weight", GAMMA), (4, "bias", BETA), (1, "running_mean", MEAN), (2, "running_var", VARIANCE)]],
        ),
    ),
    "multi_head_attention_forward": (
        ports.ATTENTION,
        [
            [(5, "in_proj_weight", KERNEL), (6, "in_proj_bias", BIAS)],
            *([(99, f"{letter}_proj_weight", KERNEL)] for letter in "qkv"),
            [(11, "out_proj_weight", KERNEL), (12, "out_proj_bias", BIAS)],
        ],
    ),
}
_ADDITIONS = ("add", "add_", "__radd__", "addmm", "baddbmm")


class Taken(NamedTuple):
    weight: Tensor
    op: str
    role: str
    is_transposed: bool = False
    rows: Images = ()


def is_a_layer(name: str) -> bool:
    return name in PRODUCTS or name in _LAYERS or name.startswith("conv") or cell_of(name) is not None


def cell_of(name: str) -> str | None:
    found = _CELL.fullmatch(name)
    return found[1] if found else None


def layers_in(node: Node, columns_of: Callable[[Node], Images]) -> Iterator[list[Taken]]:
    """The weights of each layer and direction that the call holds, in order. Its other weights follow one by one."""
    op, layers = _layers_of(node)
    taken: set[int] = set()
    for layer in layers:
        found = [
            Taken(weight, op, role, (op != ports.EMBEDDING) != value.node.is_turned)
            for value, role in layer
            if isinstance(value, Result)
            for weight in value.node.weights
            if weight.ndim > 1 or role not in (KERNEL, RECURRENT)
        ]
        if found and op == ports.LINEAR and node.source is not None:
            found[0] = found[0]._replace(rows=images_in(node.source, columns_of))
        taken.update(id(each.weight) for each in found)
        yield found
    for value in node.inputs:
        yield from (
            [_alone(weight, value, node, columns_of)] for weight in value.node.weights if id(weight) not in taken
        )


def in_cell(cell: nn.RNNBase, key: str) -> list[Taken]:
    """The weights of one layer and direction of a module whose steps are written out by hand."""
    names = [f"{name}_l{key.rpartition('_l')[2]}" for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")]
    op = cell.mode.lower().partition("_")[0]
    return [Taken(getattr(cell, name), op, role, True) for name, role in zip(names, _OF_A_CELL) if hasattr(cell, name)]


def by_owner(weight: Tensor, owner: nn.Module | None) -> Taken:
    """For a weight that has not met any data yet."""
    if weight.ndim < 2:
        return Taken(weight, ports.OTHER, BIAS if isinstance(owner, (nn.Linear, nn.modules.conv._ConvNd)) else "")
    if isinstance(owner, nn.modules.conv._ConvNd):
        return Taken(weight, ports.CONVOLUTION, KERNEL, True)
    return Taken(weight, ports.OTHER, KERNEL, isinstance(owner, (nn.Linear, nn.RNNBase, nn.MultiheadAttention)))


def _layers_of(node: Node) -> tuple[str, Sequence[Sequence[tuple[Any, str]]]]:
    cell = cell_of(node.name)
    if cell and node.name.endswith("_cell"):
        return cell, [list(zip(node.args[2:], _OF_A_CELL))]
    if cell:
        at = 2 + isinstance(node.args[3], list)  # a packed sequence comes with its batch sizes
        weights, has_biases = node.args[at : at + 2]
        size = 4 if has_biases else 2
        return cell, [list(zip(weights[first : first + size], _OF_A_CELL)) for first in range(0, len(weights), size)]
    op, layers = _LAYERS.get(re.sub(r"(?<=^conv)\dd|(?<=^conv_transpose)\dd", "", node.name), (ports.OTHER, []))
    return op, [[(node.argument(at, name), role) for at, name, role in layer] for layer in layers]


def _alone(weight: Tensor, value: Result, node: Node, columns_of: Callable[[Node], Images]) -> Taken:
    if node.name not in PRODUCTS or (node.name in _ADDITIONS and value is node.inputs[0]):
        is_vector = sum(length > 1 for length in weight.shape) < 2
        role = BIAS if node.name in _ADDITIONS else GAMMA if "mul" in node.name else ""
        return Taken(weight, ports.OTHER, role if is_vector else KERNEL)
    comes_first = node.args[0] is value and node.name != "__rmatmul__"
    rows = images_in(node.source, columns_of) if node.source is not None and not comes_first else ()
    return Taken(weight, ports.LINEAR, KERNEL, comes_first != value.node.is_turned, rows)
