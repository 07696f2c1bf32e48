"""The functions that only a real backend has. In eager mode there is no session for them to act on."""

from __future__ import annotations

from .._values.framework_types import Session
from ..errors import StackError


def set_session(session: Session) -> None:
    raise _no_meaning("set_session")


def manual_variable_initialization(value: bool) -> None:
    raise _no_meaning("manual_variable_initialization")


def reset_uids() -> None:
    raise _no_meaning("reset_uids")


def _no_meaning(name: str) -> StackError:
    return StackError(f"K.{name} has no meaning in eager mode, where there is no session. Take the call out.")
