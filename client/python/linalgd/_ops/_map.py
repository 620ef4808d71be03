"""Elementwise functions and products, with NumPy's rules for promotion, broadcasting and `out`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from linalgd import _dtypes, _rules
from linalgd._dtypes import BOOL, DType, Kinds
from linalgd._errors import bad_type, bad_value
from linalgd._framing import field, key
from linalgd._ops._transfer import (
    WEAK_TYPES,
    Operand,
    as_input,
    assign,
    check_out,
    copy,
    deliver,
    encode_inline,
)
from linalgd._pipeline import Pipeline
from linalgd._rules import Shape
from linalgd._tables import FUNCTIONS
from linalgd._view import View, WeakView
from linalgd.v1 import ops_pb2
from linalgd.v1.ops_pb2 import Op

# The dtypes of arrays, and the types of Python's numbers.
_Types: TypeAlias = tuple[DType | type, ...]

_MAP = key(Op, "map")
_MAP_OUTPUT = key(ops_pb2.MapOp, "output")
_MATMUL = key(Op, "matmul")
_MATMUL_A, _MATMUL_B, _MATMUL_OUTPUT = (key(ops_pb2.MatmulOp, x) for x in ("a", "b", "output"))


def _not_taken(name: str, types: _Types) -> Exception:
    names = " and ".join(t.__name__ if isinstance(t, type) else _dtypes.name(t) for t in types)
    return bad_type(f"{name} does not take {names}")


def _promotes_as(kind: type, dtype: DType | None) -> DType | type:
    """From the class of an input and its dtype, if it has one."""
    if dtype is None:
        return kind
    return (complex if dtype.kind == "c" else float) if kind is WeakView else dtype


def _types_of(inputs: Sequence[Any]) -> _Types:
    return tuple([_promotes_as(type(x), getattr(x, "dtype", None)) for x in inputs])


@functools.cache
def _common(name: str, ufunc: np.ufunc | None, types: _Types) -> DType:
    """The dtype that `ufunc` computes in, or without one the dtype that holds all `types`."""
    try:
        if ufunc is None:
            dtype = np.result_type(*(t() if isinstance(t, type) else t for t in types))
        else:
            # Python's integers alone are int64 here, where NumPy would compare them as objects.
            given = [np.dtype(t) for t in types] if all(t is int for t in types) else types
            dtype = ufunc.resolve_dtypes((*given, None))[0]
    except TypeError:
        raise _not_taken(name, types) from None
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def promoted(name: str, values: Sequence[object]) -> DType:
    """NumPy's `result_type` of views, dtypes, host arrays and Python's numbers."""
    types = [
        x
        if isinstance(x, np.dtype)
        else _types_of([x if type(x) in WEAK_TYPES else as_input(x)])[0]
        for x in values
    ]
    return _common(name, None, tuple(types))


class _MapPlan(NamedTuple):
    """All of a Map that follows from the dtypes and the shapes of its inputs."""

    # Those that are no operands, serialized.
    fields: bytes
    # For each input, the name and the key of its field, and the dtype in which it is sent.
    operands: tuple[tuple[str, bytes, DType], ...]
    dtype: DType
    shape: Shape


@functools.lru_cache(maxsize=4096)
def _plan_map(name: str, dtype: DType | None, *inputs: Any) -> _MapPlan:
    """Each input is its class, its dtype and its shape. A Python number has no dtype."""
    row = FUNCTIONS[name]
    if dtype is None:
        types = tuple(_promotes_as(kind, given) for kind, given, _ in inputs)
        dtype = _common(name, row.ufunc, types)
    result = _rules.result_dtype(name, "a", dtype, row.takes, row.gives)
    fields = ops_pb2.MapOp(kind=row.wire)
    operands = []
    shape: Shape = ()
    for letter, (kind, given, extents) in zip("abc", inputs, strict=False):
        wanted = BOOL if name == "where" and letter == "a" else dtype
        if issubclass(kind, View) and given != wanted and wanted is dtype:
            # The server casts each element as it reads it, which spares a copy.
            _dtypes.check_cast(name, given, dtype)
            fields.dtype, wanted = _dtypes.to_wire(dtype)[0], given
        shape = _rules.broadcast(name, shape, extents) if shape else extents
        operands.append((letter, key(fields, letter), wanted))
    return _MapPlan(fields.SerializeToString(), tuple(operands), result, shape)


def _map(
    pipeline: Pipeline, name: str, inputs: list[Any], out: View | None, dtype: DType | None
) -> View:
    """The server's own function of that name. Most ops come this way, so speed counts."""
    described: list[Any] = []
    for x in inputs:
        kind = type(x)
        described.append((kind, None, ()) if kind in WEAK_TYPES else (kind, x.dtype, x.shape))
    fields, operands, result, shape = _plan_map(name, dtype, *described)
    held = []
    for i, (letter, its_key, wanted) in enumerate(operands):
        x = inputs[i]
        if type(x) in WEAK_TYPES:
            fields += field(its_key, encode_inline(_dtypes.python_number(x, wanted), wanted))
            continue
        if type(x) is not View or x.handle.pipeline is not pipeline or x.dtype is not wanted:
            x = Operand(pipeline, name, letter, x, wanted)
            held.append(x)
        fields += field(its_key, x.encoded)
    if out is None:
        return View(pipeline.compute(_MAP, fields, _MAP_OUTPUT), result, shape)
    check_out(name, pipeline, out, result)
    _rules.check_broadcasts_to(f"{name}: output", shape, out.shape)
    if out.dtype == result:
        op = Op.FromString(field(_MAP, fields))
        op.map.output.view.CopyFrom(out.operand.view)
        pipeline.enqueue(op)
    else:
        assign(out, View(pipeline.compute(_MAP, fields, _MAP_OUTPUT), result, shape))
    return out


