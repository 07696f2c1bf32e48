"""Which standalone Keras a process wants, and whether it may download old libraries."""

from __future__ import annotations

import sys

from ..._changes.versions import Version
from ..._values import old_keras
from ...errors import RequestError
from .. import cache


class WantedKeras:
    def __init__(self, version: str | None, may_fetch: bool) -> None:
        self.version = version  # None if the user named none
        self.release = version or old_keras.DEFAULT
        self.may_fetch = may_fetch

    def check(self, era: Version) -> None:
        old_keras.check(self.release)
        if self.version is not None and not era.is_tf1:
            raise RequestError(
                f"Keras {self.version} can be chosen only for tf1.15. For TF 2, `import keras` gives tf.keras. "
                "Leave out the one or the other."
            )

    def required_folder(self) -> str:
        return cache.require(f"keras{self.release}", self.may_fetch)

    def put_on_path(self) -> None:
        """For TensorFlow 1 itself, where the old Keras needs no patch."""
        sys.path.insert(1, self.required_folder())

    def cached(self) -> str | None:
        return cache.find(f"keras{self.release}", may_fetch=False)

    def folder(self) -> str | None:
        return cache.find(f"keras{self.release}", self.may_fetch)
