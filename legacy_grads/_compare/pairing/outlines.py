"""Describes a model as a watcher describes a program, so that one pairing serves both."""

from __future__ import annotations

import hashlib
import re
from collections import Counter, defaultdict
from typing import Mapping

import numpy as np
from numpy import ndarray

from ..records.models import Outline, Trace
from ..records.steps import ForwardOp, Weight
from .layers import is_named, owner_of


def weights_in(outline: Outline, values: Mapping[str, ndarray]) -> dict[str, Weight]:
    layers = {layer.path: layer for layer in outline.layers or ()}
    weights = {}
    for key, value in values.items():
        path = owner_of(key, layers)
        has_name = is_named(layers[path]) if path else not re.fullmatch(r"(.*/)?[Vv]ariable(_\d+)?", key)
        weights[key] = Weight(key, value.shape, value.dtype.kind == "f", path, is_named=has_name)
    return weights


def operations_in(outline: Outline, trace: Trace, weights: Mapping[str, Weight]) -> list[ForwardOp]:
    """One for each call of a layer, and one for its activation."""
    layers = {layer.path: layer for layer in outline.layers or ()}
    traced = {tensor.layer for tensor in trace.tensors}
    held = defaultdict(list)
    for key in weights:
        held[owner_of(key, traced)].append(key)
    operations: list[ForwardOp] = []
    positions: dict[str, int] = {}
    for tensor in (tensor for tensor in trace.tensors if tensor.layer in layers):
        layer = layers[tensor.layer]
        reads = tuple(positions[key] for key in tensor.reads if key in positions)
        operations.append(ForwardOp(layer.kind, reads, tuple(held[layer.path])))
        for activation in layer.activations:
            operations.append(ForwardOp(activation, (len(operations) - 1,)))
        positions[tensor.key] = len(operations) - 1
    return operations


def by_content(values: Mapping[str, ndarray]) -> dict[tuple[bytes, tuple[int, ...]], str]:
    """The key of each weight whose entries are not all alike, and that no other weight equals."""
    contents = {
        key: (hashlib.sha256(value.astype(np.float32).tobytes()).digest(), np.squeeze(value).shape)
        for key, value in values.items()
        if value.dtype.kind == "f" and value.size and value.min() < value.max()
    }
    counts = Counter(contents.values())
    return {content: key for key, content in contents.items() if counts[content] == 1}
