"""The `save_freq` of a ModelCheckpoint counted rows."""

from __future__ import annotations

from ..._changes.versions import Version
from ..._values.framework_types import Callback, Function, Logs
from ..._values.patching import intercepting
from .. import stock


def restore(era: Version) -> None:
    @intercepting(stock.source("callbacks").ModelCheckpoint, "on_train_batch_end")
    def on_train_batch_end(original: Function, self: Callback, batch: int, logs: Logs = None) -> None:
        if self.save_freq == "epoch":
            return
        self._rows_since_saving = getattr(self, "_rows_since_saving", 0) + (logs or {}).get("size", 1)
        if self._rows_since_saving >= self.save_freq:
            self._save_model(epoch=self._current_epoch, batch=None, logs=logs)
            self._rows_since_saving = 0
