"""The result of comparing one tensor. Every check gives rows, and a report is made of them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from ..._values.record import Record

_AGREEING = ("agrees", "zero", "within noise", "no effect", "accepted")


@dataclass(frozen=True)
class Row(Record):
    """`error` and `allowed` are shares of the tensor's largest entry."""

    key: str
    status: str
    error: float = math.inf
    allowed: float = 0.0
    detail: str = ""
    phase: str = field(default="", repr=False)  # in a step of training, which part of it
    scale: float = field(default=0.0, repr=False)  # the largest entry
    slope: float = field(default=1.0, repr=False)  # the multiple of the old side's that is nearest to the new side's
    is_proportional: bool = field(default=False, repr=False)  # whether that multiple accounts for the whole difference
    may_be_rounding: bool = field(default=False, repr=False)  # then a measurement decides
    line: str = field(default="", repr=False)  # of an evaluation
    step: int = field(default=0, repr=False)  # the last before an evaluation

    @property
    def name(self) -> str:
        return name_of(self.key, self.phase)

    @property
    def gap(self) -> float:
        return self.error * self.scale

    @property
    def ok(self) -> bool:
        return self.status in _AGREEING


def name_of(key: str, phase: str) -> str:
    return key if phase in ("", key) else f"{key} ({phase})"
