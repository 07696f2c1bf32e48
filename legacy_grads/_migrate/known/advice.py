"""What to do about a name or an attribute that is gone from the newest stack."""

from __future__ import annotations

from . import fates
from .names import Name

RUN = "`legacy-grads run` runs the script unchanged"
_COPY = f"Copy it from the old version's source into your project. Until then, {RUN}."
_STRATEGY = "Build and compile the model inside `with tf.distribute.MirroredStrategy().scope()`."
_FOR_NAMES = (
    (
        "keras.layers.CuDNNLSTM keras.layers.CuDNNGRU keras.layers.cudnn_recurrent",
        "Use LSTM or GRU with recurrent_activation='sigmoid', and reset_after=True for GRU.",
    ),
    (
        "keras.layers.LocallyConnected1D keras.layers.LocallyConnected2D keras.layers.local",
        "Write a layer that calls K.local_conv1d or K.local_conv2d of legacy_grads.backend.",
    ),
    ("keras.layers.ThresholdedReLU", "Use ReLU(threshold=theta)."),
    ("keras.layers.RandomHeight keras.layers.RandomWidth", "Take it from tensorflow.keras.layers."),
    ("keras.layers.AbstractRNNCell", "Subclass Layer, and give it state_size."),
    ("keras.layers.SyncBatchNormalization", "Use BatchNormalization(synchronized=True)."),
    ("keras.layers.DenseFeatures", "Use keras.utils.FeatureSpace."),
    ("keras.layers.network keras.models.Network", "Use keras.Model."),
    (
        "keras.layers.interfaces keras.legacy.interfaces",
        "It translated the arguments of Keras 1. Take the decorator out.",
    ),
    (
        "keras.layers.AtrousConv1D keras.layers.AtrousConv2D keras.layers.AtrousConvolution1D "
        "keras.layers.AtrousConvolution2D",
        "Use Conv1D or Conv2D with dilation_rate.",
    ),
    ("keras.utils.multi_gpu_model keras.utils.multi_gpu_utils keras.utils.training_utils", _STRATEGY),
    ("keras.utils.HDF5Matrix keras.utils.io_utils.HDF5Matrix", "Read the file with h5py, in a keras.utils.PyDataset."),
    ("keras.utils.print_summary", "Use model.summary()."),
    ("keras.utils.count_params", "Use sum(int(np.prod(w.shape)) for w in weights)."),
    (
        "keras.utils.GeneratorEnqueuer keras.utils.OrderedEnqueuer keras.utils.SequenceEnqueuer",
        "Pass workers= to a keras.utils.PyDataset.",
    ),
    (
        "keras.wrappers.scikit_learn",
        "Use keras.wrappers.SKLearnClassifier or SKLearnRegressor, or the package scikeras.",
    ),
    ("keras.models.model_from_yaml", "Save the model as JSON on the old stack, and open that with legacy_grads.load."),
    ("keras.models.model_from_config", "Use keras.layers.deserialize."),
    ("keras.optimizers.legacy", "legacy_grads.pinned has these optimizers, under the same names."),
    (
        "keras.optimizers.experimental",
        "These are now those of keras.optimizers. Rename them once the rest is migrated.",
    ),
    ("keras.optimizers.TFOptimizer", "Use the optimizer of the same kind in legacy_grads.pinned."),
    ("keras.callbacks.BaseLogger", "Keras 3 averages the logs by itself. Take it out."),
    (
        "keras.losses.cosine keras.losses.cosine_proximity keras.metrics.cosine keras.metrics.cosine_proximity",
        "legacy_grads.pinned.cosine_proximity is that of Keras 2.2.4. That of tf.keras 1.15 had the other sign.",
    ),
    ("keras.mixed_precision.experimental tf.mixed_precision", "Use keras.mixed_precision.set_global_policy."),
    ("K._get_available_gpus tf.config.experimental_list_devices", "Use tf.config.list_logical_devices."),
    (
        "tf.estimator tensorflow_estimator keras.estimator tf.contrib.estimator",
        f"Estimators ended with TF 2.15. Move to keras.Model and fit. Until then, {RUN}.",
    ),
    (
        "tf.examples tf.contrib.learn.datasets tf.contrib.learn.python.learn.datasets",
        "For its MNIST reader, use tf.keras.datasets.mnist.load_data(), flatten the images and divide them by 255.",
    ),
    ("tf.contrib.learn", "Use Keras or scikit-learn."),
    ("tf.contrib.slim tf.contrib.layers tf.contrib.framework tf.contrib.losses tf.contrib.metrics", "Use Keras."),
    ("tf.contrib.training", "Use tf.train and tf.data, and a dataclass for HParams."),
    ("tf.contrib.rnn", "Use the cells of tf.compat.v1.nn.rnn_cell, or keras.layers.RNN."),
    ("tf.contrib.cudnn_rnn", "Use keras.layers.LSTM or GRU, which use cuDNN by themselves."),
    ("tf.contrib.eager", "Use tf.Variable, tf.GradientTape and tf.function."),
    ("tf.contrib.data", "Use tf.data.experimental."),
    ("tf.contrib.summary", "Use tf.summary."),
    ("tf.contrib.distribute", "Use tf.distribute."),
    ("tf.contrib.distributions tf.contrib.bayesflow tf.contrib.integrate", "Use the package tensorflow-probability."),
    ("tf.contrib.factorization tf.contrib.tensor_forest", "Use scikit-learn."),
    (
        "tf.contrib.opt",
        "Use Keras's optimizers. For ScipyOptimizerInterface, use scipy.optimize.minimize with jac=True.",
    ),
    ("tf.contrib.tensorboard", "Use tensorboard.plugins."),
    ("tf.contrib", f"It has no successor, so it must be rewritten. Until then, {RUN}."),
)
_FOR_ATTRIBUTES = (
    (
        "get_input_at get_output_at get_input_shape_at get_output_shape_at inbound_nodes outbound_nodes",
        "Keep the tensors that the layer was called with, and those that it gave.",
    ),
    ("get_input_mask_at get_output_mask_at input_mask output_mask", "Use compute_mask."),
    ("add_update updates state_updates get_updates_for", "Assign to the variable in call, which takes effect at once."),
    ("get_losses_for", "Use losses, after a call."),
    ("apply", "Call the layer itself."),
    ("input_names", "Use [each.name for each in model.inputs]."),
    ("loss_functions loss_weights sample_weight_mode weighted_metrics", "Use model.get_compile_config()."),
    ("stateful uses_learning_phase", "Ask each layer, or pass training= where the model is called."),
    ("to_yaml", "Use to_json."),
    ("get_weights weights get_slot get_slot_names", "Use optimizer.variables."),
    ("submodules", "Use layers."),
)
_NAMES, _ATTRIBUTES = (
    {key: advice for keys, advice in rows for key in keys.split()} for rows in (_FOR_NAMES, _FOR_ATTRIBUTES)
)


def for_name(name: Name) -> str:
    return _NAMES.get(fates.nearest(name.path, _NAMES), _COPY)


def for_attribute(attribute: str) -> str:
    return _ATTRIBUTES.get(attribute, f"Rewrite what relies on it. Until then, {RUN}.")
