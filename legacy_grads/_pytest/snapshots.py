"""What the fixture `gradient_snapshot` gives a test."""

from __future__ import annotations

import hashlib
import pathlib
import re
from typing import Any, Sequence

import pytest

from .._compare.checks.tensors import compare
from .._compare.report.public import Report
from .._proof.api import record, verify
from .._values.gradients import Gradients, load_gradients
from ..errors import RequestError
from . import by_version, summary

_FOLDER = "__gradients__"
_LONGEST_NAME = 100
_RESULTS = {"ok": "agrees", "different": "DIFFERS", "unresolved": "UNRESOLVED"}


class GradientSnapshot:
    def __init__(self, item: Any, *, is_updating: bool) -> None:
        self._item = item
        self._is_updating = is_updating
        self._used: list[str | None] = []

    def __call__(
        self,
        model: Any,
        x: Any = None,
        y: Any = None,
        *,
        name: str | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        accept: Sequence[str] = (),
        **arguments: Any,
    ) -> Report | None:
        """Fails the test unless the gradients, or a program's steps, are those of the snapshot.

        Returns the report, or None on an update.
        """
        __tracebackhide__ = True
        path = self._next_path(name)
        is_result = isinstance(model, Gradients)
        if is_result and (x is not None or y is not None or arguments):
            raise RequestError("These are gradients already. Pass them alone, or pass the model with its data.")
        if self._is_updating:
            path.parent.mkdir(parents=True, exist_ok=True)
            model.save(path) if is_result else record(model, x, y, path, **arguments)
            summary.note(self._item, "recorded")
            return None
        if not path.exists():
            summary.note(self._item, "MISSING")
            pytest.fail(f"The snapshot {path} is missing. Record it with: pytest --update-gradients", pytrace=False)
        if is_result:
            report = compare(load_gradients(path), model, rtol, atol)
        else:
            # The data comes from the snapshot, as the weights do.
            kept = {key: value for key, value in arguments.items() if key not in ("sample_weight", "data")}
            report = verify(model, path, rtol=rtol, atol=atol, accept=accept, **kept)
        summary.note(self._item, _RESULTS[report.verdict], report)
        if not report.ok:
            raise AssertionError(
                f"The gradients differ from {path}. If that is meant, run pytest --update-gradients.\n{report}"
            )
        return report

    def _next_path(self, name: str | None) -> pathlib.Path:
        """Beside the test's file, and named after the test alone: a node id changes with the root folder."""
        if name is not None and name in self._used:
            raise RequestError(f"This test has used the snapshot name {name!r} already. Choose another.")
        self._used.append(name)
        count = self._used.count(None)
        classes = [node.name for node in self._item.listchain() if isinstance(node, pytest.Class)]
        parts = [*classes, self._item.name]
        if name or count > 1:
            parts.append(name or str(count))
        whole = ".".join(parts)
        stem = re.sub(r"[^\w.\[\]-]", "_", whole, flags=re.ASCII)[:_LONGEST_NAME]
        if stem != whole:  # or two tests could share a file
            stem += "-" + hashlib.sha256(whole.encode()).hexdigest()[:8]
        file = by_version.file_of(self._item)
        return file.parent / _FOLDER / file.stem / f"{stem}.npz"
