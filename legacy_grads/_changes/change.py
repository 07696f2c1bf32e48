"""What an entry of the catalogue holds."""

from __future__ import annotations

from typing import NamedTuple

from .versions import KERAS_2_2_4, TF_1_15, TF_2_2, TF_2_10, TF_2_15, Version, Versions

# The repository, the tag and the folder of each release whose source the tests can read.
_RELEASES = {
    KERAS_2_2_4: "keras-team/keras/blob/2.2.4/keras",
    TF_1_15: "tensorflow/tensorflow/blob/v1.15.5/tensorflow/python",
    TF_2_2: "tensorflow/tensorflow/blob/v2.2.3/tensorflow/python",
    TF_2_10: "keras-team/keras/blob/v2.10.0/keras",
    TF_2_15: "keras-team/keras/blob/v2.15.0/keras",
}


class Source(NamedTuple):
    """A place in the upstream code. The tests look it up in that version's installed files."""

    version: Version
    path: str
    name: str  # of a function or class in the file

    @property
    def url(self) -> str:
        return f"https://github.com/{_RELEASES[self.version]}/{self.path}"


class Skips(NamedTuple):
    """Why a tool does not handle a change. A tool that has no reason here must handle it."""

    parity: str = ""
    migrate: str = ""
    run: str = ""
    load: str = ""


class Change(NamedTuple):
    id: str
    old: Versions  # those that have the old behaviour; all others count as having the new one
    what: str
    source: Source
    skips: Skips
    pin: str = ""  # the code that gives the old behaviour on Keras 3; K is legacy_grads.backend

    def applies_to(self, version: Version) -> bool:
        """Whether this version has the old behaviour."""
        return any(first <= version <= last for first, last in self.old)

    def separates(self, old: Version, new: Version) -> bool:
        """Whether the first has the old behaviour, and the second has not."""
        return self.applies_to(old) and not self.applies_to(new)
