"""The caller's view of whatever answers requests: a worker, or a service in this process."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Iterator, Mapping, Sequence, TypeVar

if TYPE_CHECKING:
    from typing_extensions import Concatenate, ParamSpec

    Arguments = ParamSpec("Arguments")

Answer = TypeVar("Answer")


class Peer:
    """A request is a method of the peer's `Service`, or of the `Subject` that it holds: `ask(Subject.weights)`."""

    warnings: Sequence[str] = ()  # those of the last request
    batches: Iterator[Any] = iter(())  # what the peer is handed, one at a time, when it asks for the caller's data

    def start(
        self, request: Callable[Concatenate[Any, Arguments], Answer], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Callable[[], Answer]:
        """Returns a function that waits for the answer, so that two peers can work at once."""
        self._send(request.__name__, args, kwargs)
        return self._receive

    def ask(
        self, request: Callable[Concatenate[Any, Arguments], Answer], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Answer:
        return self.start(request, *args, **kwargs)()

    def _send(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        raise NotImplementedError

    def _receive(self) -> Any:
        raise NotImplementedError
