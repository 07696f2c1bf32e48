"""Which standalone Keras a process wants, and whether it may download it."""

from __future__ import annotations

import sys

from ..._changes.versions import Version
from ..._values import old_keras
from ...errors import RequestError, StackError
from . import cache


class WantedKeras:
    def __init__(self, version: str | None, may_fetch: bool) -> None:
        self.version = version  # None if the user named none
        self.release = version or old_keras.DEFAULT
        self._may_fetch = may_fetch
        self._failure = ""

    def check(self, era: Version) -> None:
        old_keras.check(self.release)
        if self.version is not None and not era.is_tf1:
            raise RequestError(
                f"Keras {self.version} can be chosen only for tf1.15. For TF 2, `import keras` gives tf.keras. "
                "Leave out the one or the other."
            )

    def required_folder(self) -> str:
        folder = self.folder()
        if folder is None:
            raise StackError(
                f"Keras {self.release} is not in the cache. {self._failure}"
                f"To put it there, run: legacy-grads stack create keras{self.release}"
            )
        return folder

    def put_on_path(self) -> None:
        """For TensorFlow 1 itself, where the old Keras needs no patch."""
        sys.path.insert(1, self.required_folder())

    def cached(self) -> str | None:
        return cache.folder_for(self.release) if cache.is_ready(self.release) else None

    def folder(self) -> str | None:
        """Where the release is, after at most one try to download it. None if it is not to be had."""
        if self._may_fetch and self.cached() is None:
            self._may_fetch = False
            print(
                f"legacy-grads: downloading Keras {self.release} into {cache.folder_for(self.release)}", file=sys.stderr
            )
            try:
                cache.fetch(self.release)
            except StackError as error:
                self._failure = f"{str(error).rstrip('.')}. "
        return self.cached()