class _Call:
    """A call of a function that is more than one Map of the same name."""

    __slots__ = ("dtype", "inputs", "name", "out", "pipeline")

    def __init__(
        self,
        pipeline: Pipeline,
        name: str,
        inputs: list[Any],
        out: View | None,
        dtype: DType | None,
    ) -> None:
        self.pipeline = pipeline
        self.name = name
        self.inputs = inputs
        self.out = out
        self.dtype = dtype

    def common(self, ufunc: np.ufunc | None) -> DType:
        if self.dtype is not None:
            return self.dtype
        return _common(self.name, ufunc, _types_of(self.inputs))

    def step(self, name: str, *inputs: Any, dtype: DType | None = None) -> View:
        return _map(self.pipeline, name, list(inputs), None, dtype)

    def last(self, name: str, *inputs: Any, dtype: DType | None) -> View:
        return _map(self.pipeline, name, list(inputs), self.out, dtype)

    def unchanged(self, dtype: DType) -> View:
        (x,) = self.inputs
        if isinstance(x, View) and self.out is None:
            _rules.check_takes(self.name, "a", dtype, Kinds.NUMBERS)
            return copy(x, dtype)
        return self.last("where", np.array(True), x, x, dtype=dtype)


def _power(call: _Call) -> View:
    base, exponent = call.inputs
    dtype = call.common(np.power)
    if type(exponent) in (int, float):
        # As in NumPy, a square is a product, which is exact and far cheaper.
        if exponent == 2:
            return call.last("multiply", base, base, dtype=dtype)
        if exponent < 0 and dtype.kind in "iu":
            raise bad_value("power: integers take no negative power; cast them to a float")
    return call.last("power", base, exponent, dtype=dtype)


def _reciprocal(call: _Call) -> View:
    dtype = call.common(np.reciprocal)
    return call.last("divide", 1, *call.inputs, dtype=dtype)


def _comparison(call: _Call) -> View:
    """Integers compare by their values, also where no dtype holds both."""
    a, b = call.inputs
    ufunc: Any = FUNCTIONS[call.name].ufunc
    dtype = call.common(ufunc)
    if dtype.kind not in "iu":
        return call.last(call.name, a, b, dtype=dtype)
    for i, (x, other) in enumerate([(a, b), (b, a)]):
        if type(x) is int:
            if np.iinfo(dtype).min <= x <= np.iinfo(dtype).max:
                continue
            beyond: Any = call.step("equal", other, other)
            sign = 1 if x > 0 else -1
        elif x.dtype.kind == "i" and getattr(other, "dtype", None) == np.uint64:
            beyond, sign = call.step("less", x, 0), -1
        else:
            continue
        answer = np.array(ufunc(0, sign) if i else ufunc(sign, 0))
        within = answer if type(x) is int else call.step(call.name, a, b, dtype=other.dtype)
        return call.last("where", beyond, answer, within, dtype=BOOL)
    return call.last(call.name, a, b, dtype=dtype)


def _where(call: _Call) -> View:
    condition, *choices = call.inputs
    if isinstance(condition, View) and condition.dtype != BOOL:
        condition = copy(condition, BOOL)
    return call.last("where", condition, *choices, dtype=_common("where", None, _types_of(choices)))


