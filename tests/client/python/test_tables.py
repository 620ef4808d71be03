"""The client's tables have a row for each value of the wire's enums, and agree with the server."""

import typing

import grpc
import numpy as np
import pytest
from google.protobuf import json_format
from numpy.testing import assert_array_equal

import linalgd
from linalgd import _dtypes, _errors, _ops, _rules, _tables
from linalgd._dtypes import DTYPES, Kinds
from linalgd._tables import DISTRIBUTIONS, FUNCTIONS, METHODS, PARTS, REDUCTIONS
from linalgd.v1 import ops_pb2, service_pb2, types_pb2, unary_pb2

# The client asks only for bytes, so it has no such table. This gives the field that f64 fills.
ENCODINGS = {types_pb2.ENCODING_NUMBERS: "values", types_pb2.ENCODING_BYTES: "data"}
WIRE_VALUES = {
    "DataType": [*(row.wire for row in DTYPES.values()), types_pb2.DATA_TYPE_OPAQUE],
    "MapKind": [row.wire for row in FUNCTIONS.values()],
    "Distribution": [row.wire for row in DISTRIBUTIONS.values()],
    "ReduceKind": [row.wire for row in REDUCTIONS.values()],
    "Method": [row.wire for row in METHODS.values()],
    "Part": [row.wire for row in PARTS.values()],
    "Encoding": list(ENCODINGS),
    "Reason": [reason for reason in _errors.CLASS_BY_REASON if reason],
}


def enums_in(scope):
    """Those of a file or a message, and of the messages inside it."""
    yield from scope.enum_types_by_name.values()
    is_file = hasattr(scope, "message_types_by_name")
    for message in (
        scope.message_types_by_name if is_file else scope.nested_types_by_name
    ).values():
        yield from enums_in(message)


ENUMS = [e for m in (types_pb2, ops_pb2, unary_pb2, service_pb2) for e in enums_in(m.DESCRIPTOR)]


@pytest.mark.parametrize("enum", ENUMS, ids=lambda enum: enum.name)
def test_each_wire_value_has_one_row(enum):
    in_rows = [enum.values_by_number[number].name for number in WIRE_VALUES[enum.name]]
    assert sorted(in_rows) == sorted(value.name for value in enum.values if value.number != 0)


def test_the_type_hints_list_the_rows():
    assert set(typing.get_args(_tables.Method)) == set(METHODS)
    assert set(typing.get_args(_tables.Part)) == set(PARTS)
    assert {part for row in METHODS.values() for part in row.parts} == set(PARTS)
    factor, _ = typing.get_args(typing.get_type_hints(linalgd.Factorization.solve)["factor"])
    assert set(typing.get_args(factor)) == {
        part for row in METHODS.values() for part in row.triangles
    }


def operand(array):
    code, _ = _dtypes.to_wire(array.dtype)
    tensor = types_pb2.Tensor(dtype=code, shape=array.shape, data=array.tobytes())
    return json_format.MessageToDict(types_pb2.Operand(tensor=tensor))


def run(server, *ops):
    """The last result of `ops`, sent without the client's checks, or None if they are invalid."""
    request = json_format.ParseDict({"ops": ops}, service_pb2.RunRequest())
    try:
        return server.call("Run", request).results[-1]
    except grpc.RpcError as error:
        if error.code() != grpc.StatusCode.INVALID_ARGUMENT:
            raise
        return None


def type_of(result):
    if result is None:
        return None
    tensor = result.tensor
    return _dtypes.from_wire(tensor.dtype, tensor.opaque_size_bytes), tuple(tensor.shape)


def predicted_type(function, *arguments, **options):
    """The client's own answer, which it gives without waiting: a type, or None for a refusal."""
    try:
        result = function(*arguments, **options)
    except (_errors.BadTypeError, _errors.BadValueError):
        return None
    return result.dtype, result.shape


def sample(name, values=((3, 1), (1, 2))):
    return np.array(values).astype(_dtypes.resolve(name))


@pytest.mark.parametrize("name", DTYPES)
def test_a_dtype_has_the_servers_name_numbers_and_uses(server, s, name):
    row, host = DTYPES[name], sample(name)
    assert types_pb2.DataType.Name(row.wire) == f"DATA_TYPE_{row.name.upper()}"
    negated = sample(name, [-1, 2])
    assert_array_equal(s.asarray(negated).astype(complex).numpy(), negated.astype(complex))
    x, remote = operand(host), s.asarray(host)
    assert type_of(run(server, {"matmul": {"a": x, "b": x}})) == (host.dtype, host.shape)
    assert_array_equal((remote @ remote).numpy(), host @ host, strict=True)
    for method, method_row in METHODS.items():
        factorized = run(server, {"factorize": {"a": x, "method": method_row.wire}})
        assert (factorized is None) == (predicted_type(s.factorize, remote, method) is None)
    sorted_type = predicted_type(_ops.sort, remote._view, 0, descending=False, indices=False)
    assert type_of(run(server, {"sort": {"x": x}})) == sorted_type


