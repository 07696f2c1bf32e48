"""Opens the .h5 files of Keras 2 on any later Keras, with the meaning that they had."""

from . import archive
from .loader import load, load_apart
from .registry import register_those_in

__all__ = ["archive", "load", "load_apart", "register_those_in"]
