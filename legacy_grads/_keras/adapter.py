"""The members that the adapter of every Keras has, with what they share."""

from __future__ import annotations

import contextlib
import re
from typing import Any, Callable, ContextManager, Iterator, NamedTuple, Sequence

from .._tensorflow.core import entered, functions_are_inlined, graph_of, process_mode, tf
from .._values import nest
from .._values.batch import Spec
from .._values.framework_types import Flag, Layer, Loss, Model, Tensor, Tensors
from .._values.runtime import Runtime
from . import private, state
from .families import Family
from .forward import ForwardPass
from .layer_tree import LayerTree, is_input, tf_variable, weights_of
from .losses import LossSpec
from .replicas import Replicas
from .sessions import SessionFunction

_AUTOMATIC_INPUT = re.compile(r"(input(_layer)?|keras_tensor)(_\d+)?")


class DeclaredInput(NamedTuple):
    name: str
    is_named_by_user: bool
    spec: Spec
    layout: str  # "dense", "sparse" or "ragged"


class Adapter:
    """One model, seen the same way whichever Keras built it."""

    has_train_step = False
    # How `fit` treats class weights and sample weights that come together: "product", "sample" or "refused".
    both_weights = "product"
    missing_class_weighs_one = False
    # Whether `fit` turns inputs of one axis into a column.
    expands_vectors = False
    # Whether an activity penalty is a sum over rows, not a mean.
    sums_activity = False
    # Whether one weight a row works on a loss that has more axes, such as time.
    broadcasts_row_weights = False
    # Whether a functional model calls `layer.call` itself, past `layer.__call__`.
    skips_dunder_call = False

    def __init__(self, model: Model, family: Family) -> None:
        self.model = model
        self.family = family
        self.tree = LayerTree(model)
        self._variables = list(map(tf_variable, weights_of(model)))
        self.graph = self._find_graph()
        self.replicas = Replicas.holding(self._variables)

    @property
    def mode(self) -> str:
        return "eager" if self.graph is None else "graph"

    @property
    def keeps_own_graph(self) -> bool:
        return self.graph is not None and not self.has_train_step

    def runtime(self, backend: str | None = None) -> Runtime:
        return runtime_of(self.mode, self.family, backend)

    def _find_graph(self) -> Any:
        if self._variables:
            return graph_of(self._variables[0])
        inputs = vars(self.model).get("inputs") or []
        if len(inputs) and graph_of(inputs[0]) is not None:
            return graph_of(inputs[0])
        return None if process_mode() == "eager" else tf.compat.v1.get_default_graph()

    # Structure

    def declared_inputs(self) -> list[DeclaredInput] | None:
        """The inputs that the model was built for. None if the model takes whatever it is given."""
        graph = self._fixed_network()
        if graph is None:
            return None
        structure = private.input_structure(graph)
        keys = sorted(structure) if isinstance(structure, dict) else []
        tensors = nest.flatten(structure)
        # A Sequential names its input after its first layer, or after itself.
        derived = {f"{layer.name}_input" for layer in self.tree.layers if self._may_name_an_input(layer)}
        declared = []
        for position, tensor in enumerate(tensors):
            name = keys[position] if len(keys) == len(tensors) else private.producer(tensor).name
            automatic = len(keys) != len(tensors) and (name in derived or _AUTOMATIC_INPUT.fullmatch(name))
            spec = Spec(_name_of(tensor.dtype), shape_of(tensor))
            declared.append(DeclaredInput(name, not automatic, spec, _layout_of(tensor)))
        return declared

    def _may_name_an_input(self, layer: Layer) -> bool:
        in_sequential = "Sequential" in (cls.__name__ for cls in type(self.model).__mro__)
        return not is_input(layer) and (in_sequential or private.declares_input_shape(layer))

    def pack_inputs(self, flat: Sequence[Any]) -> Any:
        """Declared inputs, in the structure that the model is called with."""
        return nest.pack(private.input_structure(self._fixed_network()), flat)

    def with_sparse_inputs(self, x: Tensors) -> Any:
        """Makes sparse what the model takes so. All data is fed dense, so an input's gradient has the input's shape."""
        layouts = [each.layout for each in self.declared_inputs() or ()]
        if "sparse" not in layouts:
            return x
        pairs = zip(nest.flatten(x), layouts)
        return nest.pack(x, [_as_sparse(each) if layout == "sparse" else each for each, layout in pairs])

    def declared_outputs(self) -> Any:
        """The symbolic outputs in their structure; None if they are only known after a call."""
        graph = self._fixed_network()
        return None if graph is None else private.output_structure(graph)

    def output_names(self, count: int) -> list[str]:
        names = getattr(private.network(self.model) or self.model, "output_names", None)
        return list(names) if names and len(names) == count else [f"output_{i + 1}" for i in range(count)]

    def _fixed_network(self) -> Any:
        return None if private.shape_is_inferred(self.model) else private.network(self.model)

    def float_dtype(self) -> str:
        dtypes = (_name_of(weight.dtype) for weight in weights_of(self.model))
        return "float64" if "float64" in dtypes else self.family.api.backend.floatx()

    def trainable_weights(self) -> list[Any]:
        # A GAN's discriminator is frozen after its compile, and Keras 2 goes on training it.
        return weights_of(self.model, "trainable_weights") or private.weights_collected_by_compile(self.model)

    # Running

    def entered(self) -> ContextManager[Any]:
        """Makes the model's mode and graph current, or says why it can no longer run."""
        return entered(self.graph)

    def is_built(self) -> bool:
        return self.model.built

    def build(self, sample: Tensors) -> None:
        """Makes the weights, as the first `fit` or `predict` would."""
        specs = nest.map_leaves(lambda array: Spec(array.dtype.name, (None, *array.shape[1:])), sample)

        def trace(*flat: Any) -> None:
            # Keras 3 builds with stand-ins for the weights, which a user's tf.function must not remember.
            with functions_are_inlined(True):
                self.call(nest.pack(specs, flat), False)

        if self.graph is not None:
            trace(*map(placeholder, nest.flatten(specs)))
            return
        if not tf.distribute.has_strategy():  # a trace would leave Keras 3's mirrored variables without values
            with contextlib.suppress(Exception):  # a model that only runs eagerly; a real fault shows again below
                tf.function(trace, autograph=False).get_concrete_function(*map(tensor_spec, nest.flatten(specs)))
                return
        with state.assignments_undone(), state.eager_ops_reseeded():
            self.call(nest.map_leaves(tf.constant, sample), False)

    @contextlib.contextmanager
    def preserved(self, *, as_compiled: bool = False) -> Iterator[None]:
        """Inside, the model may be called without a trace being left on it."""
        with state.host_seeds_preserved(), contextlib.ExitStack() as stack:
            if as_compiled:
                stack.enter_context(private.trainable_as_compiled(self.model))
            if self.replicas is not None and self.graph is None:
                stack.enter_context(self.replicas.first_alone())
            stack.enter_context(state.layers_preserved(self.tree.layers))
            yield

    def call(self, x: Tensors, training: Flag) -> Any:
        return self.model(x, training=training) if private.expects_training(self.model) else self.model(x)

    def masks(self, x: Tensors, outputs: Tensors) -> list[Any]:
        return [private.mask_of(output) for output in nest.flatten(outputs)]

    def penalties(self, x: Tensors) -> list[Any]:
        """Regularisers and `add_loss` terms, straight after a call on `x`."""
        return list(self.model.losses)

    def penalties_before_call(self) -> tuple[list[Any], int]:
        """Where the model keeps symbolic penalties: those free of the data, and how many others there are."""
        return [], 0

    # The loss

    def compiled_loss(self) -> LossSpec | None:
        raise NotImplementedError

    def compile_identity(self) -> Any:
        """An object that the next `compile` replaces."""
        raise NotImplementedError

    def output_loss(self, loss: Loss, y: Tensor, output: Tensor, weights: Tensor, mask: Tensor) -> Any:
        """One output's loss, by this Keras's own arithmetic."""
        raise NotImplementedError

    def loss_shares(self, weights: Tensor, mask: Tensor) -> list[Any]:
        """The fractions of a batch, such as that of its unmasked steps, that `output_loss` divides by."""
        raise NotImplementedError

    def shares_of_labelled(self, weights: Tensor, mask: Tensor, is_labelled: Tensor) -> list[Any]:
        """`loss_shares` under `ignore_class`. Only an engine with `train_step` sees the mask that a loss makes."""
        return self.loss_shares(weights, mask)

    def whole_loss(self, spec: LossSpec, forward: ForwardPass, y: Tensor, weights: Tensor) -> Any:
        """The loss as `train_step` computes it."""
        raise NotImplementedError

    def has_own_compute_loss(self) -> bool:
        """Whether the model overrides a `compute_loss` that this Keras's `fit` calls."""
        return False

    def penalty_count(self) -> int:
        """Changes when `add_loss` is given a function or a symbolic tensor."""
        return sum(map(private.lasting_penalty_count, self.tree.layers))

    def has_model_level_penalty(self) -> bool:
        """Whether `add_loss` was given a tensor that no layer made."""
        return False

    # Graph mode

    def before_first_run(self) -> None:
        """Does what can no longer be done once a session has seen the model."""

    def symbolic_gradients(self, target: Tensor, sources: Sequence[Any]) -> list[Any]:
        return tf.gradients(target, list(sources))

    def session_functions(self) -> Callable[[Sequence[Any], Sequence[Any]], SessionFunction]:
        """What makes a function from feeds and fetches. It does not hold the model."""
        raise NotImplementedError

    def session(self) -> Any:
        raise NotImplementedError


