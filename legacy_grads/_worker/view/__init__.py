"""A worker's own view of the files: it reads the user's, and nothing that it changes reaches them.

The view is made before NumPy is imported, so this package imports only the standard library.
"""

from __future__ import annotations

from typing import Iterable

from ..._values.names import listed


class View:
    """What the worker knows of its view. This one shows the real files."""

    def require(self) -> None:
        """Raises if the user's code cannot run safely here."""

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
