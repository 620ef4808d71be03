"""Sessions as the devices of the array API: which one holds an array, and which is the default."""

from __future__ import annotations

import os
import threading
import weakref
from contextvars import ContextVar
from typing import TYPE_CHECKING

from linalgd._errors import bad_value
from linalgd._pipeline import Pipeline, this_thread

if TYPE_CHECKING:
    from linalgd._session import Session

# By the id of its pipeline, which a session keeps alive. Arrays keep only the pipeline.
_sessions: weakref.WeakValueDictionary[int, Session] = weakref.WeakValueDictionary()
# The sessions whose `with` has begun and not ended.
_entered: weakref.WeakSet[Session] = weakref.WeakSet()
# Those that this thread or task has entered, outermost first, and those that the main thread has.
_stack: ContextVar[tuple[weakref.ref[Session], ...]] = ContextVar("linalgd_sessions", default=())
_main_stack: tuple[weakref.ref[Session], ...] = ()
# The session from the environment, by the process that opened it.
_implicit: dict[int, Session] = {}


def register(session: Session) -> None:
    _sessions[id(session._pipeline)] = session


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


def likeliest() -> Session:
    """As `default`, but takes the newest session that is open before it connects."""
    if (session := _innermost()) is not None:
        return session
    for reference in reversed(_sessions.valuerefs()):
        if (session := reference()) is not None and not session._pipeline.connection.final_error:
            return session
    return default()


def default() -> Session:
    """That of a recording, or else of the innermost `with`, or else one from the environment."""
    if this_thread.recording is not None:
        return session_of(this_thread.recording)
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
