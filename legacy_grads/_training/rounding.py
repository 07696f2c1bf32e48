"""Decides whether a gap is rounding, from how far the old side differs from itself under nudged weights.

A nudge of a few roundings flips the same kinks that another order of summing flips, and shows what cancels.
"""

from __future__ import annotations

import dataclasses
from typing import Callable, Mapping, Sequence

from .records import GRADIENT, Check
from .runs import Job, Launcher

# As shares of a weight. A gap that only the last covers is too near to call.
NUDGES = (2.0**-21, 2.0**-18, 2.0**-15)
_IN_OTHER_RUNS = 2.0**-19
_WITHIN_SAMPLES = 4
# A side that moves a tensor by more than this share says nothing about it, unless the tensor is all noise.
_MOST_SPREAD = {GRADIENT: 0.1}
_MOST_OTHER_SPREAD = 0.01
_NOISE = 1e-4  # as a share of the step's largest tensor of that kind
_GROSS = 0.1

Spreads = Mapping[str, float]


def is_open(check: Check) -> bool:
    return check.status == "differs" and check.may_be_rounding


def is_plainly_different(checks: Sequence[Check]) -> bool:
    """So that no measurement could excuse the step."""
    failing = [each for each in checks if not each.ok]
    largest = max((each for each in checks if each.phase == GRADIENT), key=lambda each: each.scale, default=None)
    return any(not is_open(each) for each in failing) or (
        largest is not None and largest.error > _WITHIN_SAMPLES * _GROSS
    )


def settled(
    checks: Sequence[Check], measures: Sequence[Callable[[], Spreads]], is_limited: bool = False
) -> list[Check]:
    """`measures` come in the order of `NUDGES`. One is taken only if those before it leave a check open.

    The user's own tolerance limits rounding too, so with `is_limited` only a tensor that is all noise is excused.
    """
    checks = list(checks)
    for size, measure in zip(NUDGES, measures):
        places = [
            at for at, each in enumerate(checks) if is_open(each) and (not is_limited or is_noise_sized(each, checks))
        ]
        spreads = measure() if places else {}
        for at in places:
            checks[at] = _judged(checks[at], spreads.get(checks[at].name, 0.0), size, checks)
    return checks


def is_noise_sized(check: Check, checks: Sequence[Check]) -> bool:
    return check.phase == GRADIENT and check.scale <= _NOISE * max(
        each.scale for each in checks if each.phase == GRADIENT
    )


def _judged(check: Check, spread: float, size: float, checks: Sequence[Check]) -> Check:
    if not check.gap <= check.allowed * check.scale + _WITHIN_SAMPLES * spread:
        return check
    share = spread / check.scale
    if is_noise_sized(check, checks) and share > _MOST_SPREAD[GRADIENT] and size != NUDGES[-1]:
        return dataclasses.replace(check, status="zero", detail=f"rounding noise of {check.scale:.1e}")
    if check.is_proportional and size != NUDGES[0]:
        return check
    evidence = f"the old side differs from itself by {share:.1e}"
    if check.is_proportional or size == NUDGES[-1] or share > _MOST_SPREAD.get(check.phase, _MOST_OTHER_SPREAD):
        return dataclasses.replace(check, status="unresolved", detail=f"it may be rounding: {evidence}")
    return dataclasses.replace(check, status="within noise", detail=evidence)


def from_other_runs(launcher: Launcher, job: Job, steps: int, thins: bool = False) -> list[dict[str, float]]:
    """For a program whose steps cannot be taken again in place: it is run anew, beside two nudged copies of itself."""
    found = []
    with launcher.running(job, [(job, _IN_OTHER_RUNS), (job, -_IN_OTHER_RUNS)], thins) as (old, *copies):
        while old.steps < steps and not old.has_ended:
            launcher.options.progress(f"Measuring the old side's rounding: step {old.steps + 1} of {steps}")
            step = old.next_step()
            spreads: dict[str, float] = {}
            for outcome in filter(None, [each.follow(step) for each in copies]):
                for check in outcome.checks:
                    spreads[check.name] = max(spreads.get(check.name, 0.0), check.gap if check.scale else 0.0)
            found.append(spreads)
    return found
