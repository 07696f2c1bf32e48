"""A worker's own view of the files: it reads the user's, and nothing that it changes reaches them.

The view is an `overlay` where the system allows one, and otherwise a guarded `mirror`. It is made before NumPy starts
its threads, so this package imports only the standard library.
"""

from __future__ import annotations

import os
from typing import Iterable, Sequence

from ..._values.names import listed
from ...errors import StackError

VARIABLE = "LEGACY_GRADS_VIEW"
STOPPED = 86  # a worker's exit status when it was about to change a real file


class View:
    """What a worker knows of its view. This one shows the real files."""

    obstacles: Sequence[str] = ()  # why the worker has none of its own

    def require(self) -> None:
        """Raises if the user's code cannot run safely here. A saved model needs no view."""
        if self.obstacles and os.environ.get(VARIABLE) != "none":
            raise StackError(
                "Your code was not run, since this system cannot keep it from changing your files "
                f"({'; '.join(self.obstacles)}). Use Linux 5.5 or later, or macOS; or work in a copy that you can "
                f"lose, and set {VARIABLE}=none there."
            )

    def inside(self, word: str) -> str:
        """A path or an argument, such that it leads into the view."""
        return word

    def with_real_paths(self, message: str) -> str:
        return message

    def changed_files(self) -> list[str]:
        """Those that the user's code has written or deleted so far."""
        return []


current = View()


def notes_on(changed_files: Iterable[str]) -> list[str]:
    """The report's one line on them, if there are any."""
    paths = list(dict.fromkeys(changed_files))
    if not paths:
        return []
    return [f"The program wrote or deleted {listed(paths, 4)}, in its own view of the files. Yours are unchanged."]
