"""`compile` as it was in TF 1. The model stays what it is, and gains the old methods for training."""

from __future__ import annotations

import functools
from typing import Any, Sequence

import numpy as np

from .._keras.families import like_stock
from .._keras.layer_tree import tf_variable
from .._keras.ops import ops
from .._keras.process import is_on_tensorflow
from .._tensorflow.core import tf
from .._values.framework_types import Callback, Data, Loss, Metric, Model, Optimizer, Tensors
from ..errors import RequestError
from . import freezing, keras3, loops, other_backends, training
from .layers import BatchNormalization, ScaledActivity
from .objective import CompiledObjective
from .old_optimizers import for_one_compile
from .versions import STANDALONE, version_like

keras = keras3.load()
_OPTIMIZERS = {
    name.lower(): name for name in ("SGD", "RMSprop", "Adagrad", "Adadelta", "Adam", "Adamax", "Nadam", "Ftrl")
}


def compile(model: Model, *args: Any, like: str = STANDALONE, **options: Any) -> Any:
    """Compiles a model of Keras 3 so that `fit`, `evaluate` and `train_on_batch` work as they did in TF 1.

    Args:
        model: a model of Keras 3. For any other object, its own `compile` is called.
        *args, **options: those of the old `compile`.
        like: the old Keras: "keras2.2.4" for `import keras`, or "tf1.15" for its `tf.keras`.

    Returns:
        What `model.compile` returns.

    Raises:
        lg.Error: if `like` names neither.

    Examples:
        >>> pinned.compile(model, "sgd", "mse", metrics=["accuracy"])
        >>> model.metrics_names
        ['loss', 'acc']
    """
    if isinstance(model, keras.Model):  # an agent of the user's may have such a method too
        version_like(like)
        stock: Any = vars(type(model)).get("_stock", type(model))
        model.__class__ = _with_old_training(stock, like)
    return model.compile(*args, **options)


@functools.lru_cache(maxsize=None)
def _with_old_training(cls: type, like: str) -> Any:
    """Under the name of the class, by which a saved model refers to it. The user's own methods come first."""
    bases = (OldTraining,) if cls is keras.Model else (cls, OldTraining)
    members = {"__module__": cls.__module__, "__qualname__": cls.__qualname__, "_stock": cls, "_like": like}
    return type(cls)(cls.__name__, bases, members)


class _CompileState:
    """Keras does not look into it when it tracks or saves the model's attributes."""

    def __init__(self, model: Model, objective: CompiledObjective) -> None:
        self.objective, self.weights = objective, freezing.trained_weights(model) if model.built else None
        # Standalone Keras asked only at the first step which statistics are to move.
        self.norms = None if objective.like == STANDALONE else _norms_and_flags(model)


def _norms_and_flags(model: Model) -> list[tuple[Any, bool]]:
    trained = set(freezing.layers_in(model, trained_only=True))
    norms = (each for each in freezing.layers_in(model) if isinstance(each, keras.layers.BatchNormalization))
    return [(norm, norm in trained) for norm in norms]


def _pin_layers(model: Model, like: str) -> None:
    """Gives the model's layers their old behaviour, also those that `keras.applications` made."""
    power = int(keras3.divides_activity()) - int(like != STANDALONE)
    for layer in freezing.layers_in(model):
        if type(layer) is keras.layers.BatchNormalization and not getattr(layer, "renorm", False):
            layer.__class__ = BatchNormalization
            layer.train_like(like)
        penalty = layer.activity_regularizer
        if power and penalty is not None and not isinstance(penalty, ScaledActivity):
            layer.activity_regularizer = ScaledActivity(penalty, like)


def _optimizer_for(model: Model, given: object, like: str) -> Any:
    if isinstance(given, str) and given.lower() in _OPTIMIZERS:
        # By its name, the Adagrad of tf.keras started its sums at 0 too.
        options = {"initial_accumulator_value": 0.0} if given.lower() == "adagrad" else {}
        given = getattr(training, _OPTIMIZERS[given.lower()])(like=like, **options)
    is_recurrent = any(isinstance(each, keras.layers.RNN) for each in freezing.layers_in(model))
    return for_one_compile(keras.optimizers.get(given), is_recurrent)


def _one_or_all(values: Tensors) -> Any:
    return values[0] if len(values) == 1 else list(values)


