"""Keeps an exception that a signal handler raises, such as KeyboardInterrupt, out of gRPC.

grpcio does not survive one: it loses the event that it has just taken, or keeps a lock, and the
call and its connection then stay for ever.
"""

import importlib
import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

# The wrappers in `signal` convert to and from enums, which takes as long as a round trip.
_raw: Any = importlib.import_module("_signal")
_SIGNALS = sorted(int(number) for number in signal.valid_signals())

_Self = TypeVar("_Self", bound="Shield")


class Shield:
    """Within its `with`, handlers run as usual, but what they raise is raised at its end.

    Shields nest, and the innermost takes the exception. Python runs handlers in the main thread
    only, so in any other a shield does nothing.
    """

    def __init__(self) -> None:
        self._thread: int | None = None
        self._replaced: list[tuple[int, object, _Handler]] = []
        self._raised: list[BaseException] = []

    def stop(self) -> None:
        """Is called once a handler has raised, to hasten the end. It may come at any statement."""

    def __enter__(self: _Self) -> _Self:
        if threading.get_ident() != threading.main_thread().ident:
            return self
        self._thread = threading.get_ident()
        try:
            for number, handler in zip(_SIGNALS, map(_raw.getsignal, _SIGNALS), strict=True):
                if callable(handler):
                    self._replaced.append((number, handler, _Handler(self, handler)))
                    _raw.signal(number, self._replaced[-1][2])
        except BaseException:
            self._restore()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._restore()
        if self._raised:
            # No local name for it, which would make a cycle through its traceback.
            try:
                raise self._raised[0] from None
            finally:
                self._raised.clear()

    def _restore(self) -> None:
        try:
            while self._replaced:
                number, handler, stand_in = self._replaced.pop()
                # Unless the handler has installed another.
                if _raw.getsignal(number) is stand_in:
                    _raw.signal(number, handler)
        finally:
            self._thread = None


class _Handler:
    def __init__(self, shield: Shield, handler: Callable[[int, FrameType | None], object]) -> None:
        self._shield = shield
        self._handler: Callable[[int, FrameType | None], object] = (
            handler._handler if isinstance(handler, _Handler) else handler
        )

    def __call__(self, number: int, frame: FrameType | None) -> None:
        try:
            self._handler(number, frame)
        except BaseException as error:
            # This may outlast its shield, as in the child of another thread's fork.
            if self._shield._thread != threading.get_ident():
                raise
            self._shield._raised.append(error)
            self._shield.stop()
