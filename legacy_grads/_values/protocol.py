"""`typing.Protocol`, which Python 3.7 lacks. Only the type checker needs it."""

import sys

if sys.version_info >= (3, 8):
    from typing import Protocol
else:
    Protocol = object

__all__ = ["Protocol"]