def _on_next_batch(model: Model, step: Any, prepare: Any) -> Any:
    """The function of early Keras 3 traces the iterator too, and so would be traced again for each batch."""
    if not is_on_tensorflow():
        return other_backends.on_next_batch(model, step, prepare)
    run = tf.autograph.experimental.do_not_convert(lambda data: step(data))
    if not model.run_eagerly:
        run = tf.function(run, reduce_retracing=True, jit_compile=model.jit_compile)
    return lambda batches: run(next(batches))


def _is_on_jax() -> bool:
    return keras.backend.backend() == "jax"


def _taped(function: Any, weights: Any) -> tuple[Any, Any]:
    with tf.GradientTape() as tape:
        tape.watch([tf_variable(weight) for weight in weights])
        loss, measure = function()
    logs = measure()
    return tape.gradient(loss, weights) if weights else [], logs


class OldTraining(keras.Model):  # type: ignore[misc,name-defined]
    train_function: Any
    test_function: Any
    _as_compiled: Any = None  # a clone has this class before it is compiled
    metrics_names = property(lambda self: list(self.get_objective().names) if self.compiled else [])
    trainable_weights = trainable_variables = property(freezing.trained_weights)
    _collected_trainable_weights = property(
        lambda self: self._as_compiled and self._as_compiled.weights
    )  # as Keras 2 calls them

    def get_objective(self) -> Any:
        if self._as_compiled is None:
            raise RequestError("The model is not compiled. Call pinned.compile(model, ...) first.")
        return self._as_compiled.objective

    @property
    def non_trainable_weights(self) -> list[Any]:
        trained = set(map(id, self.trainable_weights))
        return [weight for weight in self.weights if id(weight) not in trained]

    @property
    def non_trainable_variables(self) -> list[Any]:
        """On JAX, a variable that is in neither list would be compiled in as a constant."""
        trained = set(map(id, self.trainable_variables))
        return (
            [each for each in self.variables if id(each) not in trained]
            if _is_on_jax()
            else super().non_trainable_variables
        )

    def compile(
        self,
        optimizer: Optimizer = "rmsprop",
        loss: Loss = None,
        metrics: Metric = None,
        loss_weights: Any = None,
        sample_weight_mode: str | None = None,  # the shape of the weights shows it
        weighted_metrics: Metric = None,
        target_tensors: Data = None,
        **options: Any,
    ) -> None:
        objective = CompiledObjective(self, self._like, loss, loss_weights, metrics, weighted_metrics)
        objective.take_targets(target_tensors)
        _pin_layers(self, self._like)
        # Keras 3 is told too, so that a saved model holds all of it.
        outputs = objective.outputs
        for name in ("metrics", "weighted_metrics"):
            if any(getattr(output, name) for output in outputs):
                options[name] = _one_or_all([getattr(output, name) for output in outputs])
        if loss_weights is not None:
            options["loss_weights"] = [float(np.asarray(output.weight)) for output in outputs]
        losses = _one_or_all([output.loss for output in outputs]) if objective.labelled else None
        super().compile(_optimizer_for(self, optimizer, self._like), losses, **{"jit_compile": _is_on_jax(), **options})
        self._as_compiled = _CompileState(self, objective)

    def compute_loss(
        self,
        x: Tensors = None,
        y: Tensors = None,
        y_pred: Tensors = None,
        sample_weight: Tensors = None,
        training: bool = True,
    ) -> Any:
        return ops.reduce_sum(self.get_objective().losses(self, y, y_pred, sample_weight)[0])

    def make_train_function(self, force: bool = False) -> None:
        if self.train_function is None or force:
            self.train_function = _on_next_batch(self, self.train_step, self._prepare_to_train)

    def make_test_function(self, force: bool = False) -> None:
        if self.test_function is None or force:
            self.test_function = _on_next_batch(self, self.test_step, lambda x: self.built or self(x))

    def _prepare_to_train(self, x: Tensors) -> None:
        compiled = self._as_compiled
        if compiled.weights is None:
            self(x)  # it had no input shape when it was compiled
            compiled.weights = freezing.trained_weights(self)
        if compiled.norms is None:
            compiled.norms = _norms_and_flags(self)
        if _is_on_jax() and compiled.weights and not self.optimizer.built:
            self.optimizer.build(compiled.weights)

    @like_stock
    def train_step(self, *given: Any) -> Any:
        """It is given the batch; on JAX, the state before that."""
        return other_backends.stateless(self, self._train, *given) if _is_on_jax() else self._train(*given)

    def test_step(self, *given: Any) -> Any:
        return other_backends.stateless(self, self._test, *given) if _is_on_jax() else self._test(*given)

    def _train(self, data: Data) -> Any:
        x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        self._prepare_to_train(x)
        compiled = self._as_compiled

        def forward() -> Any:
            with freezing.flags_set(compiled.norms):
                y_pred = self(x, training=True)
                total, own = self.get_objective().losses(self, y, y_pred, sample_weight)
            scaled = self.optimizer.scale_loss(ops.reduce_sum(total))
            return scaled, lambda: self.get_objective().logs(total, own, x, y, y_pred, sample_weight)

        gradients, logs = (_taped if is_on_tensorflow() else other_backends.differentiated)(forward, compiled.weights)
        if compiled.weights:
            self.optimizer.apply(gradients, compiled.weights)
        return logs

    def _test(self, data: Data) -> Any:
        x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        y_pred = self(x, training=False)
        return self.get_objective().logs(
            *self.get_objective().losses(self, y, y_pred, sample_weight), x, y, y_pred, sample_weight
        )

    def _results(self, values: Tensors, return_dict: bool) -> Any:
        return dict(zip(self.metrics_names, values)) if return_dict else _one_or_all(values)

    def _on_batch(self, batch: Any, trains: bool, reset_metrics: bool, return_dict: bool) -> Any:
        values = self.get_objective().reported(*loops.step(self, batch, trains=trains))
        if reset_metrics:
            self.get_objective().reset_metrics()
        return self._results(values, return_dict)

    def train_on_batch(
        self,
        x: Data,
        y: Data = None,
        sample_weight: Data = None,
        class_weight: Data = None,
        reset_metrics: bool = True,
        return_dict: bool = False,
    ) -> Any:
        batch = loops.labelled(self, (x, y, sample_weight), class_weight)
        return self._on_batch(batch, True, reset_metrics, return_dict)

    def test_on_batch(
        self, x: Data, y: Data = None, sample_weight: Data = None, reset_metrics: bool = True, return_dict: bool = False
    ) -> Any:
        return self._on_batch(loops.labelled(self, (x, y, sample_weight)), False, reset_metrics, return_dict)

    def fit(
        self,
        x: Data = None,
        y: Data = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int | str = 1,
        callbacks: Sequence[Callback] | None = None,
        validation_split: float = 0.0,
        validation_data: Data = None,
        shuffle: bool | str = True,
        class_weight: Data = None,
        sample_weight: Data = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_freq: Any = 1,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> Any:
        feed = loops.EpochBatches(
            self, (x, y, sample_weight), batch_size, steps_per_epoch, class_weight, shuffle, workers
        )
        # After arrays, tf.keras shuffled the rows that it validated on, even with shuffle=False.
        batches = functools.partial(loops.EpochBatches, self, shuffle=bool(feed.arrays) and not feed.is_standalone)
        held_out = None
        if validation_data is not None and not (isinstance(validation_data, (list, tuple)) and not validation_data):
            are_arrays = isinstance(validation_data, (list, tuple))
            steps = (
                None
                if are_arrays and (feed.arrays is None or (feed.is_standalone and not steps_per_epoch))
                else validation_steps
            )
            held_out = (
                batches(validation_data, batch_size, steps)
                if are_arrays
                else loops.EpochBatches(self, [validation_data], batch_size, steps)
            )
        elif feed.arrays and 0 < validation_split < 1:
            cut = int(feed.arrays.size * (1 - validation_split))
            held_out = batches(feed.arrays.rows(slice(cut, None)), batch_size, validation_steps)
            feed.arrays = feed.arrays.rows(slice(cut))
        is_period = isinstance(validation_freq, int)
        validated = range(validation_freq, epochs + 1, validation_freq) if is_period else validation_freq
        return loops.fit(self, feed, held_out, range(initial_epoch, epochs), validated, verbose, callbacks)

    def evaluate(
        self,
        x: Data = None,
        y: Data = None,
        batch_size: int | None = None,
        verbose: int | str = 1,
        sample_weight: Data = None,
        steps: int | None = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        return_dict: bool = False,
    ) -> Any:
        feed = loops.EpochBatches(self, (x, y, sample_weight), batch_size, steps, workers=workers)
        return self._results(loops.evaluate(self, feed, verbose), return_dict)

    def predict(
        self,
        x: Data,
        batch_size: int | None = None,
        verbose: int | str = 0,
        steps: int | None = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> Any:
        return loops.predict(self, x, batch_size, steps, workers)

    def predict_on_batch(self, x: Data) -> Any:
        return loops.predict(self, x, None, 1)
