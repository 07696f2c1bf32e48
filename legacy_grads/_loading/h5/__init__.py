"""Opens the .h5 files of Keras 2 on any later Keras, with the meaning that they had."""

from .loader import load
from .registry import register_those_in

__all__ = ["load", "register_those_in"]
