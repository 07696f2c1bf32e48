"""The backend of Keras 2.2.4, which also works in eager mode: `from legacy_grads import backend as K`.

In graph mode each call goes to the real backend. docs/backend.md lists what this adds and what it leaves out.
"""

from typing import Any

from ._backend import listener as _listener
from ._backend import namespace as _namespace

_ENTRIES = _namespace.entries()
globals().update(_ENTRIES)
tf = _namespace.LiftedModule()
__all__ = sorted(_ENTRIES)
_listener.install(_ENTRIES)


def __getattr__(name: str) -> Any:
    return _namespace.of_real_backend(name)
