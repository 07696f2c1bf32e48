"""Recurrent and attention layers as the old side may compute them, with the arguments of PyTorch's own functions."""

from __future__ import annotations

from typing import Any, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._values.framework_types import Function
from .tape import mapped

_RUN = """\
def run_as_before(rnn, x, layer="l0"):  # x is (batch, time, features); "l0_reverse" takes it flipped
    w, u, b, b2 = (getattr(rnn, f"{{name}}_{{layer}}") for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"))
    n, gate, outputs = rnn.hidden_size, {gate}, []
    h = c = x.new_zeros(len(x), n)
    for given in F.linear(x, w, b).unbind(1):
{step}
        outputs.append(h)
    return torch.stack(outputs, 1)"""
_LSTM = """\
        i, f, j, o = (given + F.linear(h, u, b2)).chunk(4, 1)
        c = gate(f) * c + gate(i) * torch.tanh(j)
        h = gate(o) * torch.tanh(c)"""
_GRU = """\
        r, z = gate(given[:, : 2 * n] + F.linear(h, u[: 2 * n], b2[: 2 * n])).chunk(2, 1)
        h = z * h + (1 - z) * torch.tanh(given[:, 2 * n :] + {state})"""


def hard_sigmoid(x: Tensor) -> Tensor:
    return (0.2 * x + 0.5).clamp(0, 1)


def code_for(kind: str, is_hard: bool, resets_first: bool) -> str:
    state = "F.linear(r * h, u[2 * n :], b2[2 * n :])" if resets_first else "r * F.linear(h, u[2 * n :], b2[2 * n :])"
    gate = "lambda x: (0.2 * x + 0.5).clamp(0, 1)" if is_hard else "torch.sigmoid"
    return _RUN.format(gate=gate, step=_LSTM if kind == "lstm" else _GRU.format(state=state))


def by_hand(
    kind: str, is_hard: bool, resets_first: bool, x: Tensor, first: Any, weights: Sequence[Tensor], *settings: Any
) -> tuple[Tensor, ...]:
    has_biases, layers, dropout, is_training, is_bidirectional, is_batch_first = settings
    gate, size = hard_sigmoid if is_hard else torch.sigmoid, 4 if has_biases else 2
    x, finals = x.transpose(0, 1) if is_batch_first else x, []
    for layer in range(layers):
        directions = []
        for is_reversed in range(1 + is_bidirectional):
            at = layer * (1 + is_bidirectional) + is_reversed
            w, u, *biases = weights[at * size : (at + 1) * size]
            (b, b2), n, outputs = biases or [u.new_zeros(len(u))] * 2, u.shape[1], []
            h, c = (first[0][at], first[1][at]) if kind == "lstm" else (first[at], first[at])
            for given in F.linear(x.flip(0) if is_reversed else x, w, b):
                if kind == "lstm":
                    i, f, j, o = (given + F.linear(h, u, b2)).chunk(4, 1)
                    c = gate(f) * c + gate(i) * torch.tanh(j)
                    h = gate(o) * torch.tanh(c)
                else:
                    r, z = gate(given[:, : 2 * n] + F.linear(h, u[: 2 * n], b2[: 2 * n])).chunk(2, 1)
                    state = F.linear(r * h if resets_first else h, u[2 * n :], b2[2 * n :])
                    h = z * h + (1 - z) * torch.tanh(given[:, 2 * n :] + (state if resets_first else r * state))
                outputs.append(h)
            finals.append((h, c))
            directions.append(torch.stack(outputs[::-1] if is_reversed else outputs))
        x = F.dropout(torch.cat(directions, -1), dropout, is_training and layer < layers - 1)
    states = [torch.stack(each) for each in zip(*finals)]
    return (x.transpose(0, 1) if is_batch_first else x, *states[: 2 if kind == "lstm" else 1])


def across(function: Function, x: Tensor, first: Any, *args: Any) -> Any:
    """With `batch_first` the other way, from a state of zeros."""
    rows = x.shape[1 if args[-1] else 0]
    return function(
        x, mapped(first, lambda each: each.new_zeros(len(each), rows, each.shape[2])), *args[:-1], not args[-1]
    )


def attention_across(function: Function, *args: Any, **kwargs: Any) -> Any:
    output, *rest = function(*(each.transpose(0, 1) for each in args[:3]), *args[3:], **kwargs)
    return (output.transpose(0, 1), *rest)


def in_training(function: Function, at: int, *args: Any) -> Any:
    return function(*args[:at], True, *args[at + 1 :])
