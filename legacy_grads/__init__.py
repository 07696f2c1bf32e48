"""One gradient call for every TensorFlow from 1.15 to today, and proof that two of them agree."""

from ._engine.api import detect, gradient_function, gradients, load
from ._engine.raw import from_function, from_session
from ._legacy.enable import enable_legacy
from ._parity.compare import compare
from ._parity.numeric import check_numerically
from ._parity.recording import record, verify
from ._parity.report import Report
from ._parity.sides import parity
from ._values.gradients import Gradients
from ._values.runtime import Runtime
from ._values.selectors import inputs, layers, output, weights
from ._worker.connection import connect
from .callbacks import GradientLogger
from .errors import Error, GradientWarning

from . import testing  # isort: skip

__version__ = "0.1.0"

__all__ = [
    "Error",
    "GradientLogger",
    "GradientWarning",
    "Gradients",
    "Report",
    "Runtime",
    "check_numerically",
    "compare",
    "connect",
    "detect",
    "enable_legacy",
    "from_function",
    "from_session",
    "gradient_function",
    "gradients",
    "inputs",
    "layers",
    "load",
    "output",
    "parity",
    "record",
    "testing",
    "verify",
    "weights",
]
