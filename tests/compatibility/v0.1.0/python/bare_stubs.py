"""Every RPC, through the generated stubs alone."""

import base64
import struct

import grpc
from google.protobuf import json_format
from numpy.testing import assert_allclose, assert_raises

import launch
from linalgd.v1 import service_pb2, service_pb2_grpc, types_pb2, unary_pb2

MATRIX = {"tensor": {"dtype": "DATA_TYPE_F64", "shape": [2, 2], "values": [4, 2, 2, 5]}}


def vector(*values):
    return {"tensor": {"shape": [len(values)], "values": values}}


def view(handle):
    return {"view": {"handle": handle}}


def request(method, **fields):
    name = f"{method}Request"
    kind = getattr(unary_pb2, name, None) or getattr(service_pb2, name)
    return json_format.ParseDict(fields, kind())


class Client:
    def __init__(self, channel):
        self.stub = service_pb2_grpc.LinalgServiceStub(channel)
        self.opened = self.call("OpenSession", lease_ms=50_000, device="cpu")
        self.id = self.opened.session_id

    def call(self, method, **fields):
        return getattr(self.stub, method)(request(method, **fields))

    def op(self, rpc, **op):
        return self.call(rpc, session_id=self.id, op=op).result

    def expect(self, values, rpc, **op):
        assert_allclose(self.op(rpc, **op).tensor.values, values, atol=1e-14)

    def run(self, *ops, **fields):
        return self.call("Run", session_id=self.id, ops=ops, **fields).results


def arrays(c):
    (x,) = c.op("CreateBuffer", dtype="DATA_TYPE_F32", shape=[4], new_handle=1).objects
    assert (x.handle, x.dtype, x.shape) == (1, types_pb2.DATA_TYPE_F32, [4])
    c.op("Fill", x={"handle": 1}, value={"number": 1.5})
    odd = {"handle": 1, "layout": {"offset": 1, "shape": [2], "strides": [2]}}
    c.op("Scal", x=odd, alpha=3)
    c.expect([1.5, 4.5, 1.5, 4.5], "Copy", source=view(1))
    c.expect([3], "Mean", x=view(1), axis=0)
    assert c.op("Copy", source=view(1), dtype="DATA_TYPE_I8").tensor.int_values == [1, 4, 1, 4]
    assert c.op("Copy", source=view(1), dtype="DATA_TYPE_U8").tensor.uint_values == [1, 4, 1, 4]
    as_bytes = c.op("Copy", source={"view": odd}, output={"encoding": "ENCODING_BYTES"})
    assert as_bytes.tensor.data == struct.pack("<2f", 4.5, 4.5)
    (y,) = c.op("CreateBuffer", dtype="DATA_TYPE_OPAQUE", opaque_size_bytes=3, shape=[2]).objects
    c.op("Fill", x={"handle": y.handle}, value={"data": base64.b64encode(b"abc").decode()})
    assert c.op("Copy", source=view(y.handle)).tensor.data == b"abcabc"
    c.expect([5, 7], "Map", kind="MAP_KIND_ADD", a=vector(1, 2), b=vector(4, 5))
    c.expect([6, 7], "Reduce", kind="REDUCE_KIND_SUM", x=MATRIX, axis=-1)
    c.expect([8, 12], "Matmul", a=MATRIX, b=vector(1, 2))

    c.op("Free", handles=[1])
    with assert_raises(grpc.RpcError) as caught:
        c.op("Mean", x=view(1))
    assert caught.exception.code() == grpc.StatusCode.NOT_FOUND
    trailers = dict(caught.exception.trailing_metadata())
    error = types_pb2.Error.FromString(trailers["linalgd-error-bin"])
    assert (error.code, error.reason, error.op) == (5, types_pb2.REASON_UNKNOWN_HANDLE, "mean")