def _invert(call: _Call) -> View:
    dtype = call.common(np.invert)
    return call.last("logical_not" if dtype == BOOL else "bitwise_not", *call.inputs, dtype=dtype)


def _of_complex(call: _Call) -> View:
    """The server has these for complex numbers alone."""
    dtype = call.common(FUNCTIONS[call.name].ufunc)
    if dtype.kind == "c":
        return call.last(call.name, *call.inputs, dtype=dtype)
    if call.name == "imag":
        return call.last("where", np.array(False), *call.inputs, 0, dtype=dtype)
    return call.unchanged(dtype)


def _special(call: _Call) -> View:
    dtype = call.common(None)
    return call.last(call.name, *call.inputs, dtype=_dtypes.FLOAT if dtype.kind in "biu" else dtype)


_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
_COMPOSED: dict[str, Callable[[_Call], View]] = {
    **dict.fromkeys(_COMPARISONS, _comparison),
    **dict.fromkeys(("real", "imag", "conj"), _of_complex),
    **dict.fromkeys(("erf", "lgamma", "expit"), _special),
    "power": _power,
    "where": _where,
    "bitwise_not": _invert,
    "reciprocal": _reciprocal,
    "positive": lambda call: call.unchanged(call.common(np.positive)),
    "square": lambda call: call.last("multiply", *call.inputs * 2, dtype=call.common(np.square)),
    "fabs": lambda call: call.last("abs", *call.inputs, dtype=call.common(np.fabs)),
    "exp2": lambda call: call.last("power", 2, *call.inputs, dtype=call.common(np.exp2)),
    "logical_and": lambda call: call.last("bitwise_and", *call.inputs, dtype=BOOL),
    "logical_or": lambda call: call.last("bitwise_or", *call.inputs, dtype=BOOL),
    "logical_xor": lambda call: call.last("bitwise_xor", *call.inputs, dtype=BOOL),
}

# The name that `elementwise` has for each of NumPy's ufuncs that it computes.
UFUNCS: dict[np.ufunc, str] = {
    **{row.ufunc: name for name, row in FUNCTIONS.items() if row.ufunc is not None},
    **{getattr(np, name): name for name in _COMPOSED if name not in FUNCTIONS},
}


def elementwise(
    pipeline: Pipeline,
    name: str,
    values: Sequence[object],
    out: View | None = None,
    dtype: DType | None = None,
) -> View:
    """A function of FUNCTIONS or UFUNCS. It computes in `dtype`, or else as NumPy would."""
    inputs = []
    for x in values:
        inputs.append(x if type(x) is View or type(x) in WEAK_TYPES else as_input(x))
    if name in _COMPOSED:
        return _COMPOSED[name](_Call(pipeline, name, inputs, out, dtype))
    return _map(pipeline, name, inputs, out, dtype)


def scal(target: View, alpha: object) -> None:
    _rules.check_takes("scal", "x", target.dtype, Kinds.FLOATS)
    pipeline = target.handle.pipeline
    if isinstance(alpha, View):
        # ScalOp has no operand for it. This rounds as that does.
        wide = _dtypes.FLOAT if target.dtype.itemsize == 8 else np.dtype(np.float32)
        _map(pipeline, "multiply", [target, alpha], target, wide)
        return
    if type(alpha) is not float:
        number = _dtypes.real_number("scal: alpha", alpha)
        alpha = float(_dtypes.python_number(number, _dtypes.FLOAT))
    pipeline.enqueue(Op(scal=ops_pb2.ScalOp(x=target.writable("scal"), alpha=alpha)))


@functools.lru_cache(maxsize=4096)
def _plan_matmul(a: DType, a_shape: Shape, b: DType, b_shape: Shape) -> tuple[DType, Shape]:
    dtype = _common("matmul", np.matmul, (a, b))
    _rules.check_takes("matmul", "a", dtype, Kinds.NUMBERS)
    return dtype, _rules.matmul_shape(a_shape, b_shape)


def matmul(pipeline: Pipeline, values: Sequence[object], out: View | None = None) -> View:
    left, right = as_input(values[0]), as_input(values[1])
    dtype, shape = _plan_matmul(left.dtype, left.shape, right.dtype, right.shape)
    a = Operand(pipeline, "matmul", "a", left, dtype)
    b = Operand(pipeline, "matmul", "b", right, dtype)
    fields = field(_MATMUL_A, a.encoded) + field(_MATMUL_B, b.encoded)
    result = View(pipeline.compute(_MATMUL, fields, _MATMUL_OUTPUT), dtype, shape)
    return result if out is None else deliver("matmul", result, out)
