"""Builds and enqueues the server's ops, on views. Each family of ops has a module.

An input is a view, or anything that NumPy takes for an array. An op names its views by handle, so
whoever builds one holds on to them until it is enqueued.
"""

from linalgd._ops._index import get_item, places, set_item, take
from linalgd._ops._map import UFUNCS, elementwise, matmul, promoted, scal
from linalgd._ops._reduce import reduce, scan
from linalgd._ops._sort import search, sort
from linalgd._ops._transfer import (
    MAX_INLINE_BYTES,
    WEAK_TYPES,
    Operand,
    as_input,
    assign,
    copy,
    deliver,
    download,
    encode_inline,
    fill,
    reshape,
    upload,
    zeros,
)

__all__ = [
    "MAX_INLINE_BYTES",
    "UFUNCS",
    "WEAK_TYPES",
    "Operand",
    "as_input",
    "assign",
    "copy",
    "deliver",
    "download",
    "elementwise",
    "encode_inline",
    "fill",
    "get_item",
    "matmul",
    "places",
    "promoted",
    "reduce",
    "reshape",
    "scal",
    "scan",
    "search",
    "set_item",
    "sort",
    "take",
    "upload",
    "zeros",
]
