"""Opens the graphs of TF 1: a checkpoint, a SavedModel or a frozen graph."""

from .files import is_graph
from .loader import load, repeatable

__all__ = ["is_graph", "load", "repeatable"]
