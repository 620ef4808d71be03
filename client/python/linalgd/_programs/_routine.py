"""A program on the server, and the op that calls it."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from linalgd import _dtypes, _ops
from linalgd._dtypes import DType
from linalgd._errors import bad_type, bad_value
from linalgd._factorization import Factorization
from linalgd._failures import ProgramUses
from linalgd._framing import field, key, varint
from linalgd._pipeline import Pipeline
from linalgd._random import Counter
from linalgd._rules import Shape
from linalgd._tables import METHODS, Method
from linalgd._view import View
from linalgd.v1 import ops_pb2, types_pb2

Argument: TypeAlias = View | NDArray[Any] | Factorization

_CALL = key(ops_pb2.Op, "call")
_PROGRAM, _ARGUMENT, _OUTPUT, _POSITION = (
    key(ops_pb2.CallOp, name) for name in ("program", "arguments", "outputs", "random_positions")
)
_ARRAY = key(ops_pb2.CallOp.Argument, "array")
_FACTORIZATION = key(ops_pb2.CallOp.Argument, "factorization")


class ObjectType(NamedTuple):
    """Of an array or, with a method, of a factorization."""

    dtype: DType
    shape: Shape
    method: Method | None = None
    values_only: bool = False

    @classmethod
    def from_wire(cls, item: types_pb2.Object) -> "ObjectType":
        dtype = _dtypes.from_wire(item.dtype, item.opaque_size_bytes)
        return cls(dtype, tuple(item.shape), _method(item.method), item.values_only)

    def to_wire(self, handle: int) -> types_pb2.Object:
        code, size = _dtypes.to_wire(self.dtype)
        return types_pb2.Object(
            handle=handle,
            method=None if self.method is None else METHODS[self.method].wire,
            dtype=code,
            opaque_size_bytes=size,
            shape=self.shape,
            values_only=self.values_only,
        )

    def __str__(self) -> str:
        array = f"{_dtypes.name(self.dtype)} {list(self.shape)}"
        values = "values of the " if self.values_only else ""
        return array if self.method is None else f"the {values}{self.method} of {array}"


def _method(code: types_pb2.Method) -> Method | None:
    if code == types_pb2.METHOD_UNSPECIFIED:
        return None
    for method, row in METHODS.items():
        if row.wire == code:
            return method
    raise bad_type(f"the server's method number {code} is newer than this client")


def type_of(value: Argument) -> ObjectType:
    if isinstance(value, Factorization):
        return ObjectType(value.dtype, value.shape, value.method, value._values_only)
    return ObjectType(_dtypes.resolve(value.dtype), value.shape)


@dataclasses.dataclass
class Routine:
    """It does not keep its session open, so it can lie in a cache."""

    # Frees the program when it is dropped.
    owner: object
    number: int
    parameters: list[ObjectType]
    results: list[ObjectType]
    uses: ProgramUses
    # As in Recording. Without draws, the server picks the positions.
    draws: Sequence[tuple[Counter, int]] = ()
    drawn: Sequence[tuple[Counter, int]] = ()
    waits: bool = False

    @classmethod
    def from_wire(cls, owner: object, item: types_pb2.Object) -> "Routine":
        parameters = list(map(ObjectType.from_wire, item.program.parameters))
        results = list(map(ObjectType.from_wire, item.program.results))
        uses = ProgramUses(list(item.program.written_parameters))
        return cls(owner, item.handle, parameters, results, uses)

    def call(self, pipeline: Pipeline, arguments: list[Argument]) -> list[View]:
        """The arguments have the parameters' shapes. A host array that is written is downloaded."""
        downloads = self._upload_written(pipeline, arguments)
        fields = [_PROGRAM, varint(self.number)]
        uploads = []
        room = _ops.MAX_INLINE_BYTES
        for argument, parameter in zip(arguments, self.parameters, strict=True):
            if isinstance(argument, View):
                argument.handle.check_session("call", "an argument", pipeline)
                encoded = field(_ARRAY, argument.encoded)
            elif isinstance(argument, Factorization):
                argument._handle.check_session("call", "an argument", pipeline)
                encoded = _FACTORIZATION + varint(argument._handle.number)
            elif (size := math.prod(parameter.shape) * parameter.dtype.itemsize) <= room:
                room -= size
                encoded = field(_ARRAY, _ops.encode_inline(argument, parameter.dtype))
            else:
                uploads.append(_ops.upload(pipeline, argument, parameter.dtype))
                encoded = field(_ARRAY, uploads[-1].encoded)
            fields.append(field(_ARGUMENT, encoded))
        if self.draws:
            starts = {counter: counter.take(count) for counter, count in self.drawn}
            fields += [_POSITION + varint(starts[counter] + at) for counter, at in self.draws]
        handles = pipeline.call_program(
            _CALL, b"".join(fields), _OUTPUT, len(self.results), self.uses
        )
        if self.waits:
            pipeline.call(ops_pb2.Op(synchronize=ops_pb2.SynchronizeOp()))
        for host, view in downloads:
            host[...] = _ops.download(view)
        return [View(h, t.dtype, t.shape) for h, t in zip(handles, self.results, strict=True)]

    def _upload_written(
        self, pipeline: Pipeline, arguments: list[Argument]
    ) -> list[tuple[NDArray[Any], View]]:
        """Replaces the host arrays that are written by uploads, and gives the pairs."""
        pairs = []
        for place in self.uses.written_parameters:
            argument = arguments[place]
            if isinstance(argument, View):
                argument.check_writable("call")
            elif isinstance(argument, np.ndarray):
                if not argument.flags.writeable:
                    raise bad_value("call: the program writes to a host array that is read-only")
                upload = _ops.upload(pipeline, argument, self.parameters[place].dtype)
                arguments[place] = upload
                pairs.append((argument, upload))
        return pairs
