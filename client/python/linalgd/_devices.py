"""Sessions as the devices of the array API: which one holds an array, and which is the default."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING

from linalgd._errors import bad_value
from linalgd._pipeline import Pipeline, this_thread

if TYPE_CHECKING:
    from linalgd._session import Session

# By the id of its pipeline, which a session keeps alive. Arrays keep only the pipeline.
_sessions: weakref.WeakValueDictionary[int, Session] = weakref.WeakValueDictionary()
# By id too, oldest first.
_pipelines: weakref.WeakValueDictionary[int, Pipeline] = weakref.WeakValueDictionary()
# The sessions whose `with` has begun and not ended.
_entered: weakref.WeakSet[Session] = weakref.WeakSet()
# Those that this thread or task has entered, outermost first, and those that the main thread has.
_stack: ContextVar[tuple[weakref.ref[Session], ...]] = ContextVar("linalgd_sessions", default=())
_main_stack: tuple[weakref.ref[Session], ...] = ()
# That of a compiled function while it runs as plain Python.
_preferred: ContextVar[Pipeline | None] = ContextVar("linalgd_preferred", default=None)
# The session from the environment, by the process that opened it.
_implicit: dict[int, Session] = {}


def register(session: Session) -> None:
    _sessions[id(session._pipeline)] = session
    _pipelines[id(session._pipeline)] = session._pipeline


def session_of(pipeline: Pipeline) -> Session:
    """The one Session of `pipeline`, which is made again if only arrays were left."""
    pipeline = pipeline.resolve()
    if (session := _sessions.get(id(pipeline))) is not None:
        return session
    from linalgd._session import Session

    return Session(pipeline)


def enter(session: Session) -> None:
    global _main_stack
    _entered.add(session)
    _stack.set((*(outer for outer in _stack.get() if outer() in _entered), weakref.ref(session)))
    if threading.current_thread() is threading.main_thread():
        _main_stack = _stack.get()


def leave(session: Session) -> None:
    _entered.discard(session)


def _innermost() -> Session | None:
    """A thread without a `with` of its own, as in a library's pool, has the main thread's."""
    inherited = () if threading.current_thread() is threading.main_thread() else _main_stack
    for reference in reversed((*inherited, *_stack.get())):
        if (session := reference()) is not None and session in _entered:
            return session
    return None


@contextlib.contextmanager
def preferring(pipeline: Pipeline) -> Iterator[None]:
    """Makes its session the default for a while."""
    token = _preferred.set(pipeline)
    try:
        yield
    finally:
        _preferred.reset(token)


def likeliest() -> Pipeline:
    """As `default`, but takes the newest session that is open before it connects."""
    if _preferred.get() is None and _innermost() is None:
        for reference in reversed(_pipelines.valuerefs()):
            if (pipeline := reference()) is not None and not pipeline.connection.final_error:
                return pipeline
    return default()._pipeline


def default() -> Session:
    """That of the running compiled function, of the innermost `with`, or from the environment."""
    if (pipeline := this_thread.recording or _preferred.get()) is not None:
        return session_of(pipeline)
    if (session := _innermost()) is not None:
        return session
    process = os.getpid()
    if process in _implicit and _implicit[process]._pipeline.connection.final_error is not None:
        _implicit.pop(process, None)
    if (session := _implicit.get(process)) is not None:
        return session
    from linalgd._session import connect

    # Of threads that connect at once, all keep the first one's.
    return _implicit.setdefault(process, connect())


def resolve(device: object) -> Session:
    if device is None:
        return default()
    from linalgd._session import Session

    if not isinstance(device, Session):
        raise bad_value(f"device must be a linalgd.Session, such as x.device, not {device!r}")
    return device
