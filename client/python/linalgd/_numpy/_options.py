"""What all of NumPy's calls share: refusals, options that change nothing, and `out`."""

from typing import Any

import numpy as np

from linalgd import _ops
from linalgd._array import Array, out_view
from linalgd._errors import bad_type

# The values with which an option asks for nothing.
_NEUTRAL: dict[str, tuple[object, ...]] = {
    "casting": ("same_kind",),
    # Of a new array's memory, which no result shows.
    "order": ("C", "F", "A", "K", None),
    "out": (None,),
    "subok": (True, False),
    "where": (True,),
}


def not_remote(name: str) -> Exception:
    return bad_type(f"NumPy's {name} does not run on the server: call .numpy() first to download")


def without_neutral(options: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in options.items()
        if value is not np._NoValue
        and not (isinstance(value, str | bool | None) and value in _NEUTRAL.get(name, ()))
    }


def delivered(name: str, result: Any, out: object) -> Any:
    if out is None:
        return result
    if not isinstance(result, Array):
        raise not_remote(f"{name} with 'out'")
    _ops.deliver(name, result._view, out_view(name, out))
    return out
