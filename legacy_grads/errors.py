"""Every error and warning of the package."""


class Error(Exception):
    """The base of all errors. The message says what was found and what to do."""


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
    """The result is right, but may not be what was meant."""