def _name_of(dtype: Any) -> str:
    return dtype if isinstance(dtype, str) else tf.as_dtype(dtype).base_dtype.name


def _layout_of(tensor: Tensor) -> str:
    """Keras 3 has a flag for each layout, and Keras 2 a class."""
    for layout in ("sparse", "ragged"):
        if getattr(tensor, layout, False) or layout in type(tensor).__name__.lower():
            return layout
    return "dense"


def _as_sparse(dense: Tensor) -> Any:
    """Undoes `sparse.Entries.marked`."""
    zeros = tf.zeros_like(dense)
    is_stored = tf.not_equal(dense, zeros)
    if dense.dtype.is_floating:
        is_stored |= tf.math.reciprocal(tf.stop_gradient(dense)) < 0
    elif dense.dtype.is_integer and not dense.dtype.is_unsigned:
        dense = tf.where(tf.equal(dense, dense.dtype.min), zeros, dense)
    indices = tf.where(is_stored)
    # A layer may need the width, which TensorFlow reads off this tensor where it can.
    sizes = tf.shape(dense, out_type=tf.int64)
    shape = [sizes[at] if size is None else tf.constant(size, tf.int64) for at, size in enumerate(shape_of(dense))]
    return tf.SparseTensor(indices, tf.gather_nd(dense, indices), tf.stack(shape))


def runtime_of(mode: str, family: Family | None, backend: str | None = None) -> Runtime:
    natural = "tape" if mode == "eager" else "graph"
    return Runtime(mode, tf.__version__, family.version if family else "none", backend or natural)


def shape_of(tensor: Tensor) -> tuple[int | None, ...]:
    if isinstance(tensor.shape, tuple):
        return tuple(tensor.shape)
    shape = tf.TensorShape(tensor.shape)
    return () if shape.ndims is None else tuple(shape.as_list())


def tensor_spec(spec: Spec) -> Any:
    return tf.TensorSpec(spec.shape, _tf_dtype(spec))


def placeholder(spec: Spec) -> Any:
    return tf.compat.v1.placeholder(_tf_dtype(spec), spec.shape)


def _tf_dtype(spec: Spec) -> Any:
    return tf.string if spec.dtype == "object" else tf.as_dtype(spec.dtype)


def share_of(flags: Tensor) -> Any:
    return tf.reduce_mean(tf.cast(flags, tf.float64))


def both(mask: Tensor, flags: Tensor) -> Any:
    """The flags that `mask`, if there is one, leaves set."""
    return flags if mask is None else tf.cast(mask, tf.bool) & tf.reshape(flags, tf.shape(mask))
