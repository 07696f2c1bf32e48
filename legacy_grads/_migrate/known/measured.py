"""Which uses of Keras kept their numbers after `migrate`, and which did not. `nox -s sweep` writes the file.

A use has traits: its form, and `argument=value` for each of its arguments. Only a flag or a choice stands for itself
there; any other value stands for its kind.
"""

from __future__ import annotations

import functools
import json
from pathlib import Path
from typing import Collection, Iterator, Mapping, NamedTuple

from ..._changes.versions import KERAS_2_2_4, TF_1_15, TF_2_2, TF_2_10, TF_2_15

FILE = Path(__file__).with_suffix(".json")
KERASES = {"keras2.2.4": KERAS_2_2_4, "tf1.15": TF_1_15, "tf2.2": TF_2_2, "tf2.10": TF_2_10, "tf2.15": TF_2_15}

FORM = "form"
CALL, TEXT, FUNCTION = "call", "text", "function"  # Dense(3), "relu", keras.activations.relu
OBJECT = "object"  # not a constant, and so perhaps any value

# What else a program may hold that bears on a use.
MASK, EMBEDDING, WEIGHTS, SCHEDULE = "a mask", "an Embedding", "sample weights", "a schedule"
SAVING, CONFIG, FLAT_LABELS, DIRECT_CALL = "a file", "a config", "flat labels", "a direct call"
PROBABILITIES = "a softmax or a sigmoid"

Traits = Mapping[str, str]


class Failure(NamedTuple):
    kerases: list[str]
    traits: Traits
    context: str
    severity: str
    what: str  # the error, or the first result that differs


class Measurements(NamedTuple):
    """Those of one name, from some old Kerases."""

    agreed: Mapping[str, set[str]]  # for each argument, its values in the uses that agreed
    failures: list[Failure]

    def unmeasured(self, traits: Traits) -> list[str]:
        return [
            name
            for name, value in traits.items()
            if name not in self.agreed or (is_exact(name, value) and value not in self.agreed[name])
        ]

    def failures_like(self, traits: Traits) -> Iterator[Failure]:
        for failure in self.failures:
            if all(name in traits and self._may_be(name, traits[name], x) for name, x in failure.traits.items()):
                yield failure

    def _may_be(self, name: str, value: str, failed: str) -> bool:
        is_untried_kind = not is_exact(name, value) and value not in self.agreed.get(name, ())
        return value in (failed, OBJECT) or (is_untried_kind and not is_exact(name, failed))


def is_exact(name: str, value: str) -> bool:
    return name == FORM or value in ("None", "True", "False") or value.startswith("'")


def traits_from(text: str) -> Iterator[tuple[str, str]]:
    return ((name, value) for name, _, value in (word.partition("=") for word in text.split()))


@functools.lru_cache(maxsize=None)
def _table() -> dict[str, dict]:  # type: ignore[type-arg]
    return json.loads(FILE.read_text("utf-8"))


def forget() -> None:
    """For the sweep, once it has written the file."""
    _table.cache_clear()
    measurements.cache_clear()


@functools.lru_cache(maxsize=None)
def measurements(path: str, kerases: Collection[str]) -> Measurements:
    entry = _table().get(path, {})
    agreed: dict[str, set[str]] = {}
    for names, text in entry.get("agreed", {}).items():
        if not set(names.split()).isdisjoint(kerases):
            for name, value in traits_from(text):
                agreed.setdefault(name, set()).add(value)
    failures = [
        Failure(names.split(), dict(traits_from(text)), *rest) for names, text, *rest in entry.get("failed", ())
    ]
    return Measurements(agreed, [failure for failure in failures if not set(failure.kerases).isdisjoint(kerases)])
