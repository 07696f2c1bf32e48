"""Which Keras something is from, and ranges of such versions."""

from __future__ import annotations

import re
from enum import IntEnum
from typing import NamedTuple, Tuple


class Line(IntEnum):
    """The three lines of Keras, in the order in which code moved through them."""

    STANDALONE = 0  # `import keras`, up to 2.3.1
    TF_KERAS = 1  # tf.keras up to TF 2.15, and tf_keras after it
    KERAS_3 = 2


class Version(NamedTuple):
    """Versions compare by age. A tf.keras has the release of its TensorFlow."""

    line: Line
    release: tuple[int, ...]

    @classmethod
    def of(cls, keras: str, tensorflow: str | None = None) -> Version:
        """From the `__version__` of a Keras, with which it also signs its files.

        TF 1.13 to 2.1 all call theirs 2.2.4-tf, which counts as TF 1.15 unless `tensorflow` tells. TF 2.3 and 2.4
        both call theirs 2.4.0, which counts as TF 2.4.
        """
        numbers = _numbers(keras)
        if "-tf" in keras:
            signed = (2, 2) if numbers >= (2, 3) else (1, 15) if numbers >= (2, 2) else (1, 12)
            return cls(Line.TF_KERAS, _numbers(tensorflow)[:2] if tensorflow else signed)
        if numbers < (2, 4):
            return cls(Line.STANDALONE, numbers)
        return cls(Line.KERAS_3 if numbers >= (3,) else Line.TF_KERAS, numbers[:2])

    @property
    def is_standalone(self) -> bool:
        return self.line == Line.STANDALONE

    @property
    def is_tf1(self) -> bool:
        return self < TF_2_0

    def __str__(self) -> str:
        return f"{'TF' if self.line == Line.TF_KERAS else 'Keras'} {'.'.join(map(str, self.release))}"


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:3])


def standalone(*release: int) -> Version:
    return Version(Line.STANDALONE, release)


def tf_keras(*release: int) -> Version:
    return Version(Line.TF_KERAS, release)


KERAS_2_2_4 = standalone(2, 2, 4)
TF_1_15 = tf_keras(1, 15)
TF_2_0 = tf_keras(2, 0)
TF_2_2 = tf_keras(2, 2)
TF_2_10 = tf_keras(2, 10)
TF_2_15 = tf_keras(2, 15)
KERAS_3 = Version(Line.KERAS_3, (3,))
SUPPORTED = (KERAS_2_2_4, TF_1_15, TF_2_2, TF_2_10, TF_2_15, KERAS_3)

# The `tf.keras` of each stack. On tf1.15, `keras` is another one: 2.2.4.
OF_STACK = {
    "tf1.15": TF_1_15,
    "tf2.2": TF_2_2,
    "tf2.10": TF_2_10,
    "tf2.15": TF_2_15,
    "latest-keras2": TF_2_15,
    "latest": KERAS_3,
}

# Ranges, each with its first and its last version. `+` joins them.
Versions = Tuple[Tuple[Version, Version], ...]
FIRST_TF_KERAS, LAST_TF_KERAS = tf_keras(1), tf_keras(3)


def between(first: Version, last: Version) -> Versions:
    return ((first, last),)


def only(version: Version) -> Versions:
    return between(version, version)


def up_to(last: Version) -> Versions:
    return between(standalone(), last)


STANDALONE = up_to(standalone(2, 3, 1))
BEFORE_KERAS_2_3 = up_to(standalone(2, 2, 5))
TF_1 = up_to(TF_1_15)
KERAS_2 = up_to(LAST_TF_KERAS)
TF_KERAS = between(FIRST_TF_KERAS, LAST_TF_KERAS)
