"""Sorting, and searching what is sorted."""

from linalgd import _rules
from linalgd._dtypes import INDEX, Kinds
from linalgd._errors import bad_value
from linalgd._ops._transfer import Operand
from linalgd._view import View
from linalgd.v1 import ops_pb2
from linalgd.v1.ops_pb2 import Op


def sort(x: View, axis: int, *, descending: bool, indices: bool) -> View:
    _rules.check_takes("sort", "x", x.dtype, Kinds.ORDERED)
    along = _rules.axis("sort", axis, x.shape)
    op = Op(sort=ops_pb2.SortOp(x=x.operand, axis=along, descending=descending, indices=indices))
    dtype = INDEX if indices else x.dtype
    return View(x.handle.pipeline.create(op, op.sort.output), dtype, x.shape)


def search(ascending: View, values: View, *, right: bool) -> View:
    _rules.check_takes("search", "sorted", ascending.dtype, Kinds.ORDERED)
    if len(ascending.shape) != 1:
        raise bad_value(f"search: sorted must be a vector, not {list(ascending.shape)}")
    pipeline = ascending.handle.pipeline
    sought = Operand(pipeline, "search", "values", values, ascending.dtype)
    op = Op(search=ops_pb2.SearchOp(sorted=ascending.operand, values=sought.message, right=right))
    return View(pipeline.create(op, op.search.output), INDEX, values.shape)
