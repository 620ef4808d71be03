"""Dense linear algebra on a GPU that many programs share.

    with linalgd.connect() as s:
        x = s.factorize(a, "lu").solve(b).numpy()

Importing this package starts no thread and no gRPC, so a process may fork after it.
"""

import importlib
from types import ModuleType

from linalgd._array import Array
from linalgd._errors import Error, LinAlgError, SessionLost
from linalgd._factorization import Factorization
from linalgd._programs import Program, compile
from linalgd._random import Generator
from linalgd._session import Session, connect, local

__all__ = [
    "Array",
    "Error",
    "Factorization",
    "Generator",
    "LinAlgError",
    "Program",
    "Session",
    "SessionLost",
    "compile",
    "connect",
    "local",
]
__version__ = "0.1.0"


def __getattr__(name: str) -> ModuleType:
    """`linalgd.aio` loads at its first use."""
    if name == "aio":
        return importlib.import_module("linalgd.aio")
    raise AttributeError(f"module 'linalgd' has no attribute {name!r}")
