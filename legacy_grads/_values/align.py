"""Lines up labels, weights and losses with a model's outputs."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from ..errors import DataError
from . import nest
from .names import listed, nearest


def per_output(
    given: object, what: str, outputs: Any, names: Sequence[str], *, wanted: Sequence[bool] | None = None
) -> list[Any]:
    """One item of `given` for each flattened output, or None.

    A lone item serves every output. With `wanted`, a list may leave out the outputs that are not.
    """
    count = len(nest.flatten(outputs))
    if given is None:
        return [None] * count
    if isinstance(given, Mapping):
        return _by_key(given, what, outputs, names)
    if not nest.is_nested(given) and wanted is None:
        return [given] * count
    items = nest.flatten(given)
    if len(items) == count:
        return items
    if wanted is not None and len(items) == sum(wanted):
        remaining = iter(items)
        return [next(remaining) if flag else None for flag in wanted]
    raise DataError(
        f"The model has {count} output(s), {listed(names)}, but got {what} for {len(items)}. "
        "Pass a list with one for each output, or a dict by output name."
    )


def _by_key(given: Mapping[str, Any], what: str, outputs: Any, names: Sequence[str]) -> list[Any]:
    keys = sorted(outputs) if isinstance(outputs, Mapping) else []
    if keys and set(given) <= set(keys):
        return [item for key in keys for item in per_output(given.get(key), what, outputs[key], names)]
    for key in given:
        if key not in names:
            raise DataError(f"Got {what} for {key!r}, but no output has that name.{nearest(str(key), keys or names)}")
    return [given.get(name) for name in names]
