"""Names for the objects of TensorFlow and Keras, for use in annotations.

Neither library carries types, and each object has another class on each stack. So these aliases tell the reader what a
value is, and leave it unchecked. Plain `Any` is for a value that really can be anything.
"""

from __future__ import annotations

import os
from typing import Any, Callable, Dict, Optional, Sequence, Union

Tensor = Any  # eager, in a graph, or symbolic in Keras; also whatever TensorFlow converts to one
Tensors = Any  # one tensor, or lists, tuples and dicts of them
Variable = Any  # of TensorFlow or Keras 3
Gradient = Any  # a tensor or `IndexedSlices`
DType = Any  # of TensorFlow or NumPy, or its name
Shape = Any  # a `TensorShape`, a tensor, or a sequence of sizes in which None is unknown
Flag = Any  # such as `training`: a bool, 0 or 1, a tensor of one of those, or None

Graph = Any
Operation = Any
Session = Any
Tape = Any
Dataset = Any  # of `tf.data`
Proto = Any  # a protocol buffer, such as a `GraphDef` or one of its nodes

Model = Any
Layer = Any
KerasNode = Any  # Keras's record of one call of a layer
Optimizer = Any  # of Keras or `tf.train`
Loss = Any  # as `compile` takes it: a name, a function or an object, or one for each output
Metric = Any  # likewise
Callback = Any
Initializer = Any
Module = Any  # a module that is chosen at run time, such as one of the installed Kerases

Data = Any  # inputs, labels or sample weights as `fit` takes them: arrays, alone or nested, or a stream of batches
H5Group = Any  # an open HDF5 file, or a group in one
PlotAxes = Any  # of matplotlib

Function = Callable[..., Any]
Config = Dict[str, Any]  # what `get_config` returns
Logs = Optional[Dict[str, Any]]  # what a callback is given
Sizes = Sequence[int]  # of a kernel, its strides or the like
Axes = Union[int, Sequence[int], None]
FilePath = Union[str, "os.PathLike[str]"]
