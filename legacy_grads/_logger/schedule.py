"""Counts the steps of a `fit`, and tells which are to be logged."""

from __future__ import annotations

from typing import Any, Callable, Mapping


class Schedule:
    """When to log. Of several steps between two calls of a callback, one that is due has them all logged."""

    def __init__(
        self, every: int | None, params: Mapping[str, Any], steps_at_once: int, steps_before: Callable[[], int]
    ) -> None:
        """`every` is None for once an epoch. `steps_before` serves where an epoch's length is not known."""
        self._every = every
        self.at_once = steps_at_once
        self._length = params.get("steps") or None
        if self._length is None and params.get("samples") and params.get("batch_size"):
            self._length = -(-params["samples"] // params["batch_size"])
        self._is_length_given = self._length is not None
        self._steps_before = steps_before
        self._has_begun = False
        self.step = 0  # how many are done, over all epochs
        self.in_epoch = 0
        self.last_run = 0  # how many the last run took

    def begin_epoch(self, epoch: int) -> None:
        if not self._has_begun:
            self.step = epoch * self._length if self._length else self._steps_before() if epoch else 0
        elif not self._is_length_given:
            self._length = self.in_epoch
        self._has_begun, self.in_epoch = True, 0

    def may_be_due(self) -> bool:
        """Whether the run that is about to start may be logged."""
        if self._every is None:
            return self._length is None or self.in_epoch + self.at_once >= self._length
        return (self.step + self.at_once) // self._every > self.step // self._every

    def end_run(self, batch: int) -> bool:
        """`batch` is the number of the run's last step. Returns whether to log now, and not at the epoch's end."""
        done = min(batch + 1, self._length) if self._length and self._is_length_given else batch + 1
        self.last_run, self.in_epoch = max(done - self.in_epoch, 1), done
        self.step += self.last_run
        return self._every is not None and self.step // self._every > (self.step - self.last_run) // self._every
