"""Puts a process into one mode with one Keras, and gives the tests plain TensorFlow helpers to check against."""

import gc
import importlib
import importlib.util
import os
import re

import numpy as np

MODULES = {
    "standalone": "keras",
    "tf.keras": "tensorflow.keras",
    "tf_keras": "tf_keras",
    "keras3": "keras",
    "bundled": "tensorflow.python.keras",
}
gc.set_threshold(200_000, 20, 100)  # building graphs spends a fifth of its time in collections otherwise
RATE = 2.0**10  # a power of two, so that dividing the step by it is exact


def installed():
    """The flavours of Keras in this environment, the oldest first."""
    try:
        from importlib.metadata import PackageNotFoundError, version
    except ImportError:
        from importlib_metadata import PackageNotFoundError, version
    try:
        keras = release(version("keras"))
    except PackageNotFoundError:
        return ["tf.keras"]
    if keras < (2, 4):
        return ["standalone", "tf.keras"]
    if keras < (3,):
        return ["tf.keras"]
    return ["tf_keras", "keras3"] if importlib.util.find_spec("tf_keras") else ["keras3"]


def default():
    return "keras3" if "keras3" in installed() else installed()[0]


def release(version):
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])


class Flavour:
    def __init__(self, name, mode, logical_cpus=2):
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        import tensorflow as tf

        self.tf, self.name, self.version = tf, name, release(tf.__version__)
        self.mode = mode or ("graph" if self.version < (2,) else "eager")
        if self.mode == "graph":
            tf.compat.v1.disable_eager_execution()
        else:
            tf.compat.v1.enable_eager_execution()
        config = tf.config.experimental  # only the tests of replicas use the second CPU
        (cpu,) = config.list_physical_devices("CPU")
        config.set_virtual_device_configuration(cpu, [config.VirtualDeviceConfiguration()] * logical_cpus)
        tf.compat.v1.logging.set_verbosity(tf.compat.v1.logging.ERROR)
        assert tf.executing_eagerly() == (self.mode == "eager")
        self.keras = importlib.import_module(MODULES[name])
        if name == "bundled":
            self._complete_bundled()
        if name == "standalone":  # Keras 2.0 has these only in `models`
            self.keras.Model, self.keras.Sequential = self.keras.models.Model, self.keras.models.Sequential
        self.layers, self.K = self.keras.layers, self.keras.backend
        self.is_keras224 = name == "standalone" and self.keras.__version__ == "2.2.4"
        self.has_train_step = name == "keras3" or (self.mode == "eager" and self.version >= (2, 2))
        # Keras 3 has no fit, predict or set_weights in graph mode.
        self.can_train = not (name == "keras3" and self.mode == "graph")
        self._session = None
        gc.freeze()  # Keras 3 collects at each clear_session, and would walk all of TensorFlow's modules

    def _complete_bundled(self):
        for name in ("layers", "backend", "regularizers", "callbacks", "losses", "models", "optimizers"):
            importlib.import_module(f"{self.keras.__name__}.{name}")
        # Newer TensorFlow has pruned this copy of Keras.
        self.keras.utils.Sequence = importlib.import_module(f"{self.keras.__name__}.utils.data_utils").Sequence
        # Its fit reads a name that newer TensorFlow has dropped.
        distribute = importlib.import_module("tensorflow.python.distribute.input_lib")
        if not hasattr(distribute, "DistributedDatasetInterface"):
            distribute.DistributedDatasetInterface = distribute.DistributedDatasetSpec

    def reset(self, resource_variables=True):
        """A new graph and session. Reference variables race in a training step, so they are off unless asked for."""
        if self._session is not None:
            self._session.__exit__(None, None, None)
            self._session = None
        if self.mode == "graph":
            self.K.clear_session()
            self.tf.compat.v1.reset_default_graph()
            if self.version < (2,):
                self.tf.enable_resource_variables() if resource_variables else self.tf.disable_resource_variables()
        if not self.can_train:
            self._session = self.tf.compat.v1.Session().as_default()
            self._session.__enter__()

    def sgd(self, rate=RATE):
        if self.name == "bundled":
            return importlib.import_module(f"{self.keras.__name__}.optimizer_v2.gradient_descent").SGD(rate)
        optimizers = self.keras.optimizers
        return (optimizers.legacy if self.name != "keras3" and hasattr(optimizers, "legacy") else optimizers).SGD(rate)

    def values(self, variables):
        if not self.can_train:
            return self.tf.compat.v1.get_default_session().run([variable.value for variable in variables])
        if self.mode == "graph":
            return [np.array(value) for value in self.K.batch_get_value(list(variables))]
        return [np.array(variable.numpy()) for variable in variables]

    def assign(self, variables, values):
        if not self.can_train:
            for variable, value in zip(variables, values):
                variable.value.load(value, self.tf.compat.v1.get_default_session())
        elif self.mode == "graph":
            self.K.batch_set_value(list(zip(variables, values)))
        else:
            for variable, value in zip(variables, values):
                variable.assign(np.asarray(value, self.tf.as_dtype(variable.dtype).as_numpy_dtype))

    def seed_weights(self, model, seed=0):
        """The same weights in every process, none of them zero."""
        if not self.can_train:
            self.tf.compat.v1.get_default_session().run([variable.value.initializer for variable in model.variables])
        elif self.mode == "graph" and getattr(model, "_is_compiled", False):
            model._make_train_function()  # Keras cannot differentiate its loops once the session has run
        random = np.random.RandomState(seed)
        values = []
        for weight in model.weights:
            shape = tuple(int(size) for size in weight.shape)
            spread = 0.9 / np.sqrt(np.prod(shape[:-1])) if len(shape) > 1 else 0.3
            is_positive = re.search("variance|gamma", weight.name)
            values.append(random.uniform(0.6, 1.4, shape) if is_positive else np.asarray(spread * random.randn(*shape)))
        self.assign(model.weights, values)
        return model

    def sgd_step(self, model, x, y, **options):
        """What `train_on_batch` hands the optimizer, and its loss. The weights are put back."""
        everything, before = self.values(model.weights), self.values(model.trainable_weights)
        loss = self.loss_of(model.train_on_batch, model, x, y, **options)
        after = self.values(model.trainable_weights)
        self.assign(model.weights, everything)
        return [(old.astype("float64") - new) / RATE for old, new in zip(before, after)], loss

    def loss_of(self, step, model, x, y, **options):
        if hasattr(model, "reset_metrics") and self.mode == "eager":
            model.reset_metrics()
        return float(np.ravel(step(x, y, **options))[0])
