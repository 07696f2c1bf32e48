"""Nested lists, tuples and dicts, flattened in TensorFlow's order: dicts by sorted key."""

from __future__ import annotations

from typing import Any, Callable, Hashable, Iterable, Mapping

from .patching import without_autograph


def is_nested(value: object) -> bool:
    return isinstance(value, (list, tuple, Mapping))


@without_autograph  # layers call it, and TF 1.15's AutoGraph garbles nested comprehensions
def flatten(value: object) -> list[Any]:
    if isinstance(value, Mapping):
        return [leaf for key in sorted(value) for leaf in flatten(value[key])]
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in flatten(item)]
    return [value]


@without_autograph
def leaves(value: object) -> list[Any]:
    """The flattened value without its Nones."""
    return [leaf for leaf in flatten(value) if leaf is not None]


def map_leaves(function: Callable[[Any], Any], value: object) -> Any:
    """Applies `function` to every leaf but None, in flattening order."""
    return pack(value, [None if leaf is None else function(leaf) for leaf in flatten(value)])


@without_autograph
def pack(like: Any, leaves: Iterable[Any]) -> Any:
    remaining = iter(leaves)

    def build(value: object) -> Any:
        if isinstance(value, Mapping):
            built = {key: build(value[key]) for key in sorted(value)}
            return {key: built[key] for key in value}
        if isinstance(value, (list, tuple)):
            items = [build(item) for item in value]
            if hasattr(value, "_fields"):
                return type(value)(*items)
            return items if isinstance(value, list) else tuple(items)
        return next(remaining)

    return build(like)


def frozen(value: object) -> Hashable:
    """A hashable form of a structure with hashable leaves."""
    if isinstance(value, Mapping):
        return ("dict", *((key, frozen(value[key])) for key in sorted(value)))
    if isinstance(value, (list, tuple)):
        return ("list", *map(frozen, value))
    return value