def factorizations(c):
    c.op("Factorize", a=MATRIX, method="METHOD_CHOLESKY", new_handle=2)
    assert c.op("Info", factorization=2).tensor.int_values == [0]
    c.expect([1, 2], "Solve", factorization=2, b=vector(8, 12), vectors=True, transpose=True)
    c.expect([1, 2], "Solve", factorization=2, b=vector(2, 5), factor="PART_L")
    c.expect([2, 0, 1, 2], "Extract", factorization=2, part="PART_L", allow_failed=True)
    c.expect([1, 2.772588722239781], "Logdet", factorization=2)
    assert 0.3 < c.op("Rcond", factorization=2).tensor.values[0] < 1

    members = [{"key": "f", "factorization": 2}, {"key": "b", "array": vector(8, 12)}]
    generation = c.op("Publish", name="model", members=members).generation
    assert [(n.name, n.generation) for n in c.op("ListPublished").names] == [("model", generation)]
    attached = {item.key: item.method for item in c.op("Attach", name="model").objects}
    assert attached == {"f": types_pb2.METHOD_CHOLESKY, "b": types_pb2.METHOD_UNSPECIFIED}
    # Without a session.
    members = [{"key": "f", "new_handle": 1}, {"key": "b", "new_handle": 2}]
    ops = [
        {"attach": {"name": "model", "members": members}},
        {"solve": {"factorization": 1, "b": view(2)}},
    ]
    assert_allclose(c.call("Run", ops=ops).results[1].tensor.values, [1, 2])
    c.op("Unpublish", name="model")
    assert not c.op("ListPublished").names


def transfers_and_repeats(c):
    c.run({"copy": {"source": vector(0, 0), "output": {"new_handle": 3}}})
    number = c.run({"begin_write": {"destination": {"handle": 3}}})[0].transfer_id
    ids = {"session_id": c.id, "transfer_id": number}
    chunk = service_pb2.WriteRequest(**ids, offset_bytes=0, data=struct.pack("<2d", 1, 2))
    c.stub.Write(iter([chunk]))
    c.run({"end_transfer": {}})
    for _ in range(2):
        c.run({"scal": {"x": {"handle": 3}, "alpha": 10}}, request_id="once")
    ids["transfer_id"] = c.run({"begin_read": {"source": {"handle": 3}}})[0].transfer_id
    chunks = c.call("Read", **ids, offset_bytes=8, size_bytes=8)
    assert b"".join(chunk.data for chunk in chunks) == struct.pack("<d", 20)


def op_stream(c):
    mean = {"mean": {"x": vector(1, 3)}}
    ops = [{"mean": {"x": view(99)}}, mean, {"acknowledge_error": {}}, mean]
    ops.append({"synchronize": {}, "reply": True})
    batch = request("StreamOps", session_id=c.id, first_sequence=1, ops=ops, confirm=True)
    responses = list(c.stub.StreamOps(iter([batch])))
    replies = {reply.sequence: reply for response in responses for reply in response.replies}
    assert (list(replies), responses[-1].accepted_sequence) == ([1, 4, 5], 5)
    assert replies[1].error.reason == types_pb2.REASON_UNKNOWN_HANDLE
    assert replies[4].result.tensor.values == [2]


def sessions(c):
    assert (c.opened.lease_ms, c.opened.device.id, c.opened.replica) == (40_000, "cpu", "one")
    c.call("RenewSession", session_id=c.id)
    other = c.call("OpenSession")
    assert other.lease_ms == 20_000
    c.call("CloseSession", session_id=other.session_id)
    status = c.call("GetStatus")
    assert (status.sessions, status.replica, status.devices[0].id) == (1, "one", "cpu")
    (listed,) = c.call("ListSessions").sessions
    assert (listed.tenant, listed.device) == ("*", "cpu")
    c.call("EvictSession", number=listed.number)
    assert c.call("GetStatus").sessions == 0


with (
    launch.server("--replica", "one", "--lease", "20s", "--max-lease", "40s") as address,
    grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as connection,
):
    client = Client(connection)
    for part in (arrays, factorizations, transfers_and_repeats, op_stream, sessions):
        part(client)
