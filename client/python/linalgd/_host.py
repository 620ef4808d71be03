"""What users pass for an array on the host, as a NumPy array."""

import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linalgd._errors import Error, bad_type, bad_value

# NumPy's own limit on the nesting of lists.
_MAX_DEPTH = 64
_LEAVES = (int, float, complex, str, bytes, bytearray, memoryview, range, np.generic)


def host_array(source: object, target: np.dtype[Any] | None = None) -> NDArray[Any]:
    """`source` as a NumPy array, without a copy where it is one or offers the array protocol.

    `target` is the dtype that it will be cast to, if that may be one without NaN.
    """
    if type(source) is np.ndarray:
        return source
    _check_members(source, target)
    if _is_pandas(source) and (table := _from_pandas(source)) is not None:
        return table
    try:
        array = np.asanyarray(source)
    except Error:
        raise
    except ValueError as error:
        raise bad_value(f"this {type(source).__name__} is not an array: {error}") from None
    check_unmasked(array)
    return np.asarray(array)


def check_unmasked(value: object) -> None:
    # The mask of a structured array has a field for each of its own.
    if isinstance(value, np.ma.MaskedArray) and np.count_nonzero(value.mask):
        raise bad_value("a masked array has no numbers for its masked elements: fill them first")


def _check_members(source: object, target: np.dtype[Any] | None) -> None:
    """Refuses what NumPy would misread, however deep in lists it lies."""
    lists: list[Sequence[object]] = [[source]]
    for _ in range(_MAX_DEPTH):
        # Going by types spares the numbers, which are nearly all members, a step in Python.
        kinds = set(map(type, chain.from_iterable(lists)))
        kinds = {kind for kind in kinds if kind is not np.ndarray and not issubclass(kind, _LEAVES)}
        if not kinds:
            return
        nested = {kind for kind in kinds if issubclass(kind, Sequence)}
        if others := kinds - nested:
            for member in chain.from_iterable(lists):
                if type(member) in others:
                    _check_member(member, target)
        # A list that recurs, or that holds itself, is visited once at each depth.
        found: dict[int, Any] = {id(x): x for x in chain.from_iterable(lists) if type(x) in nested}
        lists = list(found.values())


def _check_member(member: Any, target: np.dtype[Any] | None) -> None:
    check_unmasked(member)
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(member):
        raise bad_type(
            f"a sparse matrix ({type(member).__name__}) is not taken, since arrays here are dense:"
            " pass its .toarray()"
        )
    if target is not None and target.kind in "biu" and _is_pandas(member) and _has_gaps(member):
        raise bad_value(
            f"this {type(member).__name__} has missing values, which {target} cannot hold:"
            " fill them first"
        )


def _is_pandas(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(
        value, (pandas.DataFrame, pandas.Series, pandas.Index, pandas.api.extensions.ExtensionArray)
    )


def _has_gaps(table: Any) -> bool:
    return bool(np.asarray(table.isna()).any())


def _from_pandas(table: Any) -> NDArray[Any] | None:
    """Columns of numbers in their common dtype, with NaN for what is missing.

    NumPy would make objects of nullable columns, and of bools beside numbers. None leaves the
    table to NumPy.
    """
    declared = set(table.dtypes) if table.ndim == 2 else {table.dtype}
    if len(declared) <= 1 and all(isinstance(dtype, np.dtype) for dtype in declared):
        return None
    dtypes = [getattr(dtype, "numpy_dtype", dtype) for dtype in declared]
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biufc" for dtype in dtypes):
        return None
    common = np.result_type(*dtypes)
    if common.kind in "biu" and not _has_gaps(table):
        return np.asarray(table.to_numpy(dtype=common))
    floats = common if common.kind in "fc" else np.float64
    return np.asarray(table.to_numpy(dtype=floats, na_value=np.nan))
