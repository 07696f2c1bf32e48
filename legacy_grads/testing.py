"""Assertions for test suites."""

from __future__ import annotations

from typing import Any

from ._compare.report.public import Report
from ._proof.api import parity
from ._values.files import Path

__all__ = ["assert_parity"]


def assert_parity(model: Path, old: str | None = None, new: str | None = None, **options: Any) -> Report:
    """Runs `lg.parity` in a test, and fails the test unless the sides agree.

    Args:
        model, old, new: as for `lg.parity`.
        **options: any other arguments of `lg.parity`.

    Returns:
        The `Report`.

    Raises:
        AssertionError: with the report, if the verdict is not OK.
        lg.Error: if the comparison could not run.

    Examples:
        >>> lg.testing.assert_parity("examples/models.py:reader", "graph,keras2", "eager,keras2").ok
        True
    """
    __tracebackhide__ = True
    report = parity(model, old, new, **options)
    if not report.ok:
        is_training = getattr(report.first_difference, "step", None) is not None
        summary = f"The training of {model} differs." if is_training else f"The gradients of {model} differ."
        raise AssertionError(f"{summary}\n{report}")
    return report
