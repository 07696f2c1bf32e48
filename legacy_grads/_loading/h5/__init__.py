"""Opens the files of Keras 2 on any later Keras, with the meaning that they had."""

from . import archive, stand_ins
from .loader import load, load_apart, load_zipped
from .registry import register_those_in

__all__ = ["archive", "load", "load_apart", "load_zipped", "register_those_in", "stand_ins"]
