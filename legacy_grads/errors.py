"""Every error and warning of the package."""


class Error(Exception):
    """The base class of all errors. The message says what was found, and what to do.

    Examples:
        >>> try:
        ...     lg.gradients(model, x, y, wrt=lg.layers("dens"))
        ... except lg.Error as error:
        ...     print("dense" in str(error))
        True
    """


class DataError(Error):
    """The inputs, labels or weights do not fit the model."""


class RequestError(Error):
    """The arguments ask for something that this model does not have."""


class ModelError(Error):
    """The model cannot run as it stands."""


class StackError(Error):
    """The installed TensorFlow or Keras cannot do what was asked."""


class FileError(Error):
    """A file is missing, damaged or of another kind."""


class WorkerError(Error):
    """A worker process ended without an answer."""


class GradientWarning(UserWarning):
    """Says that a result is right, but may not be what was meant.

    Examples:
        >>> import warnings
        >>> used, unused = tf.Variable(1.0), tf.Variable(1.0)
        >>> with warnings.catch_warnings(record=True) as caught:
        ...     warnings.simplefilter("always", lg.GradientWarning)
        ...     _ = lg.from_function(lambda: 2 * used, {"used": used, "unused": unused})
        >>> caught[0].category is lg.GradientWarning
        True
    """