@pytest.mark.parametrize("name", DTYPES)
def test_fill_has_the_servers_range(server, s, name):
    row, dtype = DTYPES[name], _dtypes.resolve(name)
    if row.kind in Kinds.INEXACT:
        inside, outside = row.overflow - max(row.overflow >> 52, 1), row.overflow
    else:
        inside = 1 if row.kind == Kinds.BOOLS else np.iinfo(dtype).max
        outside = inside + 1
    assert np.isfinite(s.full((), inside, dtype).numpy().astype(complex))
    assert predicted_type(s.full, (), outside, dtype) is None
    if outside < 2**1000:
        create = {"create_buffer": {"dtype": row.wire, "new_handle": 1}}
        fill = {"fill": {"x": {"handle": 1}, "value": {"number": float(outside)}}}
        assert run(server, create, fill) is None


def row_type(row, dtype, shape):
    try:
        return _rules.result_dtype("op", "x", dtype, row.takes, row.gives), shape
    except _errors.BadTypeError:
        return None


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_the_servers_name_arity_and_types(server, name):
    """test_elementwise.py checks the values. No elements means nothing to compile on a GPU."""
    row = FUNCTIONS[name]
    assert ops_pb2.MapKind.Name(row.wire) == f"MAP_KIND_{name.upper()}"
    for host in (sample(dtype, []) for dtype in DTYPES):
        hosts = [host] * (row.ufunc.nin if row.ufunc else 1)
        if name == "where":
            hosts = [sample("bool", []), host, host]
        operands = dict(zip("abc", map(operand, hosts), strict=False))
        result = run(server, {"map": {"kind": row.wire, **operands}})
        assert type_of(result) == row_type(row, host.dtype, (0,))


@pytest.mark.parametrize("kind", REDUCTIONS)
def test_a_reduction_has_the_servers_name_and_types(server, kind):
    row = REDUCTIONS[kind]
    assert ops_pb2.ReduceKind.Name(row.wire) == f"REDUCE_KIND_{kind.upper()}"

    def on_server(host):
        return run(server, {"reduce": {"kind": row.wire, "x": operand(host), "axis": 0}})

    for host in map(sample, DTYPES):
        assert type_of(on_server(host)) == row_type(row, host.dtype, (2,))
    assert (on_server(np.zeros((0, 2))) is not None) == row.takes_empty


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_a_distribution_has_the_servers_name_and_types(server, name):
    row = DISTRIBUTIONS[name]
    assert ops_pb2.Distribution.Name(row.wire) == f"DISTRIBUTION_{name.upper()}"
    ends = {"low": {"int_value": 0}, "high": {"int_value": 1}} if name == "integers" else {}
    for dtype in DTYPES.values():
        drawn = run(server, {"random": {"distribution": row.wire, "dtype": dtype.wire, **ends}})
        assert (drawn is not None) == (dtype.kind in row.takes)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(3, 3), (4, 3), (3, 4)])
@pytest.mark.parametrize(
    "dtype", [name for name, row in DTYPES.items() if row.kind in _rules.FACTORIZABLE]
)
def test_a_method_has_the_servers_parts_and_options(server, s, method, shape, dtype):
    assert types_pb2.Method.Name(METHODS[method].wire) == f"METHOD_{method.upper()}"
    a = np.stack([np.eye(*shape, dtype=dtype)] * 2)
    fields = {"a": operand(a), "method": METHODS[method].wire, "new_handle": 1}
    for options in ({"tolerance": 0.5}, {"values_only": True}, {}):
        accepted = run(server, {"factorize": {**fields, **options}}) is not None
        assert (predicted_type(s.factorize, a, method, **options) is not None) == accepted
    if not accepted:
        return

    def on_server(op, **options):
        return type_of(run(server, {"factorize": fields}, {op: {"factorization": 1, **options}}))

    f = s.factorize(a, method)
    b = np.ones(3, dtype)
    assert predicted_type(f.solve, b) == on_server("solve", b=operand(b))
    assert predicted_type(f.solve, b, adjoint=True) == on_server(
        "solve", b=operand(b), adjoint=True
    )
    updated = run(server, {"factorize": fields}, {"update": {"factorization": 1, "v": operand(b)}})
    assert (predicted_type(f.update, b) is None) == (updated is None)
    taken = run(server, {"factorize": {**fields, "from_triangle": True}})
    assert (predicted_type(s.from_triangle, a, method) is None) == (taken is None)
    assert predicted_type(f.rcond) == on_server("rcond")
    assert (on_server("logdet") is not None) == METHODS[method].has_logdet
    assert (predicted_type(lambda: f.logdet()[0]) is not None) == METHODS[method].has_logdet
    for part, row in PARTS.items():
        assert ops_pb2.Part.Name(row.wire) == f"PART_{part}"
        assert predicted_type(f.extract, part) == on_server("extract", part=row.wire)
        solved = on_server("solve", b=operand(b), factor=row.wire)
        assert predicted_type(f.solve, b, factor=part) == solved


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_an_encoding_fills_its_field(server, encoding):
    copy = {"source": operand(np.ones(2)), "output": {"encoding": encoding}}
    fields = {field.name for field, _ in run(server, {"copy": copy}).tensor.ListFields()}
    assert fields == {"dtype", "shape", ENCODINGS[encoding]}


def test_a_reason_of_a_newer_server_is_a_plain_error():
    error = _errors.from_wire(types_pb2.Error(code=9, message="why", reason=1000))
    assert (type(error), str(error)) == (linalgd.Error, "FAILED_PRECONDITION: why")
